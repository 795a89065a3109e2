"""Runs tasks, and stores each one's result as soon as it is there."""

import time
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.lab.stand_ins import stand_ins
from aeslab.machine.processes import thread_pool
from aeslab.run.order import cool_down, in_stages
from aeslab.run.progress import Display
from aeslab.suites import all_suites
from aeslab.suites.base import Running, Suite
from aeslab_runs import Failure, Run, RunWriter, Task, TaskOutput, read_run
from aeslab_runs.futures import as_finished


@dataclass(frozen=True)
class Outcome:
    task: Task
    output: TaskOutput
    started: str
    seconds: float

    @classmethod
    def of_failure(cls, task: Task, cause: str) -> Self:
        output = TaskOutput(failures=[Failure(cause, task.params.get("subject", ""))])
        return cls(task, output, _now(), 0.0)


Pool = Callable[[Sequence[Task]], Generator[Outcome]]


def run_tasks(
    lab: Lab,
    tasks: Sequence[Task],
    writer: RunWriter,
    display: Display,
    jobs: int,
    pool: Pool | None = None,
) -> None:
    """`pool` runs tasks elsewhere, unless they are exclusive or describe this host."""

    def store(outcome: Outcome) -> None:
        writer.store(outcome.task, outcome.output, outcome.started, outcome.seconds)
        display.finished(outcome.task, outcome.output, outcome.seconds)

    def side_by_side(outcomes: Generator[Outcome]) -> None:
        with lab.machine.lock(exclusive=False, say=display.say), closing(outcomes):
            for outcome in outcomes:
                store(outcome)

    def is_sent(task: Task) -> bool:
        return bool(pool) and not task.exclusive and not all_suites()[task.suite].describes_host

    celsius = None
    for stage in in_stages([task for task in tasks if not is_sent(task)], jobs):
        if not stage[0].exclusive:
            for own, threads in _by_machine(lab, stage, jobs):
                side_by_side(run_on_threads(lab, own, display, threads))
            continue
        if celsius is not None:
            cool_down(lab.machine, celsius, display.say)
        for task in stage:
            stored = read_run(writer.path) if "visit" in task.params else None
            with lab.machine.lock(exclusive=True, say=display.say):
                store(run_task(lab, task, display, stored=stored))
        celsius = lab.machine.conditions().temperature_celsius
    if pool and (sent := sorted(filter(is_sent, tasks), key=lambda task: -task.expected_seconds)):
        side_by_side(pool(sent))


def _by_machine(lab: Lab, tasks: Sequence[Task], jobs: int) -> list[tuple[list[Task], int]]:
    """Each share with its threads. A small board cannot take as many at once as this computer."""
    there = [t for t in tasks if lab.machine.site and not all_suites()[t.suite].tests_ciphertext]
    here = [task for task in tasks if task not in there]
    shares = ((there, min(jobs, lab.machine.usable_cpus())), (here, jobs))
    return [share for share in shares if share[0]]


def run_on_threads(
    lab: Lab, tasks: Sequence[Task], display: Display, jobs: int, alone: Suite[Any] | None = None
) -> Generator[Outcome]:
    """Threads are enough: the work is in child processes and in C, which releases the GIL.

    One job runs on this thread, so that its task may start a pool of its own.
    """
    if jobs == 1:
        yield from (run_task(lab, task, display, alone) for task in tasks)
        return
    with thread_pool(jobs) as pool:
        for _, future in as_finished(pool, lambda task: run_task(lab, task, display, alone), tasks):
            yield future.result()


def run_task(
    lab: Lab,
    task: Task,
    display: Display | None = None,
    alone: Suite[Any] | None = None,
    stored: Run | None = None,
) -> Outcome:
    """A task that fails still has an outcome, so that the others go on and the report shows it.

    A suite that is run `alone` replaces the registered one, and its errors are raised.
    """
    is_here = lab.machine.site and all_suites()[task.suite].tests_ciphertext
    running = Running(stand_ins(lab) if is_here else lab, lab.profile.suites[task.suite], task)
    running.stored = stored
    if display:
        display.advanced(task, 0)
        running.on_progress = lambda fraction: display.advanced(task, fraction)
        running.ask = display.ask
    started, start = _now(), time.monotonic()
    try:
        (alone or all_suites()[task.suite]).run(running)
    except Exception as error:
        if alone:
            raise
        # The rows from before the error are incomplete, and would bias any statistic.
        output = running.output
        output.tables.clear()
        output.rows.clear()
        cause = str(error)
        if not isinstance(error, AeslabError):
            cause = f"{type(error).__name__}: {cause}".splitlines()[0]
            output.raw["traceback.txt"] = traceback.format_exc().encode()
        output.failures.append(lab.failure(cause, task.params.get("subject", "")))
    return Outcome(task, running.output, started, round(time.monotonic() - start, 3))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
