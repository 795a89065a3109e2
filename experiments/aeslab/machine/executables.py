"""Finds a user's program as a shell does, or says why it cannot be run."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from aeslab.errors import InputError

# As much as the kernel reads.
_HEAD_BYTES = 256


def locate(words: list[str]) -> tuple[str, list[str]]:
    """The file to execute, and its arguments from the zeroth on."""
    if (path := shutil.which(words[0])) is None:
        raise cannot_start(words[0], _why_not_found(words[0]))
    head = _head(path)
    if head and b"\0" not in head and not head.startswith(b"#!"):
        return "/bin/sh", ["sh", "--", path, *words[1:]]
    if head.startswith(b"#!") and head.partition(b"\n")[0].endswith(b"\r"):
        raise cannot_start(words[0], "its #! line ends in a Windows carriage return")
    return path, words


def why_not_executed(path: str, code: int) -> str:
    """The kernel's error may be about the file's interpreter, and not the file."""
    head = _head(path)
    if head.startswith(b"#!") and (line := head[2:].partition(b"\n")[0].split()):
        interpreter = os.fsdecode(line[0])
        cause = "does not exist" if code == errno.ENOENT else f"cannot run ({os.strerror(code)})"
        return f"its interpreter {interpreter!r} {cause}"
    if code == errno.ENOENT:
        return "its dynamic loader does not exist, so it was built for another system"
    if code == errno.ENOEXEC:
        return "it is neither a program for this machine nor a script"
    return os.strerror(code)


def cannot_start(name: str, reason: str) -> InputError:
    return InputError(f"cannot start {name[:200]!r}: {reason}")


def _why_not_found(name: str) -> str:
    for folder in [""] if os.sep in name else os.get_exec_path():
        with suppress(OSError):
            path = Path(folder, name)
            if not folder and name and path.is_dir():
                return "it is a folder"
            if path.exists() and not path.is_dir():
                return f"{path if folder else 'it'} is not executable"
    if os.sep not in name and shutil.which(name, path=os.curdir):
        return f"there is no such program on the PATH; for the one here, write ./{name}"
    return "there is no such program"


def _head(path: str) -> bytes:
    """A program may be executable without being readable."""
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(_HEAD_BYTES)
    return b""
