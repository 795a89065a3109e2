"""Whether avalanche counts differ from a random function's, and a sweep's error rate."""

import math
from collections.abc import Sequence

from scipy import special

from aeslab_report.stats.intervals import Interval, t_quantile
from aeslab_report.stats.strict import Counts

FALSE_DETECTION_RATE = 0.002
"""For one cipher's whole sweep."""


def changed_percent(flips: Counts, trials: int, changed_squares: int) -> Interval:
    """The interval is over trials, since the flips of one trial share a key and a block."""
    total = int(flips.sum())
    variance = (changed_squares * trials - total**2) / (trials * (trials - 1))
    half = t_quantile(trials - 1) * math.sqrt(variance / trials)
    return Interval.around(total / trials, half).times(100 / flips.size).within(0, 100)


def mean_p_value(flips: Counts, trials: int) -> float:
    """Whether half of all bits changed."""
    tosses = flips.size * trials
    return float(special.erfc(abs(2 * int(flips.sum()) - tosses) / math.sqrt(2 * tosses)))


def expected_pairs(blocks: int) -> float:
    """That agree on one of four 32-bit words, among so many random blocks."""
    return 4 * math.comb(blocks, 2) / 2**32


def pairs_p_value(pairs: int, expected: float) -> float:
    """Two-sided, for a Poisson count."""
    upper = special.pdtrc(pairs - 1, expected) if pairs else 1.0
    return min(1.0, 2 * float(min(special.pdtr(pairs, expected), upper)))


def bonferroni(p_values: Sequence[float]) -> float:
    """One p-value for several rows or seeds, whatever their correlation."""
    return min(1.0, min(p_values) * len(p_values))
