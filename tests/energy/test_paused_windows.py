"""A pause spoils one energy window, which is taken again."""

import os
import signal

import pytest

from aeslab.machine.pauses import PAUSED
from aeslab.suites.energy import protocol
from aeslab.timing.timed_loop import Sample, TimedLoop
from support.pauses import made_up_clock, run_in_process  # noqa: F401
from support.sensors import TABLE, rapl_zone

BRIEF = {"rounds": 1, "window_seconds": 0.1, "settle_seconds": 0, "warm_up_seconds": 0}


@pytest.fixture
def round_with(tmp_path, monkeypatch):
    """One round of idle, work and idle, with a pause in the holds of the given numbers."""
    rapl_zone(tmp_path, "intel-rapl:0", "package-0")

    def run(paused_holds, pause, **settings):
        real, holds = protocol.hold, []

        def hold(load, timing):
            phase = real(load, timing)
            if len(holds) in paused_holds:
                pause()
                # As when the pause covers the whole window.
                phase.samples = [Sample(phase.start - 1, 1, 20, 0.001)] if load else []
            holds.append(phase)
            return phase

        monkeypatch.setattr(protocol, "hold", hold)
        output = run_in_process("energy", TABLE, **BRIEF, sysfs_root=str(tmp_path), **settings)
        assert output.failures == []
        (notice,) = [each for each in output.warnings if each.code == "paused"]
        return holds, output.rows["energy_windows"], notice.message

    return run


@pytest.mark.parametrize(("position", "kind"), [(0, "suspend"), (1, "stop"), (2, "freeze")])
def test_the_paused_window_alone_is_taken_again(round_with, clock, position, kind):
    pause = getattr(clock, kind, lambda: os.kill(os.getpid(), signal.SIGCONT))
    holds, windows, note = round_with({position}, pause)
    del holds[position]
    assert [row["phase_start_unix_seconds"] for row in windows] == [
        round(phase.start + phase.unix_offset, 4) for phase in holds
    ]
    assert [row["position"] for row in windows if row["fault"] != PAUSED] == [0, 1, 2]
    assert note.endswith("taken again: 1.")


def test_a_window_that_is_always_paused_is_spoiled(round_with, clock):
    holds, windows, note = round_with({1, 2, 3}, clock.suspend)
    assert len(holds) == 5
    assert [row["fault"] == PAUSED for row in windows] == [False, True, False]
    assert windows[1]["joules"] is None
    assert note.endswith("and left out: 1.")


def test_an_external_log_cannot_fill_in_a_spoiled_window(round_with, clock, monkeypatch):
    monkeypatch.setattr("aeslab.suites.energy.timing_for", lambda *_: protocol.Timing(0, 0.01, 0))
    _, windows, _ = round_with({0, 1, 2}, clock.suspend, meter="external")
    assert [row["position"] for row in windows] == [1, 2]


def test_the_estimate_takes_a_paused_slice_again_in_its_full_length(clock, monkeypatch):
    asked = []

    def run(_, seconds):
        asked.append(seconds)
        if paused := len(asked) == 1:
            clock.freeze()
        return [Sample(0, 1000, 20 if paused else seconds, seconds)]

    monkeypatch.setattr(TimedLoop, "run", run)
    output = run_in_process("energy", TABLE, meter="estimate", rounds=2, estimate_seconds=3)
    assert asked == [1.5] * 3
    assert [row["seconds"] for row in output.rows["energy_cpu_times"]] == [1.5] * 2
    assert [each.code for each in output.warnings] == ["paused"]
