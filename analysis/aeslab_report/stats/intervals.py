"""Means and ratios with 95% intervals. Needs numpy and scipy only."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """`low` and `high` are NaN where there were too few values to say."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, half_width: float) -> "Interval":
        return cls(value, value - half_width, value + half_width)

    def times(self, factor: float) -> "Interval":
        return Interval(*(factor * end for end in self))

    def within(self, least: float, most: float) -> "Interval":
        return Interval(*np.clip(self, least, most).tolist())

    def inverted(self) -> "Interval":
        return Interval(1 / self.value, 1 / self.high, 1 / self.low)

    def over(self, divisor: "Interval") -> "Interval":
        """For independent, positive figures, whose relative errors add in quadrature."""
        value = self.value / divisor.value
        errors = (math.log(e.high / e.low) / 2 if e.low > 0 else math.nan for e in (self, divisor))
        factor = math.exp(math.hypot(*errors))
        return Interval(value, value / factor, value * factor)

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def interval_of(row: Any, name: str) -> Interval:
    """From a table's row, with the columns that `Interval.columns` names."""
    return Interval(row[name], row[f"{name}_low"], row[f"{name}_high"])


def t_quantile(degrees_of_freedom: float) -> float:
    return float(special.stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def mean_interval(values: ArrayLike) -> Interval:
    """Student's t over independent values: repeats or trials, never neighbouring samples."""
    data = np.asarray(values, dtype=float)
    if data.size < 2:
        return Interval(float(data[0]) if data.size else math.nan, math.nan, math.nan)
    half = t_quantile(data.size - 1) * float(data.std(ddof=1)) / math.sqrt(data.size)
    return Interval.around(float(data.mean()), half)


def positive_mean_interval(values: ArrayLike) -> Interval:
    """For a quantity that cannot be negative: the same relative width, on a logarithmic scale."""
    mean = mean_interval(values)
    if not mean.value > 0:
        return mean.within(0, math.inf)
    factor = math.exp(min((mean.high - mean.value) / mean.value, 100))
    return Interval(mean.value, mean.value / factor, mean.value * factor)


def geometric_mean_interval(values: ArrayLike) -> Interval:
    """For rates, and for ratios within a round: the interval cannot reach below zero."""
    return Interval(*map(math.exp, mean_interval(np.log(np.asarray(values, dtype=float)))))
