"""Reads a subject's ciphertext in pieces, so that memory does not grow with its length."""

import os
import select
import subprocess
import tempfile
from collections.abc import Iterator

from aeslab.errors import AeslabError
from aeslab.processes import Command, check_not_stopping, describe_exit, spawn

SILENCE_LIMIT_SECONDS = 60.0


def read_exactly(command: Command, total_bytes: int, piece_bytes: int = 1 << 20) -> Iterator[bytes]:
    """The first `total_bytes` of a command's output, in pieces of `piece_bytes` and a last rest."""
    with (
        tempfile.TemporaryFile() as errors,
        spawn(command, stdout=subprocess.PIPE, stderr=errors) as child,
    ):
        assert child.stdout is not None
        for start in range(0, total_bytes, piece_bytes):
            wanted = min(piece_bytes, total_bytes - start)
            piece = _read_up_to(command, child.stdout.fileno(), wanted)
            check_not_stopping()
            if len(piece) < wanted:
                status = _exit_status(child)
                errors.seek(0)
                raise AeslabError(
                    f"the stream ended after {start + len(piece):,} of {total_bytes:,} bytes: "
                    + describe_exit(command, status, errors.read())
                )
            yield piece


def _read_up_to(command: Command, descriptor: int, count: int) -> bytes:
    parts = []
    readable = select.poll()
    readable.register(descriptor)
    while count:
        if not readable.poll(SILENCE_LIMIT_SECONDS * 1000):
            raise AeslabError(f"{command.program} wrote nothing for {SILENCE_LIMIT_SECONDS:g} s")
        if not (part := os.read(descriptor, count)):
            break
        parts.append(part)
        count -= len(part)
    return b"".join(parts)


def _exit_status(child: subprocess.Popen[bytes]) -> int:
    try:
        return child.wait(timeout=5)
    except subprocess.TimeoutExpired:
        child.kill()
        return child.wait()
