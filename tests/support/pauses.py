"""Pauses that a test brings about: real stops, and made-up clocks."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from aeslab.lab import Lab
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab.run.runner import run_task


@dataclass
class Clock:
    """Stands in for `time`, and moves only when it is told to."""

    CLOCK_BOOTTIME = time.CLOCK_BOOTTIME
    now: float = 0.0
    suspended: float = 0.0

    def monotonic(self):
        return self.now

    def clock_gettime(self, _):
        return self.now + self.suspended

    def suspend(self, seconds=20):
        self.suspended += seconds

    def freeze(self, seconds=20):
        self.now += seconds


@pytest.fixture(name="clock")
def made_up_clock(monkeypatch):
    """The clocks by which pauses and timeouts are judged."""
    monkeypatch.setattr("aeslab.machine.pauses.time", clock := Clock())
    return clock


def run_in_process(suite, subject, **settings):
    """The output of the suite's first task, as its only visit. Rows are dictionaries."""
    lab = Lab(
        load_profile("smoke", {suite: settings} | ({"subjects": [subject]} if subject else {})), 1
    )
    task = plan_run(lab, [suite]).tasks[0]
    task.params.pop("visit", None)
    output = run_task(lab, task).output
    for name, table in output.tables.items():
        output.rows[name] = [
            dict(zip(table.columns, row, strict=True)) for row in output.rows[name]
        ]
    return output


def await_stop(process):
    while "\nState:\tT" not in Path(f"/proc/{process}/status").read_text():
        time.sleep(0.002)


def stop(process):
    os.kill(process, signal.SIGSTOP)
    await_stop(process)
