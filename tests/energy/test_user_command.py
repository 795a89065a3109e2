"""`aeslab energy` runs a command with the input, environment and terminal of its user."""

import hashlib
import json
import os
import random
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from aeslab.machine import pauses, replay
from aeslab.machine.locks import LOCK_FOLDER_VARIABLE
from aeslab.machine.user_command import prepared
from support import AESLAB, aeslab, refusal
from support.in_process import call, refused
from support.pauses import await_stop, made_up_clock  # noqa: F401

ENERGY = ("energy", "--meter=estimate", "--json")
ONCE = (*ENERGY, "--runs=1", "--")
DATA = random.Random(1).randbytes(3_000_000)
BURN = f"{shlex.quote(sys.executable)} -Sc 'import time\nwhile time.process_time() < 0.2: pass'"
# Makes its stdin the controlling terminal, as a login does.
ON_TERMINAL = ("setsid", "--ctty")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("started", "go"):
        os.mkfifo(name)


@contextmanager
def as_stdin(file):
    original = os.dup(0)
    os.dup2(file.fileno(), 0)
    try:
        yield
    finally:
        os.dup2(original, 0)
        os.close(original)


@contextmanager
def piped(data):
    Path("piped").write_bytes(data)
    with subprocess.Popen(["cat", "piped"], stdout=subprocess.PIPE) as cat, as_stdin(cat.stdout):
        yield cat


@contextmanager
def running(script, under=(), stdin=subprocess.DEVNULL, **options):
    words = [*under, *AESLAB, *ONCE, "sh", "-c", script]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=stdin, stdout=pipe, stderr=pipe, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def measure(script, *options):
    return json.loads(call(*ENERGY, *options, "--", "sh", "-c", script).stdout)


def digests():
    return [line.split()[0] for line in Path("sums").read_text().splitlines()]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_every_run_reads_a_redirected_file_from_where_we_got_it(clock):
    Path("big").write_bytes(DATA)
    with Path("big").open("rb", buffering=0) as big, as_stdin(big):
        big.seek(1000)
        measure("sha256sum >> sums", "--runs=2", "--warm-up=1")
    assert digests() == [sha256(DATA[1000:])] * 3


def test_aestool_is_not_left_to_encrypt_nothing(aestool):
    words = [aestool, "enc", "--mode=ctr", "--key", "00" * 16, "--iv", "00" * 16, "-o", "out"]
    aeslab(*ENERGY, "--runs=2", "--", *words, input="x" * 1000)
    assert Path("out").stat().st_size == 1000


def test_a_run_that_changes_its_own_input_is_the_last(clock):
    Path("file").write_text("b\na\na\n")
    with Path("file").open() as file, as_stdin(file):
        assert "input file has changed" in refused(*ENERGY, "--", "sort", "-uo", "file")


@pytest.mark.parametrize("data", [DATA, b""], ids=["long", "empty"])
def test_every_run_gets_all_the_piped_input_through_a_pipe(clock, data):
    with piped(data):
        measure("test -p /dev/stdin && sha256sum >> sums", "--runs=2", "--warm-up=1")
    assert digests() == [sha256(data)] * 3


def test_too_much_piped_input_is_refused_before_anything_runs(clock, monkeypatch):
    monkeypatch.setattr(replay, "MAX_PIPED_BYTES", len(DATA) - 1)
    with piped(DATA):
        assert "past the limit of 2,999,999 bytes" in refused(*ONCE, "touch", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_an_open_and_silent_stdin_holds_up_no_command(monkeypatch, kind):
    monkeypatch.setattr(replay, "_SILENCE_SECONDS", 0.01)
    ends = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
    with os.fdopen(ends[0]) as silent, os.fdopen(ends[1], "w"), as_stdin(silent):
        assert measure("true", "--runs=2")["runs"] == 2


@pytest.mark.parametrize("limit", [len(DATA), len(DATA) // 3])
def test_input_that_comes_late_still_reaches_the_run_whole(clock, monkeypatch, limit):
    monkeypatch.setattr(replay, "_SILENCE_SECONDS", 0)
    monkeypatch.setattr(replay, "MAX_PIPED_BYTES", limit)
    Path("piped").write_bytes(DATA)
    script = "test -e sums || echo > go; sha256sum >> sums"
    writer = subprocess.Popen(["sh", "-c", "read x < go; cat piped"], stdout=subprocess.PIPE)
    with writer, as_stdin(writer.stdout):
        done = call(*ONCE, "sh", "-c", script, status=None)
    if limit == len(DATA):
        assert digests() == [sha256(DATA)] * 2
        assert "1 run had to wait for piped input" in done.stderr
    else:
        assert (digests(), done.returncode) == ([sha256(DATA)], 2)
        assert "past the limit" in done.stderr


def test_piped_input_that_the_command_leaves_is_still_there_or_said_to_be_unread(clock):
    with piped(b"first\nsecond\n") as cat:
        measure("read line", "--runs=2")
        assert cat.stdout.read() == b"second\n"
    with piped(DATA):
        assert "the command left 3,000,000 bytes" in measure("true")["warnings"][-1]


def test_other_descriptors_are_rewound_or_refused(clock):
    Path("big").write_bytes(DATA)
    with Path("big").open() as big:
        os.set_inheritable(big.fileno(), True)
        script = f"sha256sum <&{big.fileno()} >> sums"
        call(*ENERGY, "--runs=2", "--", "bash", "-c", script)
    assert digests() == [sha256(DATA)] * 2
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w"):
        os.set_inheritable(reading, True)
        assert "only the first run could read" in refused(*ONCE, "cat", f"/dev/fd/{reading}")


@pytest.mark.parametrize(
    "variables", [{}, {"OPENBLAS_NUM_THREADS": "3", "LC_CTYPE": "C", "ODD": "a=\n\udcff"}]
)
def test_the_command_inherits_what_it_would_without_us(variables):
    env = {name: os.environ[name] for name in ("PATH", LOCK_FOLDER_VARIABLE)} | variables
    cpu = min(os.sched_getaffinity(0))
    unusual = ["nice", "taskset", "-c", str(cpu), "env", "--ignore-signal=HUP,CHLD"]
    unusual += ["--block-signal=USR1"]
    show = [
        "cat",
        "/proc/self/status",
        "/proc/self/sched",
        "/proc/self/limits",
        "/proc/self/environ",
    ]

    def inherited(*through):
        words = [*(unusual if variables else ()), *through, *show]
        done = subprocess.run(words, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        text = os.fsdecode(done.stderr if through else done.stdout)
        status, _, environment = text.partition("Max realtime timeout")
        kept = ("SigIgn", "SigBlk", "Cpus_allowed", "Umask", "prio", "policy", "Max")
        entries = environment.partition("\n")[2].split("\0")[:-1]
        return [line for line in status.splitlines() if line.startswith(kept)], set(entries)

    direct = inherited()
    assert f"PATH={env['PATH']}" in direct[1]
    assert inherited(*AESLAB, *ONCE) == direct


@pytest.mark.parametrize(
    ("content", "mode", "reason"),
    [
        (b"#!/bin/sh\n", 0o644, "it is not executable"),
        (None, 0, "it is a folder"),
        (b"#!/no/such/shell -x\n", 0o755, "its interpreter '/no/such/shell' does not exist"),
        (b"#!/etc/passwd\n", 0o755, "its interpreter '/etc/passwd' cannot run"),
        (b"#!/usr/bin/env sh\r\n", 0o755, "Windows carriage return"),
        (b"MZ\0\0", 0o755, "neither a program for this machine nor a script"),
    ],
)
def test_a_file_that_cannot_be_run_is_named_for_what_it_is(content, mode, reason):
    if content is None:
        Path("it").mkdir()
    else:
        Path("it").write_bytes(content)
        Path("it").chmod(mode)
    assert reason in refusal(*ONCE, "./it")


def test_a_program_is_found_and_started_as_by_a_shell(tmp_path):
    Path("it").write_text('printf "[%s]" "$@"')
    assert f"{tmp_path}/it is not executable" in refusal(*ONCE, "it", env={"PATH": str(tmp_path)})
    Path("it").chmod(0o755)
    assert "write ./it" in refusal(*ONCE, "it")
    assert "[][--help][a b]" in aeslab(*ONCE, "./it", "", "--help", "a b").stderr


@pytest.mark.parametrize("detach", ["", "setsid"])
def test_the_cpu_time_of_an_orphan_counts(clock, detach):
    Path("burn").write_text(f"exec 3> go; {BURN}")
    result = measure(f"({detach} sh burn &); cat go", "--runs=1")
    assert result["cpu_seconds"] >= 0.2


def test_what_outlives_the_command_is_counted_ended_and_named(clock):
    Path("stay").write_text(f"{BURN}; echo $$ > pid; exec tail -f pid")
    done = call(*ONCE, "sh", "-c", "exec 3<> go; (setsid sh stay > go &); read x <&3")
    result = json.loads(done.stdout)
    assert result["cpu_seconds"] >= 0.2
    assert result["ended_processes"] == ["tail"]
    assert "ended what outlived the command: 'tail'" in done.stderr
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


@pytest.mark.slow
def test_a_leftover_that_ignores_sigterm_is_killed():
    with prepared(["sh", "-c", "trap '' TERM; sleep 1000 & echo $! > pid"]) as command:
        command.run()
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


@pytest.fixture
def terminal():
    """Its keyboard, and the device."""
    ours, theirs = os.openpty()
    with os.fdopen(ours, "wb", 0) as keyboard, os.fdopen(theirs) as device:
        yield keyboard, device


def test_a_prompt_works_and_ctrl_c_ends_everything(terminal):
    keyboard, device = terminal
    script = 'read x < /dev/tty; read y; setsid sleep 1000 & echo "$x $y $!" > started; wait'
    with running(script, ON_TERMINAL, device) as process:
        keyboard.write(b"secret\ntyped\n")
        *answers, sleeper = Path("started").read_text().split()
        keyboard.write(b"\x03")
        assert process.communicate() == (b"", b"aeslab: interrupted\n")
    assert (answers, process.returncode) == (["secret", "typed"], 130)
    assert not Path("/proc", sleeper).exists()


def test_a_prompt_from_a_background_job_says_why_it_waits(terminal):
    # Bash looks for the terminal on its stderr.
    script = 'exec 3>&2 2>&0; set -m; "$@" 2>&3 & echo $! > started; read x < go'
    in_background = (*ON_TERMINAL, "bash", "-c", script, "bash")
    with running("exec head -n 1 /dev/tty", in_background, terminal[1]) as shell:
        job = int(Path("started").read_text())
        said = shell.stderr.readline()
        os.killpg(job, signal.SIGKILL)
    assert b"a job in the background cannot read" in said


def test_nothing_outlives_a_sigkill_of_the_whole_job():
    with running("setsid sh -c 'echo > started; exec sleep 1000' & wait", process_group=0) as job:
        Path("started").read_text()
        os.killpg(job.pid, signal.SIGKILL)
        # The sleeper holds this pipe open for as long as it lives.
        assert job.stderr.read() == b""


@pytest.mark.parametrize("who", ["aeslab", "the group", "the child"])
def test_a_stopped_run_is_taken_again(who):
    script = "echo >> runs; test -e again && exit; : > again; echo $$ > started; read x < go"
    with running(script, process_group=0) as job:
        child = int(Path("started").read_text())
        target = {"aeslab": job.pid, "the group": -job.pid, "the child": child}[who]
        os.kill(target, signal.SIGSTOP)
        await_stop(abs(target))
        os.kill(target, signal.SIGCONT)
        Path("go").write_text("\n")
        result = json.loads(job.communicate()[0])
    assert (result["runs"], len(Path("runs").read_text()) > 1) == (1, True)
    assert "Measurements taken again: 1." in result["warnings"][-1]


def test_a_command_that_is_always_paused_is_not_measured(clock, monkeypatch):
    monkeypatch.setattr("aeslab.machine.user_command.UserCommand.run", lambda _: clock.suspend())
    result = json.loads(call(*ONCE, "true", status=3).stdout)
    assert (result["verdict"], result["runs"], result["net_joules"]) == ("not measured", 0, None)
    assert clock.suspended == 3 * 20


def test_a_run_in_which_a_grandchild_was_stopped_is_taken_again(clock, monkeypatch):
    note_pause = pauses.note_pause

    def note_and_continue():
        note_pause()
        os.kill(int(Path("pid").read_text()), signal.SIGCONT)

    monkeypatch.setattr(pauses, "note_pause", note_and_continue)
    monkeypatch.setattr("aeslab.machine.user_command._LOOK_MILLISECONDS", 1)
    Path("inner").write_text("test -e pid && exit; echo $$ > pid; kill -STOP $$")
    measure("sh inner; echo >> runs", "--runs=1")
    assert Path("runs").read_text() == "\n\n"


@pytest.mark.parametrize(("runs", "status"), [(1, 0), (2, 2)])
def test_a_pipe_beside_stdin_is_passed_on_until_it_is_used_up(runs, status):
    Path("script").write_text("cat <&3 >> got")
    words = [*AESLAB, *ENERGY, f"--runs={runs}", "--", "sh", "script"]
    line = 'exec "$@" 3<<< data < /dev/null'
    done = subprocess.run(["bash", "-c", line, "bash", *words], capture_output=True, text=True)
    assert (done.returncode, Path("got").read_text()) == (status, "data\n")
    assert ("only the first run could read" in done.stderr) == bool(status)


def test_a_named_pipe_is_pointed_out():
    assert "go is a named pipe" in call(*ONCE, "ls", "go").stderr
