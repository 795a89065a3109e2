"""Reads an external meter's log, as people and their loggers save it."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from aeslab.errors import InputError
from aeslab.meters.logs.columns import Layout, Way
from aeslab.meters.logs.numbers import Floats
from aeslab.meters.logs.options import LogOptions as LogOptions
from aeslab.meters.logs.readings import choose_readings
from aeslab.meters.logs.series import Series, Span, integrate
from aeslab.meters.logs.sheet import Column, find_sheet
from aeslab.meters.logs.table import Table
from aeslab.meters.logs.times import YEAR_2200, Clock, as_text
from aeslab.meters.logs.units import Quantity

MAX_BYTES = 250_000_000
_LARGEST_VALUE = 1e13


@dataclass(frozen=True)
class MeterLog(Series):
    """`checks` are the other columns that agree with it. `left_out` counts rows by reason."""

    name: str
    clock: Clock
    columns: dict[Quantity, str]
    rows: int
    left_out: dict[str, int]
    checks: list[str]
    warnings: list[str]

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
                f"{self.name}: energy goes backwards from {self.describe(self.resets[:1])}, as when"
                " a counter wraps or is reset; split the log there, or skip a row with --missing"
            )


def parse_log(name: str, text: str | TextIO, options: LogOptions) -> MeterLog:
    by_position = any(each.partition(":")[0].isdigit() for each in options.columns.values())
    sheet = find_sheet(name, io.StringIO(text) if isinstance(text, str) else text, by_position)
    options = options.for_log(sheet.head)
    layout = Layout(sheet, options)
    with np.errstate(all="ignore"):
        table = Table(sheet, layout, options)
        _check_values(table, layout.ways)
        if options.device != "all":
            _check_one_device(name, table.seconds[:1000], table.values[0][:1000])
        if (table.seconds[1:] < table.seconds[:-1]).any():
            _sort(table, options.max_gap_seconds)
        readings, checks, warnings = choose_readings(name, table, layout.ways, options)
        values, is_energy = table.values[0], "energy" in layout.ways[0]
        series = integrate(table.seconds, values, is_energy, readings, options.max_gap_seconds)
    if series is None:
        raise InputError(f"{name} needs readings at two different times or more")
    if series.joules[-1] <= 0:
        raise InputError(f"{name} shows no energy being used: its readings never moved from rest")
    if layout.time and "time" not in options.columns:
        warnings += _doubts_about(layout.time, series)
    unread = int(np.isnan(values).sum())
    table.left_out["with no reading"] += unread
    table.left_out["whose interval has no start"] = int(readings == "interval-end")
    named = {"time": layout.time, **layout.ways[0]}
    columns = {quantity: column.name for quantity, column in named.items() if column}
    return MeterLog(
        **vars(series),
        name=name,
        clock=table.clock,
        columns=columns,
        rows=values.size - unread,
        left_out=+table.left_out,
        checks=checks,
        warnings=warnings,
    )


def _doubts_about(time: Column, series: Series) -> Iterator[str]:
    """Monsoon's library, for one, writes seconds under Time(ms)."""
    is_brief = np.ptp(series.seconds) < 1 or series.step_seconds < 5e-6
    if (is_brief and 0 < time.unit.scale < 1) or series.seconds[0] > YEAR_2200:
        option = f"--time {time.place + 1}:{'s' if is_brief else 'ms'}"
        yield f"{time.name!r} gives unlikely times; if its unit is wrong, add {option}"


def _check_values(table: Table, ways: list[Way]) -> None:
    for own in (table.seconds, table.values[0]):
        if (huge := (own > _LARGEST_VALUE) | (own < -_LARGEST_VALUE)).any():
            where, _ = table.locate(int(huge.argmax()))
            raise InputError(f"{where}: the number is impossibly large")
    for watts in (own for own, way in zip(table.values, ways, strict=True) if "energy" not in way):
        # A meter plugged in backwards counts down.
        if np.nansum(watts) < 0 and (watts < 0).sum() >= (watts > 0).sum():
            watts *= -1
    values = table.values[0]
    # Noise around zero is not a change of direction, but a lone -1 is no noise.
    noise = 0.01 * np.nanmax(values, initial=0)
    backwards = values < (-noise if ((values >= 0) & (values < noise)).any() else 0)
    if "energy" not in ways[0] and backwards.any():
        where, _ = table.locate(int(backwards.argmax()))
        raise InputError(f"{where}: the power changes sign; to skip that reading, use --missing")


def _check_one_device(name: str, seconds: Floats, values: Floats) -> None:
    """Rows of one time are averaged, unless each place among them has a level of its own."""
    steps = np.diff(seconds)
    is_long = steps > 0.1 * steps[:16].max(initial=0)
    count = int(is_long.argmax()) + 1 if is_long.any() else 1
    if 1 < count <= seconds.size / 5 and np.array_equal(is_long[count:], is_long[:-count]):
        turns = values[: values.size // count * count].reshape(-1, count)
        if np.ptp(turns.mean(axis=0)) > max(2 * turns.std(axis=0).max(), 0.1 * turns.mean()):
            raise InputError(
                f"{name} has {count} rows for each time, which seem to be of different devices:"
                " add --device COLUMN=NAME or, to average them, --device all"
            )


def _sort(table: Table, max_gap: float | None) -> None:
    """Rows out of order are sorted, but two stretches of the same times cannot both be right."""
    seconds = table.seconds
    gap = max_gap or max(3.5 * float(np.median(np.diff(np.unique(seconds)))), 1)
    jumps = np.flatnonzero(np.diff(seconds) < -gap) + 1
    stretches = np.split(seconds, jumps if jumps.size <= 0.1 * seconds.size else [])
    for jump, before, after in zip(jumps, stretches, stretches[1:], strict=False):
        if min(before.max(), after.max()) - max(before.min(), after.min()) > gap:
            where, _ = table.locate(int(jump))
            raise InputError(
                f"{where}: time goes back from {as_text(before[-1], table.clock)} to"
                f" {as_text(after[0], table.clock)}, as when a logger restarts or a clock is set;"
                " split the log there or, if it has several devices, add --device COLUMN=NAME"
            )
    order = np.argsort(seconds, kind="stable")
    for own in (seconds, *table.values):
        own[:] = own[order]
