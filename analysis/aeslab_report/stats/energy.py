"""Energy above idle, with intervals that carry the baseline's uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aeslab_report.stats.intervals import Interval, t_quantile

# What one busy vCPU adds: the spread of server averages in Cloud Carbon Footprint's coefficients
# (commit dda7621), which derive from SPECpower. It is a range, not a confidence interval.
WATTS_PER_BUSY_CPU = Interval(2.8, 1.2, 6.4)
# Two programs that each keep one CPU busy are assumed to draw within this factor of each other.
POWER_FACTOR = 2

ABOVE_IDLE = "above idle"
LIKE_IDLE = "cannot be told from idle"
BELOW_IDLE = "below idle"
NO_INTERVAL = "no interval"
NOT_MEASURED = "not measured"
ESTIMATE = "estimate"

FOREIGN_CPUS_LIMIT = 0.2
IDLE_DRIFT_LIMIT = 0.1
UNKNOWN = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Trial:
    """One window of work, and the power of the idle windows on either side that were usable."""

    joules: float
    seconds: float
    idle_neighbours_watts: Sequence[float]

    @property
    def idle_watts(self) -> float:
        return sum(self.idle_neighbours_watts) / len(self.idle_neighbours_watts)

    @property
    def net_joules(self) -> float:
        return self.joules - self.idle_watts * self.seconds

    @property
    def idle_drifted(self) -> bool:
        """Whether idle power changed by a notable share of the power that the work adds."""
        drift = max(self.idle_neighbours_watts) - min(self.idle_neighbours_watts)
        return exceeds_drift(drift, self.net_joules / self.seconds, self.idle_watts)


def exceeds_drift(watts: float, added_watts: float, idle_watts: float) -> bool:
    return bool(watts > max(IDLE_DRIFT_LIMIT * abs(added_watts), 0.01 * idle_watts))


def judge(net: Interval) -> str:
    if math.isnan(net.value):
        return NOT_MEASURED
    if math.isnan(net.low):
        return NO_INTERVAL
    if net.low > 0:
        return ABOVE_IDLE
    return BELOW_IDLE if net.high < 0 else LIKE_IDLE


def estimated_joules(cpu_seconds: float) -> Interval:
    return WATTS_PER_BUSY_CPU.times(cpu_seconds)


def estimated_saving_percent(time_ratio: Interval) -> Interval:
    """A range, which allows for the noise in the ratio of CPU times and for unequal power."""
    value, low, high = time_ratio
    ratios = (value, np.fmax(high, value) * POWER_FACTOR, np.fmin(low, value) / POWER_FACTOR)
    return Interval(*(float(100 * (1 - ratio)) for ratio in ratios))


def saving_percent(values: ArrayLike, baselines: ArrayLike) -> Interval:
    """How far the mean of `values` lies below that of `baselines`, paired by round.

    The interval is Fieller's, which allows for a noisy divisor. Where the baseline itself cannot
    be told from zero, the saving is unknown.
    """
    own, base = np.asarray(values, dtype=float), np.asarray(baselines, dtype=float)
    if not own.size or base.mean() <= 0:
        return UNKNOWN
    top, bottom = float(own.mean()), float(base.mean())
    if own.size < 2:
        return Interval(100 * (1 - top / bottom), math.nan, math.nan)
    spread = np.cov(own, base) / own.size * t_quantile(own.size - 1) ** 2
    square = bottom**2 - spread[1, 1]
    if square <= 0:
        return UNKNOWN
    centre = top * bottom - spread[0, 1]
    root = math.sqrt(max(0.0, centre**2 - square * (top**2 - spread[0, 0])))
    least = (centre - root) / square
    if (own > 0).all():  # What costs something cannot save more than everything.
        least = max(0, least)
    ratios = (top / bottom, (centre + root) / square, least)
    return Interval(*(float(100 * (1 - ratio)) for ratio in ratios))
