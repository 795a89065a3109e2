"""Drives `probe record`, which runs each operation in a fresh copy of one process."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from os import fsdecode
from subprocess import PIPE, CompletedProcess
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aeslab.errors import AeslabError
from aeslab.machine.pipes import Child, started
from aeslab.subjects import Subject
from aeslab.subjects.engine import cause_of

_MAX_BREAKPOINTS = 1 << 14
# Each time costs two steps, so a branch in a long loop is not watched to its end.
_WATCHED_REPEATS = 15
_THREAD = "it uses a thread or another process, whose instructions cannot be followed"
_FORBIDDEN = "ptrace refused to single-step it"


class Call(IntEnum):
    KEY_SETUP = 0
    ENCRYPT = 1
    DECRYPT = 2
    PLANTED_BRANCH = 3
    PLANTED_LOOKUP = 4


class ObstacleError(Exception):
    """Why the runs of an operation cannot be compared."""


class RefusedError(AeslabError):
    """The cipher gave an error for its input, without crashing."""


@dataclass(frozen=True)
class Request:
    """To decrypt, `text` has its tag behind it. A stream's `lead_bytes` get a call of their own."""

    call: Call
    key: bytes
    text: bytes = b""
    aad_bytes: int = 0
    lead_bytes: int = 0


class Breakpoint(NamedTuple):
    """With `usual_next` it is on a branch, and counts only if that goes elsewhere."""

    address: int
    usual_next: int = 0


@dataclass(frozen=True)
class Segment:
    """Of a loaded file's code. An address less `bias` is the one that the file has."""

    bias: int
    start: int
    end: int
    path: str


@dataclass
class Record:
    """A row of `steps` has the registers before an instruction, and then its first 16 bytes."""

    steps: NDArray[np.uint64]
    vectors: dict[int, bytes]
    """The vector registers at each step that is a gather or a scatter."""
    returned: bool
    authentic: bool
    output: bytes


class Recorder:
    def __init__(self, subject: Subject, child: Child) -> None:
        self._subject, self._child = subject, child
        self._frames = child.output("the cipher")
        self.segments: list[Segment] = []
        while (frame := self._next_frame())[0] == "O":
            bias, start, end = struct.unpack_from("<3Q", frame[1])
            self.segments.append(Segment(bias, start, end, fsdecode(frame[1][24:])))
        self._has_threads = frame[0] == "T"
        self._step_words = int.from_bytes(frame[1], "little") // 8

    def segment_of(self, address: int) -> Segment | None:
        return next((each for each in self.segments if each.start <= address < each.end), None)

    def trace(self, request: Request, max_steps: int) -> Record:
        if request.call < Call.PLANTED_BRANCH and self._has_threads:
            raise ObstacleError(_THREAD)
        record = self._ask(request, max_steps, ())
        if not record.returned:
            raise ObstacleError(f"one run takes more than trace.max_steps, {max_steps:,}")
        return record

    def run(self, request: Request, breakpoints: Sequence[Breakpoint] = ()) -> Record:
        """At full speed. It has not `returned` if it reached one of the breakpoints."""
        if self._has_threads:
            raise ObstacleError(_THREAD)
        return self._ask(request, 0, breakpoints[:_MAX_BREAKPOINTS])

    def _ask(self, request: Request, max_steps: int, breakpoints: Sequence[Breakpoint]) -> Record:
        tag_bytes = self._subject.cipher.tag_bytes
        text = request.text if request.call == Call.DECRYPT else request.text + bytes(tag_bytes)
        lengths = len(text) - tag_bytes, request.aad_bytes, request.lead_bytes
        head = struct.pack("<6I", request.call, *lengths, max_steps, len(breakpoints))
        tail = b"".join(struct.pack("<QQI4x", *each, _WATCHED_REPEATS) for each in breakpoints)
        assert self._child.process.stdin is not None
        with suppress(BrokenPipeError):  # The next frame says why.
            self._child.process.stdin.write(head + request.key + text + tail)
            self._child.process.stdin.flush()
        steps, vectors = bytearray(), {}
        while (frame := self._next_frame())[0] in "SV":
            if frame[0] == "S":
                steps += frame[1]
            else:
                vectors[int.from_bytes(frame[1][:8], "little")] = frame[1][8:]
        state, result = frame
        if state in "TF":
            raise ObstacleError(_THREAD if state == "T" else _FORBIDDEN)
        if state == "D":
            raise (AeslabError if result[0] else RefusedError)(self._cause(-result[0]))
        rows = np.frombuffer(steps, np.uint64).reshape(-1, self._step_words)
        return Record(rows, vectors, state == "R", bool(result[1]), result[2:])

    def _next_frame(self) -> tuple[str, bytes]:
        timeout = self._subject.timeout_seconds
        if len(header := self._frames.read(8, timeout)) == 8:
            kind, length = struct.unpack("<II", header)
            if len(content := self._frames.read(length, timeout)) == length:
                return chr(kind), content
        raise AeslabError(self._cause(self._child.exit_status() or 0))

    def _cause(self, status: int) -> str:
        said = self._child.stderr()
        self._child.errors.seek(0)
        self._child.errors.truncate()
        return cause_of(self._child.command, CompletedProcess((), status, b"", said), "the cipher")


@contextmanager
def recording(subject: Subject, longest_bytes: int) -> Iterator[Recorder]:
    with started(subject.record_command(longest_bytes), stdin=PIPE) as child:
        yield Recorder(subject, child)
