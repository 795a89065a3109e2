"""Divides a source that has only one stream among the shards, so that no byte is tested twice."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from aeslab.batteries.base import Trial
from aeslab.batteries.dieharder.running import PIECE_BYTES, Result, is_constant, pieces_of
from aeslab.batteries.dieharder.shards import Shard
from aeslab.errors import InputError
from aeslab.sources import OutOfDataError, Source
from aeslab.sources.scratch import scratch_file

# A slice up to this size waits in a temporary file, so that the next shard can start beside it.
# Longer ones belong to tests that read as fast as a pipe delivers.
_MAX_SPOOLED_BYTES = 1_000_000_000
_FREE_SPACE_FACTOR = 8


@dataclass(frozen=True)
class Slice:
    shard: Shard
    start: int

    @property
    def end(self) -> int:
        return self.start + self.shard.budget_bytes


def allot(
    shards: Sequence[Shard], size_bytes: int | None, start: int = 0
) -> tuple[list[Slice], list[Shard]]:
    """Slices for the shards that fit, slowest first, and the others. Reliable ones go in first."""
    fitting, room = set(), float("inf") if size_bytes is None else size_bytes - start
    for shard in sorted(shards, key=lambda each: (not each.is_reliable, each.budget_bytes)):
        if shard.budget_bytes <= room:
            fitting.add(shard)
            room -= shard.budget_bytes
    slices = []
    for shard in sorted(shards, key=lambda each: -each.cpu_seconds):
        if shard in fitting:
            slices.append(Slice(shard, start))
            start = slices[-1].end
    return slices, [shard for shard in shards if shard not in fitting]


def check_enough(source: Source, shards: Sequence[Shard], left_out: Sequence[Shard]) -> None:
    deciding = [shard for shard in shards if shard.is_reliable] or shards
    if all(shard in left_out for shard in deciding):
        smallest = min(deciding, key=lambda shard: shard.budget_bytes)
        read_as = "" if source.binary_file else f", read as {source.reading.description}"
        raise InputError(
            f"{source.name} holds {source.size_bytes:,} bytes of data{read_as}; the smallest of"
            f" these tests ({smallest.name}) needs {smallest.budget_bytes:,}, and all of them need"
            f" {sum(shard.budget_bytes for shard in shards):,}"
        )


def run_on_slice(
    run: Callable[[Iterator[bytes]], Result], trial: Trial[Any], wanted: Slice, needed_bytes: int
) -> Result | None:
    """None once the stream has been seen stuck: reading on to the slice could take minutes."""
    assert trial.stream
    budget = wanted.shard.budget_bytes
    with ExitStack() as turn:
        if path := trial.source.binary_file:
            file = turn.enter_context(path.open("rb"))
            file.seek(wanted.start)
            shrunk = InputError(f"{path} became shorter while it was being tested")
            return run(pieces_of(file.read, budget, lambda: shrunk))
        reader = turn.enter_context(trial.open())
        if trial.stream.is_stuck:
            return None

        def ended() -> OutOfDataError:
            return OutOfDataError(
                f"{reader.name} ended after {reader.bits_read // 8:,} bytes, and these tests"
                f" need {needed_bytes:,}; save it as a file to run the tests that fit"
            )

        for _ in pieces_of(reader.read, wanted.start - reader.bits_read // 8, ended):
            pass
        rest = pieces_of(reader.read, budget, ended)
        trial.stream.is_stuck = is_constant(first := next(rest))
        if trial.stream.is_stuck or not _can_spool(budget):
            return run(chain([first], rest))
        with scratch_file() as spool:
            spool.writelines(chain([first], rest))
            turn.close()
            spool.seek(0)
            return run(iter(partial(spool.read, PIECE_BYTES), b""))


def _can_spool(size_bytes: int) -> bool:
    free_bytes = shutil.disk_usage(tempfile.gettempdir()).free
    return size_bytes <= min(_MAX_SPOOLED_BYTES, free_bytes / _FREE_SPACE_FACTOR)
