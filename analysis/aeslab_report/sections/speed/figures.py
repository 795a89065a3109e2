"""Speed by size, and hosts side by side."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure
from aeslab_report.dataset import Dataset, where
from aeslab_report.sections.printing import by_call, host_label
from aeslab_report.sections.speed.sentences import host_findings, with_extreme
from aeslab_report.style import Look, look_of, panel_rows, panels, shared_legend

_MAX_HOSTS_BY_DIRECTION = 2


def figures(study: Dataset) -> Iterator[Figure]:
    speed = with_extreme(study["speed"], "threads", "min")
    hosts = list(speed["host"].unique())
    if len(hosts) > _MAX_HOSTS_BY_DIRECTION:
        direction = speed["direction"].iloc[0]
        parts = {host_label(study, h): where(speed, host=h, direction=direction) for h in hosts}
        columns, shown = 3, f"Speed to {direction}"
    else:
        parts = {
            f"{host_label(study, str(host))}: {way}" if len(hosts) > 1 else str(way): rows
            for (host, way), rows in speed.groupby(["host", "direction"], sort=False)
        }
        columns, shown = 2, "Speed"
    parts = {
        f"{title}{note}": own
        for note, alike in by_call(study, speed).items()
        for title, rows in parts.items()
        if len(own := rows[rows.index.isin(alike.index)])
    }
    first = next(host_findings(study, hosts[0])).sentence
    caption = f"{shown} by message size; bands are 95% intervals. "
    caption += f"{hosts[0]}: {first}" if len(hosts) > 1 else first
    legend_inches = 0.16 * panel_rows(speed["subject"].nunique())
    height = 0.5 + legend_inches + (1.4 if columns == 3 else 2) * panel_rows(len(parts), columns)
    draw = partial(_draw_sizes, study, parts, columns)
    yield Figure("speed-sizes", caption, draw, min(height, 8))


def _draw_sizes(
    study: Dataset, parts: dict[str, pd.DataFrame], columns: int, canvas: Canvas
) -> None:
    axes = panels(canvas, list(parts), columns, sharey=True)
    for panel, rows in zip(axes, parts.values(), strict=True):
        for subject, own in rows.groupby("subject", sort=False):
            look = look_of(study, str(subject))
            draw_curve(panel, str(subject), look, own, "size_bytes", "mb_per_s")
        panel.set_yscale("log")
        label_sizes(panel, sorted(set(rows["size_bytes"])), limit=4 if columns == 3 else 7)
    canvas.supxlabel("Message size (bytes)", fontsize="medium")
    canvas.supylabel("Speed (MB/s)", fontsize="medium")
    shared_legend(canvas)


def draw_curve(panel: Axes, label: str, look: Look, rows: pd.DataFrame, x: str, y: str) -> None:
    rows = rows.sort_values(x)
    panel.plot(rows[x], rows[y], label=label, linewidth=1, **look.line())
    low, high = rows[f"{y}_low"], rows[f"{y}_high"]
    panel.fill_between(rows[x], low, high, color=look.colour, alpha=0.18, linewidth=0)
    if len(rows) == 1:  # Its band would have no width.
        panel.vlines(rows[x], low, high, color=look.colour, alpha=0.3, linewidth=8)


def label_sizes(panel: Axes, sizes: Sequence[int], limit: int = 7) -> None:
    """Ticks at the measured sizes, leaving out those whose labels would collide."""
    panel.set_xscale("log", base=2)
    min_gap = np.log(sizes[-1] / sizes[0]) / limit
    ticks = [sizes[-1]]
    for size in reversed(sizes[:-1]):
        if np.log(ticks[-1] / size) >= min_gap:
            ticks.append(size)
    panel.set_xticks(ticks, [f"{size:,}" for size in ticks])
    panel.set_xticks([], minor=True)
