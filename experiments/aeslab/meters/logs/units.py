"""Units, which identify a column whatever the language of its name."""

import re
from typing import Literal, NamedTuple

Quantity = Literal["time", "power", "voltage", "current", "energy"]


class Unit(NamedTuple):
    """`scale` turns a number into seconds, watts, volts, amps or joules."""

    quantity: Quantity | None
    scale: float


NO_UNIT, CLOCK = Unit(None, 0), Unit("time", 0)  # A clock's times are such as 09:00:00.

_SPELLINGS: dict[Quantity, dict[str, float]] = {
    "power": {"w watt watts вт": 1},
    "voltage": {"v volt volts в": 1},
    "current": {"a amp amps ampere amperes а": 1},  # noqa: RUF001
    "energy": {"j joule joules ws дж": 1, "wh watthours втч": 3600},
    "time": {"s sec secs second seconds sek с 秒": 1},  # noqa: RUF001
}
_PREFIXES = {"": 1, "k kilo к": 1e3, "m milli м": 1e-3, "u μ micro мк": 1e-6, "n nano": 1e-9}
_LONG_TIMES = {"min mins minute minutes": 60, "h hr hour hours": 3600, "d day days": 86_400}

# Case is ignored, since exports change it and nobody's board draws megawatts.
_UNITS = {
    prefix + spelling: Unit(quantity, factor * scale)
    for quantity, scales in _SPELLINGS.items()
    for spellings, scale in scales.items()
    for spelling in spellings.split()
    for prefixes, factor in _PREFIXES.items()
    for prefix in prefixes.split(" ")
} | {name: Unit("time", scale) for names, scale in _LONG_TIMES.items() for name in names.split()}

_BRACKETED = re.compile(r"[(\[{<]([^)\]}>]*)[)\]}>]")
_CAMEL_CASE = re.compile(
    r"(?<=[a-z]{3})([mk]?(?:Wh|[WVA])|Ms|Volts|Amps|Seconds)$|(Watts?|WATTS?)$"
)


def unit_named(text: str) -> Unit | None:
    return _UNITS.get(re.sub(r"[\s·*.]", "", text).lower().replace("µ", "μ"))


def unit_in_heading(heading: str) -> Unit | None:
    """From "Power (mW)", "power_mw", "P / mW", "Leistung in mW", "powerMw" or "watts"."""
    for inside in _BRACKETED.findall(heading):
        if unit := unit_named(inside) or unit_named(re.split(r"[\s,]", inside.strip())[-1]):
            return unit
    bare = _BRACKETED.sub("", heading)
    words = re.findall(r"[^\W_]+", bare)
    if not words:
        return None
    # "Amp hours" and "J/s" end in a unit of time, and are not times.
    if len(words) > 1 and unit_named(words[-2]) and (last := unit_named(words[-1])):
        joined = unit_named(words[-2] + words[-1])
        if last.quantity == "time" and (joined or len(words[-2]) > 2):
            return joined
    if len(words) > 2 and (prefixed := unit_named(words[-2] + words[-1])):
        return prefixed
    camel = _CAMEL_CASE.search(bare)
    spelled_out = [word for word in words if len(word) > 3]
    candidates = [words[-1], camel[0] if camel else "", *spelled_out]
    return next(filter(None, map(unit_named, candidates)), None)
