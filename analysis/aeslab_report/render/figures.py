"""Draws each figure once, as SVG whose text is text."""

import io
import multiprocessing
import os
import signal
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from matplotlib.category import StrCategoryFormatter
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, Formatter, FuncFormatter

from aeslab_report.content import Figure
from aeslab_report.render.labels import Labels
from aeslab_report.study import Problem
from aeslab_report.style import WIDTH_INCHES, theme, use_plain_log_labels
from aeslab_runs.futures import in_order

# Each process costs memory, and more than this gain little.
_MOST_PROCESSES = 3
_RASTER_DPI = 200

# A figure's `draw` is a closure and cannot be pickled, so workers inherit the jobs by forking.
_jobs: list[tuple[str, Figure, Labels]] = []


def draw_all(figures: Sequence[tuple[str, Figure]], labels: Labels) -> list[str | Problem]:
    """The SVG of each (section title, figure), or else why it could not be drawn."""
    processes = min(_MOST_PROCESSES, len(os.sched_getaffinity(0)), len(figures) // 3)
    _jobs[:] = [(part, figure, labels) for part, figure in figures]
    try:
        if processes < 2:
            return [_draw_job(index) for index in range(len(figures))]
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_worker)
        try:
            return list(in_order(pool, _draw_job, range(len(figures)), ahead=len(figures)))
        finally:
            pool.shutdown(cancel_futures=True)
    finally:
        _jobs.clear()


def _start_worker() -> None:
    """Ctrl-C reaches the whole process group, and only the parent should speak of it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def _draw_job(index: int) -> str | Problem:
    part, figure, labels = _jobs[index]
    try:
        return draw(figure, labels)
    except Exception as error:
        return Problem.from_error(part, error)


def draw(figure: Figure, labels: Labels) -> str:
    svg = io.StringIO()
    # seaborn's jitter comes from numpy's global generator.
    np.random.seed(0)
    with theme(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The report has its own.
        canvas = Canvas(figsize=(WIDTH_INCHES, figure.height_inches), layout="constrained")
        figure.draw(canvas)
        use_plain_log_labels(canvas)
        if labels.short_names:
            _shorten(canvas, labels)
        metadata = {"Date": None, "Creator": None}
        canvas.savefig(svg, format="svg", metadata=metadata, dpi=_RASTER_DPI)
    return svg.getvalue()


def _shorten(canvas: Canvas, labels: Labels) -> None:
    for text in canvas.findobj(Text):
        text.set_text(labels.fit(text.get_text()))
    for axis in [axis for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis)]:
        original = axis.get_major_formatter()
        if isinstance(original, FixedFormatter | FuncFormatter | StrCategoryFormatter):
            axis.set_major_formatter(partial(_short_tick, labels, original))


def _short_tick(labels: Labels, original: Formatter, value: float, position: int) -> str:
    return labels.fit(str(original(value, position)))
