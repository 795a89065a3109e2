"""Temporary files that say where they are when the disk is full."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO


@contextmanager
def naming(name: object) -> Iterator[None]:
    """The error of a failed read or write has no file name, so this gives it one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(name)
        raise


def check_room(file: IO[bytes]) -> None:
    """Raises the error that a child met in writing `file`, which it may not have reported."""
    size = os.fstat(file.fileno()).st_size
    os.pwrite(file.fileno(), b"\0", size)
    os.ftruncate(file.fileno(), size)


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    name = f"a temporary file in {tempfile.gettempdir()} (TMPDIR)"
    with naming(name), tempfile.TemporaryFile() as file:
        yield file
