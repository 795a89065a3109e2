"""Which costs changed beyond noise. Needs numpy and scipy only."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from aeslab_report.compare import sharing
from aeslab_report.grouping import group_pairs
from aeslab_report.stats.intervals import CONFIDENCE, Interval, t_quantile
from aeslab_runs.blocks import VISITS

DRIFT_PERCENT = 1.2
ALL_POINTS = "all points together"
# The drift between runs is about this share of the spread between the rounds of one.
_DRIFT_PER_SPREAD = 0.5
# The width is read between samples, not during them, so its correction falls short by about this.
_UNCORRECTED_SHARE = 0.25
_POWER = 0.9
# Keeps runs with identical repeats, and no allowance for drift, from dividing by 0.
_LEAST_VARIANCE = 1e-18


class Key(NamedTuple):
    host: str
    suite: str
    subject: str
    work: str
    unit: str
    statistic: Literal["best", "typical", "mean"] = "best"


# For each point, a cost in each round, in the order of time.
Costs = Mapping[Key, Sequence[float]]


@dataclass(frozen=True)
class Change:
    """`percent` is positive where the cost rose. `p_value` is corrected for all comparisons.

    `detectable_percent` is the least rise that would be flagged 9 times in 10.
    """

    key: Key
    before: float
    after: float
    percent: Interval
    p_value: float
    detectable_percent: float = math.nan

    @property
    def is_flagged(self) -> bool:
        return self.p_value < 1 - CONFIDENCE


class _Estimate(NamedTuple):
    """A mean logarithm. `freedom_term` is its part of Satterthwaite's denominator."""

    mean: float
    variance: float
    freedom_term: float


class _Blocks(NamedTuple):
    """The logarithm of a cost in each block. `doubt` is what unequal sharing adds to the error."""

    old: np.ndarray
    new: np.ndarray
    doubt: float = 0


def find_changes(
    before: Costs,
    after: Costs,
    drift_percent: float = DRIFT_PERCENT,
    widths: Mapping[Key, tuple[Sequence[float], Sequence[float]]] | None = None,
) -> list[Change]:
    """Compares the points that both runs have, and each subject's points taken together.

    `widths` has the issue width beside each cost, before and after.
    """
    common = [key for key in before if min(len(before[key]), len(after.get(key, ()))) > 1]
    points = {key: _blocks(key, before[key], after[key], (widths or {}).get(key)) for key in common}
    drift = math.log1p(drift_percent / 100)
    wholes = _wholes(points, drift)
    # The few tests of whole subjects get half of the 5%, so that many points cannot drown them.
    families = [wholes, {key: blocks for key, blocks in points.items() if key not in wholes}]
    changes: list[Change] = []
    for family in (families := list(filter(None, families))):
        count = len(family) * len(families)
        own = [_welch(key, blocks, drift, count) for key, blocks in family.items()]
        corrected = holm([len(families) * change.p_value for change in own])
        changes += (replace(each, p_value=p) for each, p in zip(own, corrected, strict=True))
    by_subject = group_pairs((change.key[:3], change) for change in changes)
    return [change for own in by_subject.values() for change in own]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, which holds however the tests depend on each other."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        floor = max(floor, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(1.0, floor)
    return corrected


def _blocks(
    key: Key,
    before: Sequence[float],
    after: Sequence[float],
    widths: Sequence[Sequence[float]] | None,
) -> _Blocks:
    """Typical costs are corrected to an unshared core. Best ones stay as they were measured."""
    logs = [np.log(before), np.log(after)]
    block = max(1, min(map(len, logs)) // VISITS) if key.statistic == "best" else 1
    in_blocks = (
        _stretch_means if key.statistic == "typical" else partial(_block_minima, block=block)
    )
    doubt = 0.0
    if widths:
        narrowed = sharing.narrowing(widths)
        slope = sharing.slope(logs, narrowed)
        gap = abs(in_blocks(narrowed[1]).mean() - in_blocks(narrowed[0]).mean())
        if key.statistic == "typical":
            logs = [run - slope.value * own for run, own in zip(logs, narrowed, strict=True)]
            doubt = gap * math.hypot(slope.error, _UNCORRECTED_SHARE * slope.value)
        else:
            doubt = gap * math.hypot(*slope)
    return _Blocks(in_blocks(logs[0]), in_blocks(logs[1]), doubt)


def _stretch_means(logs: np.ndarray) -> np.ndarray:
    """Repeats that lie close in time share a neighbour's noise, so they count as one."""
    return np.array([each.mean() for each in np.array_split(logs, min(VISITS, len(logs)))])


def _block_minima(logs: np.ndarray, block: int) -> np.ndarray:
    """Other programs only ever slow a timing, so the best of a few repeats is steadier than one.

    A block's repeats are far apart in time. Both runs use one block size, or the longer would win.
    """
    count = len(logs) // block
    minima: np.ndarray = logs[: count * block].reshape(block, count).min(axis=0)
    return minima


def _wholes(points: dict[Key, _Blocks], drift: float) -> dict[Key, _Blocks]:
    """Each subject's points together, or its only one."""
    wholes = {}
    totals = group_pairs((key._replace(work=ALL_POINTS), key) for key in points)
    for total, (first, *others) in totals.items():
        members = [points[key] for key in (first, *others)]
        wholes[total if others else first] = _together(members, drift)
    return wholes


def _together(points: list[_Blocks], drift: float) -> _Blocks:
    """Averaged within each block first, since the points of a block share its noise.

    Steady points weigh most: a neighbour slows some kinds of work twofold, and others hardly.
    """
    olds, news, doubts = zip(*points, strict=True)
    weights = [1 / _difference(point, drift).variance for point in points]
    old, new = (
        np.average([run[: min(map(len, runs))] for run in runs], axis=0, weights=weights)
        for runs in (olds, news)
    )
    # The weights are for the change; the level that is shown is that of all points alike.
    level = np.mean([run.mean() for run in (*olds, *news)]) - (old.mean() + new.mean()) / 2
    return _Blocks(old + level, new + level, float(np.average(doubts, weights=weights)))


def _estimate(logs: np.ndarray, drift: float) -> _Estimate:
    values, count = logs.tolist(), len(logs)  # numpy is slow on so few values.
    mean = sum(values) / count
    spread = sum((value - mean) ** 2 for value in values) / (count - 1)
    observed = spread * (1 / count + _DRIFT_PER_SPREAD**2)
    return _Estimate(mean, observed + drift**2, observed**2 / (count - 1))


def _difference(blocks: _Blocks, drift: float) -> _Estimate:
    old, new = _estimate(blocks.old, drift), _estimate(blocks.new, drift)
    variance = max(old.variance + new.variance + blocks.doubt**2, _LEAST_VARIANCE)
    return _Estimate(new.mean - old.mean, variance, old.freedom_term + new.freedom_term)


def _welch(key: Key, blocks: _Blocks, drift: float, comparisons: int) -> Change:
    difference, variance, freedom_term = _difference(blocks, drift)
    freedom = variance**2 / max(freedom_term, variance**2 / 1e6)
    error = math.sqrt(variance)
    percent = Interval(*map(_percent, Interval.around(difference, t_quantile(freedom) * error)))
    p_value = 2 * float(special.stdtr(freedom, -abs(difference) / error))
    tails = [(1 - CONFIDENCE) / 2 / comparisons, 1 - _POWER]
    detectable = _percent(-error * special.stdtrit(freedom, tails).sum())
    before, after = math.exp(blocks.old.mean()), math.exp(blocks.new.mean())
    return Change(key, before, after, percent, p_value, detectable)


def _percent(log_ratio: float) -> float:
    return 100 * math.expm1(min(log_ratio, 100))
