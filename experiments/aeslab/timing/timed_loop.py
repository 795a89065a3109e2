"""Drives a subject's timed loop through its handshake, which keeps start-up out of the window."""

import csv
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import msgspec

from aeslab.errors import AeslabError
from aeslab.machine.pauses import look_for_stop, waits
from aeslab.machine.pipes import Child, started
from aeslab.machine.processes import Command, silence

TIMEOUT_SECONDS = 30.0


@dataclass(frozen=True)
class Sample:
    """All threads and streams together. `start_seconds` is on the clock of time.monotonic()."""

    start_seconds: float
    bytes: int
    seconds: float
    cpu_seconds: float
    ticks: float | None = None
    cycles: float | None = None
    cycle_source: str = ""
    issue_width: float | None = None


def parse_samples(rows: Iterable[dict[str, str]], program: str) -> list[Sample]:
    try:
        filled = [{name: cell for name, cell in row.items() if cell} for row in rows]
        samples = msgspec.convert(filled, list[Sample], strict=False)
    except msgspec.ValidationError as error:
        raise AeslabError(f"{program} printed an unreadable sample") from error
    if not samples:
        raise AeslabError(f"{program} took no sample")
    return samples


class TimedLoop:
    """A warmed-up process that idles until it is told to work."""

    def __init__(self, child: Child) -> None:
        assert child.process.stdin is not None
        self._child, self._program = child, child.command.program
        self._input, self._output = child.process.stdin.fileno(), child.output()
        self._header = self._read_until("ready", TIMEOUT_SECONDS)

    def run(self, seconds: float) -> list[Sample]:
        """Work for that long, and return the samples."""
        command = self._child.command
        with silence(command.site, seconds + TIMEOUT_SECONDS):
            with suppress(BrokenPipeError):  # Reading will say why it died.
                os.write(self._input, f"go {seconds:.6f}\n".encode())
            lines = self._read_until("done", seconds + TIMEOUT_SECONDS)
        samples = parse_samples(csv.DictReader(self._header[-1:] + lines), self._program)
        if not command.site:
            return samples
        return [replace(s, start_seconds=command.our_time(s.start_seconds)) for s in samples]

    def _read_until(self, last_line: str, timeout: float) -> list[str]:
        text = bytearray()
        for seconds in waits(timeout):
            if not self._output.is_ready(seconds):
                look_for_stop(self._child.process.pid)  # The cipher may be a command.
                continue
            if not (part := self._output.read_some(1 << 16)):
                raise AeslabError(self._child.ending())
            text += part
            if text.endswith(f"{last_line}\n".encode()):
                return text.decode(errors="replace").splitlines()[:-1]
        raise AeslabError(f"{self._program} hung: no answer in {timeout:g} s")


@contextmanager
def timed_loop(bench_command: Command, *, cycles: bool = True) -> Iterator[TimedLoop]:
    """Without `cycles`, nothing but the cipher runs between samples, as energy windows need."""
    command = bench_command.with_arguments("--handshake", *([] if cycles else ["--no-cycles"]))
    with started(command, stdin=subprocess.PIPE) as child:
        yield TimedLoop(child)
