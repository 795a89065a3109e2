"""A pause is noticed, and no timeout takes it for a hang."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from aeslab.batteries.dieharder import running
from aeslab.errors import AeslabError
from aeslab.machine import pauses
from aeslab.machine.pauses import Clocks, waits, watching
from aeslab.machine.pipes import PipeReader, started
from aeslab.machine.processes import Command, capture, spawn
from aeslab.timing.timed_loop import timed_loop
from support.pauses import await_stop, made_up_clock, stop  # noqa: F401

SLEEP = Command(("sleep", "1000"))


def seconds_allowed(clock, timeout, most=1000):
    """How long a wait goes on in which nothing happens."""
    start = clock.now
    for seconds in waits(timeout):
        clock.now += seconds
        if clock.now - start >= most:
            break
    return pytest.approx(clock.now - start, abs=0.21)


@pytest.mark.parametrize(
    ("later", "paused"),
    [
        (Clocks(0.1, 0, 0), False),
        (Clocks(0.1, 3, 0), True),
        (Clocks(20, 0, 0.01), True),
        (Clocks(0.5, 0, 0), True),
        (Clocks(20, 0, 19.9), False),
        (Clocks(0.2, 0, 0), False),
    ],
    ids=["idle", "suspend", "frozen", "briefly frozen", "overloaded", "held by a CPU limit"],
)
def test_the_clocks_tell_a_pause_from_a_loaded_machine(later, paused):
    assert later.paused_since(Clocks(0, 0, 0)) == paused


def test_only_the_paused_measurement_is_taken_again_and_its_time_is_not_charged(clock):
    script = iter([(0.1, "a"), (20, "frozen"), (0.1, "b"), (0.1, "c")])

    def measure():
        seconds, result = next(script)
        clock.now += seconds
        return result

    with watching() as watch:
        assert [watch.take(measure) for _ in "abc"] == [(each, False) for each in "abc"]
        assert watch.clock() == pytest.approx(0.3)
    (notice,) = watch.notices("a task")
    assert (notice.code, notice.message[-15:]) == ("paused", "taken again: 1.")


def test_attempts_are_bounded(clock):
    with watching() as watch:
        assert watch.take(clock.suspend) == (None, True)
    assert clock.suspended == 3 * 20
    assert "and left out: 1." in watch.notices("a task")[0].message


def test_without_a_pause_there_is_no_notice(clock):
    with watching() as watch:
        watch.take(lambda: capture(Command(("true",)), timeout=1))
    assert watch.notices("a task") == []


def test_a_hang_runs_out_the_timeout(clock):
    with spawn(SLEEP):
        assert seconds_allowed(clock, 30) == 30


def test_our_own_pause_does_not_use_up_a_timeout(clock):
    slices = waits(30)
    next(slices)
    clock.freeze(10_000)
    for seconds in slices:
        clock.now += seconds
    assert clock.now == pytest.approx(10_000 + 30, abs=0.21)


def test_a_stopped_child_has_time_left_once_it_is_continued(clock):
    with spawn(SLEEP) as child:
        stop(child.pid)
        for seconds in waits(30):
            clock.now += seconds
            if clock.now > 35:
                child.send_signal(signal.SIGCONT)
    assert 35 + 10 < clock.now < 35 + 31


def test_a_stopped_grandchild_is_no_hang_but_is_not_awaited_for_ever(clock):
    with started(Command(("sh", "-c", "sleep 1000 & echo $!; wait"))) as child:
        stop(grandchild := int(child.output().read_some(100)))
        assert seconds_allowed(clock, 60) == 1000
        with pytest.raises(AeslabError, match=f"process {grandchild} was stopped, and not cont"):
            seconds_allowed(clock, 60, most=4000)


def test_a_timed_loop_is_paused_when_the_command_below_it_is(clock, monkeypatch, tmp_path):
    script = """echo start_seconds,bytes,seconds,cpu_seconds; echo ready
        while read go; do
            test -e "$0" || sh -c 'echo $$ > "$0"; kill -STOP $$' "$0"
            echo 0,1,1,1; echo done
        done"""
    note_pause, pid = pauses.note_pause, tmp_path / "pid"

    def note_and_continue():
        note_pause()
        os.kill(int(pid.read_text()), signal.SIGCONT)

    monkeypatch.setattr(pauses, "note_pause", note_and_continue)
    with timed_loop(Command(("sh", "-c", script, str(pid)))) as loop, watching() as watch:
        watch.take(lambda: loop.run(1))
    assert watch.notices("a task")[0].message.endswith("taken again: 1.")


def test_a_child_that_the_terminal_stopped_for_prompting_has_hung(clock):
    with spawn(SLEEP) as child:
        os.killpg(group := os.getpgid(child.pid), signal.SIGTTIN)
        await_stop(child.pid)
        await_stop(group)
        assert seconds_allowed(clock, 30) == 30


def test_a_pipe_and_a_capture_outlast_a_freeze(clock, monkeypatch):
    def frozen_once(owner, name, nothing_yet):
        real, start = getattr(owner, name), clock.now

        def call(*arguments, **keywords):
            if clock.now > start:
                return real(*arguments, **keywords)
            clock.freeze(10_000)
            return nothing_yet()

        monkeypatch.setattr(owner, name, call)

    def time_out():
        raise subprocess.TimeoutExpired("", 0)

    frozen_once(PipeReader, "is_ready", lambda: False)
    with started(Command(("echo", "hello"))) as child:
        assert child.output().read(5, timeout=1) == b"hello"
    frozen_once(subprocess.Popen, "communicate", time_out)
    assert capture(Command(("cat",)), stdin=b"hello", timeout=1).stdout == b"hello"
    assert clock.now == 20_000


def test_a_capture_sends_all_its_input_however_many_waits_that_takes(clock, monkeypatch):
    monkeypatch.setattr(pauses, "_LONGEST_WAIT_SECONDS", 0.001)
    count = Command((sys.executable, "-Sc", "import sys; print(len(sys.stdin.read()))"))
    assert capture(count, stdin=bytes(3_000_000), timeout=60).stdout == b"3000000\n"


@pytest.mark.parametrize("frozen_seconds", [0, 10_000])
def test_a_battery_stalls_only_by_time_that_was_not_paused(clock, monkeypatch, frozen_seconds):
    monkeypatch.setattr(running, "bytes_read_by", lambda _: 0)

    def communicate(timeout):
        clock.now += timeout + (frozen_seconds if 1 < clock.now < 2 else 0)
        raise subprocess.TimeoutExpired("dieharder", timeout)

    with pytest.raises(AeslabError, match="has read nothing for 600 s"):
        stalled = SimpleNamespace(pid=0, communicate=communicate)
        running._wait(stalled, SimpleNamespace(name="a test", budget_bytes=1), lambda _: None)
    assert clock.now - frozen_seconds == pytest.approx(600, abs=1)
