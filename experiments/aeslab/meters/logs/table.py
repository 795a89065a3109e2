"""Reads the chosen columns a batch of lines at a time, so that memory holds only their numbers."""

import math
import shlex
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from textwrap import shorten

import numpy as np

from aeslab.errors import InputError
from aeslab.meters.logs.columns import Layout
from aeslab.meters.logs.numbers import Floats, decimal_mark, to_numbers
from aeslab.meters.logs.options import LogOptions
from aeslab.meters.logs.sheet import NO_READING, Row, Sheet
from aeslab.meters.logs.times import Times

_FOOT_ROWS = 20


class Table:
    """`values` has the watts or joules of each of the layout's ways, with NaN for no reading."""

    def __init__(self, sheet: Sheet, layout: Layout, options: LogOptions) -> None:
        self._sheet, self._layout = sheet, layout
        self._read = [*layout.ways[0].values()]
        self.left_out: Counter[str] = Counter()
        self._times = times = Times(layout.time, layout.date, options)
        mark = options.decimal_mark
        stored = [array("d") for _ in range(1 + len(layout.ways))]
        tail: list[Row] = []
        for batch in filter(None, self._batches()):
            rows = [row for _, row in batch]
            mark = mark or decimal_mark(sheet, rows, self._read + times.numeric)
            stored[0].frombytes(times.parse(rows, mark).tobytes())
            for own, way in zip(stored[1:], layout.ways, strict=True):
                factors = [to_numbers(rows, each, mark, options.missing) for each in way.values()]
                volts = options.supply_volts if "current" in way else None
                own.frombytes(np.asarray(math.prod(factors, start=volts or 1.0)).tobytes())
            tail = (tail + rows)[-_FOOT_ROWS:]
        seconds, *values = (np.frombuffer(each) for each in stored)
        end = self._end_of_data(seconds, values[0], tail, mark or ".")
        self.values = [each[:end] for each in values]
        self.seconds, self.clock = times.settle(seconds[:end])

    def locate(self, place: int) -> tuple[str, Row]:
        """Reads the file again for a row's line, to name in a message, and its cells."""
        line, row = next(islice(chain.from_iterable(self._batches()), place, None))
        return f"{self._sheet.name}, line {line}", row

    def _batches(self) -> Iterator[list[tuple[int, Row]]]:
        time, device, wanted = self._layout.time, self._layout.device, self._layout.wanted_device
        reading, devices = self._read[0].place, set()
        for batch in self._sheet.batches(reading):
            rows = [each for each in batch if each[1][reading].strip()]
            if time:
                rows = [r for r in rows if r[1][time.place].strip().lower() not in NO_READING]
            self.left_out["with no reading"] += len(batch) - len(rows)
            if device:
                devices.update(names := [row[device.place].strip() for _, row in rows])
                rows = [r for r, name in zip(rows, names, strict=True) if wanted in ("", name)]
                self.left_out["of other devices"] += len(names) - len(rows)
            yield rows
        if device and devices and (wanted not in devices if wanted else len(devices) > 1):
            names = sorted(devices, key=lambda name: ("power" not in name.lower(), name))
            raise InputError(
                f"{self._sheet.name} has rows for {device.name} {shorten(', '.join(names), 300)}:"
                f" choose one, as in --device {shlex.quote(names[0][:80])}, or --device all"
            )

    def _end_of_data(self, seconds: Floats, values: Floats, tail: list[Row], mark: str) -> int:
        """Totals may follow the data, and a logger that is stopped may leave half a row."""
        bad = np.isinf(seconds) | np.isinf(values)
        end = int(bad.argmax()) if bad.any() else bad.size
        if bad.size - end > _FOOT_ROWS or not bad[end:].all() or end < min(2, bad.size):
            where, row = self.locate(end)
            if np.isinf(seconds[end]):
                raise InputError(f"{where}: {self._times.why_unreadable(row)}")
            column = max(
                self._read, key=lambda each: np.isinf(to_numbers([row], each, mark, ()))[0]
            )
            text, quantity = row[column.place].strip()[:40], column.unit.quantity
            raise InputError(f"{where}: {text!r} is not a {quantity} reading; --missing skips it")
        self.left_out["with no reading"] += bad.size - end
        last = max(column.place for column in self._read)
        if end == bad.size > 2 and not any(tail[-1][last + 1 :]):
            is_a_start = any(row[last].startswith(tail[-1][last]) for row in tail[:-1])
            if is_a_start and 0 < 8 * abs(values[-1]) < abs(values[-_FOOT_ROWS:-1]).min():
                self.left_out["that seems cut short"], end = 1, end - 1
        return end
