"""Decides which columns hold the time, the readings and the device, or names the option."""

import itertools
import operator
import re
import shlex

from aeslab.errors import InputError
from aeslab.meters.logs.options import LogOptions
from aeslab.meters.logs.sheet import Column, Sheet, is_value
from aeslab.meters.logs.units import CLOCK, NO_UNIT, Quantity, Unit, unit_in_heading, unit_named

Way = dict[Quantity, Column]
"""Columns whose product is watts or joules."""

# For messages: two likely units, and the headings that suggest the quantity.
_HINTS: dict[Quantity, tuple[str, str, str]] = {
    "time": ("s", "ms", r"^ts?$|time|elapsed|epoch|date|zeit|temps|tiempo"),
    "power": ("W", "mW", r"^p$|power|^state$"),
    "voltage": ("V", "mV", r"^u$|volt|vbus"),
    "current": ("A", "mA", r"^i$|curr|ibus"),
    "energy": ("Wh", "J", r"energy"),
}
# USB data lines, extremes and the like, which share a unit with the reading that we want.
_SIDE = re.compile(
    r"(?i)(?<![a-z])(d[pnm+-]|cc[12]|min|max|peak|limit|pl\d|set|shunt|apparent|reactive|ret(urned)?)"
    r"(?![a-z])"
)
_DEVICE = r"(?i)(entity|device|sensor|host|meter|topic).?(id|name)?"
_PERHAPS_DEVICE = r"(?i).*(name|id|index)|ch|channel|socket|outlet|port|plug|[cg]pu|core|package"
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
        self.device, self.wanted_device = self._device(sheet)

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
        if quantity in self._chosen:
            return [self._chosen[quantity]]
        return preferred or [each for each in columns if not _SIDE.search(each.name)]

    def _time(self) -> Column | None:
        """The finest of the columns that tell the time and, among equals, one with the date."""

        def rank(c: Column) -> tuple[bool, bool, int, int]:
            # A count of bytes can look like Unix time, and a duration has the unit of one.
            is_named = c.unit == CLOCK or bool(unit_in_heading(c.name)) or _suggests(c, "time")
            is_ordered = c.unit == CLOCK or _is_ordered(c.cells)
            return is_ordered, is_named, len(set(c.cells)), len(c.cells[0])

        times = [c for c in self._all if c.unit.quantity == "time"]
        return max(
            (c for c in times if c.unit == CLOCK or _runs_on(c.cells)), key=rank, default=None
        )

    def _device(self, sheet: Sheet) -> tuple[Column | None, str]:
        """The column that tells devices apart, and the one to read, if any has been chosen."""
        name, _, wanted = (self._options.device or "").rpartition("=")
        if name or wanted == "all":
            return (self._find("device", name), wanted) if name else (None, "")
        times = self.time.cells if self.time else []
        if column := next((each for each in self._all if _names_devices(each, times)), None):
            return column, wanted or ("-" if column.cells[0] == "-" else "")  # turbostat's summary
        if wanted:
            raise InputError(f"{self._name} has no column of devices: use --device COLUMN=NAME")
        # turbostat repeats its heading if it lists more than the summary.
        if len(re.findall(r"Pkg(?:Watt|_J)\s", sheet.head)) > 2 and not (
            times and times == sorted(times)
        ):
            raise InputError(
                f"{self._name} does not mark its summary rows: use turbostat --Summary"
            )
        return None, ""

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
        columns.sort(key=lambda each: not re.search("(?i)package|total", each.name))
        names = [each.name for each in columns]
        first = names[0] if names.count(names[0]) == 1 else str(columns[0].place + 1)
        raise InputError(
            f"{self._name} has several {quantity} columns ({', '.join(n[:30] for n in names[:6])}):"
            f" choose one, as in --{quantity} {shlex.quote(first)}"
        )

    def _unsettled(self, ways: list[tuple[Quantity, ...]]) -> InputError:
        likely = {
            q: c.name
            for c in self._all[::-1]
            for q in _HINTS
            if _suggests(c, q) and (q == "time" or not _SIDE.search(c.name))
        }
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
    known = [
        unit for end, unit in options.units.items() if re.search(rf"(?i){end}(\.\d)?$", column.name)
    ]
    in_cell = re.findall(r"\d\s?([^\W\d]+)$", values[0])
    stated = unit_in_heading("".join(known) or column.name) or unit_named("".join(in_cell))
    first = _roughly(values[0])
    # Unix time, from 2001 to 2128.
    scales = [each for each in (1, 1e-3, 1e-6, 1e-9) if 1e9 <= first * each < 5e9]
    if scales and not stated:
        return Unit("time", scales[0])
    if scales and stated == unit_named("min"):
        return NO_UNIT  # Shelly's minute_ts, which is too coarse.
    if not stated and 36_000 < first < 73_000 and first % 1 and "date" in column.name.lower():
        return Unit("time", 86_400)  # A spreadsheet's date, in this century.
    return stated or NO_UNIT


def _roughly(cell: str) -> float:
    """Its number, before the decimal mark is known."""
    number = re.match(r"\d+([.,]\d+)?([eE][-+]?\d+)?", cell)
    return float(number[0].replace(",", ".")) if number else 0


def _names_devices(column: Column, times: list[str]) -> bool:
    cells, count = column.cells, len(set(column.cells))
    if cells[:1] == ["-"] and column.name.lower() in ("package", "core", "cpu"):
        return True
    if column.unit != NO_UNIT or not 0 < count < 0.8 * len(cells):
        return False
    changes = sum(map(operator.ne, cells, cells[1:])) / len(cells)
    repeats = sum(map(operator.eq, cells, cells[count:])) / (len(cells) - count)
    in_turn, has_names = changes > 0.7 and repeats > 0.9, not cells[0][0].isdigit()
    if re.fullmatch(_DEVICE, column.name):
        return has_names or in_turn
    if re.fullmatch(_PERHAPS_DEVICE, column.name):
        return in_turn or (has_names and changes > 0.2)
    return in_turn and has_names and len(set(times[:count])) == 1


def _suggests(column: Column, quantity: Quantity) -> bool:
    return bool(re.search(_HINTS[quantity][2], column.name, re.I))


def _runs_on(cells: list[str]) -> bool:
    """Tells an elapsed time from a column of sampling intervals, which keep coming back."""
    runs = [cell for cell, _ in itertools.groupby(cells)]
    return len(runs) > 1 and len(set(runs)) > 0.45 * len(runs)


def _is_ordered(cells: list[str]) -> bool:
    numbers = list(map(_roughly, cells))
    rises, falls = (sum(map(each, numbers, numbers[1:])) for each in (operator.lt, operator.gt))
    return min(rises, falls) < 0.2 * (rises + falls)


def _is_mains(voltage: Column) -> bool:
    high = [cell for cell in voltage.cells if _roughly(cell) * voltage.unit.scale >= 90]
    return len(high) > 0.1 * len(voltage.cells)
