"""Finds the processes below one, and which of them are stopped."""

from collections.abc import Iterator
from contextlib import suppress

from aeslab.machine.sysfs import PROC, read_value


def descendants(process: int) -> Iterator[int]:
    """None, on a kernel built without CONFIG_PROC_CHILDREN."""
    with suppress(OSError):  # It has just ended.
        for thread in (PROC / str(process) / "task").iterdir():
            for child in map(int, (read_value(thread / "children") or "").split()):
                yield child
                yield from descendants(child)


def is_stopped(process: int) -> bool:
    # The state follows the name, which is in brackets and may hold anything.
    return (read_value(PROC / str(process) / "stat") or "").rpartition(") ")[2].startswith("T")
