"""One verdict from the 188 rows of SP 800-22, which fails a perfect source in at most 0.2% of runs.

A row is held to three checks: how many sequences fail, how far its p-values lie from uniform,
and how small the smallest is. Each allows for the error of the test's own approximations, which
enough sequences would otherwise expose. Bonferroni's bound joins them, so correlation between
rows does no harm. The 0.2% is FAIL_LEVEL, plus SUSPECT_LEVEL times RETEST_LEVEL.

From an array of p-values: `judge(nist.tally(values, parameters), parameters.bits)`.

A sweep of many runs stores only `aeslab_runs.nist.extremes_by_test(tallies)`, at most 15 short
records. For each, `chance_of` gives the chance that `judge` gives the worst of that test's rows.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy import special

from aeslab_runs.nist import ALPHA, Extremes, RowTally

Verdict = Literal["pass", "suspect", "fail", "inconclusive"]
Outcome = Literal["pass", "suspect", "fail", "cleared", "not applicable"]

FAIL_LEVEL = 0.001
SUSPECT_LEVEL = 0.05
RETEST_LEVEL = 0.02
_CHECKS = 3
_NEARLY_EXACT = ("Frequency", "CumulativeSums", "Runs")
# Their tables of probabilities are a little wrong, which shows more the longer the sequence.
_DRIFT_PER_MEGABIT = {"OverlappingTemplate": 0.007, "LongestRun": 0.0005}


class Allowance(NamedTuple):
    """How far a perfect source's p-values may lie from uniform, and how often they may fail."""

    gap: float
    failure_rate: float


@dataclass(frozen=True)
class JudgedRow:
    """`chance` bounds how often a perfect source gives this row so bad a result."""

    tally: RowTally
    chance: float
    outcome: Outcome
    retest: RowTally | None = None
    retest_chance: float = math.nan


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    rows: Sequence[JudgedRow]

    def rows_with(self, *outcomes: Outcome) -> list[JudgedRow]:
        return [row for row in self.rows if row.outcome in outcomes]


def allowance(test: str, bits: int) -> Allowance:
    """benchmarks/nist_calibration.py holds these against a perfect source."""
    # A short sequence gives few distinct p-values.
    coarseness = 1 / math.sqrt(bits)
    if test in _NEARLY_EXACT:
        return Allowance(2 * coarseness, ALPHA + 0.2 * coarseness)
    drift = _DRIFT_PER_MEGABIT.get(test, 0) * bits / 1e6
    return Allowance(0.015 + 10 * coarseness + drift, 0.014 + coarseness + drift / 2)


def chance_of(extremes: Extremes, bits: int) -> float:
    """An upper bound on how often one row of a perfect source looks this bad."""
    sequences = extremes.sequences
    if not sequences:
        return math.nan
    allowed = allowance(extremes.test, bits)
    proportion = special.bdtrc(extremes.most_failures - 1, sequences, allowed.failure_rate)
    # The Dvoretzky-Kiefer-Wolfowitz bound holds for any number of sequences.
    uniformity = 2 * math.exp(-2 * sequences * max(0, extremes.largest_gap - allowed.gap) ** 2)
    # Far out, the tests' approximations overstate how rare a result is; the root undoes that.
    outlier = sequences * math.sqrt(extremes.smallest_p)
    # Runs gives exactly 0 when its frequency check fails, as 1 in 16,000 random sequences does.
    if extremes.test == "Runs":
        outlier += sequences * 1e-4
    return min(1.0, _CHECKS * min(float(proportion), uniformity, outlier))


def judge(
    tallies: Sequence[RowTally], bits: int, retest: Sequence[RowTally] | None = None
) -> Judgement:
    """`retest` is the same battery on fresh data. It is consulted for suspect rows only."""
    chances = [chance_of(tally.extremes(), bits) for tally in tallies]
    judged_rows = sum(1 for tally in tallies if tally.sequences)
    outcomes = [_outcome(chance, judged_rows) for chance in chances]
    fresh = {tally.row: tally for tally in retest or () if tally.sequences}
    rows = []
    for tally, chance, outcome in zip(tallies, chances, outcomes, strict=True):
        if outcome == "suspect" and (again := fresh.get(tally.row)):
            second = chance_of(again.extremes(), bits)
            confirmed = second * outcomes.count("suspect") < RETEST_LEVEL
            rows.append(JudgedRow(tally, chance, "fail" if confirmed else "cleared", again, second))
        else:
            rows.append(JudgedRow(tally, chance, outcome))
    return Judgement(overall(row.outcome for row in rows), rows)


def overall(outcomes: Iterable[Outcome]) -> Verdict:
    seen = set(outcomes)
    if "fail" in seen:
        return "fail"
    if "suspect" in seen:
        return "suspect"
    return "pass" if seen - {"not applicable"} else "inconclusive"


def controls_hold(good: Verdict | None, bad: Verdict | None) -> bool:
    """Otherwise the battery is not to be trusted, and any verdict is inconclusive."""
    return good in ("pass", "suspect") and bad == "fail"


def _outcome(chance: float, judged_rows: int) -> Outcome:
    if math.isnan(chance):
        return "not applicable"
    if chance * judged_rows < FAIL_LEVEL:
        return "fail"
    return "suspect" if chance * judged_rows < SUSPECT_LEVEL else "pass"
