"""Meters any command: each run lies between two idle windows of its own."""

import os
import resource
import sys
import tempfile
import time
from dataclasses import dataclass

from aeslab.errors import AeslabError
from aeslab.machine import local_machine
from aeslab.machine.locks import LOCK_FOLDER_VARIABLE
from aeslab.machine.processes import Command, describe_exit, spawn
from aeslab.meters.base import Meter
from aeslab.meters.recording import Reading, Recording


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
    foreign_cpus: float
    throttled: bool


def execute(words: list[str]) -> Execution:
    """The command's output goes to stderr, since stdout is for our result."""
    # A measured aeslab would wait forever for the lock that we hold.
    with tempfile.TemporaryDirectory() as own_lock:
        env = {"LC_ALL": os.environ.get("LC_ALL"), LOCK_FOLDER_VARIABLE: own_lock}
        command = Command(tuple(words), env)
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
        before = local_machine().conditions()
        # A sensor that lags still shows our own start-up, or a warm-up run.
        first_idle = _idle(recording, settle_seconds + meter.tail_seconds, idle_seconds)
        start = time.monotonic()
        # A reading that spans the end of the idle window must not include the command.
        time.sleep(meter.tail_seconds)
        execution = execute(words)
        if meter.tail_seconds:
            time.sleep(settle_seconds + meter.tail_seconds)
        work = (start, time.monotonic())
        recording.mark()
        last_idle = _idle(recording, settle_seconds, idle_seconds)
        after = local_machine().conditions()
    others = (after.rise("busy_cpu_seconds", before) or 0) - execution.cpu_seconds
    foreign = others / (after.monotonic_seconds - before.monotonic_seconds)
    spans = (first_idle, work, last_idle)
    windows = [(recording.between(start, end), end - start) for start, end in spans]
    throttled = after.throttle_events != before.throttle_events
    return MeteredExecution(execution, windows, foreign, throttled)


def _idle(recording: Recording, settle_seconds: float, seconds: float) -> tuple[float, float]:
    time.sleep(settle_seconds)
    start = time.monotonic()
    time.sleep(seconds)
    span = (start, time.monotonic())
    recording.mark()
    return span


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
