"""Where a battery's bits come from: a subject, a file, stdin, a command or a control."""

import fcntl
import functools
import math
import os
import select
import stat
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from aeslab import control_stream
from aeslab.errors import AeslabError, InputError
from aeslab.lab import Lab
from aeslab.processes import Command, check_not_stopping, describe_exit, spawn
from aeslab.seeds import derive_bytes
from aeslab.settings import Profile
from aeslab.source_formats import Format, Reader
from aeslab.streams import SILENCE_LIMIT_SECONDS
from aeslab.subjects import Cipher, Pattern, Subject

__all__ = [
    "BAD_CONTROL_SUBJECT",
    "CommandSource",
    "FileSource",
    "Reader",
    "Source",
    "StdinSource",
    "SubjectSource",
    "bad_control",
    "default_pattern",
    "good_control",
]

BAD_CONTROL_SUBJECT = "aes-256-ecb@auto"
_PIPE_BYTES = 1 << 20
_POLL_MILLISECONDS = 200


class Source(ABC):
    """A seeded source gives an independent stream for each set of labels.

    Any other has one stream and ignores the labels: opening it again repeats a file, and may
    repeat a command, so fresh data comes only from reading on.
    """

    name: str
    is_seeded = False

    @property
    def size_bits(self) -> int | None:
        """The decoded size of a finite file."""
        return None

    @property
    def size_bytes(self) -> int | None:
        return None if self.size_bits is None else self.size_bits // 8

    def command(self, *labels: str | int, limit_bytes: int | None = None) -> Command:
        """Writes what `open` would read with the same labels. Seeded sources only."""
        raise ValueError(f"{self.name} is not seeded")

    @abstractmethod
    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        """A producer that dies is an AeslabError from `read`; one that just ends reads short."""


class SubjectSource(Source):
    is_seeded = True

    def __init__(self, subject: Subject, pattern: Pattern, seed: int) -> None:
        self.name = subject.name
        self.subject = subject
        self.pattern = pattern
        self.seed = seed

    def command(self, *labels: str | int, limit_bytes: int | None = None) -> Command:
        cipher = self.subject.cipher
        key = derive_bytes(self.seed, cipher.key_bytes, "source", *labels, "key")
        iv = derive_bytes(self.seed, cipher.iv_bytes, "source", *labels, "iv")
        return self.subject.stream_command(key, iv, self.pattern, limit_bytes)

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        return _read_command(self.name, self.command(*labels), "binary")


class CommandSource(Source):
    def __init__(self, name: str, command: Command, data_format: Format = "auto") -> None:
        self.name = name
        self._command = command
        self._format = data_format

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        return _read_command(self.name, self._command, self._format)


class StdinSource(Source):
    name = "stdin"

    def __init__(self, data_format: Format = "auto") -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped to stdin")
        self._format = data_format

    def open(self, *labels: str | int) -> AbstractContextManager[Reader]:
        pull = functools.partial(_pull, self.name, sys.stdin.fileno(), math.inf)
        return nullcontext(Reader(self.name, pull, self._format))


class FileSource(Source):
    """A file, or a device or named pipe, which has no size."""

    def __init__(self, path: Path, data_format: Format = "auto") -> None:
        self.name = str(path)
        self.path = path
        self._format = data_format
        try:
            self._status = path.stat()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if stat.S_ISDIR(self._status.st_mode):
            raise InputError(f"cannot read {path}: it is a folder")

    @functools.cached_property
    def size_bits(self) -> int | None:
        if not stat.S_ISREG(self._status.st_mode):
            return None
        with self.open() as reader:
            if reader.format == "binary":
                return 8 * self._status.st_size
            while reader.read(_PIPE_BYTES):
                pass
            return reader.bits_read

    @contextmanager
    def open(self, *labels: str | int) -> Iterator[Reader]:
        try:
            file = self.path.open("rb", buffering=0)
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error
        with file:
            pull = functools.partial(_pull, self.name, file.fileno(), math.inf)
            yield Reader(self.name, pull, self._format)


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


def bad_control(lab_or_profile: Lab | Profile, seed: int) -> Source:
    """A stream that must fail: ECB of repeated text."""
    lab = lab_or_profile if isinstance(lab_or_profile, Lab) else Lab(lab_or_profile, seed)
    return SubjectSource(lab.subject(BAD_CONTROL_SUBJECT), "text", seed)


def default_pattern(cipher: Cipher) -> Pattern:
    """The plaintext that a battery encrypts: a repeated message, as in the published study."""
    return "text"


@contextmanager
def _read_command(name: str, command: Command, data_format: Format) -> Iterator[Reader]:
    with (
        tempfile.TemporaryFile() as errors,
        spawn(command, stdout=subprocess.PIPE, stderr=errors) as child,
    ):
        assert child.stdout is not None
        descriptor = child.stdout.fileno()
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

        def pull(count: int) -> bytes:
            data = _pull(name, descriptor, SILENCE_LIMIT_SECONDS, count)
            if len(data) < count:
                check_not_stopping()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(timeout=5)
                if child.returncode:
                    errors.seek(0)
                    ending = describe_exit(command, child.returncode, errors.read())
                    raise AeslabError(f"the source died: {ending}")
            return data

        yield Reader(name, pull, data_format)


def _pull(name: str, descriptor: int, patience_seconds: float, count: int) -> bytes:
    parts = []
    readable = select.poll()
    readable.register(descriptor, select.POLLIN)
    while count:
        deadline = time.monotonic() + patience_seconds
        check_not_stopping()
        while not readable.poll(_POLL_MILLISECONDS):
            check_not_stopping()
            if time.monotonic() > deadline:
                raise AeslabError(f"{name} wrote nothing for {patience_seconds:g} s")
        if not (part := os.read(descriptor, min(count, _PIPE_BYTES))):
            break
        parts.append(part)
        count -= len(part)
    return b"".join(parts)
