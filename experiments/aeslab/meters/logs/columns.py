"""Decides which columns hold the time and the readings, or says which option would."""

import itertools
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from aeslab.errors import InputError
from aeslab.meters.logs.sheet import Sheet, is_value
from aeslab.meters.logs.units import Quantity, Unit, unit_in_heading, unit_named

_EXAMPLE_UNITS: dict[Quantity, tuple[str, str]] = {
    "time": ("s", "ms"),
    "power": ("W", "mW"),
    "voltage": ("V", "mV"),
    "current": ("A", "mA"),
    "energy": ("Wh", "J"),
}
_NAMES: dict[Quantity, str] = {
    "time": r"^t$|time|elapsed|epoch|date|zeit|temps|tiempo",
    "power": r"^p$|power",
    "voltage": r"^u$|volt|vbus",
    "current": r"^i$|curr|ibus",
    "energy": r"energy",
}
# USB data lines, extremes and the like, which share a unit with the reading that we want.
_SIDE_COLUMN = re.compile(
    r"(?<![a-z])(d[pnm+-]|cc[12]|min|max|peak|limit|set|shunt|apparent|reactive)(?![a-z])", re.I
)
_DATE = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{1,4}|.*[A-Za-z]{3}.*\d{4}")
_UNIT_IN_CELL = re.compile(r".*\d\s?([^\W\d]+)")
# Epoch seconds have ten digits from 2001 to 2286.
_EPOCH_SCALES = {10: 1.0, 13: 1e-3, 16: 1e-6, 19: 1e-9}


@dataclass(frozen=True)
class Column:
    """A time column has no `scale` when it holds clock times."""

    index: int
    name: str
    scale: float | None


@dataclass(frozen=True)
class Layout:
    time: Column
    date: Column | None
    readings: dict[Quantity, Column]


def find_layout(sheet: Sheet, named: Mapping[Quantity, str]) -> Layout:
    """`named` has the user's COLUMN[:UNIT] for any quantity."""
    chosen = {quantity: _named(sheet, quantity, text) for quantity, text in named.items()}
    time = chosen.pop("time", None) or _time_column(sheet)
    readings = _reading_columns(sheet, chosen)
    missing: list[Quantity] = [] if time else ["time"]
    if not readings:
        missing += _missing_readings(sheet, chosen)
    if time is None or not readings:
        raise _unsettled(sheet, missing)
    return Layout(time, _date_column(sheet, time), readings)


def _named(sheet: Sheet, quantity: Quantity, text: str) -> Column:
    names = [name.casefold() for name in sheet.header]
    name, unit_text = text, ""
    if text.casefold() not in names and ":" in text:
        name, _, unit_text = text.rpartition(":")
    if name.casefold() in names:
        index = names.index(name.casefold())
    elif re.fullmatch(r"[0-9]{1,3}", name) and 1 <= int(name) <= len(names):
        index = int(name) - 1
    else:
        known = ", ".join(repr(each[:30]) for each in sheet.header[:12])
        raise InputError(f"--{quantity}: {sheet.name} has no column {name[:40]!r}, only {known}")
    unit = unit_named(unit_text) if unit_text else _unit_of(sheet, index)
    if quantity == "time" and not unit_text and _holds_clock_times(sheet, index):
        return Column(index, sheet.header[index], None)
    if unit is None or unit.quantity != quantity:
        one, other = (shlex.quote(f"{name}:{each}") for each in _EXAMPLE_UNITS[quantity])
        raise InputError(f"--{quantity} needs a unit of {quantity}, as in {one} or {other}")
    return Column(index, sheet.header[index], unit.scale)


def _unit_of(sheet: Sheet, index: int) -> Unit | None:
    first = next(iter(sheet.cells_of(index)), "")
    heading = unit_in_heading(sheet.header[index])
    if match := _UNIT_IN_CELL.fullmatch(first):
        return heading or unit_named(match[1])
    digits = re.fullmatch(r"(1\d+|[2-4]\d{9})([.,]\d*)?", first)
    if digits and len(digits[1]) in _EPOCH_SCALES and heading is None:
        return Unit("time", _EPOCH_SCALES[len(digits[1])])
    return heading


def _holds_clock_times(sheet: Sheet, index: int) -> bool:
    cells = sheet.cells_of(index)[:20]
    return 2 * sum(":" in cell and is_value(cell) for cell in cells) > len(cells)


def _time_column(sheet: Sheet) -> Column | None:
    """The finest of the columns that tell the time and, among equals, one with the date."""
    ranked = []
    for index, name in enumerate(sheet.header):
        cells, unit = sheet.cells_of(index), _unit_of(sheet, index)
        if _holds_clock_times(sheet, index):
            column = Column(index, name, None)
        elif unit and unit.quantity == "time" and _is_monotonic(cells):
            column = Column(index, name, unit.scale)
        else:
            continue
        ranked.append(((len(set(cells)), len(cells[0]), -index), column))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _is_monotonic(cells: list[str]) -> bool:
    """Tells an elapsed time from a column of sampling intervals, which keep coming back."""
    runs = [cell for cell, _ in itertools.groupby(cells)]
    return len(runs) > 1 and len(set(runs)) > 0.45 * len(runs)


def _date_column(sheet: Sheet, time: Column) -> Column | None:
    if time.scale is not None or _DATE.match(next(iter(sheet.cells_of(time.index)), "")):
        return None
    for index, name in enumerate(sheet.header):
        if _DATE.fullmatch(next(iter(sheet.cells_of(index)), "")):
            return Column(index, name, None)
    return None


def _reading_columns(sheet: Sheet, chosen: dict[Quantity, Column]) -> dict[Quantity, Column]:
    ways: list[tuple[Quantity, ...]] = [("power",), ("voltage", "current"), ("energy",)]
    if chosen:
        ways = [way for way in ways if set(chosen) <= set(way)]
        if not ways:
            raise InputError("give only one of --power, --energy, or --voltage with --current")
    elif _is_mains(sheet):
        ways.append(ways.pop(1))
    for way in ways:
        if all(quantity in chosen or _candidates(sheet, quantity) for quantity in way):
            if "voltage" in way and not chosen and _is_mains(sheet):
                raise InputError(
                    f"{sheet.name} shows mains voltage, and on AC volts times amps is not watts:"
                    " log the power or, if this is DC, name the column with --voltage"
                )
            return {quantity: chosen.get(quantity) or _only(sheet, quantity) for quantity in way}
    return {}


def _is_mains(sheet: Sheet) -> bool:
    for column in _candidates(sheet, "voltage"):
        whole = re.match(r"\d+", sheet.cells_of(column.index)[0])
        if whole and int(whole[0]) * (column.scale or 1) >= 90:
            return True
    return False


def _candidates(sheet: Sheet, quantity: Quantity) -> list[Column]:
    return [
        Column(index, name, unit.scale)
        for index, name in enumerate(sheet.header)
        if (unit := _unit_of(sheet, index))
        and unit.quantity == quantity
        and any(map(is_value, sheet.cells_of(index)))
    ]


def _only(sheet: Sheet, quantity: Quantity) -> Column:
    columns = _candidates(sheet, quantity)
    columns = [column for column in columns if not _SIDE_COLUMN.search(column.name)] or columns
    if len(columns) > 1:
        raise InputError(
            f"{sheet.name} has several {quantity} columns"
            f" ({', '.join(column.name[:30] for column in columns[:6])}):"
            f" choose one, as in --{quantity} {shlex.quote(columns[0].name[:60])}"
        )
    return columns[0]


def _missing_readings(sheet: Sheet, chosen: Mapping[Quantity, Column]) -> list[Quantity]:
    pair: tuple[Quantity, ...] = ("voltage", "current")
    known = [quantity for quantity in pair if quantity in chosen or _candidates(sheet, quantity)]
    if _likely(sheet, "power") is None:
        if all(quantity in known or _likely(sheet, quantity) for quantity in pair):
            return [quantity for quantity in pair if quantity not in known]
        if _likely(sheet, "energy"):
            return ["energy"]
    return ["power"]


def _likely(sheet: Sheet, quantity: Quantity) -> str | None:
    return next((name for name in sheet.header if re.search(_NAMES[quantity], name, re.I)), None)


def _unsettled(sheet: Sheet, missing: list[Quantity]) -> InputError:
    options = []
    for quantity in missing:
        one, other = _EXAMPLE_UNITS[quantity]
        column = shlex.quote(f"{(_likely(sheet, quantity) or 'COLUMN')[:60]}:{one}")
        options.append(f"--{quantity} {column} (or :{other})")
    return InputError(
        f"{sheet.name} does not say which column is {' or '.join(missing)}, or in what unit:"
        f" add {' and '.join(options)}"
    )
