"""Draws each figure once, as SVG whose text is text."""

import io
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.category import StrCategoryFormatter
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text

from aeslab_report.content import Figure
from aeslab_report.render.labels import Labels
from aeslab_report.render.theme import Style
from aeslab_report.study import Problem
from aeslab_runs.futures import in_order
from aeslab_runs.signals import STOP_SIGNALS

# Each process costs memory, and more than this gain little.
_MAX_PROCESSES = 3
_RASTER_DPI = 200
_WIDTH_INCHES = 6.5
_TEXT_FORMATTERS = (ticker.FixedFormatter, ticker.FuncFormatter, StrCategoryFormatter)

# A figure's `draw` is a closure and cannot be pickled, so workers inherit the jobs by forking.
# That is safe only on Linux; elsewhere, this process draws every figure.
_jobs: list[tuple[str, Figure, Labels, Style]] = []


def draw_all(figures: Sequence[tuple[str, Figure, Labels]], style: Style) -> list[str | Problem]:
    """The SVG of each (section title, figure, labels), or else why it could not be drawn."""
    processes = min(_MAX_PROCESSES, os.cpu_count() or 1, len(figures) // 3)
    with ExitStack() as cleanup:
        _jobs[:] = [(*job, style) for job in figures]
        cleanup.callback(_jobs.clear)
        if processes < 2 or sys.platform != "linux":
            return [_draw_job(index) for index in range(len(figures))]
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_worker)
        cleanup.callback(pool.shutdown, cancel_futures=True)
        return list(in_order(pool, _draw_job, range(len(figures)), ahead=len(figures)))


def _start_worker() -> None:
    """Ctrl-C reaches the whole process group, and only the parent should report it."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else signal.SIG_DFL)


def _draw_job(index: int) -> str | Problem:
    part, figure, labels, style = _jobs[index]
    try:
        return draw(figure, labels, style)
    except Exception as error:
        return Problem.from_error(part, error)


def draw(figure: Figure, labels: Labels, style: Style | None = None) -> str:
    svg, style = io.StringIO(), style or Style()
    with style.applied(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # See `missing-glyph`.
        canvas = Canvas(figsize=(_WIDTH_INCHES, figure.height_inches), layout="constrained")
        figure.draw(canvas)
        for axis in [axis for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis)]:
            _use_plain_log_labels(axis)
            if not axis.get_label_text():
                axis.set_label_coords(0.5, 0.5)  # Or every tick is measured, to find it a place.
            if labels.changes_text:
                _shorten_ticks(axis, labels)
        if labels.changes_text:
            for text in canvas.findobj(Text):
                text.set_text(labels.fit(text.get_text()))
        _lay_out(canvas)
        metadata = {"Date": None, "Creator": None}
        canvas.savefig(svg, format="svg", metadata=metadata, dpi=_RASTER_DPI)
    return style.recoloured(svg.getvalue())


def _lay_out(canvas: Canvas) -> None:
    """Left to `savefig`, the layout would cost an extra drawing of the whole figure."""
    FigureCanvasSVG(canvas)  # Text is measured as it will be written.
    for spine in (spine for axes in canvas.axes for spine in axes.spines.values()):
        spine.set_in_layout(False)  # Without tick marks it takes no room, but measures them all.
    if canvas.axes and (engine := canvas.get_layout_engine()):
        engine.execute(canvas)
    canvas.set_layout_engine(None)


def _shorten_ticks(axis: Axis, labels: Labels) -> None:
    if isinstance(original := axis.get_major_formatter(), _TEXT_FORMATTERS):
        axis.set_major_formatter(lambda *tick: labels.fit(str(original(*tick))))


def _use_plain_log_labels(axis: Axis) -> None:
    """Matplotlib labels a log axis in TeX, which we turn off so that users' text stays text."""
    if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
        axis.set_major_formatter(lambda value, _: _log_label(value))
        _add_ticks_to_a_short_range(axis)
    axis.set_minor_locator(ticker.NullLocator())  # They would not show, and are slow to make.


def _add_ticks_to_a_short_range(axis: Axis) -> None:
    """An axis needs at least two labels to show its scale."""
    locator = axis.get_major_locator()
    if not isinstance(locator, ticker.LogLocator):
        return
    low, high = sorted(axis.get_view_interval())
    finer = [ticker.LogLocator(subs=subs) for subs in ((1, 3), (1, 2, 5))]
    for each in (locator, *finer, ticker.MaxNLocator(3)):
        if sum(low <= tick <= high for tick in each.tick_values(low, high)) >= 2:
            axis.set_major_locator(each)
            return


def _log_label(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{value:,g}"
    mantissa, exponent = f"{value:.0e}".split("e")
    power = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{power}" if mantissa == "1" else f"{mantissa}×10{power}"
