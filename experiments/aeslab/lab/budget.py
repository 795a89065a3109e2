"""How much of a suite fits a slow cipher's share of the profile's time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from aeslab.lab import Lab
from aeslab.lab.stand_ins import stand_ins
from aeslab.subjects import Subject
from aeslab.subjects.pace import Pace
from aeslab_runs import Skip
from aeslab_runs.schema import OVER_BUDGET, RAISE_BUDGET

SHARES = {
    "identity": 0.02,
    "structure": 0.12,
    "avalanche": 0.12,
    "distribution": 0.04,
    "nist": 0.12,
    "dieharder": 0.23,
    "margin": 0.35,
}
_OTHER_SHARE = 0.1
# The profiles' amounts are set for ciphers at least this fast, which are never cut.
_FAST = Pace(seconds_per_message=20e-6, seconds_per_byte=1 / 50e6)
# The least that is worth running may take this many shares.
_STRETCH = 3


@dataclass(frozen=True)
class Allowance:
    """The `seconds` for which one subject may encrypt in one suite."""

    suite: str = ""
    subject: str = ""
    pace: Pace = field(default_factory=Pace)
    seconds: float = math.inf

    def part(self, share: float) -> Self:
        return replace(self, seconds=self.seconds * share)

    def fit(self, wanted: int, size_bytes: float, messages: float = 0, least: int = 1) -> int:
        """How many pieces of work of this size to do: up to `wanted`, and `least` or else none."""
        each = self.pace.seconds(size_bytes, messages)
        if each <= _FAST.seconds(size_bytes, messages) or wanted * each <= self.seconds:
            return wanted
        # In steps, so that a slightly different timing mostly gives the same plan.
        count = int(2 ** (math.floor(2 * math.log2(max(1, self.seconds / each))) / 2))
        least = min(least, wanted)
        return max(count, least) if least * each <= _STRETCH * self.seconds else 0

    def left_out(self, what: str, seconds: float, is_all: bool = False) -> Skip:
        """`seconds` is what the whole would take. Only a cut, and not an omission, has a code."""
        speed = f"{1e-6 / max(self.pace.seconds_per_byte, 1e-12):.2g} MB/s"
        if self.pace.seconds_per_message > 1e-3:
            speed += f" and {1e3 * self.pace.seconds_per_message:.2g} ms a message"
        reason = (
            f"{what}; at its {speed}, all would take about {format_duration(seconds)} of CPU time"
        )
        code = "" if is_all else OVER_BUDGET
        return Skip(self.suite, reason, RAISE_BUDGET, self.subject, code)


def allowances(
    lab: Lab, suite: str, subjects: Sequence[Subject], share: float | None = None
) -> dict[Subject, Allowance]:
    """The slow ones among the subjects share the suite's part of the budget."""
    where = stand_ins(lab) if lab.machine.site else lab
    paces = {each: lab.pace(each, where) for each in subjects}
    slow = sum(pace.seconds(1024, 1) > _FAST.seconds(1024, 1) for pace in paces.values())
    seconds = lab.profile.budget_seconds * (share or SHARES.get(suite, _OTHER_SHARE)) / max(1, slow)
    return {each: Allowance(suite, each.name, pace, seconds) for each, pace in paces.items()}


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
