"""One look for every figure: a colour-blind-safe palette, with shapes to tell apart in grey."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogFormatter, NullFormatter

from aeslab_report.study import Study

WIDTH_INCHES = 6.5

# Okabe and Ito's palette.
ORANGE, SKY, GREEN, BLUE = "#E69F00", "#56B4E9", "#009E73", "#0072B2"
VERMILION, PURPLE, INK, GREY = "#D55E00", "#CC79A7", "#222222", "#8A8A8A"
STATUS_COLOURS = {"good": BLUE, "neutral": GREY, "doubtful": ORANGE, "bad": VERMILION}


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    dashes: str

    def line(self) -> dict[str, Any]:
        """Keywords for `plot` and `errorbar`."""
        return {"color": self.colour, "marker": self.marker, "linestyle": self.dashes}


_LOOKS = {
    "table": Look(ORANGE, "s", "-"),
    "aesni": Look(BLUE, "o", "-"),
    "vaes256": Look(SKY, "^", "-"),
    "vaes512": Look(GREEN, "D", "-"),
    "armv8": Look(PURPLE, "P", "-"),
    "openssl": Look(INK, "x", "--"),
    "openssl-simd": Look(GREY, "v", "--"),
    "openssl-table": Look(VERMILION, "+", "--"),
}


def look_of(study: Study, subject: str) -> Look:
    """The same in every figure. AES subjects share their implementation's look across modes."""
    cipher, _, implementation = subject.partition("/")[0].partition("@")
    if cipher.startswith("aes-") and implementation in _LOOKS:
        return _LOOKS[implementation]
    return Look(PURPLE, "*", ":")


def panels(canvas: Canvas, titles: Sequence[str], columns: int = 3, **sharing: Any) -> list[Axes]:
    """A grid with one titled panel for each host, subject or the like."""
    columns = min(columns, len(titles))
    grid = canvas.subplots(panel_rows(len(titles), columns), columns, squeeze=False, **sharing)
    axes = list(grid.flat)
    for spare in axes[len(titles) :]:
        spare.remove()
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(title)
    return axes[: len(titles)]


def panel_rows(count: int, columns: int = 3) -> int:
    return math.ceil(count / columns)


def use_plain_log_labels(canvas: Canvas) -> None:
    """Matplotlib labels a log axis in TeX, which we turn off so that users' text stays text."""
    for axes in canvas.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(lambda value, _: _log_label(value))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())


def _log_label(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{value:,g}"
    mantissa, exponent = f"{value:.0e}".split("e")
    power = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{power}" if mantissa == "1" else f"{mantissa}×10{power}"


@contextmanager
def theme() -> Iterator[None]:
    settings: dict[Any, Any] = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper", font_scale=0.85),
        "font.sans-serif": ["DejaVu Sans"],
        "grid.color": "#E4E4E4",
        "lines.markersize": 4,
        "legend.frameon": False,
        "svg.hashsalt": "aeslab",
        "text.parse_math": False,
    }
    with mpl.rc_context(settings):
        yield
