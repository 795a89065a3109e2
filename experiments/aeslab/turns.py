"""Keeps timing and energy tasks from overlapping with any other aeslab work on this machine."""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# A folder can be locked by every user without being writable, and leaves no file behind.
_DEFAULT_LOCK_FOLDER = "/run/lock"
_FOLDER_VARIABLE = "AESLAB_LOCK_FOLDER"


@contextmanager
def machine_turn(exclusive: bool, on_wait: Callable[[], None]) -> Iterator[None]:
    """Wait until the machine is ours alone, or until nobody else has it alone."""
    candidates = (os.environ.get(_FOLDER_VARIABLE), _DEFAULT_LOCK_FOLDER, "/")
    folder = next(path for path in candidates if path and Path(path).is_dir())
    descriptor = os.open(folder, os.O_RDONLY)
    kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def children_share_our_turn() -> Iterator[None]:
    """An aeslab that we start and wait for would otherwise wait for us, for ever."""
    earlier = os.environ.get(_FOLDER_VARIABLE)
    with tempfile.TemporaryDirectory() as folder:
        os.environ[_FOLDER_VARIABLE] = folder
        try:
            yield
        finally:
            del os.environ[_FOLDER_VARIABLE]
            if earlier is not None:
                os.environ[_FOLDER_VARIABLE] = earlier
