"""A command metered by a fuel gauge, on a made-up clock, so that the true energy is exact."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from aeslab.meters import command
from aeslab.meters.base import Meter
from aeslab.meters.recording import Recording, Step
from aeslab.suites.energy.settings import settling_seconds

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


@pytest.mark.parametrize("period", [1.0, 5.0])
@pytest.mark.parametrize("command_seconds", [0.5, 12.0])
def test_neither_start_up_nor_the_command_reaches_an_idle_window(
    monkeypatch, period, command_seconds
):
    for tenths in range(10, 20):
        machine = Machine()
        monkeypatch.setattr(command, "time", machine)
        monkeypatch.setattr(command, "execute", lambda _, on=machine: on.work(command_seconds))
        gauge = FuelGauge(
            name="gauge",
            scope="system",
            description="a fuel gauge",
            update_seconds=period,
            window_seconds=60,
            lag_seconds=period,
            machine=machine,
        )
        # Start-up or a warm-up run, which ends at each point of the gauge's period in turn.
        machine.work(period * tenths / 10)
        metered = command.execute_metered(
            [], gauge, 2 * period, settling_seconds(gauge, 2 * period)
        )
        net = [reading.joules - IDLE_WATTS * seconds for reading, seconds in metered.windows]
        assert net == pytest.approx([0, BUSY_WATTS * command_seconds, 0], abs=1e-9)
