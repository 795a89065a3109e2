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
from aeslab.run.progress import Display
from aeslab.suites import all_suites
from aeslab.suites.base import Running, Suite
from aeslab_runs import Failure, RunWriter, Task, TaskOutput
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
    """Exclusive tasks go first, while the machine is still cool; then the rest, longest first.

    `pool` runs those others in its own way, such as on a cluster, unless they describe this host.
    """

    def store(outcome: Outcome) -> None:
        writer.store(outcome.task, outcome.output, outcome.started, outcome.seconds)
        display.finished(outcome.task, outcome.output, outcome.seconds)

    for task in (task for task in tasks if task.exclusive):
        with lab.machine.lock(exclusive=True, say=display.say):
            store(run_task(lab, task, display))
    others = sorted((t for t in tasks if not t.exclusive), key=lambda t: -t.expected_seconds)
    sent = [task for task in others if pool and not all_suites()[task.suite].describes_host]
    kept = [task for task in others if not pool or all_suites()[task.suite].describes_host]
    # A small board cannot take as many at once as this computer.
    there = [t for t in kept if lab.machine.site and not all_suites()[t.suite].tests_ciphertext]
    shares = (
        (there, min(jobs, lab.machine.usable_cpus())),
        ([t for t in kept if t not in there], jobs),
    )
    batches = [run_on_threads(lab, own, display, threads) for own, threads in shares if own]
    batches += [pool(sent)] if pool and sent else []
    for outcomes in batches:
        with lab.machine.lock(exclusive=False, say=display.say), closing(outcomes):
            for outcome in outcomes:
                store(outcome)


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
    lab: Lab, task: Task, display: Display | None = None, alone: Suite[Any] | None = None
) -> Outcome:
    """A task that fails still has an outcome, so that the others go on and the report shows it.

    A suite that is run `alone` replaces the registered one, and its errors are raised.
    """
    is_here = lab.machine.site and all_suites()[task.suite].tests_ciphertext
    running = Running(stand_ins(lab) if is_here else lab, lab.profile.suites[task.suite], task)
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
