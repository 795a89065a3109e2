"""One repeat of a timed loop, as one row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from aeslab.errors import AeslabError
from aeslab.processes import Command
from aeslab.timed_loop import Sample, timed_loop
from aeslab.timing.watch import sharing_warnings
from aeslab_runs import Notice
from aeslab_runs.schema import CellType

RepeatSeconds = Annotated[float, msgspec.Meta(ge=0.001, le=60)]
START_UP_SECONDS = 0.012
_UNINTERRUPTED_SHARE = 0.95
_MOST_ATTEMPTS = 3

# bytes, seconds, ticks and cycles are those of the repeat's median sample.
REPEAT_COLUMNS: dict[str, CellType] = {
    "round": int,
    "bytes": int,
    "seconds": float,
    "ticks": int,
    "cycles": int,
    "cycle_source": str,
    "samples": int,
    "total_seconds": float,
    "total_cpu_seconds": float,
}


@dataclass(frozen=True)
class Repeat:
    """The median of the samples that had their CPUs throughout stands for the repeat."""

    median: Sample
    samples: int
    total_seconds: float
    total_cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.median.bytes / self.median.seconds

    def cells(self, round_number: int) -> dict[str, Any]:
        return {
            "round": round_number,
            "bytes": self.median.bytes,
            "seconds": self.median.seconds,
            "ticks": self.median.ticks,
            "cycles": self.median.cycles,
            "cycle_source": self.median.cycle_source,
            "samples": self.samples,
            "total_seconds": round(self.total_seconds, 6),
            "total_cpu_seconds": round(self.total_cpu_seconds, 6),
        }


def time_once(bench_command: Command, seconds: float, threads: int = 1) -> Repeat:
    """In a process of its own, so that the luck of one memory layout is within the interval."""
    samples: list[Sample] = []
    with timed_loop(bench_command) as loop:
        for _ in range(_MOST_ATTEMPTS):
            samples += loop.run(seconds)
            if _uninterrupted(samples, threads):
                break
    return summarise(samples, threads)


def _uninterrupted(samples: list[Sample], threads: int) -> list[Sample]:
    return [s for s in samples if s.cpu_seconds >= _UNINTERRUPTED_SHARE * threads * s.seconds]


def summarise(samples: list[Sample], threads: int) -> Repeat:
    if not all(sample.bytes > 0 and sample.seconds > 0 for sample in samples):
        raise AeslabError("its timed loop gave a sample with no bytes or no time")
    usable = _uninterrupted(samples, threads) or samples
    by_speed = sorted(usable, key=lambda sample: sample.bytes / sample.seconds)
    return Repeat(
        median=by_speed[len(by_speed) // 2],
        samples=len(samples),
        total_seconds=sum(sample.seconds for sample in samples),
        total_cpu_seconds=sum(sample.cpu_seconds for sample in samples),
    )


def loop_warnings(task: str, measured: Iterable[tuple[int, list[Repeat]]]) -> Iterator[Notice]:
    """`measured` has each point's thread count and repeats."""
    cpu_seconds = wanted_seconds = 0.0
    for threads, repeats in measured:
        cpu_seconds += sum(repeat.total_cpu_seconds for repeat in repeats)
        wanted_seconds += threads * sum(repeat.total_seconds for repeat in repeats)
    return sharing_warnings(task, cpu_seconds, wanted_seconds)


def doubling_up_to(most: int) -> list[int]:
    """1, 2, 4 and so on, and `most` itself."""
    return sorted({2**power for power in range(most.bit_length())} | {most})
