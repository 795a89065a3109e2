"""Meters any command: each run lies between two idle windows of its own."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from aeslab.machine import local_machine
from aeslab.machine.conditions import Conditions
from aeslab.machine.pauses import PAUSED, PauseWatch
from aeslab.machine.throttling import judge_throttling
from aeslab.machine.user_command import Execution, UserCommand
from aeslab.meters.base import Meter
from aeslab.meters.recording import Reading, Recording

T = TypeVar("T")


@dataclass(frozen=True)
class MeteredExecution:
    """`windows` are idle, work and idle, each with its length in seconds.

    With a slow sensor the work window outlasts the command, so that none of its energy is lost.
    `throttled` is None where the host gives no sign either way.
    """

    execution: Execution
    windows: list[tuple[Reading, float]]
    foreign_cpus: float
    throttled: bool | None


@dataclass(frozen=True)
class _Window:
    """The conditions are from before its settling time, and from after its end."""

    start: float
    end: float
    before: Conditions
    after: Conditions


def execute(command: UserCommand, watch: PauseWatch) -> Execution | None:
    """None if every attempt was paused."""
    execution, paused = _take_run(command, watch, command.run)
    return None if paused else execution


def execute_metered(
    command: UserCommand,
    meter: Meter,
    watch: PauseWatch,
    idle_seconds: float,
    settle_seconds: float,
) -> MeteredExecution:
    with meter.recording() as recording:
        # A sensor that lags still shows our own start-up, or a warm-up run.
        first_settle = settle_seconds + meter.tail_seconds
        first_idle = watch.take(lambda: _idle(recording, first_settle, idle_seconds))
        (execution, work), work_paused = _take_run(
            command, watch, lambda: _work(command, recording, meter.tail_seconds, settle_seconds)
        )
        last_idle = watch.take(lambda: _idle(recording, settle_seconds, idle_seconds))
    windows, busy, seconds, checks = [], 0.0, 0.0, []
    for window, paused in (first_idle, (work, work_paused), last_idle):
        reading = Reading(None, PAUSED) if paused else recording.between(window.start, window.end)
        windows.append((reading, window.end - window.start))
        busy += window.after.rise("busy_cpu_seconds", window.before) or 0
        seconds += window.after.monotonic_seconds - window.before.monotonic_seconds
        checks.append(judge_throttling([window.before, window.after], loaded=False))
    throttled = any(each.signs for each in checks) if any(c.checked_by for c in checks) else None
    return MeteredExecution(execution, windows, (busy - execution.cpu_seconds) / seconds, throttled)


def _take_run(command: UserCommand, watch: PauseWatch, measure: Callable[[], T]) -> tuple[T, bool]:
    """A run that waited for its input measured the writer too. The next finds the input kept."""
    taken = watch.take(measure)
    if command.piped and command.piped.waited:
        command.runs_that_waited += 1
        return watch.take(measure)
    return taken


def _work(
    command: UserCommand, recording: Recording, tail_seconds: float, settle_seconds: float
) -> tuple[Execution, _Window]:
    before = local_machine().conditions()
    recording.mark()
    start = time.monotonic()
    # A reading that spans the end of the idle window must not include the command.
    time.sleep(tail_seconds)
    execution = command.run()
    if tail_seconds:
        time.sleep(settle_seconds + tail_seconds)
    return execution, _close(recording, start, before)


def _idle(recording: Recording, settle_seconds: float, seconds: float) -> _Window:
    before = local_machine().conditions()
    time.sleep(settle_seconds)
    start = time.monotonic()
    time.sleep(seconds)
    return _close(recording, start, before)


def _close(recording: Recording, start: float, before: Conditions) -> _Window:
    end = time.monotonic()
    recording.mark()
    return _Window(start, end, before, local_machine().conditions())
