"""One verdict from the 188 rows of SP 800-22, which fails a perfect source in at most 0.2% of runs.

A row is held to three checks: how many sequences fail, how far its p-values lie from uniform,
and how small the smallest is. Each allows for the error of the test's own approximations, which
enough sequences would otherwise expose. Further checks pool the rows, and the sequences.
`evidence.py` joins them all.

From an array of p-values: `judge(nist.tally(values, parameters), parameters.bits)`.

A sweep of many runs stores only `aeslab_runs.nist.extremes_by_test(tallies)`, at most 15 short
records. For each, `chance_of` gives the chance that `judge` gives the worst of that test's rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from aeslab_report.stats.evidence import Check, of_correlated, repetition
from aeslab_report.stats.evidence import Outcome as Outcome
from aeslab_report.stats.evidence import Verdict as Verdict
from aeslab_report.stats.evidence import overall as overall
from aeslab_runs.marks import Marks
from aeslab_runs.nist import ALPHA, BIN_STARTS, Extremes, RowTally, Totals

# Of the false alarms. The last two are exact, and would otherwise make most of the suspects.
_SHARES = {"rows": 1 / 2, "many rows": 3 / 8, "mean p": 3 / 32, "ones": 1 / 64, "changes": 1 / 64}
_BIN_MIDDLES = (np.array(BIN_STARTS) + np.array([*BIN_STARTS[1:], 1])) / 2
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
    combined_chance: float = math.nan
    is_doubted: bool = False


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    rows: Sequence[JudgedRow]
    pooled: Sequence[Check] = ()

    @property
    def wants_retest(self) -> bool:
        doubts = [row.is_doubted for row in self.rows] + [each.is_doubted for each in self.pooled]
        return self.verdict != "fail" and any(doubts)

    def rows_with(self, *outcomes: Outcome) -> list[JudgedRow]:
        return [row for row in self.rows if row.outcome in outcomes]


def allowance(test: str, bits: int) -> Allowance:
    """benchmarks/nist_calibration.py holds these against a perfect source."""
    # A short sequence gives few distinct p-values.
    coarseness = 1 / math.sqrt(bits)
    if test in _NEARLY_EXACT:
        return Allowance(2 * coarseness, ALPHA + 0.2 * coarseness)
    drift = _DRIFT_PER_MEGABIT.get(test, 0) * bits / 1e6
    rate = 0.0125 if test == "NonOverlappingTemplate" else 0.014
    return Allowance(0.015 + 10 * coarseness + drift, rate + coarseness + drift / 2)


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
    tallies: Sequence[RowTally],
    bits: int,
    retest: Sequence[RowTally] | None = None,
    totals: Sequence[Totals] = (),
    marks: Sequence[Marks] = (),
) -> Judgement:
    """`retest` is the same battery on fresh data. `totals` are the first sample's, then its."""
    fresh = {tally.row: tally for tally in retest or () if tally.sequences}
    applied = sum(1 for tally in tallies if tally.sequences or tally.row in fresh)
    rows = [_judge_row(tally, fresh.get(tally.row), bits, max(1, applied)) for tally in tallies]
    if not applied:
        return Judgement("inconclusive", rows)
    samples = [tally for tally in tallies if tally.sequences], list(fresh.values())
    chances = [row.chance for row in rows], [row.retest_chance for row in rows]
    pooled = [
        _pooled("many rows", [_many_rows(each) for each in chances]),
        _pooled("mean p", [_mean_p(each, bits) for each in samples]),
        *(_pooled(name, [*map(count, totals)]) for name, count in _COUNTS.items() if totals),
        *repetition(marks),
    ]
    outcomes = [row.outcome for row in rows] + [check.outcome for check in pooled]
    return Judgement(overall(outcomes), rows, pooled)


def _judge_row(first: RowTally, again: RowTally | None, bits: int, rows: int) -> JudgedRow:
    second = chance_of(again.extremes(), bits) if again else math.nan
    check = Check(str(first.row), _SHARES["rows"] / rows, chance_of(first.extremes(), bits), second)
    return JudgedRow(
        first, check.chance, check.outcome, again, second, check.combined_chance, check.is_doubted
    )


Seen = tuple[float, str]


def _pooled(name: str, samples: Sequence[Seen]) -> Check:
    first, second = (*samples, (math.nan, ""))[:2]
    seen = f"in the second sample, {second[1]}" if second[0] < first[0] else first[1]
    return Check(name, _SHARES[name], first[0], second[0], seen)


def _many_rows(chances: Sequence[float]) -> Seen:
    known = sorted(each for each in chances if not math.isnan(each))
    chance, count = of_correlated(known)
    bound = max(known[count - 1], 1e-9) if known else math.nan
    return chance, f"{count} of {len(known)} rows have a chance of {bound:.2g} or less"


def _mean_p(tallies: Sequence[RowTally], bits: int) -> Seen:
    """A slight shift in every sequence. A mean of uniform values has thinner tails than normal."""
    rows = []
    for tally in tallies:
        mean = float(_BIN_MIDDLES @ tally.bins) / tally.sequences
        shift = max(0, abs(mean - 0.5) - allowance(tally.row.test, bits).gap)
        seen = f"the p-values of {tally.row} average {mean:.3f}, where 0.5 is expected"
        rows.append((math.erfc(shift * math.sqrt(6 * tally.sequences)), seen))
    chance, seen = min(rows, default=(math.nan, ""))
    return (min(1.0, chance * len(rows)) if rows else chance), seen


def _coin_flips(heads: int, flips: int, what: str) -> Seen:
    errors = (2 * heads - flips) / math.sqrt(flips)
    chance = math.erfc(max(0, abs(errors) - 1 / math.sqrt(flips)) / math.sqrt(2))
    return chance, f"{heads / flips:.4%} of {what}, {abs(errors):.1f} standard errors from half"


_COUNTS: dict[str, Callable[[Totals], Seen]] = {
    "ones": lambda each: _coin_flips(each.ones, each.bits, "all bits are ones"),
    "changes": lambda each: _coin_flips(each.changes, each.pairs, "all bits differ from the next"),
}


def controls_hold(good: Verdict | None, bad: Verdict | None) -> bool:
    """Otherwise the battery is not to be trusted, and any verdict is inconclusive."""
    return good in ("pass", "suspect") and bad == "fail"
