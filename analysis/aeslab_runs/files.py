"""Atomic writes and file locks."""

import os
import secrets
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any


@contextmanager
def atomic_file(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """As `open`, but `path` changes only once the block has ended without an error."""
    partial = path.with_name(f".aeslab-{secrets.token_hex(6)}.partial")
    try:
        with partial.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    """Leave `path` either as it was or complete. Raises OSError naming `path`."""
    with atomic_file(path) as file:
        file.write(content)


def file_lock(path: Path, wait: bool = True) -> AbstractContextManager[object]:
    """An exclusive lock. Without `wait`, entering raises TimeoutError if another holds it."""
    # The import is slow, and warns on a system that has only lock files and no flock.
    with warnings.catch_warnings(action="ignore"):
        import filelock
    return filelock.FileLock(path, thread_local=False, blocking=wait)
