"""The margin's three pictures, each for one cipher on one host."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch

from aeslab_report.dataset import records, where
from aeslab_report.phrasing import counted
from aeslab_report.stats.margin import BLOCK_BITS, parse_flips
from aeslab_report.style import BLUE, GREY, VERMILION, panels

MAX_HEAT_MAPS = 5
_UNDETECTED_COLOUR = "#D5E3EE"


def draw_detections(cells: pd.DataFrame, canvas: Canvas) -> None:
    inputs, rounds = list(dict.fromkeys(cells["input"])), sorted(set(cells["rounds"]))
    cells = cells.assign(name=cells["battery"] + ": " + cells["test"])
    names = list(dict.fromkeys(cells.sort_values("battery", kind="stable")["name"]))
    axes = panels(canvas, [f"{each} input" for each in inputs], sharey=True)
    for panel, pattern in zip(axes, inputs, strict=True):
        grid = where(cells, input=pattern).pivot(index="name", columns="rounds", values="detected")
        panel.pcolormesh(
            grid.reindex(index=names, columns=rounds).to_numpy(dtype=float),
            cmap=ListedColormap([_UNDETECTED_COLOUR, VERMILION]),
            vmin=0,
            vmax=1,
            edgecolors="white",
            linewidth=0.8,
        )
        panel.set_xticks(np.arange(len(rounds)) + 0.5, map(str, rounds))
        panel.set(xlabel="Rounds")
        panel.grid(visible=False)
    axes[0].set_yticks(np.arange(len(names)) + 0.5, names, fontsize=6.5)
    axes[0].invert_yaxis()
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
        panel.set_xticks(positions, map(str, shown["rounds"]))
        panel.set(xlabel="Rounds", ylabel="Output bits changed (%)", xmargin=0.1)
        panel.ticklabel_format(axis="y", useOffset=False)
    whole.set_ylim(0, 56)


def draw_strict_avalanche(observations: pd.DataFrame, canvas: Canvas) -> None:
    titles = [counted(rounds, "round") for rounds in observations["rounds"]]
    axes = panels(canvas, titles, columns=MAX_HEAT_MAPS, sharey=True)
    for panel, row in zip(axes, records(observations), strict=True):
        percent = 100 * parse_flips(row["flips"]) / row["trials"]
        image = panel.imshow(percent, cmap="PuOr_r", vmin=0, vmax=100, interpolation="none")
        ticks = [0, BLOCK_BITS // 2, BLOCK_BITS - 1]
        panel.set(xlabel="Output bit", xticks=ticks, yticks=ticks)
        panel.grid(visible=False)
    axes[0].set_ylabel("Input bit flipped")
    canvas.colorbar(image, ax=axes, label="Changed (% of trials)", shrink=0.75, pad=0.015)
