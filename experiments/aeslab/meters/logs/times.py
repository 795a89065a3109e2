"""Turns a log's times into seconds."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from typing import Literal

import numpy as np
from dateutil import parser

from aeslab.errors import InputError
from aeslab.meters.logs.numbers import UNREADABLE, Floats, to_numbers
from aeslab.meters.logs.options import LogOptions
from aeslab.meters.logs.sheet import Column, Row

# What zero means: the Unix epoch, some midnight, or whenever the logger started.
Clock = Literal["absolute", "time-of-day", "elapsed"]

DAY_SECONDS = 86_400
YEAR_2001, YEAR_2200 = 978_307_200, 7_258_118_400
_HOUR_SPAN = 4096
_MOMENT = re.compile(
    r"\s*'?(.*?[\sT_])??(\d{1,5}):([0-5]?\d)(?::([0-5]?\d|60))?(?:[.,:](\d+))?(?!\d)(.*)"
)


class Times:
    """dateutil is slow, so it reads each hour of a clock once; dates are settled at the end."""

    def __init__(self, column: Column | None, date: Column | None, options: LogOptions) -> None:
        self._columns, self._options = [each for each in (date, column) if each], options
        self._is_clock = column is not None and any(":" in cell for cell in column.cells[:3])
        self.numeric = [] if self._is_clock else self._columns
        heading = " ".join(each.name for each in self._columns)
        self._scale = 1 if "mm:ss" in heading.lower() else column.unit.scale if column else 0
        self._stated_zone = "".join(
            re.findall(r"(?i)(?<![a-z])(?:utc|gmt)(?:[-+][\d:]+)?", heading)[:1]
        )
        self._hours: dict[tuple[str, str, str], float] = {}
        self._starts: list[list[float]] = []

    def parse(self, rows: Sequence[Row], mark: str) -> Floats:
        if not self._columns:
            return np.zeros(len(rows))
        if not self._is_clock:
            return to_numbers(rows, self.numeric[0], mark, ())
        cells = zip(*([row[column.place] for row in rows] for column in self._columns), strict=True)
        return np.array([self._code(" ".join(each)) for each in cells])

    def settle(self, parsed: Floats) -> tuple[Floats, Clock]:
        if (step := self._options.interval_seconds) or not parsed.size:
            return np.arange(parsed.size, dtype=float) * (step or 1.0), "elapsed"
        if self._is_clock:
            return self._settle_dates(parsed)
        if not YEAR_2001 < parsed.min() <= parsed.max() < YEAR_2200:
            return parsed, "elapsed"
        if self._scale == DAY_SECONDS:
            hours, where = np.unique(parsed // 3600, return_inverse=True)
            start = datetime(1899, 12, 30, tzinfo=self._options.zone)  # A spreadsheet's day 0.
            starts = [(start + timedelta(hours=hour)).timestamp() for hour in hours]
            parsed = parsed % 3600 + np.array(starts)[where]
        return parsed, "absolute"

    def why_unreadable(self, row: Row) -> str:
        text = " ".join(row[column.place].strip() for column in self._columns)[:80]
        day = (match[1] or "").strip() if (match := _MOMENT.fullmatch(text)) else ""
        return f"{day!r} is not a date" if day else f"{text[:40]!r} is not a time"

    def _code(self, cell: str) -> float:
        """The number of the hour, and the seconds within it."""
        if not (match := _MOMENT.fullmatch(cell[:80])):
            return UNREADABLE
        day, hour, minute, second, fraction, rest = match.groups("")
        if not (second or day or rest.strip() or self._scale == 60):
            if not (fraction or self._scale):
                raise InputError(
                    f"{cell.strip()!r} could end in minutes or in seconds:"
                    " add --time COLUMN:min or --time COLUMN:s"
                )
            hour, minute, second = str(int(hour) // 60), str(int(hour) % 60), minute
        if (key := (day, hour, rest)) not in self._hours:
            self._hours[key] = UNREADABLE
            with suppress(ValueError, OverflowError):
                self._starts.append(self._start_of(day.strip(" T_,\t"), int(hour), rest.strip()))
                self._hours[key] = (len(self._starts) - 1) * _HOUR_SPAN
        return self._hours[key] + int(minute) * 60 + float(f"0{second}.{fraction}")

    def _start_of(self, day: str, hour: int, rest: str) -> list[float]:
        """Unix seconds with the day first and with the month first, seconds since midnight, and
        whether the date is whole.
        """
        if not (day or rest):
            return [3600.0 * hour] * 3 + [False]
        if not (self._options.zone or re.search(r"(?i)[-+z]", rest)):
            rest += f" {self._stated_zone.upper()}"
        # dateutil knows English names only, and takes GMT+2 for two hours behind.
        text = re.sub(r"([A-Za-z]{3})[^\W\d]+|[^ -~]", r"\1 ", day)
        text += f" {hour % 24}:00 " + re.sub(r"(?i)(utc|gmt)(?=[-+])|\.", "", rest)
        order = self._options.date_order or ("dmy" if "." in day else None)
        order = "ymd" if re.match(r"\D*\d{4}", day) else order
        parse = partial(parser.parse, text, default=datetime(2000, 1, 1), tzinfos=self._zone)
        parse = partial(parse, fuzzy=True, yearfirst=order == "ymd")
        moments = [parse(dayfirst=(order or each) == "dmy") for each in ("dmy", "mdy")]
        if not 1970 <= moments[0].year < 2200:
            raise ValueError(text)
        starts = [moments[0].timestamp(), moments[1].timestamp(), 3600 * moments[0].hour]
        is_whole = parse() == parse(default=datetime(2004, 3, 3))
        return [*(start + hour // 24 * DAY_SECONDS for start in starts), is_whole]

    def _zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if name and offset is None and not self._options.zone and name not in time.tzname:
            raise InputError(f"{name!r} could be one of several time zones: add --timezone ZONE")
        return self._options.zone if offset is None else timezone(timedelta(seconds=offset))

    def _settle_dates(self, codes: Floats) -> tuple[Floats, Clock]:
        hours = (codes // _HOUR_SPAN).astype(np.int32)
        *orders, of_day, is_whole = np.array(self._starts[: hours.max() + 1]).T
        used = (key for key, code in self._hours.items() if code < of_day.size * _HOUR_SPAN)
        days = sorted({day.strip() for day, _, _ in used})
        # One date that reads both ways changes no duration.
        differ = not np.array_equal(*orders)
        is_dated = is_whole.all() and not (differ and len(days) == 1)
        if differ and len(days) > 1:
            orders = [each for each in orders if np.ptp(each) < DAY_SECONDS * len(days)]
            if len(orders) != 1:
                raise InputError(
                    f"{days[0]!r} could have the day or the month first:"
                    " add --date-order dmy or --date-order mdy"
                )
        midnights = np.round((orders[0] - of_day - orders[0][0] + of_day[0]) / DAY_SECONDS)
        codes %= _HOUR_SPAN
        codes += (orders[0] if is_dated else of_day + DAY_SECONDS * midnights * any(days))[hours]
        if not any(days) and of_day.max() < DAY_SECONDS:
            codes[1:] -= np.cumsum(np.round(np.diff(codes) / DAY_SECONDS)) * DAY_SECONDS
        return codes, "absolute" if is_dated else "time-of-day"


def as_text(seconds: float, clock: Clock) -> str:
    if clock == "elapsed":
        return f"{round(seconds, 3):.12g} s"
    moment = datetime.fromtimestamp(round(seconds, 3), UTC)
    text = moment.isoformat("T", "milliseconds" if moment.microsecond else "seconds")[:-6]
    return f"{text}Z" if clock == "absolute" else text.partition("T")[2]
