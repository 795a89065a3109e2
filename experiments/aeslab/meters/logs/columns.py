"""Decides which columns hold the time, the readings and the device, or names the option."""

import itertools
import operator
import re
import shlex
from contextlib import suppress

from aeslab.errors import InputError
from aeslab.meters.logs.options import LogOptions
from aeslab.meters.logs.sheet import Column, Sheet, is_value
from aeslab.meters.logs.units import CLOCK, NO_UNIT, Quantity, Unit, unit_in_heading, unit_named

Way = dict[Quantity, Column]
"""Columns whose product is watts or joules."""

# For messages: two likely units, and the headings that suggest the quantity.
_HINTS: dict[Quantity, tuple[str, str, str]] = {
    "time": ("s", "ms", r"^t$|time|elapsed|epoch|date|zeit|temps|tiempo"),
    "power": ("W", "mW", r"^p$|power|^state$"),
    "voltage": ("V", "mV", r"^u$|volt|vbus"),
    "current": ("A", "mA", r"^i$|curr|ibus"),
    "energy": ("Wh", "J", r"energy"),
}
# USB data lines, extremes and the like, which share a unit with the reading that we want.
_SIDE = r"d[pnm+-]|cc[12]|min|max|peak|limit|set|shunt|apparent|reactive|ret|returned"
_DEVICE = "entity|device|sensor|host|meter|plug|channel|port|[cg]pu|core|package|id|index|topic"
_DATE = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{1,4}|.*[A-Za-z]{3}.*\d{4}")


class Layout:
    """The first of `ways` is how the log is read; any others check it."""

    def __init__(self, sheet: Sheet, options: LogOptions) -> None:
        self._name, self._options = sheet.name, options
        self._all = [each._replace(unit=_unit(each, options)) for each in sheet.columns]
        self._chosen = {each: self._named(each, text) for each, text in options.columns.items()}
        self.time = None if options.interval_seconds else self._chosen.get("time") or self._time()
        self.ways = self._ways()
        dates = (c for c in self._all if c.cells and _DATE.fullmatch(c.cells[0]))
        is_bare = self.time and self.time.unit == CLOCK and not _DATE.match(self.time.cells[0])
        self.date = next(dates, None) if is_bare else None
        name, _, self.wanted_device = (options.device or "").rpartition("=")
        self.device = self._find("device", name) if name else self._device()
        if options.device and not self.device:
            self._check_one_device(sheet)

    def _find(self, option: str, name: str) -> Column:
        found = [each for each in self._all if each.name.casefold() == name.casefold()]
        if found := found or [each for each in self._all if str(each.place + 1) == name]:
            return found[0]
        known = ", ".join(repr(each.name[:30]) for each in self._all[:12])
        raise InputError(f"--{option}: {self._name} has no column {name[:40]!r}, only {known}")

    def _named(self, quantity: Quantity, text: str) -> Column:
        is_heading = any(column.name.casefold() == text.casefold() for column in self._all)
        name, unit_text = (text, "") if is_heading or ":" not in text else text.rsplit(":", 1)
        column = self._find(quantity, name)
        unit = unit_named(unit_text) if unit_text else column.unit
        if unit is None or unit.quantity != quantity:
            one, other = (shlex.quote(f"{name}:{each}") for each in _HINTS[quantity][:2])
            raise InputError(f"--{quantity} needs a unit of {quantity}, as in {one} or {other}")
        return column._replace(unit=unit)

    def _of(self, quantity: Quantity) -> list[Column]:
        columns = [each for each in self._all if each.unit.quantity == quantity]
        preferred = [c for c in columns if re.search(self._options.preferred or "(?!)", c.name)]
        main = [c for c in columns if not re.search(f"(?i)(?<![a-z])({_SIDE})(?![a-z])", c.name)]
        return (
            [self._chosen[quantity]] if quantity in self._chosen else preferred or main or columns
        )

    def _time(self) -> Column | None:
        """The finest of the columns that tell the time and, among equals, one with the date."""
        times = [c for c in self._all if c.unit.quantity == "time"]
        times = [c for c in times if c.unit == CLOCK or _runs_on(c.cells)]
        # A count of bytes can look like Unix time.
        named = [
            c for c in times if c.unit == CLOCK or unit_in_heading(c.name) or _suggests(c, "time")
        ]
        return max(named or times, key=lambda c: (len(set(c.cells)), len(c.cells[0])), default=None)

    def _device(self) -> Column | None:
        """Has names in turn; or has a device's heading, over names or over numbers in turn."""
        for column in (each for each in self._all if each.cells and each.unit == NO_UNIT):
            cells, count = column.cells, len(set(column.cells))
            is_named = bool(re.fullmatch(f"({_DEVICE}).?(id|name)?", column.name, re.I))
            has_names = not is_value(cells[0]) and count < 0.8 * len(cells)
            changes = sum(map(operator.ne, cells, cells[1:]))
            in_turn = count <= min(16, len(cells) / 2) and changes > 0.8 * len(cells)
            if is_named + has_names + in_turn >= 2:
                return column
        return None

    def _check_one_device(self, sheet: Sheet) -> None:
        if self._options.device != "-":
            raise InputError(f"{self._name} has no column of devices: use --device COLUMN=NAME")
        # turbostat repeats its heading if it lists more than the summary.
        in_order = self.time and self.time.cells == sorted(self.time.cells)
        if sheet.head.count(self._all[-1].name) > 1 and not in_order:
            raise InputError(
                f"{self._name} does not mark its summary rows: use turbostat --Summary"
            )

    def _ways(self) -> list[Way]:
        volts = self._options.supply_volts
        product: tuple[Quantity, ...] = ("current",) if volts else ("voltage", "current")
        ways: list[tuple[Quantity, ...]] = [("power",), product, ("energy",)]
        named = (self._chosen.keys() - {"time"}) | ({"current"} if volts else set())
        if not (allowed := [way for way in ways if named <= set(way)]):
            raise InputError("give only one of --power, --energy, or --voltage with --current")
        found = [way for way in ways if all(map(self._of, way))]
        if product in found and allowed != [product] and any(map(_is_mains, self._of("voltage"))):
            found.remove(product)
            if not found and not named:
                raise InputError(
                    f"{self._name} shows mains voltage, and on AC volts times amps is not watts:"
                    " log the power or, if this is DC, name the column with --voltage"
                )
        first = next((way for way in allowed if way in found), None)
        if first is None or not (self.time or self._options.interval_seconds):
            raise self._unsettled([first] if first else allowed)
        others = [w for w in found if w != first and all(len(self._of(each)) == 1 for each in w)]
        return [{each: self._only(each) for each in way} for way in (first, *others)]

    def _only(self, quantity: Quantity) -> Column:
        columns = self._of(quantity)
        if len(columns) == 1:
            return columns[0]
        names = sorted(
            (c.name for c in columns), key=lambda n: not re.search("(?i)package|total", n)
        )
        raise InputError(
            f"{self._name} has several {quantity} columns ({', '.join(n[:30] for n in names[:6])}):"
            f" choose one, as in --{quantity} {shlex.quote(names[0])}"
        )

    def _unsettled(self, ways: list[tuple[Quantity, ...]]) -> InputError:
        likely = {q: c.name for c in self._all[::-1] for q in _HINTS if _suggests(c, q)}
        way = max(ways, key=lambda way: any(each in likely or self._of(each) for each in way[-1:]))
        missing: list[Quantity] = [] if self.time or self._options.interval_seconds else ["time"]
        missing += [each for each in way if not self._of(each)]
        fixed = {"time": ", or --interval SECONDS", "voltage": ", or a fixed --voltage 5V"}
        options = (
            f"--{each} {shlex.quote(likely.get(each, 'COLUMN') + ':' + _HINTS[each][0])}"
            f" (or :{_HINTS[each][1]}{'' if each in likely else fixed.get(each, '')})"
            for each in missing
        )
        return InputError(
            f"{self._name} does not say which column is {' or '.join(missing)}, or in what unit:"
            f" add {' and '.join(options)}"
        )


def _unit(column: Column, options: LogOptions) -> Unit:
    if not (values := list(itertools.islice(filter(is_value, column.cells), 20))):
        return NO_UNIT
    if 2 * sum(":" in value for value in values) > len(column.cells[:20]):
        return CLOCK
    known = [unit for end, unit in options.units.items() if column.name.lower().endswith(end)]
    in_cell = re.findall(r"\d\s?([^\W\d]+)$", values[0])
    if stated := unit_in_heading("".join(known) or column.name) or unit_named("".join(in_cell)):
        return stated
    with suppress(ValueError):
        first = float(values[0].replace(",", "."))
        if 36_000 < first < 73_000 and first % 1 and "date" in column.name.lower():
            return Unit("time", 86_400)  # A spreadsheet's date, in this century.
        # Unix time, from 2001 to 2128.
        for scale in (each for each in (1, 1e-3, 1e-6, 1e-9) if 1e9 <= first * each < 5e9):
            return Unit("time", scale)
    return NO_UNIT


def _suggests(column: Column, quantity: Quantity) -> bool:
    return bool(re.search(_HINTS[quantity][2], column.name, re.I))


def _runs_on(cells: list[str]) -> bool:
    """Tells an elapsed time from a column of sampling intervals, which keep coming back."""
    runs = [cell for cell, _ in itertools.groupby(cells)]
    return len(runs) > 1 and len(set(runs)) > 0.45 * len(runs)


def _is_mains(voltage: Column) -> bool:
    return any(
        int(whole) * voltage.unit.scale >= 90 for whole in re.findall(r"^\d+", voltage.cells[0])
    )
