"""Shares out a source that has only one stream, so that no byte is tested twice."""

import os
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from aeslab.dieharder.running import PIECE_BYTES, Read, is_constant
from aeslab.dieharder.shards import Shard
from aeslab.errors import AeslabError, InputError
from aeslab.processes import check_not_stopping
from aeslab.sources import FileSource, Reader, Source

# A slice up to this size waits in a temporary file, so that the next shard can start beside it.
# Longer ones belong to tests that read as fast as a pipe delivers.
_MOST_SPOOLED_BYTES = 1_000_000_000
_FREE_SPACE_FACTOR = 8


class StreamEndedError(InputError):
    """The source closed its output in good order, but too soon."""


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
    """Slices for as many deciding shards as fit, slowest first, and the shards that do not fit."""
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


class SlicedSource:
    """Threads may open slices at once, provided that they come in the order that was expected."""

    def __init__(self, source: Source, reader: Reader, needed_bytes: int) -> None:
        self._source, self._reader, self._needed_bytes = source, reader, needed_bytes
        self._position = 0
        self._waiting: deque[Slice] = deque()
        self._turns = threading.Condition()
        self._error: AeslabError | None = None
        self._stuck = False

    def expect(self, slices: Iterable[Slice]) -> None:
        self._waiting = deque(slices)

    @contextmanager
    def open(self, wanted: Slice) -> Iterator[Read | None]:
        """None once the stream has been seen stuck: reading on to the slice could take minutes."""
        source = self._source
        if isinstance(source, FileSource) and source.size_bytes and self._reader.format == "binary":
            with _file_from(source.path, wanted.start) as read:
                yield read
            return
        with ExitStack() as turn:
            turn.enter_context(self._turn(wanted))
            if self._stuck:
                yield None
                return
            while self._position < wanted.start:
                self._read(min(PIECE_BYTES, wanted.start - self._position))
            first = self._read(min(PIECE_BYTES, wanted.shard.budget_bytes))
            self._stuck = is_constant(first)
            if self._stuck or not _can_spool(wanted.shard.budget_bytes):
                yield _starting_with(first, self._read)
                return
            with tempfile.TemporaryFile() as spool:
                spool.write(first)
                while self._position < wanted.end:
                    spool.write(self._read(min(PIECE_BYTES, wanted.end - self._position)))
                turn.close()
                spool.seek(0)
                yield spool.read

    @contextmanager
    def _turn(self, wanted: Slice) -> Iterator[None]:
        with self._turns:
            while self._waiting[0] != wanted:
                check_not_stopping()
                self._turns.wait(0.2)
        try:
            yield
        finally:
            with self._turns:
                self._waiting.popleft()
                self._turns.notify_all()

    def _read(self, count: int) -> bytes:
        if self._error:
            raise self._error
        try:
            data = self._reader.read(count)
            self._position += len(data)
            if len(data) < count:
                raise StreamEndedError(
                    f"{self._source.name} ended after {self._position:,} bytes, and these tests"
                    f" need {self._needed_bytes:,}; save it as a file to run the tests that fit"
                )
        except AeslabError as error:
            self._error = error
            raise
        return data


@contextmanager
def _file_from(path: Path, start: int) -> Iterator[Read]:
    with path.open("rb") as file:
        file.seek(start, os.SEEK_SET)

        def read(count: int) -> bytes:
            if len(data := file.read(count)) < count:
                raise InputError(f"{path} became shorter while it was being tested")
            return data

        yield read


def _starting_with(first: bytes, read_more: Read) -> Read:
    def read(count: int) -> bytes:
        nonlocal first
        data, first = first[:count], first[count:]
        return data + read_more(count - len(data))

    return read


def _can_spool(size_bytes: int) -> bool:
    free_bytes = shutil.disk_usage(tempfile.gettempdir()).free
    return size_bytes <= min(_MOST_SPOOLED_BYTES, free_bytes / _FREE_SPACE_FACTOR)
