"""Runs one shard on at most its budget of bytes, and says why if it stops early."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, Literal

from aeslab.batteries.dieharder.output import Row, parse_rows
from aeslab.batteries.dieharder.program import Program
from aeslab.batteries.dieharder.shards import Shard
from aeslab.batteries.repeats import RepeatFinder
from aeslab.errors import AeslabError
from aeslab.machine.pauses import waits
from aeslab.machine.pipes import bulk_pipe, bytes_read_by, started, use_batch_scheduling
from aeslab.machine.processes import Command, check_not_stopping, describe_exit, spawn
from aeslab.sources import Source
from aeslab.sources.scratch import check_room, scratch_file

Progress = Callable[[float], None]

PIECE_BYTES = 1 << 18
# Below this, starting the producer a second time costs more than copying its output.
_DIRECT_FROM_BYTES = 60_000_000
_STALL_SECONDS = 600.0


@dataclass(frozen=True)
class Result:
    """There are rows only if it is `complete`.

    `constant`: the input began with one word repeated, on which some tests never return.
    `overran`: the test wanted more than its budget, which it never does on random data.
    """

    outcome: Literal["complete", "constant", "overran"]
    rows: list[Row] = field(default_factory=list)
    stdout: str = ""


def pieces_of(
    read: Callable[[int], bytes], count: int, too_short: Callable[[], AeslabError]
) -> Iterator[bytes]:
    for start in range(0, count, PIECE_BYTES):
        wanted = min(PIECE_BYTES, count - start)
        if len(piece := read(wanted)) < wanted:
            raise too_short()
        yield piece


def is_constant(piece: bytes) -> bool:
    return piece[4:] == piece[:-4]


def run_seeded(
    program: Program,
    shard: Shard,
    source: Source,
    labels: tuple[str | int, ...],
    progress: Progress = lambda _: None,
    repeats: RepeatFinder | None = None,
) -> Result:
    """Runs on the stream that the labels select.

    A long one goes straight from its producer, and `repeats` then sees only its start.
    """
    with source.open(*labels) as reader:
        pieces = pieces_of(
            reader.read,
            shard.budget_bytes,
            lambda: AeslabError(f"{source.name} ended after {reader.bits_read // 8:,} bytes"),
        )
        pieces = repeats.watching(pieces) if repeats else pieces
        first = next(pieces)
        if shard.budget_bytes >= _DIRECT_FROM_BYTES and not is_constant(first):
            producer = source.command(*labels, limit_bytes=shard.budget_bytes)
            result = _run_on_producer(program, shard, producer, progress)
            if result.outcome == "complete":
                return result
        # Only counting the bytes tells a test that overran from a producer that ended early.
        return run_on_bytes(program, shard, chain([first], pieces), progress)


def run_on_bytes(
    program: Program, shard: Shard, pieces: Iterator[bytes], progress: Progress = lambda _: None
) -> Result:
    """The `pieces` make up the shard's budget."""
    if is_constant(first := next(pieces)):
        return Result("constant")
    with bulk_pipe() as (outlet, inlet), _started(program, shard, outlet) as finish:
        # A broken pipe is the usual end: the test has read all that it needs.
        with suppress(BrokenPipeError):
            for index, piece in enumerate(chain([first], pieces)):
                progress(index * PIECE_BYTES / shard.budget_bytes)
                rest = memoryview(piece)
                while rest:
                    rest = rest[inlet.write(rest) :]
        inlet.close()
        return finish(progress)


def _run_on_producer(
    program: Program, shard: Shard, command: Command, progress: Progress
) -> Result:
    with bulk_pipe() as (outlet, inlet), started(command, stdout=inlet) as producer:
        inlet.close()
        use_batch_scheduling(producer.process.pid)
        with _started(program, shard, outlet) as finish:
            result = finish(progress)
        if result.outcome != "complete" and producer.exit_status():
            raise AeslabError(f"the source died: {producer.ending()}")
        return result


@contextmanager
def _started(
    program: Program, shard: Shard, outlet: IO[bytes]
) -> Iterator[Callable[[Progress], Result]]:
    """Starts dieharder on the pipe's read end, and yields a function that waits for it."""
    command = program.command(shard)
    with (
        scratch_file() as stdout,
        spawn(command, stdin=outlet, stdout=stdout, stderr=subprocess.PIPE) as child,
    ):
        outlet.close()
        use_batch_scheduling(child.pid)

        def finish(progress: Progress) -> Result:
            stderr = _wait(child, shard, progress)
            check_not_stopping()
            check_room(stdout)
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
    consumed = None
    while True:
        for seconds in waits(_STALL_SECONDS):
            with suppress(subprocess.TimeoutExpired):
                return child.communicate(timeout=seconds)[1]
            before, consumed = consumed, bytes_read_by(child.pid)
            progress(min(1, (consumed or 0) / shard.budget_bytes))
            if consumed is None or consumed != before:
                break
        else:
            raise AeslabError(f"{shard.name} has read nothing for {_STALL_SECONDS:g} s")
