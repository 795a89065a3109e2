"""Finds the processes above and below one, and which of them are stopped."""

import os
from collections.abc import Iterator
from contextlib import suppress

from aeslab.machine.sysfs import PROC, read_fields, read_value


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


def is_supervised() -> bool:
    """Whether we are part of a command that `aeslab energy` measures."""
    process = str(os.getppid())
    while process != "0":
        if "probe\0supervise\0--socket=" in (read_value(PROC / process / "cmdline") or ""):
            return True
        process = read_fields(PROC / process / "status").get("PPid", "0")
    return False
