"""Cuts a suite's timing into tasks, called visits, which the runner spreads over the run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from aeslab.lab.tasks import Running
from aeslab_runs import Failure, Table, Task
from aeslab_runs.blocks import VISITS

P = TypeVar("P")
Row = dict[str, Any]


@dataclass(frozen=True)
class Visit:
    """Rounds are dealt to the visits in turn. A task that is no visit has them all."""

    number: int = 0
    count: int = 1

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(*task.params.get("visit", ()))

    @property
    def is_last(self) -> bool:
        return self.number == self.count - 1

    def rounds(self, in_all: int) -> range:
        return range(self.number, in_all, self.count)

    def cells(self, turn: int) -> dict[str, Any]:
        visit = self.number if self.count > 1 else None
        return {"round": self.number + turn * self.count, "visit": visit}


def visits(
    suite: str, name: str, seconds: float, params: Mapping[str, Any], count: int = VISITS
) -> Iterator[Task]:
    """`seconds` is for all of them. The first has the plain name."""
    for number in range(count):
        own = {**params, "visit": [number, count]}
        suffix = f"-{number + 1}" if number else ""
        yield Task(suite, name + suffix, round(seconds / count, 2), own, exclusive=True)


def series_of(task: Task) -> str:
    """The id that all of a task's visits share."""
    return task.id.removesuffix(f"-{Visit.of(task).number + 1}")


def stored_rows(running: Running[Any], table: str) -> list[Row]:
    columns = running.stored.read_table(table) if running.stored else {}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def earlier_rows(running: Running[Any], table: Table) -> list[Row]:
    number = Visit.of(running.task).number
    return [row for row in stored_rows(running, table.name) if row["visit"] < number]


def earlier_bests(
    running: Running[Any], table: Table, point_of: Callable[[Row], P], rate: Callable[[Row], float]
) -> dict[P, list[float]]:
    """Each point's best rate in each earlier visit."""
    bests: dict[P, dict[int, float]] = {}
    for row in earlier_rows(running, table):
        own = bests.setdefault(point_of(row), {})
        own[row["visit"]] = max(rate(row), own.get(row["visit"], 0))
    return {point: list(own.values()) for point, own in bests.items()}


def failed_earlier(running: Running[Any]) -> set[str]:
    """Such a subject is not tried again, since it may hang. Its failure counts for this visit too,
    so that a resumed run repeats them all."""
    visit, failures = Visit.of(running.task), dict[Failure, None]()
    for task, failure in running.stored.failures() if running.stored else ():
        is_earlier = Visit.of(task).number < visit.number
        if failure.subject and is_earlier and series_of(task) == series_of(running.task):
            failures[failure] = None
    running.output.failures += [each for each in failures if each not in running.output.failures]
    return {failure.subject for failure in failures}
