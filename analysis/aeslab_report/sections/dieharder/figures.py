"""Pictures of one battery: every row, and the spread of its p-values."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from numpy.typing import NDArray
from scipy import special

from aeslab_report.style import GREY, INK, ORANGE, VERMILION, panels

_BINS = 20
_MIN_BAND_WIDTH = 3.6
_WEAK_BELOW, _FAILED_BELOW = 0.005, 1e-6
_MIN_DRAWN_P_VALUE = 1e-7
_TICKS = {1e-6: "0.000001", 0.005: "0.005", 0.5: "0.5", 0.995: "0.995", 1 - 1e-6: "0.999999"}


def draw_rows(rows: pd.DataFrame, colour: str, canvas: Canvas) -> None:
    """Dieharder's own p-values, on a probit scale, marked by our verdict."""
    panel = canvas.subplots()
    positions = _lay_out(panel, list(rows["test"]))
    printed = rows["dieharder_p_value"].astype(float).fillna(0).to_numpy()
    heights = special.ndtri(printed.clip(_MIN_DRAWN_P_VALUE, 1 - _MIN_DRAWN_P_VALUE))
    marks = {
        "pass": ("o", colour, colour, "pass"),
        "unreliable": ("o", "white", GREY, "unreliable test"),
        "cleared": ("D", "white", INK, "cleared by retest"),
        "suspect": ("D", ORANGE, INK, "suspect"),
        "fail": ("X", VERMILION, VERMILION, "fail"),
    }
    for status, (marker, face, edge, label) in marks.items():
        if (at := np.flatnonzero(rows["status"] == status)).size:
            label = f"{label} ({at.size})"
            panel.plot(positions[at], heights[at], marker, mfc=face, mec=edge, ms=3.2, label=label)
    for limit, line, label in ((_WEAK_BELOW, ORANGE, "WEAK"), (_FAILED_BELOW, VERMILION, "FAILED")):
        height = special.ndtri(limit)
        panel.axhline(height, color=line, linewidth=0.7, linestyle="--", label=f"{label} beyond")
        panel.axhline(-height, color=line, linewidth=0.7, linestyle="--")
    panel.set_yticks(special.ndtri(list(_TICKS)), _TICKS.values())
    panel.set(ylabel="Dieharder's p-value", ylim=(-5.6, 5.6))
    canvas.legend(loc="outside upper center", ncols=7, handletextpad=0.4, columnspacing=1)


def _lay_out(panel: Axes, tests: list[str]) -> NDArray[np.float64]:
    """Gives each test a named band, wide enough for its name, and returns each row's position."""
    positions: list[float] = []
    middles, names, start = [], [], 0.0
    for index, (test, group) in enumerate(itertools.groupby(tests)):
        count = len(list(group))
        width = max(count + 1, _MIN_BAND_WIDTH)
        if index % 2:
            panel.axvspan(start, start + width, color="#F0F0F0", linewidth=0, zorder=0)
        middles.append(start + width / 2)
        names.append(test.removeprefix("diehard_").removeprefix("marsaglia_tsang_"))
        positions.extend(middles[-1] + np.arange(count) - (count - 1) / 2)
        start += width
    panel.set_xticks(middles, names, rotation=90, fontsize=6.5)
    panel.set_xlim(0, start)
    panel.grid(visible=False)
    return np.array(positions)


def draw_spread(
    first_level: NDArray[np.float64], rows: pd.DataFrame, colour: str, canvas: Canvas
) -> None:
    histogram, quantiles = panels(canvas, ["First-level p-values", "One p-value for each row"])
    counts, edges = np.histogram(first_level, bins=_BINS, range=(0, 1))
    histogram.stairs(100 * counts / max(1, first_level.size), edges, fill=True, color=colour)
    histogram.axhline(100 / _BINS, color=INK, linewidth=0.8, linestyle="--")
    histogram.set(xlabel="p-value", ylabel="Share of p-values (%)", xlim=(0, 1), ymargin=0.2)

    count = len(rows)
    ranks = np.arange(1, count + 1)
    uniform = ranks / (count + 1)
    low, high = (special.betaincinv(ranks, count + 1 - ranks, share) for share in (0.025, 0.975))
    quantiles.fill_between(uniform, low, high, color="#E4E4E4", linewidth=0)
    quantiles.plot([0, 1], [0, 1], color=INK, linewidth=0.8, linestyle="--")
    printed = np.sort(rows["dieharder_p_value"].astype(float).fillna(0))
    quantiles.plot(uniform, printed, "+", color=GREY, ms=3, label="as Dieharder prints it")
    exact = np.sort(rows["ks_p_value"])
    quantiles.plot(uniform, exact, "o", color=colour, ms=2.2, label="recomputed")
    quantiles.set(xlabel="Uniform quantile", ylabel="p-value", xlim=(0, 1), ylim=(-0.02, 1.02))
    quantiles.legend(loc="best", handletextpad=0.1)
