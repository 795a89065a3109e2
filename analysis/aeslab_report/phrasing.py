"""Numbers and lists as text, with digits no finer than the interval supports."""

import math
from collections.abc import Iterable

UNKNOWN = "–"


def significant(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return UNKNOWN
    # Rounding may add a leading digit, as from 0.0996 to 0.10.
    return fixed(value, _decimals(round(value, _decimals(value, digits)), digits))


def fixed(value: float, decimals: int) -> str:
    """Negative `decimals` round to tens, hundreds and so on."""
    if not math.isfinite(value):
        return UNKNOWN
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", "−")


def rounded(value: float, low: float, high: float) -> str:
    """The value alone, rounded to the first digit or two of its uncertainty."""
    return fixed(value, _supported_decimals(value, low, high))


def with_interval(value: float, low: float, high: float, unit: str = "", few: bool = False) -> str:
    """Such as "4.12× (4.05 to 4.20)"; a unit that needs a space starts with one."""
    if not math.isfinite(value):
        return UNKNOWN
    decimals = (_few_decimals if few else _supported_decimals)(value, low, high)
    if not math.isfinite(high - low):
        return f"{fixed(value, decimals)}{unit} (no interval)"
    # However wide the interval, what is surely positive must not read as zero.
    lower = fixed(low, max(decimals, _decimals(low, 1)) if low > 0 else decimals)
    return f"{fixed(value, decimals)}{unit} ({lower} to {fixed(high, decimals)})"


def p_value(value: float) -> str:
    if math.isnan(value):
        return UNKNOWN
    return f"{value:.1e}".replace("-", "−") if 0 < value < 1e-4 else f"{value:.4f}"


def byte_size(count: float) -> str:
    """Whole multiples of 1024 below a megabyte are buffer sizes, in KiB; the rest are decimal."""
    if 1024 <= count < 1e6 and count % 1024 == 0:
        return f"{count / 1024:g} KiB"
    for unit, size in (("GB", 1e9), ("MB", 1e6)):
        if count >= size:
            return f"{float(f'{count / size:.3g}'):g} {unit}"
    return f"{count:,.0f} B"


def duration(nanoseconds: float, low: float, high: float) -> str:
    """Such as "310 ns" or "2.45 µs"."""
    unit, size = next((u, s) for u, s in (("ms", 1e6), ("µs", 1e3), ("ns", 0)) if nanoseconds >= s)
    value, low, high = (each / (size or 1) for each in (nanoseconds, low, high))
    return f"{fixed(value, _few_decimals(value, low, high))} {unit}"


def times(ratio: tuple[float, float, float]) -> str:
    """Such as "2.49× (2.47 to 2.52)"."""
    return with_interval(*ratio, "×", few=True)


def roughly(*intervals: tuple[float, float, float]) -> str:
    """For a sentence: "4.1" or, of several, the least and the greatest as "2.5 to 4.1"."""
    ends = min(intervals), max(intervals)
    return span(fixed(each[0], _rough_decimals(*each)) for each in ends)


def _rough_decimals(value: float, low: float, high: float) -> int:
    """Two digits, and a third where it tells a ratio from 1 or a percentage from 100."""
    two = _decimals(value, 2)
    return max(two, _few_decimals(value, low, high)) if 1 <= value < 2 or value >= 95 else two


def _few_decimals(value: float, low: float, high: float) -> int:
    """Three digits at most: another run would not repeat more, however narrow the interval."""
    return min(_supported_decimals(value, low, high), _decimals(float(f"{value:.3g}"), 3))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], limit: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c and 5 more". Repeats are dropped."""
    names = list(dict.fromkeys(items))
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, dict.fromkeys(sentences)))


def span(ends: Iterable[str]) -> str:
    """Such as "3 to 5", or "3" if both ends are equal."""
    return " to ".join(dict.fromkeys(ends))


def _decimals(value: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(abs(value))) if value else 0


def _supported_decimals(value: float, low: float, high: float) -> int:
    half_width = (high - low) / 2
    if not math.isfinite(value) or not math.isfinite(half_width) or half_width <= 0:
        return _decimals(value, 3) if math.isfinite(value) else 0
    # An uncertainty that starts with 1 or 2 keeps a second digit, as is usual.
    decimals = _decimals(half_width / 3, 1)
    return max(decimals, _decimals(value, 1)) if low > 0 else decimals
