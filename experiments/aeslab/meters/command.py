"""Meters any command: each run lies between two idle windows of its own."""

import os
import resource
import sys
import time
from dataclasses import dataclass

from aeslab.conditions import read_conditions
from aeslab.errors import AeslabError
from aeslab.meters.base import Meter
from aeslab.meters.recording import Reading, Recording
from aeslab.processes import Command, describe_exit, spawn


@dataclass(frozen=True)
class Span:
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Execution:
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class MeteredExecution:
    """`windows` are idle, work and idle, each with its length in seconds.

    With a slow sensor the work window outlasts the command, so that none of its energy is lost.
    """

    execution: Execution
    windows: list[tuple[Reading, float]]
    foreign_cpus: float | None
    throttled: bool


def execute(words: list[str]) -> Execution:
    """The command's output goes to stderr, since stdout is for our result."""
    command = Command(tuple(words), {"LC_ALL": os.environ.get("LC_ALL")})
    start, cpu_before = time.monotonic(), _children_cpu_seconds()
    with spawn(command, stdout=sys.stderr) as child:
        status = child.wait()
        execution = Execution(time.monotonic() - start, _children_cpu_seconds() - cpu_before)
    if status:
        raise AeslabError(f"{describe_exit(command, status)}, so its energy is not reported")
    return execution


def execute_metered(
    words: list[str], meter: Meter, idle_seconds: float, settle_seconds: float
) -> MeteredExecution:
    with meter.recording() as recording:
        before = read_conditions()
        # A sensor that lags still shows our own start-up, or a warm-up run.
        first_idle = _idle(recording, settle_seconds + meter.tail_seconds, idle_seconds)
        start = time.monotonic()
        # A reading that spans the end of the idle window must not include the command.
        time.sleep(meter.tail_seconds)
        execution = execute(words)
        if meter.tail_seconds:
            time.sleep(settle_seconds + meter.tail_seconds)
        work = Span(start, time.monotonic())
        recording.mark()
        last_idle = _idle(recording, settle_seconds, idle_seconds)
        after = read_conditions()
    foreign = None
    if before.busy_cpu_seconds is not None and after.busy_cpu_seconds is not None:
        others = after.busy_cpu_seconds - before.busy_cpu_seconds - execution.cpu_seconds
        foreign = others / (after.monotonic_seconds - before.monotonic_seconds)
    spans = (first_idle, work, last_idle)
    windows = [(recording.between(span.start, span.end), span.seconds) for span in spans]
    throttled = after.throttle_events != before.throttle_events
    return MeteredExecution(execution, windows, foreign, throttled)


def _idle(recording: Recording, settle_seconds: float, seconds: float) -> Span:
    time.sleep(settle_seconds)
    start = time.monotonic()
    time.sleep(seconds)
    span = Span(start, time.monotonic())
    recording.mark()
    return span


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
