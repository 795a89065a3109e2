"""Turns readings into energy over time, by what the readings stand for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from aeslab.meters.logs.numbers import Floats

Readings = Literal["sampled", "held", "total", "interval-start", "interval-end"]
Span = tuple[float, float]

MEANINGS: dict[Readings, str] = {
    "sampled": "samples of power",
    "held": "values that hold until the next row",
    "total": "a running total",
    "interval-start": "one value for the interval that each row starts",
    "interval-end": "one value for the interval that each row ends",
}
_MIN_GAP_SECONDS = 1.0


@dataclass(frozen=True)
class Series:
    """`seconds` rise strictly. `joules` are cumulative; `watts` are there if they were sampled.

    `resets` are the steps over which a running total went backwards.
    """

    readings: Readings
    seconds: Floats
    joules: Floats
    watts: Floats | None
    step_seconds: float
    gaps: list[Span]
    resets: list[Span]

    def joules_until(self, moments: ArrayLike) -> Floats:
        """Exact for sampled power that runs straight from one reading to the next."""
        at = np.clip(np.asarray(moments, dtype=float), self.seconds[0], self.seconds[-1])
        if self.watts is None:
            return np.asarray(np.interp(at, self.seconds, self.joules))
        before = np.searchsorted(self.seconds, at, side="right") - 1
        mean_watts = (self.watts[before] + np.interp(at, self.seconds, self.watts)) / 2
        return np.asarray(self.joules[before] + mean_watts * (at - self.seconds[before]))


def integrate(
    seconds: Floats, values: Floats, is_energy: bool, readings: Readings, max_gap: float | None
) -> Series | None:
    """`seconds` are sorted, and NaN is no reading. None if under two times have a reading."""
    is_total = is_energy and readings in ("total", "held")
    is_stepped = not is_total and readings != "sampled"
    if not is_stepped and (missing := np.isnan(values)).any():
        seconds, values = seconds[~missing], values[~missing]
    if (seconds[1:] == seconds[:-1]).any():
        seconds, firsts, counts = np.unique(seconds, return_index=True, return_counts=True)
        sums = np.add.reduceat(values, firsts)
        merged = sums if is_energy and is_stepped else sums / counts
        values = values[firsts + counts - 1] if readings == "held" else merged
    if seconds.size < 2:
        return None
    # The lower median, so that of two steps a long one is still seen as a gap.
    step = float(np.quantile(np.diff(seconds), 0.5, method="lower", overwrite_input=True))
    if readings == "interval-start":
        seconds = np.append(seconds, seconds[-1] + step)
    joules = np.zeros(seconds.size)
    gained = np.subtract(seconds[1:], seconds[:-1], out=joules[1:])
    # A row that is absent from a log of intervals takes its energy with it.
    limit = max_gap or max(step * (1.5 if is_stepped else 3.5), _MIN_GAP_SECONDS)
    gaps = [] if readings == "held" else _spans(seconds[:-1], seconds[1:], gained > limit)
    resets = []
    if is_total:
        is_reset = np.subtract(values[1:], values[:-1], out=gained) < 0
        # A counter that drops out for a row, or to zero for many, leaps when it comes back.
        is_reset[1:] |= is_reset[:-1] | (
            (values[1:-1] == 0) & np.logical_or.accumulate(is_reset)[1:]
        )
        gained[is_reset], resets = 0, _spans(seconds[:-1], seconds[1:], is_reset)
    elif not is_stepped:
        parts = (np.array_split(each, 16) for each in (gained, values[:-1], values[1:]))
        for part, left, right in zip(*parts, strict=True):  # In pieces, to save memory.
            part *= (left + right) / 2
    else:
        own = values[1:] if readings == "interval-end" else values[: gained.size]
        watts = own / gained if is_energy else own
        if not (known := np.flatnonzero(~np.isnan(watts))).size:
            return None
        starts, ends = seconds[known[:-1] + 1], seconds[known[1:]]
        gaps = sorted(gaps + _spans(starts, ends, ends - starts > (max_gap or _MIN_GAP_SECONDS)))
        gained *= np.interp(seconds[:-1], seconds[known], watts[known])
        seconds, joules = seconds[known[0] : known[-1] + 2], joules[known[0] : known[-1] + 2]
        joules[0] = 0
    sampled = values if readings == "sampled" else None
    return Series(readings, seconds, np.cumsum(joules, out=joules), sampled, step, gaps, resets)


def _spans(starts: Floats, ends: Floats, chosen: np.ndarray) -> list[Span]:
    return list(zip(starts[chosen].tolist(), ends[chosen].tolist(), strict=True))
