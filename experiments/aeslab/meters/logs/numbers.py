"""Turns cells into numbers, whichever way their decimals and thousands are marked."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from aeslab.errors import InputError
from aeslab.meters.logs.sheet import NO_READING, Column, Row, Sheet
from aeslab.meters.logs.units import Unit, unit_named

Floats = NDArray[np.float64]

DECIMAL_MARKS = {"point": ".", "comma": ","}
UNREADABLE = math.inf
# What instruments send for no reading: SCPI's over range and NaN, and a register of all ones.
_SENTINELS = (9.9e37, -9.9e37, 9.91e37, -9999, 2**16 - 1, 2**31 - 1, 2**32 - 1)
_WITH_UNIT = re.compile(r"(.*?)\s?([^\W\d]+)")
_SPACING = str.maketrans("−", "-", " \u00a0\u202f\u2009'’")


def decimal_mark(sheet: Sheet, rows: Sequence[Row], columns: Sequence[Column]) -> str:
    """One mark holds for the whole file. Empty if these cells do not show it."""
    doubtful = ""
    for place, _, _, (quantity, scale) in columns:
        text = "\n".join(cells := [row[place] for row in rows])
        for mark, other in (pair for pair in (",.", ".,") if pair[0] in text):
            if re.search(rf"\d[{mark}]\d{{3}}[{mark}]\d{{3}}", text):
                return other
            not_thousands = rf"[{mark}](?!\d{{3}}(?!\d))\d|(?<![\d.,])0[{mark}]|\d{{4}}[{mark}]"
            not_thousands += rf"|[{other}]\d{{3}}[{mark}]"
            # Nobody's supply has thousands of volts or amps.
            is_small = scale >= 1 and (quantity in ("voltage", "current") or mark == ".")
            if re.search(not_thousands, text) or (is_small and other not in text):
                return mark
            if mark == "," or sheet.separator != ",":
                doubtful = next(cell for cell in cells if mark in cell)
    if doubtful:
        raise InputError(
            f"{sheet.name}: {doubtful.strip()[:20]!r} could have thousands or decimals:"
            " say which mark is the decimal one with --decimal point or --decimal comma"
        )
    return ""


def to_numbers(rows: Sequence[Row], column: Column, mark: str, missing: Collection[str]) -> Floats:
    """In the quantity's base unit, with NaN for no reading and UNREADABLE for other text."""
    cells = [row[column.place] for row in rows]
    try:
        if mark == "," or missing or "_" in "".join(cells):
            raise ValueError("these cells need more than float()")
        values = np.array(cells, dtype=float)
    except ValueError:
        known = {c: _number(c.strip(), mark or ".", column.unit, missing) for c in set(cells)}
        values = np.array([known[cell] for cell in cells])
    own = [_number(each, ".", column.unit, ()) for each in missing]
    is_sentinel = np.isin(values, [*_SENTINELS, *filter(math.isfinite, own)]) & (
        column.unit.quantity != "time"
    )
    return np.where(is_sentinel, math.nan, values * column.unit.scale)


def _number(cell: str, mark: str, unit: Unit, missing: Collection[str]) -> float:
    if cell.lower() in NO_READING or cell in missing:
        return math.nan
    cell, own = (m[1], unit_named(m[2])) if (m := _WITH_UNIT.fullmatch(cell)) else (cell, unit)
    cell, grouping = cell.translate(_SPACING), "," if mark == "." else "."
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d*)?", cell):
        cell = cell.replace(grouping, "")
    with suppress(ValueError):
        if own and own.quantity == unit.quantity and grouping not in cell and "_" not in cell:
            return float(cell.replace(mark, ".")) * own.scale / unit.scale
    return UNREADABLE
