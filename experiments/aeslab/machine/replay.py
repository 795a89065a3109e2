"""Gives every run of a user's command the same input as the first."""

import fcntl
import os
import re
import select
import stat
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from aeslab.errors import InputError
from aeslab.machine.pauses import waits
from aeslab.machine.pipes import PIPE_BYTES, PipeReader, bulk_pipe, enlarge
from aeslab.machine.sysfs import PROC

MAX_PIPED_BYTES = 1 << 30
_SILENCE_SECONDS = 1.0
_READ_AHEAD_SECONDS = 30.0
_LONGEST_REST_SECONDS = 0.005
_USE_A_FILE = "save it to a file, and give the command that"


class RedirectedFile:
    """Goes back to the offset at which we got it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._offset = descriptor, os.lseek(descriptor, 0, os.SEEK_CUR)
        self._first_version: tuple[int, int] | None = None

    def rewind(self) -> None:
        found = os.fstat(self._descriptor)
        version = (found.st_size, found.st_mtime_ns)
        self._first_version = self._first_version or version
        if version != self._first_version:
            raise InputError(
                "the command's input file has changed, so another run would not get the same input"
            )
        os.lseek(self._descriptor, self._offset, os.SEEK_SET)


class OtherPipe:
    """One beside stdin. It is passed on, since it may be nothing to do with the command."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._was_spent: bool | None = None

    def rewind(self) -> None:
        events = select.poll()
        events.register(self._descriptor, select.POLLIN)
        is_spent = events.poll(0) == [(self._descriptor, select.POLLHUP)]
        if self._was_spent is None:
            self._was_spent = is_spent
        if is_spent and not self._was_spent:
            raise _only_once(self._descriptor)


class PipedInput:
    """What arrives on our stdin is kept in a nameless file, and each run gets it through a pipe.

    `waited` says whether the last run may have been held up by the pipe's writer.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._source = stack, PipeReader("standard input", 0)
        self._start_file()
        self._sent = self._consumed = 0
        self._rest = 0.0
        self._ended = self._overflowed = self.waited = False

    def read_ahead(self) -> None:
        """Up to the end. But a pipe from ssh or CI may stay open, with nothing to wait for."""
        for _ in waits(_READ_AHEAD_SECONDS):
            if self._ended or not any(map(self._source.is_ready, waits(_SILENCE_SECONDS))):
                break
            self._keep_more()
            self._check_limit()
        if self._size > PIPE_BYTES:
            os.fsync(self._file)  # Or the disk would be busy while we measure.

    @contextmanager
    def pipe(self) -> Iterator[IO[bytes]]:
        """One run's stdin, which `feed` fills."""
        self._check_limit()
        size, ended, self._sent = self._size, self._ended, 0
        with bulk_pipe() as (outlet, self._inlet):
            os.set_blocking(self._inlet.fileno(), False)
            yield outlet
            in_pipe = fcntl.ioctl(outlet, termios.FIONREAD, bytes(4))
        self._consumed = self._sent - int.from_bytes(in_pipe, sys.byteorder)
        reached_late_end = self._ended and not ended and self._consumed == self._size
        self.waited = self._consumed > size or reached_late_end or self._overflowed

    def awaited(self) -> Iterator[tuple[int, int]]:
        """The descriptor and the poll event, if any, after which `feed` will not block."""
        if self._sent < self._size:
            yield self._inlet.fileno(), select.POLLOUT
        elif not self._ended:
            yield self._source.descriptor, select.POLLIN
        else:
            self._inlet.close()

    def feed(self) -> None:
        if self._sent == self._size:
            self._keep_more()
            return
        # Our own work is metered too. So we copy nothing, and rest until the pipe is about half
        # empty, instead of waking for each of the command's reads.
        with suppress(BlockingIOError):
            sent = os.sendfile(self._inlet.fileno(), self._file.fileno(), self._sent, PIPE_BYTES)
            self._sent += sent
            if self._sent < self._size:
                is_early = sent < fcntl.fcntl(self._inlet, fcntl.F_GETPIPE_SZ) / 2
                self._rest = (
                    min(_LONGEST_REST_SECONDS, 1.25 * self._rest + 1e-5)
                    if is_early
                    else self._rest / 2
                )
                time.sleep(self._rest)

    def give_back(self) -> int:
        """Returns what the command left unread to the pipe, where a `while read` loop expects it.

        Gives the number of bytes for which that is impossible.
        """
        unread = self._size - self._consumed
        if self._ended and 0 < unread <= PIPE_BYTES:
            with suppress(OSError), ExitStack() as stack:
                inlet = os.open(PROC / "self/fd/0", os.O_WRONLY | os.O_NONBLOCK)
                stack.callback(os.close, inlet)
                enlarge(inlet)
                unread -= os.write(inlet, os.pread(self._file.fileno(), unread, self._consumed))
        return unread

    def _start_file(self) -> None:
        self._file, self._size = self._stack.enter_context(tempfile.TemporaryFile()), 0  # noqa: SIM115

    def _keep_more(self) -> None:
        part = self._source.read_some(PIPE_BYTES)
        self._ended = not part
        if self._size + len(part) > MAX_PIPED_BYTES:
            # A run that is under way still gets all of it, so that its output is whole.
            self._file.close()
            self._start_file()
            self._overflowed, self._sent = True, 0
        try:
            while part:
                written = os.write(self._file.fileno(), part)
                self._size, part = self._size + written, part[written:]
        except OSError as error:
            raise InputError(
                f"cannot keep the piped input in {tempfile.gettempdir()}: {error.strerror};"
                f" set TMPDIR, or {_USE_A_FILE}"
            ) from error

    def _check_limit(self) -> None:
        if self._overflowed:
            raise InputError(
                f"the piped input is past the limit of {MAX_PIPED_BYTES:,} bytes that can be kept"
                f" for each run: {_USE_A_FILE}"
            )


class Inputs:
    """The descriptors that the user gave us. A terminal or a device is passed on as it is."""

    def __init__(self, words: list[str], stack: ExitStack) -> None:
        self.passed_on: list[int] = []
        self.files: list[RedirectedFile | OtherPipe] = []
        self.piped: PipedInput | None = None
        for descriptor in _inherited():
            mode = os.fstat(descriptor).st_mode
            access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
            is_input = access == os.O_RDONLY or (descriptor == 0 and access == os.O_RDWR)
            if is_input and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
                if descriptor == 0:
                    self.piped = PipedInput(stack)
                    continue
                name = re.compile(rf"(/(dev|proc/self)/fd/|<&){descriptor}\b")
                if any(map(name.search, words)):  # As by a shell's <(...).
                    raise _only_once(descriptor)
                self.files.append(OtherPipe(descriptor))
            if is_input and (stat.S_ISREG(mode) or stat.S_ISBLK(mode)):
                self.files.append(RedirectedFile(descriptor))
            self.passed_on.append(descriptor)


def _inherited() -> Iterator[int]:
    """Python opens none of its own files as inheritable."""
    for descriptor in sorted(int(path.name) for path in (PROC / "self/fd").iterdir()):
        with suppress(OSError):
            if descriptor not in (1, 2) and os.get_inheritable(descriptor):
                yield descriptor


def _only_once(descriptor: int) -> InputError:
    return InputError(
        f"/dev/fd/{descriptor} is a pipe, which only the first run could read:"
        f" pipe it to standard input, or {_USE_A_FILE}"
    )
