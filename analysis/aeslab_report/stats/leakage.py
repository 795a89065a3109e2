"""Welch's t-test on timings of fixed and random inputs, and what may be concluded from it."""

import math
from dataclasses import dataclass
from typing import Literal

# Chance exceeds the lower limit in 7 of a million comparisons. Timings are neither normal nor
# quite independent, so a leak is only declared well above it.
QUIET_LIMIT = 4.5
LEAK_LIMIT = 10.0
MIN_SAMPLES = 5_000
_MIN_SAMPLES_PER_CLASS = 100

Verdict = Literal["leak", "no-evidence", "inconclusive"]


@dataclass(frozen=True)
class Moments:
    samples: int
    mean: float
    variance: float


def standard_error(fixed: Moments, random: Moments) -> float:
    """Of the difference of the means; NaN if a crop left too little of either class."""
    if min(fixed.samples, random.samples) < _MIN_SAMPLES_PER_CLASS:
        return math.nan
    return math.sqrt(fixed.variance / fixed.samples + random.variance / random.samples)


def welch_t(fixed: Moments, random: Moments) -> float:
    error, difference = standard_error(fixed, random), fixed.mean - random.mean
    if error == 0:  # A coarse timer gave one value for each class.
        return math.copysign(math.inf, difference) if difference else 0.0
    return difference / error


def judge(
    max_t: float, samples: int, planted_t: float, both_fixed_t: float, emulated: bool = False
) -> tuple[Verdict, str]:
    """The verdict, and the reason if it is inconclusive. A control that did not run is NaN."""
    if emulated:
        return "inconclusive", "the timings are an emulator's"
    if math.isnan(both_fixed_t):
        return "inconclusive", "the negative control has no result"
    if both_fixed_t >= QUIET_LIMIT:
        return "inconclusive", "the negative control raised a false alarm"
    if max_t > LEAK_LIMIT:
        return "leak", ""
    if max_t >= QUIET_LIMIT:
        return "inconclusive", f"|t| lies between {QUIET_LIMIT:g} and {LEAK_LIMIT:g}"
    if math.isnan(max_t) or samples < MIN_SAMPLES:
        return "inconclusive", f"there are fewer than {MIN_SAMPLES:,} usable samples"
    if math.isnan(planted_t):
        return "inconclusive", "the positive control has no result"
    if planted_t <= LEAK_LIMIT:
        return "inconclusive", "the planted leak went undetected"
    return "no-evidence", ""
