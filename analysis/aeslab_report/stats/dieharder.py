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

FALSE_FAIL_RATE = 0.002
SUSPECT_BELOW = 0.005
OVERWHELMING_BELOW = 1e-9
# A twentieth of the rate is left for overwhelming rows, which is far more than they need.
_SHARE_FOR_RETESTS = 0.95
_MAX_RETEST_THRESHOLD = 0.05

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


@dataclass(frozen=True)
class BatteryVerdict:
    """`verdict` is pass, suspect or fail, or inconclusive if no row could decide."""

    verdict: str
    rows: list[RowVerdict]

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
    """Below this a retest confirms a suspect row. It keeps any subset to FALSE_FAIL_RATE."""
    rate_per_row = _SHARE_FOR_RETESTS * FALSE_FAIL_RATE / max(1, deciding_rows)
    return min(_MAX_RETEST_THRESHOLD, rate_per_row / SUSPECT_BELOW)


def judge(observations: Iterable[Observation]) -> BatteryVerdict:
    """The verdict on one source, from its first attempts and any retests."""
    attempts: defaultdict[int, dict[tuple[str, int], Observation]] = defaultdict(dict)
    for each in observations:
        attempts[each["attempt"]][each["shard"], each["row"]] = each
    firsts = sorted(attempts[1].items(), key=lambda item: _position(*item[0]))
    threshold = retest_threshold(sum(each["reliability"] == "Good" for _, each in firsts))
    rows = [_judge_row(each, attempts[2].get(key), threshold) for key, each in firsts]
    statuses = {row.status for row in rows} - {"unreliable"}
    worst = next((status for status in ("fail", "suspect") if status in statuses), "pass")
    return BatteryVerdict(worst if statuses else "inconclusive", rows)


def controls_fault(good: BatteryVerdict, bad: BatteryVerdict) -> str:
    """Why the battery cannot be trusted in this run, or "" if its controls behaved."""
    if not good.rows or not bad.rows:
        return "a control did not run"
    if good.verdict not in ("pass", "suspect"):
        return "the known-good stream did not pass"
    return "" if bad.verdict == "fail" else "ECB of repeated text did not fail"


def judge_by_role(observations: Sequence[Observation], role: str) -> BatteryVerdict:
    return judge(each for each in observations if each["role"] == role)


def _position(shard: str, row: int) -> list[int]:
    return [*map(int, shard.split(":")), row]


def _judge_row(first: Observation, retest: Observation | None, threshold: float) -> RowVerdict:
    values = first_level(first)
    p_value = calibrated_p_value(first["test"], values)
    # A shard is rerun whole, but only a suspect row's second result counts.
    retest = retest if p_value < SUSPECT_BELOW else None
    retest_p_value = calibrated_p_value(first["test"], first_level(retest)) if retest else None
    if first["reliability"] != "Good" and first["outcome"] != "constant":
        status = "unreliable"
    else:
        status = _status(p_value, retest_p_value, threshold, values)
    printed = first["p_value"]
    return RowVerdict(
        **{key: first[key] for key in ("shard", "row", "test", "ntuple", "reliability", "outcome")},
        psamples=values.size,
        dieharder_p_value=None if printed is None or math.isnan(printed) else printed,
        dieharder_label=first["label"] or "",
        ks_p_value=ks_p_value(values),
        p_value=p_value,
        retest_p_value=retest_p_value,
        retest_label=(retest["label"] or "") if retest else "",
        status=status,
    )


def _status(
    p_value: float, retest_p_value: float | None, threshold: float, values: NDArray[np.float64]
) -> str:
    if p_value >= SUSPECT_BELOW:
        return "pass"
    if retest_p_value is not None and retest_p_value < threshold:
        return "fail"
    if p_value < OVERWHELMING_BELOW:
        # A lone p-value this far out rests on the tail of an approximation, so its retest counts.
        is_lone = values.size == 1 and not np.isnan(values[0])
        return "suspect" if is_lone and retest_p_value is not None else "fail"
    return "suspect" if retest_p_value is None or retest_p_value < SUSPECT_BELOW else "cleared"
