"""Turns a log's times into seconds."""

import functools
import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal

import numpy as np

from aeslab.errors import InputError
from aeslab.meters.logs.numbers import CellError, Floats

# What zero means: the Unix epoch, some midnight, or whenever the logger started.
Clock = Literal["absolute", "time-of-day", "elapsed"]

DAY_SECONDS = 86_400
_EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_YEAR_2001, _YEAR_2200 = 978_307_200, 7_258_118_400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MOMENT = re.compile(
    r"\s*'?(?:(.*?),?[\sT_]+)??(\d{1,5}):([0-5]\d)(?::([0-5]\d|60))?(?:[.,:](\d+))?"
    r"\s*([ap]\.?m\.?)?\s*(z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)?\s*",
    re.I,
)


def from_numbers(seconds: Floats, scale: float, zone: tzinfo | None) -> tuple[Floats, Clock]:
    if np.nanmin(seconds) > _YEAR_2001 and np.nanmax(seconds) < _YEAR_2200:
        if scale != DAY_SECONDS:
            return seconds, "absolute"
        shift = (_EPOCH - _SPREADSHEET_EPOCH).days * DAY_SECONDS
        return _from_local(seconds - shift, zone), "absolute"
    return seconds, "elapsed"


def from_clock_times(
    cells: Sequence[str], zone: tzinfo | None, date_order: str | None, last_unit: float | None
) -> tuple[Floats, Clock]:
    """`last_unit` is what the 30 in a bare 12:30 counts, in seconds. Raises CellError."""
    seconds, offsets, dates = [], [], []
    for row, cell in enumerate(cells):
        if (match := _MOMENT.fullmatch(cell[:80])) is None:
            raise CellError(row, f"{cell.strip()[:40]!r} is not a time")
        day, hours, minutes, whole, fraction, half, offset = match.groups()
        value = _hours(int(hours), half) * 3600 + int(minutes) * 60 + int(whole or 0)
        if whole is None and not (day or half):
            if not (fraction or last_unit):
                raise CellError(
                    row,
                    f"{cell.strip()!r} could end in minutes or in seconds:"
                    " add --time COLUMN:min or --time COLUMN:s",
                )
            value //= 1 if last_unit == 60 else 60
        seconds.append(value + float(f"0.{fraction}") if fraction else value)
        offsets.append(_offset_seconds(offset) if offset else math.nan)
        dates.append(day or "")
    of_day, offset_of = np.array(seconds, dtype=float), np.array(offsets)
    days = _days(dates, date_order) if any(dates) else None
    if days is None:
        return np.unwrap(of_day, period=DAY_SECONDS), "time-of-day"
    shown = of_day + DAY_SECONDS * np.array([days[text] for text in dates], dtype=float)
    return np.where(np.isnan(offset_of), _from_local(shown, zone), shown - offset_of), "absolute"


def _hours(hours: int, half: str | None) -> int:
    return hours if half is None else hours % 12 + 12 * (half[0] in "pP")


@functools.lru_cache(maxsize=64)
def _offset_seconds(text: str) -> float:
    match = re.search(r"([-+])(\d\d?):?(\d\d)?$", text)
    if match is None:
        return 0.0
    return (int(match[2]) * 3600 + int(match[3] or 0) * 60) * (-1 if match[1] == "-" else 1)


def _from_local(shown: Floats, zone: tzinfo | None) -> Floats:
    """From what a wall clock showed. No zone means this machine's."""
    hours, where = np.unique(np.nan_to_num(shown) // 3600, return_inverse=True)
    start = datetime(1970, 1, 1)
    true = [(start + timedelta(hours=hour)).replace(tzinfo=zone).timestamp() for hour in hours]
    shifted: Floats = shown + (np.array(true) - hours * 3600)[where]
    return shifted


def _days(texts: Sequence[str], order: str | None) -> dict[str, int] | None:
    """Days since the epoch. None for one date that reads both ways: it changes no duration."""
    distinct = list(dict.fromkeys(texts))
    readings, unreadable = [], distinct[0]
    for each in [order] if order else ["dmy", "mdy"]:
        try:
            days = {}
            for unreadable in distinct:
                days[unreadable] = (_date(unreadable, each, order is None) - _EPOCH).days
            readings.append(days)
        except (ValueError, OverflowError):
            continue
    if not readings:
        raise CellError(texts.index(unreadable), f"{unreadable[:40]!r} is not a date")
    if readings[0] == readings[-1]:
        return readings[0]
    if len(distinct) == 1:
        return None
    unbroken = [days for days in readings if np.ptp(list(days.values())) < len(days)]
    if len(unbroken) != 1:
        raise InputError(
            f"{distinct[0]!r} could have the day or the month first:"
            " add --date-order dmy or --date-order mdy"
        )
    return unbroken[0]


def _date(text: str, order: str, is_guess: bool) -> date:
    numbers = re.findall(r"\d+", text)
    words = [word[:3] for word in re.findall(r"[a-z]{3,}", text.lower())]
    if months := [_MONTHS.index(word) + 1 for word in words if word in _MONTHS]:
        day, year = numbers[::-1] if numbers and len(numbers[0]) == 4 else numbers
        month = str(months[0])
    elif (numbers and len(numbers[0]) == 4) or order == "ymd":
        year, month, day = numbers
    elif order == "dmy" or (is_guess and "." in text):
        day, month, year = numbers
    else:
        month, day, year = numbers
    whole_year = int(year) + 2000 * (len(year) <= 2)
    if not 1970 <= whole_year < 2200:
        raise ValueError(text)
    return date(whole_year, int(month), int(day))


def as_text(seconds: float, clock: Clock) -> str:
    if clock == "elapsed":
        return f"{round(seconds, 3):.12g} s"
    moment = datetime.fromtimestamp(round(seconds, 3), UTC)
    precision = "milliseconds" if moment.microsecond else "seconds"
    if clock == "time-of-day":
        return moment.time().isoformat(precision)
    return moment.isoformat("T", precision).replace("+00:00", "Z")
