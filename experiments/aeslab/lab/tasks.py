"""What the planner and the runner hand to a suite, and what it hands back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.machine.processes import check_not_stopping
from aeslab.seeds import derive_bytes, derive_generator
from aeslab.settings import SuiteSettings
from aeslab.subjects import Subject
from aeslab_runs import Notice, Run, Skip, Task, TaskOutput

S = TypeVar("S", bound=SuiteSettings)

PlanItem = Task | Skip | Notice


@dataclass(frozen=True)
class Readiness:
    """Whether a suite can run on this host, and what would fix or improve it.

    `tools` maps each outside program that the suite will use to its version.
    """

    ready: bool
    detail: str
    remedy: str = ""
    tools: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Planning(Generic[S]):
    """`subjects` are those of the profile that this host can run, in the profile's order."""

    lab: Lab
    settings: S
    subjects: Sequence[Subject]


def _cannot_ask(question: str) -> str:
    raise AeslabError("this task needs answers from a terminal, and there is none")


@dataclass
class Running(Generic[S]):
    """One task in progress. It may be on another thread or machine, so it writes no run files."""

    lab: Lab
    settings: S
    task: Task
    output: TaskOutput = field(default_factory=TaskOutput)
    on_progress: Callable[[float], None] = lambda fraction: None
    ask: Callable[[str], str] = _cannot_ask
    stored: Run | None = None
    """For a visit: what the run holds so far."""

    def subject(self, name: str) -> Subject:
        """The subject, once it has passed its known-answer test."""
        return self.lab.verified_subject(name)

    def random_bytes(self, count: int, *labels: str | int) -> bytes:
        return derive_bytes(self.lab.seed, count, self.task.id, *labels)

    def generator(self, *labels: str | int) -> np.random.Generator:
        return derive_generator(self.lab.seed, self.task.id, *labels)

    def progress(self, fraction: float) -> None:
        """Move the bar. This is also where a long task notices Ctrl-C."""
        check_not_stopping()
        self.on_progress(fraction)

    @contextmanager
    def isolating(self, subject_name: str) -> Iterator[None]:
        """Record an error as this subject's failure, and let the task go on with the others."""
        try:
            yield
        except AeslabError as error:
            self.output.failures.append(self.lab.failure(str(error), subject_name))
