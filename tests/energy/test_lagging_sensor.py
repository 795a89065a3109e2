"""A command metered by a fuel gauge, on a made-up clock, so that the true energy is exact."""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from aeslab.machine.pauses import watching
from aeslab.meters import command
from aeslab.meters.base import Meter
from aeslab.meters.recording import Recording, Step
from aeslab.suites.energy.settings import settling_seconds
from support.pauses import made_up_clock  # noqa: F401

IDLE_WATTS, BUSY_WATTS = 5.0, 10.0


@dataclass
class Machine:
    now: float = 0.0
    busy: list = field(default_factory=list)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def work(self, seconds):
        self.busy.append((self.now, self.now + seconds))
        self.sleep(seconds)
        return command.Execution(seconds, seconds)

    def joules(self, start, end):
        busy = sum(max(0, min(end, until) - max(start, since)) for since, until in self.busy)
        return IDLE_WATTS * (end - start) + BUSY_WATTS * busy


@dataclass(frozen=True, kw_only=True)
class FuelGauge(Meter):
    """Through each period it shows the mean power of the period before."""

    machine: Machine

    @contextmanager
    def recording(self):
        recording, period = Recording(), self.update_seconds
        yield recording
        for number in range(int(self.machine.now / period) + 1):
            start = number * period
            shown = self.machine.joules(start - period, start)
            recording.steps.append(Step(start, start + period, shown))


def net_joules(monkeypatch, machine, period, command_seconds):
    """Of the idle, work and idle windows."""
    monkeypatch.setattr(command, "time", machine)
    gauge = FuelGauge(
        name="gauge",
        scope="system",
        description="a fuel gauge",
        update_seconds=period,
        window_seconds=60,
        lag_seconds=period,
        machine=machine,
    )
    users = SimpleNamespace(run=lambda: machine.work(command_seconds), piped=None)
    with watching() as watch:
        idle, settle = 2 * period, settling_seconds(gauge, 2 * period)
        metered = command.execute_metered(users, gauge, watch, idle, settle)
    return [reading.joules - IDLE_WATTS * seconds for reading, seconds in metered.windows]


@pytest.mark.parametrize("period", [1.0, 5.0])
@pytest.mark.parametrize("command_seconds", [0.5, 12.0])
def test_neither_start_up_nor_the_command_reaches_an_idle_window(
    monkeypatch, clock, period, command_seconds
):
    for tenths in range(10, 20):
        machine = Machine()
        # Start-up or a warm-up run, which ends at each point of the gauge's period in turn.
        machine.work(period * tenths / 10)
        net = net_joules(monkeypatch, machine, period, command_seconds)
        assert net == pytest.approx([0, BUSY_WATTS * command_seconds, 0], abs=1e-9)


@pytest.mark.parametrize(("sleeps_before", "runs"), [(1, 1), (2, 2), (3, 2), (4, 2), (6, 1)])
def test_a_pause_costs_one_window_and_leaves_no_trace_in_any(
    monkeypatch, clock, sleeps_before, runs
):
    """Each idle window sleeps twice, and the work three times."""
    machine, sleeps = Machine(), itertools.count()

    def sleep(seconds):
        if next(sleeps) == sleeps_before:
            clock.suspend()
            machine.busy.append((machine.now, machine.now + 0.01))  # the work of waking up
        machine.now += seconds

    machine.sleep = sleep
    assert net_joules(monkeypatch, machine, 1.0, 12.0) == pytest.approx([0, 120, 0], abs=1e-9)
    assert len(machine.busy) == runs + 1
