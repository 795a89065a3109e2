"""Turns cells into numbers, whichever way their decimals and thousands are marked."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aeslab.errors import InputError
from aeslab.meters.logs.units import Quantity, unit_named

Floats = NDArray[np.float64]

DECIMAL_MARKS = {"point": ".", "comma": ","}
_NO_READING = re.compile(r"|-+|–|nan|n/?a|#n/a|null|none|unavailable|unknown", re.I)
_WITH_UNIT = re.compile(r"(.*?)\s?([^\W\d]+)")
_SPACING = str.maketrans("−", "-", " \u00a0\u202f\u2009'’")


class CellError(ValueError):
    """`row` is the cell's place in its column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def decimal_mark(
    name: str, separator: str, columns: Sequence[tuple[Quantity, float, Sequence[str]]]
) -> str:
    """One mark holds for the whole file. Each column comes with its quantity and unit's scale."""
    doubtful = ""
    for quantity, scale, cells in columns:
        text = "\n".join(cells)
        for mark, other in (",.", ".,"):
            if mark not in text:
                continue
            if re.search(rf"\d[{mark}]\d{{3}}[{mark}]\d{{3}}", text):
                return other
            not_thousands = rf"[{mark}](?!\d{{3}}(?!\d))\d|(?<![\d.,])0[{mark}]|\d{{4}}[{mark}]"
            not_thousands += rf"|[{other}]\d{{3}}[{mark}]"
            # Nobody's supply has thousands of volts or amps.
            is_small = scale >= 1 and (quantity in ("voltage", "current") or mark == ".")
            if re.search(not_thousands, text) or (is_small and other not in text):
                return mark
            if mark == "," or separator != ",":
                doubtful = next(cell for cell in cells if mark in cell)
    if doubtful:
        raise InputError(
            f"{name}: {doubtful.strip()[:20]!r} could have thousands or decimals:"
            " say which mark is the decimal one with --decimal point or --decimal comma"
        )
    return "."


def to_numbers(cells: Sequence[str], mark: str, quantity: Quantity, scale: float) -> Floats:
    """In the quantity's base unit, with NaN where a reading is missing. Raises CellError."""
    text = "\n".join(cells)
    grouping = "," if mark == "." else "."
    if grouping not in text and "_" not in text:
        try:
            values = np.array(text.replace(mark, ".").split("\n"), dtype=float)
            if not np.isinf(values).any():
                return np.asarray(values * scale)
        except ValueError:
            pass
    known: dict[str, float] = {}
    for row, cell in enumerate(cells):
        if cell not in known:
            try:
                known[cell] = _number(cell.strip(), mark, grouping, quantity, scale)
            except ValueError:
                raise CellError(row, f"{cell.strip()[:40]!r} is not a {quantity} reading") from None
    return np.array([known[cell] for cell in cells])


def _number(cell: str, mark: str, grouping: str, quantity: Quantity, scale: float) -> float:
    if _NO_READING.fullmatch(cell):
        return math.nan
    if match := _WITH_UNIT.fullmatch(cell):
        unit = unit_named(match[2])
        if unit is None or unit.quantity != quantity:
            raise ValueError(cell)
        cell, scale = match[1], unit.scale
    cell = cell.translate(_SPACING)
    if grouping in cell and not re.fullmatch(
        rf"[-+]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d*)?", cell
    ):
        raise ValueError(cell)
    value = float(cell.replace(grouping, "").replace(mark, "."))
    if not math.isfinite(value) or "_" in cell:
        raise ValueError(cell)
    return value * scale
