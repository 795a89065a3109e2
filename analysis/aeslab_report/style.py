"""One look for every figure: a colour-blind-safe palette, with shapes to tell apart in grey."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import Locator, LogFormatter, LogLocator, MaxNLocator, NullFormatter

from aeslab_report.study import Study

WIDTH_INCHES = 6.5

# Okabe and Ito's palette.
ORANGE, SKY, GREEN, BLUE = "#E69F00", "#56B4E9", "#009E73", "#0072B2"
VERMILION, PURPLE, INK, GREY = "#D55E00", "#CC79A7", "#222222", "#8A8A8A"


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
# Paul Tol's muted colours, for what has no colour of its own above.
_SPARE_COLOURS = ("#882255", "#332288", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677")
_MARKERS = ("o", "s", "^", "D", "P", "v", "X", "*", "<", ">", "p", "d", "h", "x", "+", "1")
_DASHES = ("-", "--", "-.", ":")


def look_of(study: Study, subject: str) -> Look:
    """The same in every figure. Colour shows the implementation; shape and dashes, the subject."""
    looks = _assign_looks(study.subject_names)
    if subject in looks:
        return looks[subject]
    # A name from outside the study stands for its implementation as a whole.
    family = _cipher_and_family(subject)[1]
    return _LOOKS.get(family) or _assign_looks((*study.subject_names, subject))[subject]


@functools.cache
def _assign_looks(subjects: tuple[str, ...]) -> dict[str, Look]:
    """The first AES cipher gets the usual looks, and the other subjects what is least used."""
    parts = {name: _cipher_and_family(name) for name in subjects}
    usual = [name for name in subjects if parts[name][1] in _LOOKS and "/" not in name]
    main_cipher = parts[usual[0]][0] if usual else None
    looks = {name: _LOOKS[parts[name][1]] for name in usual if parts[name][0] == main_cipher}
    colours = {family: look.colour for family, look in _LOOKS.items()}
    spare_colours = itertools.cycle(_SPARE_COLOURS)
    for name in sorted(subjects, key=lambda name: "/" in name):
        if name in looks:
            continue
        cipher, family = parts[name]
        if family not in colours:
            colours[family] = next(spare_colours)
        kin = [
            look
            for other, look in looks.items()
            if parts[other][0] == cipher or parts[other][1] == family
        ]
        looks[name] = Look(colours[family], *_rarest_shape(list(looks.values()), kin))
    return looks


def _cipher_and_family(subject: str) -> tuple[str, str]:
    """A family shares a colour: one implementation of AES, or any other subject by itself."""
    cipher, _, implementation = subject.partition("/rounds=")[0].partition("@")
    return cipher, implementation if cipher.startswith("aes-") else f"{cipher}@{implementation}"


def _rarest_shape(taken: Sequence[Look], kin: Sequence[Look]) -> tuple[str, str]:
    """`kin` are the looks of the subjects most likely to be in the same figure."""
    shapes = Counter((look.marker, look.dashes) for look in taken)
    markers, kin_markers = (Counter(look.marker for look in group) for group in (taken, kin))
    kin_dashes = Counter(look.dashes for look in kin)

    def crowding(shape: tuple[str, str]) -> tuple[int, ...]:
        marker, dashes = shape
        return kin_markers[marker], shapes[shape], markers[marker], kin_dashes[dashes]

    return min(itertools.product(_MARKERS, _DASHES), key=crowding)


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
                _add_ticks_to_a_short_range(axis)
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())


def _add_ticks_to_a_short_range(axis: Axis) -> None:
    """One labelled power of ten gives no scale."""
    locator = axis.get_major_locator()
    if not isinstance(locator, LogLocator):
        return
    low, high = sorted(axis.get_view_interval())
    finer: list[Locator] = [LogLocator(subs=(1, 3)), LogLocator(subs=(1, 2, 5)), MaxNLocator(3)]
    for each in (locator, *finer):
        if sum(low <= tick <= high for tick in each.tick_values(low, high)) >= 2:
            axis.set_major_locator(each)
            return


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
        **sns.plotting_context("paper", font_scale=0.78),
        "font.sans-serif": ["DejaVu Sans"],
        "grid.color": "#E4E4E4",
        "lines.markersize": 4,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "aeslab",
        "text.parse_math": False,
        **{f"{axis}tick.{kind}.size": 0 for axis in "xy" for kind in ("major", "minor")},
    }
    # Starting from the defaults keeps a user's matplotlibrc out of the report.
    with matplotlib.style.context(["default", settings]):
        yield
