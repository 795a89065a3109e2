"""One verdict from a Dieharder battery, computed from its first-level p-values.

Dieharder's own final p-value leans towards 1, so its labels are shown and do not decide.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from aeslab_report.grouping import group_pairs
from aeslab_report.stats.evidence import FALSE_FAIL_RATE as FALSE_FAIL_RATE
from aeslab_report.stats.evidence import (
    Check,
    known,
    of_correlated,
    of_independent,
    overall,
    repetition,
)
from aeslab_runs.marks import Marks

SUSPECT_BELOW = 0.005
# The check of all tests together has a quarter of the false alarms. The rows have the rest: 0.1%
# for doubts that a retest confirms, 0.035% for two results combined, and 0.012% for one alone.
_SHARE_OF_ALL_TESTS = 1 / 4
_CONFIRMED_RATE, _COMBINED_RATE = 0.001, 0.00035
_DECISIVE_BELOW = 1e-6
OVERWHELMING_BELOW = 1e-9
# The rows' own checks see what one test finds, so in the pool none may count for more than this.
_LEAST_POOLED_CHANCE = 1e-3
_UNREMARKABLE = 0.05
_SETTLED_FROM = 5e-4

# First-level p-values come from approximations and from discrete counts, so even on perfect data
# their distribution is not quite uniform. A gap up to this size is not held against the source.
_USUAL_ALLOWANCE = 0.02
_ALLOWANCES = {"rgb_minimum_distance": 0.04}

# How often dieharder labels a row of perfect data WEAK or FAILED, by its number of p-values.
_WEAK_RATES = {100: 0.024}
_NOMINAL_WEAK_RATE = 0.01

Observation = Mapping[str, Any]
"""A row of the raw table `dieharder_rows`."""


@dataclass(frozen=True)
class RowVerdict:
    """`status` is pass, cleared (by its retest), suspect, fail or unreliable."""

    shard: str
    row: int
    test: str
    ntuple: int
    psamples: int
    reliability: str
    outcome: str
    dieharder_p_value: float | None
    dieharder_label: str
    ks_p_value: float
    p_value: float
    retest_p_value: float | None
    retest_label: str
    status: str
    combined_p_value: float | None = None


@dataclass(frozen=True)
class BatteryVerdict:
    """`verdict` is pass, suspect or fail, or inconclusive if no row could decide."""

    verdict: str
    rows: list[RowVerdict]
    pooled: Sequence[Check] = ()

    def count(self, *statuses: str) -> int:
        return sum(row.status in statuses for row in self.rows)

    def labelled(self, label: str) -> int:
        return sum(row.dieharder_label == label for row in self.rows)

    @property
    def expected_weak(self) -> float:
        ran = [row for row in self.rows if row.psamples]
        return sum(_WEAK_RATES.get(row.psamples, _NOMINAL_WEAK_RATE) for row in ran)

    def summary(self) -> dict[str, Any]:
        return {
            "rows": len(self.rows),
            "deciding_rows": len(self.rows) - self.count("unreliable"),
            "failed_rows": self.count("fail"),
            "suspect_rows": self.count("suspect"),
            "cleared_rows": self.count("cleared"),
            "labelled_passed": self.labelled("PASSED"),
            "labelled_weak": self.labelled("WEAK"),
            "labelled_failed": self.labelled("FAILED"),
            "expected_weak": round(self.expected_weak, 3),
        }


def first_level(observation: Observation) -> NDArray[np.float64]:
    return np.array(observation["first_level"].split(), dtype=np.float64)


def uniformity_gap(values: NDArray[np.float64]) -> float:
    """The Kolmogorov-Smirnov distance from the uniform distribution."""
    below = np.sort(values) - np.arange(values.size) / values.size
    return float(max(below.max(), 1 / values.size - below.min()))


def allowance(test: str) -> float:
    return _ALLOWANCES.get(test, _USUAL_ALLOWANCE)


def ks_p_value(values: NDArray[np.float64], allowed_gap: float = 0.0) -> float:
    """How often uniform values look this uneven. Missing or NaN values give 0."""
    if not values.size or np.isnan(values).any():
        return 0.0
    if values.size == 1:
        return 2 * float(min(values[0], 1 - values[0]))
    gap = max(0.0, uniformity_gap(values) - allowed_gap)
    # Twice the exact one-sided tail is all but exact where it decides anything.
    if (tail := 2 * float(special.smirnov(values.size, gap))) < 0.2:
        return tail
    root = math.sqrt(values.size)
    return float(special.kolmogorov(gap * (root + 0.12 + 0.11 / root)))  # Stephens's correction


def calibrated_p_value(test: str, values: NDArray[np.float64]) -> float:
    """At most how often perfect data looks this uneven to this test."""
    return ks_p_value(values, allowance(test))


def retest_threshold(deciding_rows: int) -> float:
    """Below this a retest confirms a suspect row."""
    return min(_UNREMARKABLE, _CONFIRMED_RATE / max(1, deciding_rows) / SUSPECT_BELOW)


def judge(observations: Iterable[Observation], marks: Iterable[Observation] = ()) -> BatteryVerdict:
    """The verdict on one source, from its first attempts and any retests."""
    attempts: defaultdict[int, dict[tuple[str, int], Observation]] = defaultdict(dict)
    for each in observations:
        attempts[each["attempt"]][each["shard"], each["row"]] = each
    firsts = sorted(attempts[1].items(), key=lambda item: _position(*item[0]))
    reliable = max(1, sum(each["reliability"] == "Good" for _, each in firsts))
    rows = [_judge_row(each, attempts[2].get(key), reliable) for key, each in firsts]
    deciding = [row for row in rows if row.status != "unreliable"]
    pooled = (
        [_all_tests(deciding), *repetition([*map(Marks.from_cells, marks)])] if deciding else []
    )
    verdict = overall([*(row.status for row in deciding), *(check.outcome for check in pooled)])
    return BatteryVerdict(verdict, rows, pooled)


def _all_tests(rows: Sequence[RowVerdict]) -> Check:
    """Rows of one shard may be correlated. Shards read different data, so they are independent."""
    first, second = (
        [max(_LEAST_POOLED_CHANCE, of_correlated(own)[0]) for own in group_pairs(pairs).values()]
        for pairs in (
            [(row.shard, row.p_value) for row in rows],
            [(row.shard, row.retest_p_value) for row in rows if row.retest_p_value is not None],
        )
    )
    # One shard has nothing to pool.
    chances = map(of_independent, (first, second) if len(first) > 1 else ([], []))
    low = sum(row.p_value < _UNREMARKABLE for row in rows)
    seen = f"{low} of {len(rows)} rows have a p-value under {_UNREMARKABLE}"
    return Check("all tests", _SHARE_OF_ALL_TESTS, next(chances), next(chances), seen)


def controls_fault(good: BatteryVerdict, bad: BatteryVerdict) -> str:
    """Why the battery cannot be trusted in this run, or "" if its controls behaved."""
    if not good.rows or not bad.rows:
        return "a control did not run"
    if good.verdict not in ("pass", "suspect"):
        return "the known-good stream did not pass"
    return "" if bad.verdict == "fail" else "ECB of repeated text did not fail"


def judge_by_role(
    observations: Sequence[Observation], role: str, marks: Sequence[Observation] = ()
) -> BatteryVerdict:
    return judge(
        *([each for each in rows if each["role"] == role] for rows in (observations, marks))
    )


def _position(shard: str, row: int) -> list[int]:
    return [*map(int, shard.split(":")), row]


def _judge_row(first: Observation, retest: Observation | None, rows: int) -> RowVerdict:
    values = first_level(first)
    again = calibrated_p_value(first["test"], first_level(retest)) if retest else math.nan
    p_value = calibrated_p_value(first["test"], values)
    both = of_independent([p_value, again]) if retest else math.nan
    if first["reliability"] != "Good" and first["outcome"] != "constant":
        status = "unreliable"
    else:
        is_whole = not retest or retest["outcome"] == "complete"
        is_lone = is_whole and values.size == 1 and not np.isnan(values[0])
        status = _status(p_value, again, both, rows, is_lone)
    printed = first["p_value"]
    return RowVerdict(
        **{key: first[key] for key in ("shard", "row", "test", "ntuple", "reliability", "outcome")},
        psamples=values.size,
        dieharder_p_value=None if printed is None or math.isnan(printed) else printed,
        dieharder_label=first["label"] or "",
        ks_p_value=ks_p_value(values),
        p_value=p_value,
        retest_p_value=known(again),
        retest_label=(retest["label"] or "") if retest else "",
        status=status,
        combined_p_value=known(both),
    )


def _status(first: float, again: float, both: float, rows: int, is_lone: bool) -> str:
    """A lone p-value rests on the tail of an approximation, so it needs a second's support."""
    if math.isnan(again):
        is_decisive = first < (OVERWHELMING_BELOW if is_lone else _DECISIVE_BELOW)
        return "fail" if is_decisive else "suspect" if first < SUSPECT_BELOW else "pass"
    if first < SUSPECT_BELOW and again < retest_threshold(rows):
        return "fail"
    if first < _DECISIVE_BELOW or both < _COMBINED_RATE / rows:
        return "suspect" if is_lone and max(first, again) >= _UNREMARKABLE else "fail"
    if first >= SUSPECT_BELOW:
        return "suspect" if both < _SETTLED_FROM else "pass"
    return "cleared" if again >= _UNREMARKABLE and both >= _SETTLED_FROM else "suspect"
