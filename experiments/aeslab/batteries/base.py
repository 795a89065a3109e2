"""What a battery is. `suites/battery.py` gives it its sources, controls and seeds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Generic, Literal

from aeslab.lab.budget import Allowance
from aeslab.lab.tasks import PlanItem, Readiness, Running, S
from aeslab.sources import Reader, Source
from aeslab.sources.shared import SharedStream
from aeslab_runs import Table, Task

SUBJECT = "subject"
"""The role of any source that is not a control."""

Observed = Callable[[Table], list[dict[str, Any]]]
"""Gives a table's rows."""


@dataclass(frozen=True)
class Target:
    """A source to plan for. `title` is its cipher or its role, for use in the names of units."""

    battery: str
    source: Source
    role: str
    title: str
    is_first: bool = False
    allowance: Allowance = field(default_factory=Allowance)

    def unit(self, name: str, expected_seconds: float, **params: Any) -> Task:
        subject = "".join(letter if letter.isprintable() else "?" for letter in self.source.name)
        params = {"subject": subject, "role": self.role, **params}
        return Task(self.battery, name, expected_seconds, params)


@dataclass(kw_only=True)
class Trial(Running[S]):
    """One unit in progress. There is a `stream` unless the source is seeded."""

    source: Source
    stream: SharedStream | None

    @property
    def cells(self) -> dict[str, str]:
        """The columns that say whose row it is."""
        return {column: self.task.params[column] for column in ("subject", "role")}

    def labels(self, *labels: str | int) -> tuple[str | int, ...]:
        return self.task.suite, *labels

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        """The seeded stream with these labels, or else the rest of the source's only stream."""
        if self.stream:
            return self.stream.turn(self.task.id)
        return self.source.open(*self.labels(*labels))


class Battery(ABC, Generic[S]):
    """It records observations and gives no verdict. Its `name` is also its suite's."""

    name: str
    settings: type[S]
    control_roles = ("good-control", "bad-control")
    control_seed: int | None = None
    """Replaces the run's seed for the controls."""
    byte_order: Literal["big", "little"] = "big"
    """In which it reads a word, so that numbers reach it as the numbers they are."""

    def check(self, settings: S) -> Readiness:
        return Readiness(True, "needs nothing beyond aeslab")

    @abstractmethod
    def units(self, settings: S, target: Target) -> Iterable[PlanItem]:
        """Its tasks for one source, from `target.unit`. They read a single stream in this order."""

    @abstractmethod
    def run(self, trial: Trial[S]) -> None:
        """Run one unit, and add its rows to `trial.output`."""

    def retests(self, trial: Trial[S], observed: Observed) -> Iterable[dict[str, Any]]:
        """The params of each unit to run on fresh data, given what has been observed.

        For a seeded source it is asked after each unit; for any other, once after all of them.
        With a `role`, the unit runs on that control.
        """
        return ()
