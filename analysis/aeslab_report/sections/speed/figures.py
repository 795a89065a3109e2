"""Speed by size, and hosts side by side."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure
from aeslab_report.repeats import host_label, where
from aeslab_report.sections.speed.summary import host_findings
from aeslab_report.study import Study
from aeslab_report.style import look_of, panel_rows, panels

_MOST_HOSTS_BY_DIRECTION = 2


def figures(study: Study) -> Iterator[Figure]:
    speed = study["speed"]
    speed = speed[speed["threads"] == speed.groupby("host")["threads"].transform("min")]
    hosts = list(speed["host"].unique())
    if len(hosts) > _MOST_HOSTS_BY_DIRECTION:
        direction = speed["direction"].iloc[0]
        parts = {host_label(study, h): where(speed, host=h, direction=direction) for h in hosts}
        columns, shown = 3, f"Speed to {direction}"
    else:
        parts = {
            f"{host_label(study, str(host))}: " * (len(hosts) > 1) + str(direction): rows
            for (host, direction), rows in speed.groupby(["host", "direction"], sort=False)
        }
        columns, shown = 2, "Speed"
    parts = {title: rows for title, rows in parts.items() if not rows.empty}
    first = next(host_findings(study, hosts[0])).sentence
    caption = f"{shown} by message size; bands are 95% intervals. "
    caption += f"{hosts[0]}: {first}" if len(hosts) > 1 else first
    legend_inches = 0.16 * panel_rows(speed["subject"].nunique())
    height = 0.5 + legend_inches + (1.4 if columns == 3 else 2) * panel_rows(len(parts), columns)
    yield Figure(
        "speed-sizes", caption, partial(_draw_sizes, study, parts, columns), min(height, 8)
    )


def _draw_sizes(study: Study, parts: dict[str, pd.DataFrame], columns: int, canvas: Canvas) -> None:
    axes = panels(canvas, list(parts), columns, sharey=True)
    for panel, rows in zip(axes, parts.values(), strict=True):
        for subject, own in rows.groupby("subject", sort=False):
            draw_curve(study, panel, str(subject), own, "size_bytes", "mb_per_s")
        panel.set_yscale("log")
        label_sizes(panel, sorted(set(rows["size_bytes"])), most=4 if columns == 3 else 7)
    canvas.supxlabel("Message size (bytes)", fontsize="medium")
    canvas.supylabel("Speed (MB/s)", fontsize="medium")
    shared_legend(canvas, axes)


def draw_curve(study: Study, panel: Axes, subject: str, rows: pd.DataFrame, x: str, y: str) -> None:
    rows, look = rows.sort_values(x), look_of(study, subject)
    panel.plot(rows[x], rows[y], label=subject, linewidth=1, **look.line())
    low, high = rows[f"{y}_low"], rows[f"{y}_high"]
    panel.fill_between(rows[x], low, high, color=look.colour, alpha=0.18, linewidth=0)


def label_sizes(panel: Axes, sizes: Sequence[int], most: int = 7) -> None:
    """Ticks at the measured sizes, leaving out those whose labels would collide."""
    panel.set_xscale("log", base=2)
    least_gap = np.log(sizes[-1] / sizes[0]) / most
    ticks = [sizes[-1]]
    for size in reversed(sizes[:-1]):
        if np.log(ticks[-1] / size) >= least_gap:
            ticks.append(size)
    panel.set_xticks(ticks, [f"{size:,}" for size in ticks])
    panel.set_xticks([], minor=True)


def shared_legend(canvas: Canvas, axes: Sequence[Axes], columns: int = 3) -> None:
    entries: dict[str, Artist] = {}
    for panel in axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    canvas.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)
