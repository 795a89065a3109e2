"""How both batteries weigh evidence, so that a perfect source fails in at most 0.2% of runs.

A chance is an upper bound on how often a perfect source looks as bad. Each check gets a share of
the false alarms, and the shares add up to 1, which holds however the checks are correlated. A
check fails on the first sample, on both samples combined, or on a doubt that the second confirms.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from scipy import special

from aeslab_runs.marks import Marks, find_repeat

Verdict = Literal["pass", "suspect", "fail", "inconclusive"]
Outcome = Literal["pass", "suspect", "fail", "cleared", "not applicable"]

FAIL_LEVEL, COMBINED_LEVEL = 0.001, 0.0003
DOUBT_LEVEL, CONFIRMING_CHANCE = 0.1, 0.007
FALSE_FAIL_RATE = FAIL_LEVEL + COMBINED_LEVEL + DOUBT_LEVEL * CONFIRMING_CHANCE
SUSPECT_LEVEL = 0.05
_POOLED_FRACTIONS = (1 / 16, 1 / 4, 1 / 2)


@dataclass(frozen=True)
class Check:
    """A chance is NaN where that sample has no result. `seen` says what looked worst."""

    name: str
    share: float
    chance: float
    retest_chance: float = math.nan
    seen: str = ""

    @property
    def combined_chance(self) -> float:
        if math.isnan(self.retest_chance):
            return self.chance
        return of_independent([1 if math.isnan(self.chance) else self.chance, self.retest_chance])

    @property
    def is_doubted(self) -> bool:
        """By the first sample, so that a second is worth taking."""
        return self.chance / self.share < DOUBT_LEVEL

    @property
    def outcome(self) -> Outcome:
        first, both = self.chance / self.share, self.combined_chance / self.share
        if math.isnan(both):
            return "not applicable"
        is_confirmed = self.is_doubted and self.retest_chance < CONFIRMING_CHANCE
        if first < FAIL_LEVEL or both < COMBINED_LEVEL or is_confirmed:
            return "fail"
        if both < SUSPECT_LEVEL:
            return "suspect"
        return "cleared" if first < SUSPECT_LEVEL else "pass"

    def record(self) -> dict[str, Any]:
        """A row for a table or JSON."""
        return {
            "check": self.name,
            "chance": known(self.chance),
            "retest_chance": known(self.retest_chance),
            "combined_chance": known(self.combined_chance),
            "outcome": self.outcome,
            "evidence": self.seen,
        }


def of_independent(chances: Sequence[float]) -> float:
    """Fisher's combination. NaN if there are none."""
    if not chances or min(chances) == 0:
        return 0.0 if chances else math.nan
    return float(special.chdtrc(2 * len(chances), -2 * sum(map(math.log, chances))))


def of_correlated(chances: Sequence[float]) -> tuple[float, int]:
    """Whether many are small, under any correlation; and how many of them that rests on.

    It is Hommel's bound, on the chances a sixteenth, a quarter and half of the way up.
    """
    if not chances:
        return math.nan, 0
    ordered, count = sorted(chances), len(chances)
    ranks = sorted({math.ceil(count * fraction) for fraction in _POOLED_FRACTIONS})
    price = sum(1 - lower / rank for lower, rank in zip([0, *ranks], ranks, strict=False))
    best = min(ranks, key=lambda rank: (ordered[rank - 1] / rank, -rank))
    bound = ordered[best - 1]
    return min(1.0, price * bound * count / best), sum(each <= bound for each in ordered)


def repetition(marks: Sequence[Marks]) -> list[Check]:
    """Random data repeats 16 bytes too seldom to need a share. Older runs have no marks."""
    if not marks:
        return []
    seen = find_repeat(marks)
    return [Check("repeats", 1, 0.0 if seen else 1.0, seen=seen or "no data was seen twice")]


def overall(outcomes: Iterable[str]) -> Verdict:
    seen = set(outcomes)
    if "fail" in seen:
        return "fail"
    if "suspect" in seen:
        return "suspect"
    return "pass" if seen - {"not applicable"} else "inconclusive"


def known(value: float) -> float | None:
    return None if math.isnan(value) else value
