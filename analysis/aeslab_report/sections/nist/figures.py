"""The p-values of one host's subjects, pooled and row by row."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.dataset import Dataset
from aeslab_report.stats.nist_stars import pass_bounds
from aeslab_report.style import GREY, INK, VERMILION, look_of
from aeslab_runs.nist import ALPHA, BIN_STARTS, ROWS, Row, columns_of

_LOWEST_ROWS = 8
_EDGES = np.array([*BIN_STARTS, 1.0])
_DECADES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1)  # NumPy's powers vary with the CPU.
_COARSE_EDGES = np.arange(21) / 20
_ZOOM_EDGES = np.arange(11) / 100
_FIRST_OF_GROUP = ("Frequency", "NonOverlappingTemplate", "RandomExcursions")


def draw_p_values(study: Dataset, host: str, subjects: list[str], canvas: Canvas) -> None:
    whole, zoom, quantiles = canvas.subplots(1, 3)
    for subject in subjects:
        histogram = study.rows("nist_histogram", host=host, subject=subject, role="subject")
        counts = histogram["count"].to_numpy()
        below = np.concatenate([[0], counts.cumsum()]) / counts.sum()
        look = look_of(study, subject)
        for axes, edges in ((whole, _COARSE_EDGES), (zoom, _ZOOM_EDGES)):
            density = np.diff(np.interp(edges, _EDGES, below)) / np.diff(edges)
            axes.stairs(density, edges, baseline=None, color=look.colour, ls=look.dashes, lw=1.1)
        seen = (below > 0) & (_EDGES > 0)
        marked = np.flatnonzero(np.isin(_EDGES[seen], _DECADES)).tolist()
        quantiles.plot(below[seen], _EDGES[seen], **look.line(), markevery=marked, label=subject)
    for axes, title in ((whole, "All p-values"), (zoom, "The lowest tenth")):
        axes.axhline(1, color=GREY, lw=0.6, zorder=1)
        top = max(1.5, axes.get_ylim()[1])
        axes.set(title=title, xlabel="p-value", ylabel="Density (uniform = 1)", ylim=(0, top))
    quantiles.plot([1e-6, 1], [1e-6, 1], color=GREY, lw=0.6, zorder=1)
    quantiles.set(xscale="log", yscale="log", title="Quantiles")
    ticks = [1e-6, 1e-4, 1e-2, 1]
    quantiles.set(xlabel="Uniform p-value", ylabel="Observed p-value", xticks=ticks, yticks=ticks)
    canvas.legend(loc="outside lower center", ncols=len(subjects))


def draw_proportions(study: Dataset, host: str, subjects: list[str], canvas: Canvas) -> None:
    grid = canvas.subplots(len(subjects), 2, squeeze=False, width_ratios=(3, 1))
    for (whole, zoom), subject in zip(grid, subjects, strict=True):
        rows = study.rows("nist_rows", host=host, subject=subject, role="subject")
        rows = rows.reset_index(drop=True).query("sequences > 0")
        bounds = np.array([pass_bounds(count) for count in rows["sequences"]])
        rows = rows.assign(
            percent=100 * rows["passed"] / rows["sequences"],
            low=100 * bounds[:, 0] / rows["sequences"],
            high=100 * bounds[:, 1] / rows["sequences"],
            colour=np.where(rows["starred"], VERMILION, look_of(study, subject).colour),
        )
        _draw_all_rows(whole, rows)
        whole.set_title(subject)
        _draw_lowest_rows(zoom, rows.nsmallest(_LOWEST_ROWS, "percent"))
    grid[-1, 0].set_xlabel("Row of NIST’s report")
    grid[-1, 1].set_xlabel("Sequences passing (%)")


def _draw_all_rows(axes: Axes, rows: pd.DataFrame) -> None:
    numbers = rows.index + 1
    axes.fill_between(numbers, rows["low"], rows["high"], step="mid", color=GREY, alpha=0.2, lw=0)
    axes.axhline(100 * (1 - ALPHA), color=GREY, lw=0.6)
    _scatter(axes, rows.assign(x=numbers, y=rows["percent"]), size=5)
    ticks = [columns_of(test).start + 1 for test in _FIRST_OF_GROUP]
    axes.set(ylabel="Sequences passing (%)", xlim=(-1, len(ROWS) + 2), xticks=[*ticks, len(ROWS)])


def _draw_lowest_rows(axes: Axes, rows: pd.DataFrame) -> None:
    places = np.arange(len(rows))
    axes.scatter(rows["low"], places, marker="|", color=INK, lw=0.8)
    _scatter(axes, rows.assign(x=rows["percent"], y=places), size=12)
    names = [str(Row(*row)) for row in zip(rows["test"], rows["subtest"], strict=True)]
    axes.set_yticks(places, names, fontsize="x-small")
    axes.set(title="Lowest rows", ylim=(len(rows) - 0.4, -0.6))
    axes.margins(x=0.15)


def _scatter(axes: Axes, rows: pd.DataFrame, size: float) -> None:
    for marker, area, chosen in (("o", size, ~rows["starred"]), ("*", 45, rows["starred"])):
        own = rows[chosen]
        axes.scatter(own["x"], own["y"], area, list(own["colour"]), marker=marker, lw=0, zorder=3)
