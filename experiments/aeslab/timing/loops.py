"""One repeat of a timed loop, as one row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from aeslab.errors import AeslabError
from aeslab.lab.tasks import Running
from aeslab.machine.processes import Command
from aeslab.timing.disturbances import sharing_warnings
from aeslab.timing.rounds import P, interleave
from aeslab.timing.timed_loop import Sample, timed_loop
from aeslab_runs import Table
from aeslab_runs.schema import CellType

RepeatSeconds = Annotated[float, msgspec.Meta(ge=0.001, le=60)]
START_UP_SECONDS = 0.012
_UNINTERRUPTED_SHARE = 0.95
_MAX_ATTEMPTS = 3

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
    """`median` is the median of the samples that were not preempted."""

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
    """Each repeat is a new process, so that the interval covers the effect of memory layout."""
    samples: list[Sample] = []
    with timed_loop(bench_command) as loop:
        for _ in range(_MAX_ATTEMPTS):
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


def time_loops(
    running: Running[Any],
    points: Sequence[P],
    command_of: Callable[[P], Command],
    table: Table,
) -> dict[P, list[Repeat]]:
    """Interleaves the points, and adds a row for each repeat.

    The table has REPEAT_COLUMNS, and the point's attributes as its other columns.
    """

    def measure(point: P) -> Repeat:
        return time_once(command_of(point), running.settings.repeat_seconds, point.threads)

    results = interleave(running, points, measure, running.settings.stopping_rule())
    cpu_seconds = wanted_seconds = 0.0
    for point, repeats in results.items():
        cells = {name: getattr(point, name) for name in table.columns if name not in REPEAT_COLUMNS}
        for number, repeat in enumerate(repeats):
            running.output.add(table, **cells, **repeat.cells(number))
            cpu_seconds += repeat.total_cpu_seconds
            wanted_seconds += point.threads * repeat.total_seconds
    running.output.warnings += sharing_warnings(running, cpu_seconds, wanted_seconds)
    return results


def doubling_up_to(most: int) -> list[int]:
    """1, 2, 4 and so on, and `most` itself."""
    return sorted({2**power for power in range(most.bit_length())} | {most})
