"""Shows a run's progress on stderr: bars on a terminal, plain lines elsewhere."""

import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from aeslab.errors import AeslabError
from aeslab.lab.budget import format_duration as format_duration
from aeslab_runs import Failure, Notice, Task, TaskOutput

_WHOLE_RUN = "all"
_SMALLEST_STEP = 0.01


def expected_seconds(
    tasks: Iterable[Task], jobs: int, fractions: Mapping[str, float] | None = None
) -> float:
    """How long the tasks take, less the `fractions` of them that are done."""
    exclusive, others = 0.0, [0.0]
    for task in tasks:
        seconds = task.expected_seconds * (1 - (fractions or {}).get(task.id, 0))
        if task.exclusive:
            exclusive += seconds
        else:
            others.append(seconds)
    return exclusive + max(sum(others) / jobs, *others)


def format_warning(notice: Notice) -> str:
    return f"warning [{notice.code}]: {notice.message} {notice.remedy}".rstrip()


class Bars:
    """Named bars, which only a terminal shows, with lines of text above them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.on_terminal = sys.stderr.isatty()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        # Drawn only when a bar moves: a refresh thread would run inside timing windows.
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.percentage:3.0f}%  {task.fields[note]}", markup=False),
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._rows = {name: self._bars.add_task(name, total=1, note="") for name in names}

    def __enter__(self) -> Self:
        if self.on_terminal:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.on_terminal:
            self._bars.stop()

    def say(self, line: str) -> None:
        if self.on_terminal:
            self._console.print(line, soft_wrap=True)
        else:  # rich would answer a closed pipe by exiting with 1.
            print(line, file=sys.stderr, flush=True)

    def move(self, name: str, fraction: float, note: str) -> None:
        self._bars.update(self._rows[name], completed=fraction, note=note, refresh=True)


class Display(Bars):
    """A bar for each suite and one for the whole run. Safe to call from any thread.

    A `quiet` one prints no line for a finished task or a warning. Each failure is told once,
    however many tasks meet it; `told` has those so far.
    """

    def __init__(self, tasks: Sequence[Task], jobs: int, quiet: bool = False) -> None:
        super().__init__([*dict.fromkeys(task.suite for task in tasks), _WHOLE_RUN])
        self._tasks, self._jobs, self._quiet = tasks, jobs, quiet
        self._fractions: dict[str, float] = {}
        self._finished = 0
        self._warned: set[Notice] = set()
        self.told: set[Failure] = set()
        # Seconds expected and taken by the finished parallel tasks, whose guesses depend most on
        # the CPU. The head start keeps one short task from swinging the estimate.
        self._expected = self._taken = 10.0
        self._lock = threading.RLock()

    def ask(self, question: str) -> str:
        with self._lock:
            self.__exit__()
            print(question, end=" ", file=sys.stderr, flush=True)
            answer = sys.stdin.readline()
            self.__enter__()
        if not answer:
            raise AeslabError("this task needs answers on standard input, which has ended")
        return answer.strip()

    def advanced(self, task: Task, fraction: float) -> None:
        if fraction < 1 and abs(fraction - self._fractions.get(task.id, -1)) < _SMALLEST_STEP:
            return
        with self._lock:
            self._fractions[task.id] = min(1, max(0, fraction))
            if self.on_terminal:
                self._draw(task.suite, "" if fraction >= 1 else task.name[:48])

    def finished(self, task: Task, output: TaskOutput, seconds: float) -> None:
        with self._lock:
            self._finished += 1
            if not task.exclusive and not output.failures:
                self._expected += task.expected_seconds
                self._taken += seconds
            self.advanced(task, 1)
            if not self.on_terminal and not self._quiet:
                count = f"[{self._finished}/{len(self._tasks)}]"
                took = "had a failure, and took" if output.failures else "took"
                self.say(f"{count} {task.id} {took} {seconds:.1f} s; {self._time_left()}")
            for failure in (each for each in output.failures if each not in self.told):
                self.told.add(failure)
                about = "" if failure.subject in task.id else f" {failure.subject}:"
                self.say(f"failed: {task.id}:{about} {failure.cause}")
            self.warn(output.warnings)

    def warn(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if notice not in self._warned and not self._quiet:
                self._warned.add(notice)
                self.say(format_warning(notice))

    def _time_left(self) -> str:
        if self._finished == len(self._tasks):
            return "done"
        alone = [task for task in self._tasks if task.exclusive]
        together = [task for task in self._tasks if not task.exclusive]
        seconds = expected_seconds(alone, 1, self._fractions)
        pace = self._taken / self._expected
        seconds += pace * expected_seconds(together, self._jobs, self._fractions)
        return f"about {format_duration(seconds)} left"

    def _draw(self, suite: str, note: str) -> None:
        own = [task for task in self._tasks if task.suite == suite]
        for row, tasks, text in ((suite, own, note), (_WHOLE_RUN, self._tasks, self._time_left())):
            total = expected_seconds(tasks, self._jobs) or 1
            left = expected_seconds(tasks, self._jobs, self._fractions)
            self.move(row, 1 - left / total, text)
