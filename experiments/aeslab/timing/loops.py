"""One repeat of a timed loop, as one row. A loop that several points need is timed once."""

import statistics
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Annotated, Any, Protocol, TypeVar

import msgspec

from aeslab.errors import AeslabError
from aeslab.lab.tasks import Running
from aeslab.machine.processes import Command
from aeslab.subjects import Workload
from aeslab.timing.disturbances import sharing_warnings
from aeslab.timing.rounds import Point, interleave
from aeslab.timing.timed_loop import Sample, timed_loop
from aeslab.timing.visits import Row, Visit, earlier_bests, stored_rows
from aeslab_runs import Table
from aeslab_runs.schema import CellType

RepeatSeconds = Annotated[float, msgspec.Meta(ge=0.001, le=60)]
START_UP_SECONDS = 0.012
_UNINTERRUPTED_SHARE = 0.95
_MAX_ATTEMPTS = 3

# bytes, seconds, ticks and cycles are those of the repeat's median sample.
REPEAT_COLUMNS: dict[str, CellType] = {
    "round": int,
    "visit": int,
    "bytes": int,
    "seconds": float,
    "ticks": int,
    "cycles": int,
    "cycle_source": str,
    "samples": int,
    "total_seconds": float,
    "total_cpu_seconds": float,
    "total_bytes": int,
    "issue_width": float,
}
# `loop` names the subject and its workload. `timed_by` is the task that took the repeat.
LOOP_COLUMNS: dict[str, CellType] = {**REPEAT_COLUMNS, "loop": str, "timed_by": str}
# The first suite to time a loop, from which the others take it.
SHARED_TABLE = "speed_repeats"


class LoopPoint(Point, Protocol):
    @property
    def workload(self) -> Workload: ...


L = TypeVar("L", bound=LoopPoint)


@dataclass(frozen=True)
class Repeat:
    """`median` is the median of the samples that were not preempted."""

    median: Sample
    samples: int
    total_seconds: float
    total_cpu_seconds: float
    total_bytes: int
    issue_width: float | None = None

    @property
    def rate(self) -> float:
        return self.median.bytes / self.median.seconds

    def cells(self) -> dict[str, Any]:
        return {
            "bytes": self.median.bytes,
            "seconds": self.median.seconds,
            "ticks": self.median.ticks,
            "cycles": self.median.cycles,
            "cycle_source": self.median.cycle_source,
            "samples": self.samples,
            "total_seconds": round(self.total_seconds, 6),
            "total_cpu_seconds": round(self.total_cpu_seconds, 6),
            "total_bytes": self.total_bytes,
            "issue_width": self.issue_width,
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
    widths = [sample.issue_width for sample in samples if sample.issue_width]
    return Repeat(
        median=by_speed[len(by_speed) // 2],
        samples=len(samples),
        total_seconds=sum(sample.seconds for sample in samples),
        total_cpu_seconds=sum(sample.cpu_seconds for sample in samples),
        total_bytes=sum(sample.bytes for sample in samples),
        issue_width=round(statistics.fmean(widths), 3) if widths else None,
    )


@dataclass(frozen=True)
class _Loop:
    name: str
    subject: str
    group: Hashable
    threads: int


def loop_name(subject: str, workload: Workload) -> str:
    """A lone thread does the same on whichever CPU it is pinned to."""
    unpinned = replace(workload, cpus=()) if workload.threads == 1 else workload
    return " ".join([subject, *unpinned.arguments()])


def time_loops(
    running: Running[Any],
    points: Sequence[L],
    command_of: Callable[[L], Command],
    table: Table,
) -> dict[L, list[Repeat]]:
    """Interleaves the points, and adds a row for each repeat. Gives those that it timed itself.

    The table has LOOP_COLUMNS, and the point's attributes as its other columns.
    """
    visit = Visit.of(running.task)
    names = {point: loop_name(point.subject, point.workload) for point in points}
    rows: dict[str, list[Row]] = {}
    for row in stored_rows(running, SHARED_TABLE) if table.name != SHARED_TABLE else ():
        if row["visit"] == visit.number:
            rows.setdefault(row["loop"], []).append({name: row[name] for name in LOOP_COLUMNS})
    loops = _distinct({point: name for point, name in names.items() if name not in rows})

    def measure(loop: _Loop) -> Repeat:
        return time_once(command_of(loops[loop]), running.settings.repeat_seconds, loop.threads)

    bests = earlier_bests(running, table, itemgetter("loop"), lambda r: r["bytes"] / r["seconds"])
    earlier = {loop: bests.get(loop.name, []) for loop in loops}
    rule = running.settings.stopping_rule()
    results = interleave(running, list(loops), measure, rule, earlier=earlier)
    cpu_seconds = wanted_seconds = 0.0
    for loop, repeats in results.items():
        labels = {"loop": loop.name, "timed_by": running.task.id}
        rows[loop.name] = [labels | visit.cells(n) | each.cells() for n, each in enumerate(repeats)]
        cpu_seconds += sum(each.total_cpu_seconds for each in repeats)
        wanted_seconds += loop.threads * sum(each.total_seconds for each in repeats)
    for point, name in names.items():
        cells = {each: getattr(point, each) for each in table.columns if each not in LOOP_COLUMNS}
        for row in rows.get(name, ()):
            running.output.add(table, **cells, **row)
    running.output.warnings += sharing_warnings(running, cpu_seconds, wanted_seconds)
    return {loops[loop]: repeats for loop, repeats in results.items()}


def _distinct(names: Mapping[L, str]) -> dict[_Loop, L]:
    """Each loop with its first point. Groups that share a loop become one, to stay paired."""
    first: dict[str, L] = {}
    joined = {point.group: point.group for point in names}
    for point, name in names.items():
        old, new = joined[point.group], joined[first.setdefault(name, point).group]
        if old != new:
            joined = {group: new if root == old else root for group, root in joined.items()}
    return {_Loop(name, p.subject, joined[p.group], p.threads): p for name, p in first.items()}


def doubling_up_to(most: int) -> list[int]:
    """1, 2, 4 and so on, and `most` itself."""
    return sorted({2**power for power in range(most.bit_length())} | {most})
