"""Which costs changed beyond noise. Needs numpy and scipy only."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from aeslab_report.grouping import group_pairs
from aeslab_report.stats.intervals import CONFIDENCE, Interval, t_quantile

DRIFT_PERCENT = 1.2
ALL_POINTS = "all points together"
# The drift between runs is about this share of the spread between the rounds of one.
_DRIFT_PER_SPREAD = 0.5
_MIN_BLOCKS = 5


class Key(NamedTuple):
    host: str
    suite: str
    subject: str
    work: str
    unit: str


# For each point, a cost in each round: cycles, time or energy for a byte.
Costs = Mapping[Key, Sequence[float]]


@dataclass(frozen=True)
class Change:
    """`percent` is positive where the cost rose. `p_value` is corrected for all comparisons."""

    key: Key
    before: float
    after: float
    percent: Interval
    p_value: float

    @property
    def is_flagged(self) -> bool:
        return self.p_value < 1 - CONFIDENCE


class _Estimate(NamedTuple):
    """One run's mean logarithm. `freedom_term` is its part of Satterthwaite's denominator."""

    mean: float
    variance: float
    freedom_term: float


def find_changes(before: Costs, after: Costs, drift_percent: float = DRIFT_PERCENT) -> list[Change]:
    """Compares the points that both runs have, and each subject's points taken together."""
    common = [key for key in before if min(len(before[key]), len(after.get(key, ()))) > 1]
    old, new = {}, {}
    for key in common:
        fewest = min(len(before[key]), len(after[key]))
        block = 1 if key.suite == "energy" else max(1, fewest // _MIN_BLOCKS)
        old[key], new[key] = (_block_minima(np.log(run[key]), block) for run in (before, after))
    old, new = _with_totals(old), _with_totals(new)
    drift = math.log1p(drift_percent / 100)
    changes = [_welch(key, _estimate(old[key], drift), _estimate(new[key], drift)) for key in old]
    corrected = holm([change.p_value for change in changes])
    return [replace(change, p_value=p) for change, p in zip(changes, corrected, strict=True)]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, which holds however the tests depend on each other."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        floor = max(floor, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(1.0, floor)
    return corrected


def _block_minima(logs: np.ndarray, block: int) -> np.ndarray:
    """Other programs only ever slow a timing, so the best of a few repeats is steadier than one.

    A block's repeats are far apart in time. Both runs use one block size, or the longer would win.
    """
    count = len(logs) // block
    minima: np.ndarray = logs[: count * block].reshape(block, count).min(axis=0)
    return minima


def _with_totals(logs: dict[Key, np.ndarray]) -> dict[Key, np.ndarray]:
    """A total is averaged within each round first, since the points of a round share its noise."""
    extended = {}
    for total, members in group_pairs((key._replace(work=ALL_POINTS), key) for key in logs).items():
        if len(members) > 1:
            rounds = min(len(logs[key]) for key in members)
            extended[total] = np.mean([logs[key][:rounds] for key in members], axis=0)
        extended.update({key: logs[key] for key in members})
    return extended


def _estimate(logs: np.ndarray, drift: float) -> _Estimate:
    values, count = logs.tolist(), len(logs)  # numpy is slow on so few values.
    mean = sum(values) / count
    spread = sum((value - mean) ** 2 for value in values) / (count - 1)
    observed = spread * (1 / count + _DRIFT_PER_SPREAD**2)
    return _Estimate(mean, observed + drift**2, observed**2 / (count - 1))


def _welch(key: Key, before: _Estimate, after: _Estimate) -> Change:
    difference = after.mean - before.mean
    # The floors keep runs with identical repeats, and no allowance for drift, from dividing by 0.
    variance = max(before.variance + after.variance, 1e-18)
    freedom = variance**2 / max(before.freedom_term + after.freedom_term, variance**2 / 1e6)
    error = math.sqrt(variance)
    ends = Interval.around(difference, t_quantile(freedom) * error)
    percent = Interval(*(100 * math.expm1(min(end, 100)) for end in ends))
    p_value = 2 * float(special.stdtr(freedom, -abs(difference) / error))
    return Change(key, math.exp(before.mean), math.exp(after.mean), percent, p_value)
