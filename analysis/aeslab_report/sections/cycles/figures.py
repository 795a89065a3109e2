"""Each mode against the CPU's bound, short messages, and many streams."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure
from aeslab_report.phrasing import byte_size, supported
from aeslab_report.repeats import Row, interval_of, where
from aeslab_report.sections.speed.figures import draw_curve, label_sizes, shared_legend
from aeslab_report.study import Study
from aeslab_report.style import INK, look_of, panel_rows, panels

_MOST_CREDIBLE_SHARE = 1.03


def work_name(row: Row) -> str:
    name = str(row["mode"]).upper()
    if row["streams"] > 1:
        return f"{name}, {row['streams']} streams"
    return f"{name} {row['direction']}" if name == "CBC" else name


def backend_subject(backend: str) -> str:
    """Any AES subject gives a back end's look."""
    return f"aes-128-cbc@{backend}"


def bound_sentence(rows: pd.DataFrame) -> str:
    shares = (rows["bound_cycles_per_byte"] / rows["cycles_per_byte"]).dropna()
    if shares.empty:
        return "No bound was measured."
    reached = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))
    return f"The hardware back ends reach {reached} of the speed that their instructions allow." + (
        " Nothing can beat the bound, so noise disturbed its measurement or theirs."
        * bool(shares.max() > _MOST_CREDIBLE_SHARE)
    )


def modes(study: Study, table: pd.DataFrame) -> Iterator[Figure]:
    rows = where(table, experiment="modes")
    if rows.empty:
        return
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


def _draw_modes(study: Study, rows: pd.DataFrame, canvas: Canvas) -> None:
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
    axes[0].set_yticks(range(len(works)), [work_name(row) for _, row in works.iterrows()])
    axes[0].set_ylim(len(works) - 0.5, -0.5)
    canvas.supxlabel("Cost (cycles/byte)", fontsize="medium")
    shared_legend(canvas, axes, columns=6)


def _draw_backend(study: Study, panel: Axes, rows: pd.DataFrame, places: np.ndarray) -> None:
    backend = rows["backend"].iloc[0]
    look = look_of(study, backend_subject(backend))
    panel.hlines(places, rows["cycles_per_byte_low"], rows["cycles_per_byte_high"], look.colour)
    panel.plot(rows["cycles_per_byte"], places, look.marker, color=look.colour, label=backend)
    if rows["bound_cycles_per_byte"].notna().any():
        panel.plot(rows["bound_cycles_per_byte"], places, "|", color=INK, label="bound")


def curves(study: Study, table: pd.DataFrame) -> Iterator[Figure]:
    """For the first host that has them; the tables cover the others."""
    rows = table[table["experiment"].isin(["small", "streams"])]
    if rows.empty:
        return
    host = rows["host"].iloc[0]
    small, streams = (where(rows, host=host, experiment=name) for name in ("small", "streams"))
    parts = {str(direction): own for direction, own in small.groupby("direction", sort=False)}
    caption = f"AES-{rows['key_bits'].iloc[0]}-CBC" + f" on {host}" * (len(study.hosts) > 1)
    caption += "; bands are 95% intervals."
    for direction, own in parts.items():
        shortest = own.sort_values("size_bytes").iloc[0]
        value, low, high = interval_of(shortest, "ratio")
        caption += (
            f" To {direction} {byte_size(shortest['size_bytes'])} with a fresh key costs"
            f" {supported(1 / value, 1 / high, 1 / low)}× as much for each byte as"
            f" {byte_size(own['size_bytes'].max())}."
        )
    if not streams.empty:
        best = streams.sort_values("ratio").iloc[-1]
        caption += (
            f" Interleaving streams gains at most {supported(*interval_of(best, 'ratio'))}×"
            f" ({best['backend']}, {best['streams']} at once)."
        )
    yield Figure("cycles-curves", caption, partial(_draw_curves, study, parts, streams), 2.3)


def _draw_curves(
    study: Study, small: dict[str, pd.DataFrame], streams: pd.DataFrame, canvas: Canvas
) -> None:
    parts = [(f"Fresh key, {name}", rows, "size_bytes") for name, rows in small.items()]
    if not streams.empty:
        parts.append(("Multi-buffer, encrypt", streams, "streams"))
    axes = panels(canvas, [title for title, _, _ in parts], sharey=True)
    for panel, (_, rows, x) in zip(axes, parts, strict=True):
        for subject, own in rows.groupby("subject", sort=False):
            draw_curve(study, panel, str(subject), own, x, "cycles_per_byte")
        label_sizes(panel, sorted(set(rows[x])), most=6)
        panel.set(yscale="log", xlabel="Streams" if x == "streams" else "Message size (bytes)")
    axes[0].set_ylabel("Cost (cycles/byte)")
    shared_legend(canvas, axes)
