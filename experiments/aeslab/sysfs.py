"""Reads the kernel's small text files, any of which may be missing on a given host."""

from pathlib import Path

SYS = Path("/sys")
PROC = Path("/proc")


def read_value(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return None


def read_integer(path: Path) -> int | None:
    try:
        return int(read_value(path) or "")
    except ValueError:
        return None


def read_fields(path: Path) -> dict[str, str]:
    """The first value of each name in a file of `name: value` lines, such as /proc/cpuinfo."""
    fields: dict[str, str] = {}
    for line in (read_value(path) or "").splitlines():
        name, _, value = line.partition(":")
        fields.setdefault(name.strip(), value.strip())
    return fields
