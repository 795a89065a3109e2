"""Drives a subject's timed loop through its handshake, which keeps start-up out of the window."""

import csv
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from aeslab.errors import AeslabError
from aeslab.processes import Command, check_not_stopping, describe_exit, spawn

PATIENCE_SECONDS = 30.0


@dataclass(frozen=True)
class Sample:
    """All threads and streams together. `start_seconds` is on the clock of time.monotonic()."""

    start_seconds: float
    bytes: int
    seconds: float
    cpu_seconds: float
    ticks: float | None
    cycles: float | None
    cycle_source: str


class TimedLoop:
    """A warmed-up process that idles until it is told to work."""

    def __init__(self, command: Command, child: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        assert child.stdin is not None and child.stdout is not None
        self._command, self._child, self._errors = command, child, errors
        self._orders, self._answers = child.stdin.fileno(), child.stdout.fileno()
        self._header = self._read_until("ready", PATIENCE_SECONDS)

    def run(self, seconds: float) -> list[Sample]:
        """Work for that long, and return the samples."""
        with suppress(BrokenPipeError):  # Reading will say why it died.
            os.write(self._orders, f"go {seconds:.6f}\n".encode())
        lines = self._read_until("done", seconds + PATIENCE_SECONDS)
        try:
            samples = [_parse_sample(row) for row in csv.DictReader(self._header[-1:] + lines)]
        except (KeyError, TypeError, ValueError) as error:
            raise AeslabError(f"{self._command.program} printed an unreadable sample") from error
        if not samples:
            raise AeslabError(f"{self._command.program} took no sample")
        return samples

    def _read_until(self, last_line: str, timeout: float) -> list[str]:
        deadline = time.monotonic() + timeout
        readable = select.poll()
        readable.register(self._answers)
        text = bytearray()
        while not text.endswith(f"{last_line}\n".encode()):
            if not readable.poll(max(0, deadline - time.monotonic()) * 1000):
                raise AeslabError(f"{self._command.program} hung: no answer in {timeout:g} s")
            part = os.read(self._answers, 1 << 16)
            check_not_stopping()
            if not part:
                status = self._child.wait(PATIENCE_SECONDS)
                self._errors.seek(0)
                raise AeslabError(describe_exit(self._command, status, self._errors.read()))
            text += part
        return text.decode(errors="replace").splitlines()[:-1]


@contextmanager
def timed_loop(bench_command: Command, *, cycles: bool = True) -> Iterator[TimedLoop]:
    """Without `cycles`, nothing but the cipher runs between samples, as energy windows need."""
    command = bench_command.with_arguments("--handshake", *([] if cycles else ["--no-cycles"]))
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        spawn(command, stdin=pipe, stdout=pipe, stderr=errors) as child,
    ):
        yield TimedLoop(command, child, errors)


def _parse_sample(row: dict[str, str]) -> Sample:
    return Sample(
        start_seconds=float(row["start_seconds"]),
        bytes=int(row["bytes"]),
        seconds=float(row["seconds"]),
        cpu_seconds=float(row["cpu_seconds"]),
        ticks=float(row["ticks"]) if row["ticks"] else None,
        cycles=float(row["cycles"]) if row["cycles"] else None,
        cycle_source=row["cycle_source"],
    )
