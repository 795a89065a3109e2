"""The look of every figure as matplotlib's settings, and a user's style file on top of it."""

import io
import itertools
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.colors import to_hex
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import FontProperties, findfont

from aeslab_report.style import INK, SERIES_COLOURS

_THEME: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), ".15"),
    **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize"), 7.488),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 6.864),
    "legend.title_fontsize": 7.488,
    "axes.axisbelow": True,
    "axes.edgecolor": ".8",
    "axes.grid": True,
    "axes.linewidth": 1,
    "axes.titley": 1,  # Left to find their own place, titles take a fifth of the time.
    "lines.linewidth": 1.2,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "patch.linewidth": 0.8,
    "xtick.bottom": False,
    "ytick.left": False,
    "font.sans-serif": ["DejaVu Sans"],
    "grid.color": "#E4E4E4",
    "lines.markersize": 4,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "aeslab",
    "text.parse_math": False,
    **{f"{axis}tick.{kind}.size": 0 for axis in "xy" for kind in ("major", "minor")},
}
# The page sets a figure's size and format, and users' text must stay text.
_FIXED = re.compile(
    r"figure\.(figsize|dpi|hooks|autolayout|subplot\..*|constrained_layout\.use)|(savefig|svg|pdf|ps|pgf)\..*"
    r"|text\.(usetex|parse_math|latex\..*)|axes\.formatter\.use_(mathtext|locale)"
    r"|backend.*|interactive|toolbar|timezone"
)
# A # starts a comment, except within double quotes.
_BEFORE_COMMENT = re.compile(r'(?:[^#"]|"[^"]*"|")*')
_COLOUR_IN_SVG = re.compile(r"(?<=fill: )#[0-9a-f]{6}|(?<=stroke: )#[0-9a-f]{6}")
_SIZES = (
    "axes.labelsize",
    "axes.titlesize",
    "xtick.labelsize",
    "ytick.labelsize",
    "legend.fontsize",
)
_MAX_POINTS = 24


class StyleError(Exception):
    """The message is one line that starts with the line's number."""


@dataclass(frozen=True)
class Style:
    """`ignored` are the keys of the file that the report must set itself."""

    settings: Mapping[Any, Any] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Starting from the defaults keeps a user's matplotlibrc out of the report."""
        # Our sizes are in points, and would not follow a new font.size.
        relative = dict.fromkeys(_SIZES, "medium") if "font.size" in self.settings else {}
        with matplotlib.style.context(["default", _THEME, relative, dict(self.settings)]):
            yield

    def font_files(self) -> list[Path]:
        with self.applied():
            faces = (FontProperties(weight=weight) for weight in ("normal", "bold"))
            return [Path(findfont(face, fallback_to_default=False)) for face in faces]

    def recoloured(self, svg: str) -> str:
        """Each subject keeps one colour in all figures, now taken from the style's cycle."""
        cycle, own = self.settings.get("axes.prop_cycle"), {}
        if colours := cycle and cycle.by_key().get("color"):
            pairs = zip(SERIES_COLOURS, itertools.cycle(colours))
            own = {old.lower(): to_hex(new) for old, new in pairs}
        if ink := self.settings.get("text.color"):
            own[INK] = to_hex(ink)
        return _COLOUR_IN_SVG.sub(lambda found: own.get(found[0], found[0]), svg)


def parse_style(text: str) -> Style:
    """Matplotlib's own reader only logs a bad line, and goes on."""
    settings: dict[str, Any] = {}
    lines: dict[str, int] = {}
    ignored = []
    for number, line in enumerate(text.split("\n"), start=1):
        key, colon, value = map(str.strip, _BEFORE_COMMENT.findall(line)[0].partition(":"))
        if key in matplotlib.rcParams and _FIXED.fullmatch(key):
            ignored.append(key)
        elif key or colon:
            try:
                settings[key], lines[key] = _value(key, colon, value), number
            except ValueError as error:
                raise StyleError(f"line {number}: {error}") from error
    if fault := _fault(settings):
        # Some values are checked only in use. The culprit is the last without which all is well.
        for key in reversed(list(settings)):
            del settings[key]
            if not (remaining := _fault(settings)):
                raise StyleError(f"line {lines[key]}: {key}: {fault}")
            fault = remaining
    return Style(settings, tuple(ignored))


def _value(key: Any, colon: str, text: str) -> Any:
    if not colon:
        raise ValueError(f"expected KEY: VALUE, not {key[:60]!r}")
    if key not in matplotlib.rcParams:
        raise ValueError(f"matplotlib has no setting {key[:60]!r}")
    try:
        value = matplotlib.RcParams({key: re.sub('^"(.*)"$', r"\1", text)})[key]
    except Exception as error:  # Each setting has a validator of its own.
        raise ValueError(f"{key}: {_in_a_line(error).removeprefix(f'Key {key}: ')}") from error
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{key} must be a finite number")
    is_size = key in ("font.size", *_SIZES) and isinstance(value, float)
    if is_size and not 1 <= value <= _MAX_POINTS:
        raise ValueError(f"{key} must be from 1 to {_MAX_POINTS} points")
    return value


def _fault(settings: Mapping[str, Any]) -> str:
    """Why a small figure cannot be drawn in this style, if it cannot."""
    style = Style(settings)
    try:
        style.font_files()
    except ValueError:
        return "no such font is installed"
    try:
        with style.applied(), warnings.catch_warnings(action="ignore"):
            panel = (canvas := Canvas(layout="constrained")).subplots()
            for dashes in ("--", "-.", ":"):
                panel.plot([1, 2], linestyle=dashes)
            panel.set(title="title", xlabel="x", ylabel="y")
            canvas.supxlabel("x")
            panel.errorbar([1, 2], [1, 2], 1, label="line")
            panel.bar(["bar"], [1])
            panel.legend(title="title")
            canvas.savefig(io.StringIO(), format="svg")
    except Exception as error:
        return f"no figure can be drawn: {_in_a_line(error)}"
    return ""


def _in_a_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
