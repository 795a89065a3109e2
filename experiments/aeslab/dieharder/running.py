"""Runs one shard on at most its budget of bytes, and tells the ways of stopping short apart."""

import fcntl
import io
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Literal

from aeslab.dieharder.output import Row, parse_rows
from aeslab.dieharder.program import Program
from aeslab.dieharder.shards import Shard
from aeslab.errors import AeslabError
from aeslab.processes import Command, check_not_stopping, describe_exit, spawn
from aeslab.sources import Source
from aeslab.sysfs import PROC, read_value

Read = Callable[[int], bytes]
"""Gives exactly so many bytes, or raises AeslabError."""
Progress = Callable[[float], None]

PIECE_BYTES = 1 << 18
_PIPE_BYTES = 1 << 20
# Below this, starting the producer a second time costs more than copying its output.
_DIRECT_FROM_BYTES = 60_000_000
_POLL_SECONDS = 0.5
_STALL_SECONDS = 600.0


@dataclass(frozen=True)
class Result:
    """There are rows only if it is `complete`.

    `constant`: the input began with one word over and over, on which some tests never return.
    `overran`: the test wanted more than its budget, which it never does on random data.
    """

    outcome: Literal["complete", "constant", "overran"]
    rows: list[Row] = field(default_factory=list)
    stdout: str = ""


def no_progress(fraction: float) -> None:
    check_not_stopping()


def is_constant(piece: bytes) -> bool:
    return piece[4:] == piece[:-4]


def run_seeded(
    program: Program,
    shard: Shard,
    source: Source,
    labels: tuple[str | int, ...],
    progress: Progress = no_progress,
) -> Result:
    """Runs on the stream that the labels select. A long one goes straight from its producer."""
    if shard.budget_bytes >= _DIRECT_FROM_BYTES:
        with _reading(source, labels) as read:
            if is_constant(read(PIECE_BYTES)):
                return Result("constant")
        producer = source.command(*labels, limit_bytes=shard.budget_bytes)
        result = _run_on_producer(program, shard, producer, progress)
        if result.outcome == "complete":
            return result
    # Only counting the bytes tells a test that overran from a producer that ended early.
    with _reading(source, labels) as read:
        return run_on_bytes(program, shard, read, progress)


def run_on_bytes(
    program: Program, shard: Shard, read: Read, progress: Progress = no_progress
) -> Result:
    budget = shard.budget_bytes
    first = read(min(PIECE_BYTES, budget))
    if is_constant(first):
        return Result("constant")
    with _pipe() as (outlet, inlet), _started(program, shard, outlet) as finish:
        # A broken pipe is the usual end: the test has read all that it needs.
        with suppress(BrokenPipeError):
            _write_all(inlet, first)
            for sent in range(len(first), budget, PIECE_BYTES):
                progress(sent / budget)
                _write_all(inlet, read(min(PIECE_BYTES, budget - sent)))
        inlet.close()
        return finish(progress)


def _run_on_producer(
    program: Program, shard: Shard, command: Command, progress: Progress
) -> Result:
    with (
        _pipe() as (outlet, inlet),
        tempfile.TemporaryFile() as errors,
        spawn(command, stdout=inlet, stderr=errors) as producer,
    ):
        inlet.close()
        _take_long_turns(producer.pid)
        with _started(program, shard, outlet) as finish:
            result = finish(progress)
        if result.outcome != "complete":
            with suppress(subprocess.TimeoutExpired):
                producer.wait(timeout=5)
            if producer.returncode:
                errors.seek(0)
                ending = describe_exit(command, producer.returncode, errors.read())
                raise AeslabError(f"the source died: {ending}")
        return result


@contextmanager
def _reading(source: Source, labels: tuple[str | int, ...]) -> Iterator[Read]:
    with source.open(*labels) as reader:

        def read(count: int) -> bytes:
            if len(data := reader.read(count)) < count:
                raise AeslabError(f"{source.name} ended after {reader.bits_read // 8:,} bytes")
            return data

        yield read


@contextmanager
def _started(
    program: Program, shard: Shard, outlet: IO[bytes]
) -> Iterator[Callable[[Progress], Result]]:
    """Hands the pipe's outlet to a new dieharder, and yields a function that waits for it."""
    command = program.command(shard)
    with (
        tempfile.TemporaryFile() as stdout,
        spawn(command, stdin=outlet, stdout=stdout, stderr=subprocess.PIPE) as child,
    ):
        outlet.close()
        _take_long_turns(child.pid)

        def finish(progress: Progress) -> Result:
            stderr = _wait(child, shard, progress)
            check_not_stopping()
            if child.returncode:
                raise AeslabError(describe_exit(command, child.returncode, stderr))
            stdout.seek(0)
            return interpret(shard, stdout.read().decode("latin-1"), stderr.decode("latin-1"))

        yield finish


def interpret(shard: Shard, stdout: str, stderr: str) -> Result:
    if "Error: EOF" in stderr:
        return Result("overran")
    rows = parse_rows(stdout)
    if [len(row.first_level) for row in rows] != [shard.psamples] * shard.rows:
        said = "".join(f": {line}" for line in stderr.splitlines() if "Error" in line)[:300]
        raise AeslabError(
            f"dieharder did not print the {shard.rows} row(s) of {shard.psamples} p-values that"
            f" {shard.name} should have{said}"
        )
    return Result("complete", rows, stdout)


def _wait(child: subprocess.Popen[bytes], shard: Shard, progress: Progress) -> bytes:
    consumed, moved_at = None, time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=_POLL_SECONDS)[1]
        before, consumed = consumed, _bytes_read_by(child.pid)
        progress(min(1, (consumed or 0) / shard.budget_bytes))
        if consumed is None or consumed != before:
            moved_at = time.monotonic()
        elif time.monotonic() - moved_at > _STALL_SECONDS:
            raise AeslabError(f"{shard.name} has read nothing for {_STALL_SECONDS:g} s")


def _bytes_read_by(process: int) -> int | None:
    words = (read_value(PROC / str(process) / "io") or "").split()
    return int(words[1]) if words[:1] == ["rchar:"] else None


def _take_long_turns(process: int) -> None:
    """A batch process does not preempt its partner, so they swap once a pipeful, not each write."""
    with suppress(OSError):
        if os.sched_getscheduler(process) == os.SCHED_OTHER:
            os.sched_setscheduler(process, os.SCHED_BATCH, os.sched_param(0))


@contextmanager
def _pipe() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    reading, writing = os.pipe()
    with io.FileIO(reading, "r") as outlet, io.FileIO(writing, "w") as inlet:
        with suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        yield outlet, inlet


def _write_all(inlet: IO[bytes], data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[inlet.write(rest) :]
