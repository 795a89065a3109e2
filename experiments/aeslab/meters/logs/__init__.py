"""Reads an external meter's log, as people and their loggers save it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

import numpy as np
from numpy.typing import ArrayLike

from aeslab.errors import InputError
from aeslab.meters.logs import times
from aeslab.meters.logs.columns import Layout, find_layout
from aeslab.meters.logs.numbers import CellError, Floats, decimal_mark, to_numbers
from aeslab.meters.logs.sheet import Sheet, find_sheet, is_value
from aeslab.meters.logs.times import Clock, as_text
from aeslab.meters.logs.units import Quantity

MAX_BYTES = 250_000_000

_GAP_STEPS = 3.5
_MIN_GAP_SECONDS = 1.0
_LARGEST_VALUE = 1e13
_MAX_TRAILING_ROWS = 20

Span = tuple[float, float]


@dataclass(frozen=True)
class LogOptions:
    """What settles an ambiguous log. `columns` has COLUMN[:UNIT] for any quantity."""

    columns: Mapping[Quantity, str] = field(default_factory=dict)
    decimal_mark: str | None = None
    date_order: str | None = None
    zone: tzinfo | None = None
    max_gap_seconds: float | None = None


@dataclass(frozen=True)
class MeterLog:
    """`seconds` rise strictly. `joules` are cumulative; `watts` is None for a log of energy.

    `resets` are the steps over which a log of energy went backwards.
    """

    name: str
    clock: Clock
    columns: dict[str, str]
    rows: int
    seconds: Floats
    joules: Floats
    watts: Floats | None
    step_seconds: float
    gaps: list[Span]
    resets: list[Span]

    def joules_until(self, moments: ArrayLike) -> Floats:
        """Exact for power that runs straight from one reading to the next."""
        at = np.clip(np.asarray(moments, dtype=float), self.seconds[0], self.seconds[-1])
        if self.watts is None:
            return np.asarray(np.interp(at, self.seconds, self.joules))
        before = np.searchsorted(self.seconds, at, side="right") - 1
        mean_watts = (self.watts[before] + np.interp(at, self.seconds, self.watts)) / 2
        return np.asarray(self.joules[before] + mean_watts * (at - self.seconds[before]))

    def describe(self, spans: Sequence[Span]) -> str:
        texts = [f"{as_text(a, self.clock)} to {as_text(b, self.clock)}" for a, b in spans[:4]]
        return ", from ".join(texts) + (f" and {len(spans) - 4:,} more" if spans[4:] else "")

    def check_whole(self) -> None:
        if self.gaps:
            raise InputError(
                f"{self.name} has a gap: no readings from {self.describe(self.gaps)};"
                " to bridge it, raise --max-gap"
            )
        if self.resets:
            raise InputError(
                f"{self.name}: energy goes backwards from {self.describe(self.resets)}"
            )


def parse_log(name: str, text: str, options: LogOptions) -> MeterLog:
    sheet = find_sheet(name, text)
    layout = find_layout(sheet, options.columns)
    lines, cells = _data_cells(sheet, layout)
    try:
        seconds, clock, values = _convert(sheet, layout, cells, options)
    except CellError as error:
        raise InputError(f"{name}, line {lines[error.row]}: {error}") from error
    known = ~np.isnan(seconds + values)
    line_of, seconds, values = np.array(lines)[known], seconds[known], values[known]
    moments, where, counts = np.unique(seconds, return_inverse=True, return_counts=True)
    if moments.size < 2:
        raise InputError(f"{name} needs readings at two different times or more")
    if (huge := np.maximum(abs(seconds), abs(values)) > _LARGEST_VALUE).any():
        raise InputError(f"{name}, line {line_of[huge][0]}: the number is impossibly large")
    steps = np.diff(moments)
    # The lower median, so that of two steps a long one is still seen as a gap.
    step = float(np.quantile(steps, 0.5, method="lower"))
    gap = options.max_gap_seconds or max(_GAP_STEPS * step, _MIN_GAP_SECONDS)
    _check_no_restart(name, line_of, seconds, gap, clock)
    is_energy = "energy" in layout.readings
    if not is_energy:
        values = _as_drawn(name, line_of, values)
    means = np.bincount(where, values) / counts
    gained = np.diff(means) if is_energy else (means[:-1] + means[1:]) / 2 * steps
    if not (gained > 0).any():
        raise InputError(f"{name} shows no energy being used: its readings never moved from rest")
    return MeterLog(
        name=name,
        clock=clock,
        columns={"time": layout.time.name} | {k: c.name for k, c in layout.readings.items()},
        rows=seconds.size,
        seconds=moments,
        joules=np.concatenate([[0.0], np.cumsum(np.maximum(gained, 0) if is_energy else gained)]),
        watts=None if is_energy else means,
        step_seconds=step,
        gaps=_spans(moments, np.flatnonzero(steps > gap)),
        resets=_spans(moments, np.flatnonzero(gained < 0)) if is_energy else [],
    )


def _spans(moments: Floats, steps: Sequence[int] | np.ndarray) -> list[Span]:
    return [(float(moments[step]), float(moments[step + 1])) for step in steps]


def _data_cells(sheet: Sheet, layout: Layout) -> tuple[list[int], list[list[str]]]:
    """The time first. Empty rows, repeated headers and totals at the foot are left out."""
    wanted = [layout.time, *layout.readings.values(), *filter(None, [layout.date])]
    lines, cells = sheet.columns([column.index for column in wanted])
    unwanted = ("", layout.time.name)
    rows = [row for row, cell in enumerate(cells[0]) if cell.strip() not in unwanted]
    for _ in range(_MAX_TRAILING_ROWS):
        if rows and not is_value(cells[0][rows[-1]].strip()):
            rows.pop()
    if len(rows) < 2:
        raise InputError(f"{sheet.name} needs readings at two different times or more")
    if len(rows) < len(lines):
        lines, cells = [lines[row] for row in rows], [[c[row] for row in rows] for c in cells]
    if layout.date:
        cells[0] = [f"{day} {time}" for day, time in zip(cells.pop(), cells[0], strict=True)]
    return lines, cells


def _convert(
    sheet: Sheet, layout: Layout, cells: list[list[str]], options: LogOptions
) -> tuple[Floats, Clock, Floats]:
    """Seconds, what they count from, and the watts or joules."""
    time = layout.time
    readings = [
        (quantity, column.scale or 1.0, own)
        for (quantity, column), own in zip(layout.readings.items(), cells[1:], strict=True)
    ]
    time_scale = None if ":" in cells[0][0] else time.scale
    numeric = [*readings, ("time", time_scale, cells[0])] if time_scale else readings
    mark = options.decimal_mark or decimal_mark(sheet.name, sheet.separator, numeric)
    values = np.ones(len(cells[0]))
    with np.errstate(over="ignore"):
        for quantity, scale, own in readings:
            values *= to_numbers(own, mark, quantity, scale)
    if time_scale:
        counted = to_numbers(cells[0], mark, "time", time_scale)
        return *times.from_numbers(counted, time_scale, options.zone), values
    last_unit = time.scale or (1.0 if "mm:ss" in time.name.lower() else None)
    return *times.from_clock_times(cells[0], options.zone, options.date_order, last_unit), values


def _check_no_restart(
    name: str, lines: np.ndarray, seconds: Floats, gap: float, clock: Clock
) -> None:
    """Rows out of order are sorted, but two stretches of the same times cannot both be right."""
    jumps = np.flatnonzero(np.diff(seconds) < -gap) + 1
    if jumps.size > 0.1 * seconds.size:
        return
    stretches = np.split(seconds, jumps)
    for jump, before, after in zip(jumps, stretches, stretches[1:], strict=False):
        if min(before.max(), after.max()) - max(before.min(), after.min()) > gap:
            raise InputError(
                f"{name}, line {lines[jump]}: time goes back from"
                f" {as_text(seconds[jump - 1], clock)} to {as_text(seconds[jump], clock)}, as when"
                " a logger restarts or a clock is set; split the log there"
            )


def _as_drawn(name: str, lines: np.ndarray, watts: Floats) -> Floats:
    """A meter plugged in backwards counts down. Noise around zero is not a change of direction."""
    if watts.sum() < 0:
        watts = -watts
    if (backwards := watts < -0.01 * watts.max()).any():
        raise InputError(f"{name}, line {lines[backwards][0]}: the power changes sign")
    return watts
