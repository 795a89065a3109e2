"""Means and ratios with 95% intervals. Needs numpy and scipy only."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """`low` and `high` are NaN where there were too few values to say."""

    value: float
    low: float
    high: float


def t_quantile(degrees_of_freedom: float, confidence: float = CONFIDENCE) -> float:
    return float(special.stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def mean_interval(values: ArrayLike) -> Interval:
    """Student's t over independent values: repeats or trials, never neighbouring samples."""
    data = np.asarray(values, dtype=float)
    if data.size < 2:
        return Interval(float(data[0]) if data.size else math.nan, math.nan, math.nan)
    mean = float(data.mean())
    half = t_quantile(data.size - 1) * float(data.std(ddof=1)) / math.sqrt(data.size)
    return Interval(mean, mean - half, mean + half)


def geometric_mean_interval(values: ArrayLike) -> Interval:
    """For rates, and for ratios within a round: the interval cannot reach below zero."""
    return Interval(*map(math.exp, mean_interval(np.log(np.asarray(values, dtype=float)))))
