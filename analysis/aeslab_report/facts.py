"""What a finding tells the advice about single subjects, as data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from aeslab_report.names import cipher_of, has_reduced_rounds
from aeslab_report.stats.intervals import Interval

Job = Literal["packets", "bulk", "disk"]
JOBS: tuple[Job, ...] = get_args(Job)
BULK_BYTES = 16_384
ROUND_TRIP = "a round trip"


class Fault(IntEnum):
    """Worst first."""

    FAILED = 1
    LEAK = 2


@dataclass(frozen=True)
class Exclusion:
    """Rules a subject out. `reason` is printed after "It", as in "leaks in its messages".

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
class Tested:
    """A test that a subject took. `test` names it within a sentence, with how much it saw."""

    subject: str
    test: str
    verdict: str


@dataclass(frozen=True)
class Timing:
    """A speed in the speed suite, on real hardware."""

    subject: str
    direction: str
    size_bytes: int
    threads: int
    mb_per_s: Interval


@dataclass(frozen=True, eq=False)
class Rounds:
    """For each of a host's rounds, its block and whether it is a playoff."""

    blocks: NDArray[np.int64]
    playoffs: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class JobTiming:
    """By size. `logs` has a row for each direction, and a column for each round: the logarithm of
    its nanoseconds, or NaN if the subject sat it out."""

    subject: str
    job: Job
    rounds: Rounds
    logs: Mapping[int, NDArray[np.float64]]
    encrypt_ns: Mapping[int, Interval]

    @property
    def taken(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(next(iter(self.logs.values()))[0]))

    def by_block(self, sizes: Iterable[int], counted: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Each block's best of the `counted` rounds, averaged over the sizes and directions."""
        logs, blocks = np.concatenate([self.logs[size] for size in sizes]), self.rounds.blocks
        own = (logs[:, counted & (blocks == block)] for block in np.unique(blocks[counted]))
        return np.array([each.min(axis=1).mean() for each in own])


@dataclass(frozen=True)
class EnergyCost:
    """For one message, read from a real meter. Costs can be compared only for equal `work`."""

    subject: str
    job: Job
    work: str
    microjoules: Interval


@dataclass(frozen=True)
class LeakTest:
    """What the tests for leaks say of a subject that they do not rule out.

    `traced` is true if the trace found nothing in its messages, which alone can clear table code.
    """

    subject: str
    outcome: Literal["clear", "warm-only", "inconclusive", "key-setup", "suspected"]
    sentence: str
    traced: bool = False
