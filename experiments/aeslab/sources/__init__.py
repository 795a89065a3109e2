"""Where a battery's bits come from: a subject, a file, stdin, a command or a control."""

import functools
import hashlib
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from aeslab.errors import CrashError, InputError
from aeslab.lab import Lab
from aeslab.machine.pipes import PIPE_BYTES, SILENCE_LIMIT_SECONDS, PipeReader, enlarge, started
from aeslab.machine.processes import Command
from aeslab.seeds import derive_bytes
from aeslab.sources import control_stream
from aeslab.sources.formats import Reader as Reader
from aeslab.sources.formats import Wanted
from aeslab.sources.reading import Reading
from aeslab.sources.scratch import naming
from aeslab.subjects import Pattern, Subject

_FINGERPRINT_BYTES = 1 << 18


class OutOfDataError(InputError):
    """The source ended without a fault, but too soon."""


class Source(ABC):
    """A seeded source gives an independent stream for each set of labels.

    Any other has one stream and ignores the labels: opening it again repeats a file, and may
    repeat a command, so fresh data comes only from reading on.
    """

    name: str
    is_seeded = False
    binary_file: Path | None = None
    """A file that holds the data byte for byte, so that any part can be read directly."""
    reading = Reading()
    """How it is read. A pipe's is known only once it has been opened."""

    @property
    def size_bits(self) -> int | None:
        """The decoded size of a finite file."""
        return None

    @property
    def size_bytes(self) -> int | None:
        return None if self.size_bits is None else self.size_bits // 8

    def fingerprint(self) -> dict[str, Any]:
        """Enough, beside the name, to notice that a resumed run has been given other data."""
        if self.size_bytes is None:
            return {}
        with self.open() as reader:
            digest = hashlib.sha256(reader.read(_FINGERPRINT_BYTES)).hexdigest()
        return {"bytes": self.size_bytes, "sha256": digest}

    def command(self, *labels: str | int, limit_bytes: int | None = None) -> Command:
        """Writes what `open` would read with the same labels. Seeded sources only."""
        raise ValueError(f"{self.name} is not seeded")

    @abstractmethod
    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        """A producer that dies is a CrashError; one that just ends reads short."""


class SubjectSource(Source):
    is_seeded = True

    def __init__(self, subject: Subject, pattern: Pattern, seed: int) -> None:
        self.name, self.subject, self.pattern, self.seed = subject.name, subject, pattern, seed

    def fingerprint(self) -> dict[str, Any]:
        return {"input": self.pattern, **self.subject.describe()}

    def command(self, *labels: str | int, limit_bytes: int | None = None) -> Command:
        cipher = self.subject.cipher
        key = derive_bytes(self.seed, cipher.key_bytes, "source", *labels, "key")
        iv = derive_bytes(self.seed, cipher.iv_bytes, "source", *labels, "iv")
        return self.subject.stream_command(key, iv, self.pattern, limit_bytes)

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        return _read_command(self.name, self.command(*labels), "binary")


class CommandSource(Source):
    def __init__(self, name: str, command: Command, data_format: Wanted = "auto") -> None:
        self.name, self._command, self._format = name, command, data_format

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        return _read_command(self.name, self._command, self._format)


class StdinSource(Source):
    name = "stdin"

    def __init__(self, data_format: Wanted = "auto") -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped to stdin")
        self._format = data_format

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        pull = PipeReader(self.name, sys.stdin.fileno()).read_some
        return nullcontext(Reader(self.name, pull, self._format))


class FileSource(Source):
    """A file, or a device or named pipe, which has no size."""

    def __init__(self, path: Path, data_format: Wanted = "auto") -> None:
        self.name, self._path, self._format = str(path), path, data_format
        try:
            self._status = path.stat()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if stat.S_ISDIR(self._status.st_mode):
            raise InputError(f"cannot read {path}: it is a folder")
        self._regular = path if stat.S_ISREG(self._status.st_mode) else None
        if self._regular:
            with self.open() as reader:
                self.reading = reader.reading
            self.binary_file = path if reader.is_verbatim else None

    @functools.cached_property
    def size_bits(self) -> int | None:
        if self.binary_file:
            return 8 * self._status.st_size
        if not self._regular:
            return None
        with self.open() as reader:
            while reader.read(PIPE_BYTES):
                pass
            return reader.bits_read

    @contextmanager
    def open(self, *labels: str | int) -> Iterator[Reader]:
        try:
            file = self._path.open("rb", buffering=0)
        except OSError as error:
            raise InputError(f"cannot read {self._path}: {error.strerror}") from error
        with file:
            pipe = PipeReader(self.name, file.fileno())

            def pull(count: int) -> bytes:
                with naming(self.name):
                    return pipe.read_some(count)

            yield Reader(self.name, pull, self._format, self._regular)


class _GoodControl(Source):
    name = "pcg64-dxsm"
    is_seeded = True

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def command(self, *labels: str | int, limit_bytes: int | None = None) -> Command:
        # -P keeps the program's own folder off its path, where our modules would shadow Python's.
        argv = (sys.executable, "-P", control_stream.__file__, self._state(labels).hex())
        command = Command(argv, {"OPENBLAS_NUM_THREADS": "1"})
        return command if limit_bytes is None else command.with_arguments(limit_bytes)

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        return nullcontext(Reader(self.name, control_stream.GoodStream(self._state(labels)).pull))

    def _state(self, labels: tuple[str | int, ...]) -> bytes:
        return derive_bytes(self._seed, 32, "good control", *labels)


def good_control(seed: int) -> Source:
    """A stream that must pass, and that shares no code with our AES."""
    return _GoodControl(seed)


def bad_control(lab: Lab, seed: int) -> Source:
    """A stream that must fail: ECB of repeated text."""
    return SubjectSource(lab.subject("aes-256-ecb@auto"), "text", seed)


@contextmanager
def _read_command(name: str, command: Command, data_format: Wanted) -> Iterator[Reader]:
    with started(command) as child:
        output = child.output(name)
        enlarge(output.descriptor)

        def pull(count: int) -> bytes:
            data = output.read_some(count, SILENCE_LIMIT_SECONDS)
            if not data and child.exit_status():
                raise CrashError(f"the source died: {child.ending()}")
            return data

        yield Reader(name, pull, data_format)
