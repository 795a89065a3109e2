"""Whether avalanche counts differ from a random function's, and a sweep's error rate."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from aeslab_report.stats.intervals import Interval, t_quantile

BLOCK_BITS = 128
FALSE_DETECTION_RATE = 0.002
"""For one cipher's whole sweep."""

Counts = NDArray[np.int64]


def parse_flips(text: str) -> Counts:
    """How often each input bit (rows) changed each output bit (columns)."""
    return np.fromstring(text, dtype=np.int64, sep=" ").reshape(BLOCK_BITS, BLOCK_BITS)


def changed_percent(flips: Counts, trials: int, changed_squares: int) -> Interval:
    """The interval is over trials, since the flips of one trial share a key and a block."""
    total = int(flips.sum())
    variance = (changed_squares * trials - total**2) / (trials * (trials - 1))
    half = t_quantile(trials - 1) * math.sqrt(variance / trials)
    return Interval.around(total / trials, half).times(100 / flips.size)


def mean_p_value(flips: Counts, trials: int) -> float:
    """Whether half of all bits changed."""
    tosses = flips.size * trials
    return float(special.erfc(abs(2 * int(flips.sum()) - tosses) / math.sqrt(2 * tosses)))


def strict_p_value(flips: Counts, trials: int) -> float:
    """Whether each input bit changed each output bit half of the time."""
    return float(special.chdtrc(flips.size, ((2 * flips - trials) ** 2).sum() / trials))


def bonferroni(p_values: Sequence[float]) -> float:
    """One p-value for several rows or seeds, whatever their correlation."""
    return min(1.0, min(p_values) * len(p_values))
