"""What a finding tells the advice about single subjects, as data."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from aeslab_report.names import cipher_of, has_reduced_rounds
from aeslab_report.stats.intervals import Interval


class Fault(IntEnum):
    """Worst first. A subject that FAILED is never advised; the others are, as a last resort."""

    FAILED = 1
    LEAK = 2
    LIKELY_LEAK = 3


@dataclass(frozen=True)
class Exclusion:
    """Rules a subject out. `reason` is printed after its name, as in "table (leaks timing)".

    `whole_cipher` is for a test of the ciphertext, which holds for every implementation.
    """

    subject: str
    reason: str
    fault: Fault = Fault.FAILED
    whole_cipher: bool = False

    def covers(self, subject: str) -> bool:
        if self.whole_cipher and not has_reduced_rounds(self.subject):
            return cipher_of(subject) == cipher_of(self.subject)
        return subject == self.subject


@dataclass(frozen=True)
class Timing:
    """A speed on real hardware. `ratio` is to the speed of `baseline`, if there is one."""

    subject: str
    direction: str
    size_bytes: int
    threads: int
    mb_per_s: Interval
    baseline: str = ""
    ratio: Interval | None = None


@dataclass(frozen=True)
class EnergyCost:
    """Read from a real meter. Costs can be compared only for equal `work`."""

    subject: str
    work: str
    j_per_gb: Interval


@dataclass(frozen=True)
class LeakTest:
    """A test for timing leaks that found none."""

    subject: str
    outcome: Literal["clear", "warm-only", "inconclusive"]
