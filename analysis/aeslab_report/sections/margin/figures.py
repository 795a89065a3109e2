"""The sweep's pictures, each for one cipher on one host."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch

from aeslab_report.dataset import where
from aeslab_report.style import BLUE, GREY, VERMILION, panels

_UNDETECTED_COLOUR = "#D5E3EE"
_MAX_TICKS = 27
_AVALANCHE_NAMES = {
    "mean": "Mean avalanche",
    "strict": "Strict avalanche",
    "independence": "Bit independence",
}


def draw_detections(cells: pd.DataFrame, canvas: Canvas) -> None:
    inputs = list(dict.fromkeys(cells["input"]))
    cells = cells.assign(name=cells["battery"] + ": " + cells["test"])
    cells = cells.sort_values("battery", kind="stable")
    axes = panels(canvas, [f"{each} input" for each in inputs], sharey=True)
    for panel, pattern in zip(axes, inputs, strict=True):
        _draw_grid(panel, cells, where(cells, input=pattern), len(inputs))
    axes[0].tick_params(axis="y", labelsize=6.5)
    _finish(canvas, axes[0])


def draw_reach(cells: pd.DataFrame, canvas: Canvas) -> None:
    """A row for each battery, and for each test of avalanche."""
    names = (
        cells["test"].map(_AVALANCHE_NAMES).where(cells["battery"] == "Avalanche", cells["battery"])
    )
    cells = cells.assign(name=names)
    _draw_grid(panel := canvas.subplots(), cells, cells, 1)
    _finish(canvas, panel)


def _draw_grid(panel: Axes, cells: pd.DataFrame, shown: pd.DataFrame, beside: int) -> None:
    names, rounds = list(dict.fromkeys(cells["name"])), sorted(set(cells["rounds"]))
    grid = shown.groupby(["name", "rounds"])["detected"].max().unstack()
    panel.pcolormesh(
        grid.reindex(index=names, columns=rounds).to_numpy(dtype=float),
        cmap=ListedColormap([_UNDETECTED_COLOUR, VERMILION]),
        vmin=0,
        vmax=1,
        edgecolors="white",
        linewidth=0.8,
    )
    step = -(-len(rounds) * beside // _MAX_TICKS)
    ticks = np.arange(len(rounds) - 1, -1, -step)
    panel.set_xticks(ticks + 0.5, [str(rounds[each]) for each in ticks])
    panel.set_yticks(np.arange(len(names)) + 0.5, names)
    panel.set(xlabel="Rounds")
    panel.grid(visible=False)


def _finish(canvas: Canvas, first: Axes) -> None:
    first.invert_yaxis()
    handles = [
        Patch(facecolor=VERMILION, label="told from random"),
        Patch(facecolor=_UNDETECTED_COLOUR, label="not told from random"),
        Patch(facecolor="white", edgecolor=GREY, label="not run, or not applicable"),
    ]
    canvas.legend(handles=handles, loc="outside lower center", ncols=3)


def draw_avalanche(rows: pd.DataFrame, canvas: Canvas) -> None:
    whole, zoom = panels(canvas, ["All rounds", "Rounds within one point of 50%"])
    near = rows[(rows["mean_percent"] - 50).abs() < 1]
    for panel, shown in ((whole, rows), (zoom, near)):
        positions = np.arange(len(shown))
        half_width = shown["mean_percent_high"] - shown["mean_percent"]
        panel.axhline(50, color=GREY, linewidth=0.8, linestyle="--")
        panel.errorbar(positions, shown["mean_percent"], half_width, fmt="o", color=BLUE, capsize=2)
        step = -(-2 * len(shown) // _MAX_TICKS) or 1
        panel.set_xticks(positions[::step], map(str, shown["rounds"][::step]))
        panel.set(xlabel="Rounds", ylabel="Output bits changed (%)", xmargin=0.1)
        panel.ticklabel_format(axis="y", useOffset=False)
    whole.set_ylim(0, 56)
