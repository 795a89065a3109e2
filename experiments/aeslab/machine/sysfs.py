"""Reads the kernel's small text files, any of which may be missing on a given host."""

import os
from pathlib import Path

SYS = Path("/sys")
PROC = Path("/proc")
# Docker hides powercap in /sys, so a container gets the host's under this root.
HOST_SYS = Path("/host/sys")

_PAGE_BYTES = 4096
_held_open: dict[Path, int] = {}


def hold_open(path: Path) -> None:
    """Open a root-only sensor now, so that `read_sensor` can still read it after we drop root."""
    _held_open[path] = os.open(path, os.O_RDONLY)


def read_sensor(path: Path) -> str:
    """A fresh reading. Raises OSError, whose cause tells a missing sensor from a forbidden one."""
    if path in _held_open:
        return os.pread(_held_open[path], _PAGE_BYTES, 0).decode(errors="replace").strip()
    return read_text(path)


def read_text(path: Path) -> str:
    """Raises OSError."""
    # Python's file objects return None for EAGAIN, which is how a powered-down sensor answers.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        content = b"".join(iter(lambda: os.read(descriptor, _PAGE_BYTES), b""))
    finally:
        os.close(descriptor)
    return content.decode(errors="replace").strip("\0 \n")


def read_value(path: Path) -> str | None:
    """None if it cannot be read, for whatever reason."""
    try:
        return read_text(path)
    except OSError:
        return None


def read_integer(path: Path, base: int = 10) -> int | None:
    try:
        return int(read_value(path) or "", base)
    except ValueError:
        return None


def read_fields(path: Path, separator: str = ":") -> dict[str, str]:
    """The first value of each name in a file of `name: value` lines, such as /proc/cpuinfo."""
    fields: dict[str, str] = {}
    for line in (read_value(path) or "").splitlines():
        name, _, value = line.partition(separator)
        fields.setdefault(name.strip(), value.strip())
    return fields
