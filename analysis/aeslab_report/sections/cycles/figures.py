"""Each mode against the CPU's bound, short messages, and many streams."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure
from aeslab_report.dataset import Dataset, Row, records, where
from aeslab_report.phrasing import byte_size, rounded, span
from aeslab_report.sections.printing import on_host, value_text
from aeslab_report.sections.speed.figures import draw_curve, label_sizes
from aeslab_report.stats.intervals import interval_of
from aeslab_report.style import INK, look_of, panel_rows, panels, shared_legend

_MAX_PLAUSIBLE_SHARE = 1.03


def work_name(row: Row) -> str:
    name = str(row["mode"]).upper()
    if row["streams"] > 1:
        return f"{name}, {row['streams']} streams"
    return f"{name} {row['direction']}" if name == "CBC" else name


def bound_sentence(rows: pd.DataFrame) -> str:
    shares = (rows["bound_cycles_per_byte"] / rows["cycles_per_byte"]).dropna()
    if shares.empty:
        return "No bound was measured."
    reached = span(f"{share:.0%}" for share in (shares.min(), shares.max()))
    sentence = f"The hardware back ends reach {reached} of the speed that their instructions allow."
    if shares.max() > _MAX_PLAUSIBLE_SHARE:
        sentence += " Nothing can beat the bound, so noise disturbed its measurement or theirs."
    return sentence


def modes(study: Dataset, rows: pd.DataFrame) -> Iterator[Figure]:
    bits = rows["key_bits"].min()
    rows = where(rows, key_bits=bits)
    hosts = rows["host"].nunique()
    size = byte_size((rows["size_bytes"] * rows["streams"]).max())
    caption = (
        f"Cycles per byte for {size} with {bits}-bit keys (left is faster), with 95% intervals."
        f" Upright bars mark this CPU's bound. {bound_sentence(rows)}"
    )
    row_inches = 0.5 + rows["group"].nunique() * (0.3 if hosts <= 3 else 0.18)
    height = min(8, 0.5 + row_inches * panel_rows(hosts))
    yield Figure("cycles-modes", caption, partial(_draw_modes, study, rows), height)


def _draw_modes(study: Dataset, rows: pd.DataFrame, canvas: Canvas) -> None:
    works = rows.drop_duplicates("group")
    places = {group: index for index, group in enumerate(works["group"])}
    hosts = list(rows["host"].unique())
    axes = panels(canvas, hosts if len(study.hosts) > 1 else [""], sharex=True, sharey=True)
    for panel, host in zip(axes, hosts, strict=True):
        own = where(rows, host=host)
        backends = own["backend"].unique()
        for index, backend in enumerate(backends):
            part = where(own, backend=backend)
            offset = 0.18 * (index - (len(backends) - 1) / 2)
            _draw_backend(study, panel, part, part["group"].map(places).to_numpy() + offset)
        panel.set_xscale("log")
    axes[0].set_yticks(range(len(works)), [work_name(row) for row in records(works)])
    axes[0].set_ylim(len(works) - 0.5, -0.5)
    canvas.supxlabel("Cost (cycles/byte)", fontsize="medium")
    shared_legend(canvas, columns=6)


def _draw_backend(study: Dataset, panel: Axes, rows: pd.DataFrame, places: np.ndarray) -> None:
    backend = rows["backend"].iloc[0]
    look = look_of(study, f"aes-128-cbc@{backend}")  # Any AES subject gives its look.
    panel.hlines(places, rows["cycles_per_byte_low"], rows["cycles_per_byte_high"], look.colour)
    panel.plot(rows["cycles_per_byte"], places, look.marker, color=look.colour, label=backend)
    if rows["bound_cycles_per_byte"].notna().any():
        panel.plot(rows["bound_cycles_per_byte"], places, "|", color=INK, label="bound")


def curves(study: Dataset, rows: pd.DataFrame) -> Iterator[Figure]:
    """For the first host that has them; the tables cover the others."""
    host = rows["host"].iloc[0]
    small, streams = (where(rows, host=host, experiment=name) for name in ("small", "streams"))
    parts = {str(direction): own for direction, own in small.groupby("direction", sort=False)}
    caption = f"AES-{rows['key_bits'].iloc[0]}-CBC{on_host(study, host)}; bands are 95% intervals."
    for direction, own in parts.items():
        shortest = own.sort_values("size_bytes").iloc[0]
        cost = interval_of(shortest, "ratio").inverted()
        caption += (
            f" To {direction} {byte_size(shortest['size_bytes'])} with a fresh key costs"
            f" {rounded(*cost)}× as much for each byte as"
            f" {byte_size(own['size_bytes'].max())}."
        )
    if not streams.empty:
        best = streams.sort_values("ratio").iloc[-1]
        caption += (
            f" Interleaving streams gains at most {value_text(best, 'ratio')}×"
            f" ({best['backend']}, {best['streams']} at once)."
        )
    yield Figure("cycles-curves", caption, partial(_draw_curves, study, parts, streams), 2.3)


def _draw_curves(
    study: Dataset, small: dict[str, pd.DataFrame], streams: pd.DataFrame, canvas: Canvas
) -> None:
    parts = [(f"Fresh key, {name}", rows, "size_bytes") for name, rows in small.items()]
    if not streams.empty:
        parts.append(("Multi-buffer, encrypt", streams, "streams"))
    axes = panels(canvas, [title for title, _, _ in parts], sharey=True)
    for panel, (_, rows, x) in zip(axes, parts, strict=True):
        for subject, own in rows.groupby("subject", sort=False):
            draw_curve(panel, str(subject), look_of(study, str(subject)), own, x, "cycles_per_byte")
        label_sizes(panel, sorted(set(rows[x])), limit=6)
        panel.set(yscale="log", xlabel="Streams" if x == "streams" else "Message size (bytes)")
    axes[0].set_ylabel("Cost (cycles/byte)")
    shared_legend(canvas)
