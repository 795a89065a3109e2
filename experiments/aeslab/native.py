"""Finds the compiled parts of the package, and programs that set-up unpacked beside them."""

import ctypes
import functools
import hashlib
import os
import shutil
from pathlib import Path

from aeslab.errors import AeslabError

_PACKAGE = Path(__file__).parent
FOLDER = _PACKAGE / "_native"
# A wheel carries a copy of what a checkout has around the package.
SOURCES = _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parents[1]
# `make setup` leaves launchers here for programs that it obtained without root.
UNPACKED_PROGRAMS = FOLDER / "bin"


def native_file(name: str) -> Path:
    path = FOLDER / name
    if not path.is_file():
        raise AeslabError(f"{name} has not been built: run `make setup`")
    if os.statvfs(path).f_flag & os.ST_NOEXEC:
        raise AeslabError(
            f"{name} cannot run: {FOLDER} is mounted noexec; install aeslab elsewhere"
        )
    return path


@functools.cache
def load_library(name: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(native_file(name)))
    except OSError as error:
        raise AeslabError(f"cannot load {name} ({error}): run `make setup`") from error


def find_program(name: str) -> str | None:
    """The system's copy of an outside program, or else the one that set-up unpacked."""
    folders = [os.environ.get("PATH", os.defpath), "/usr/sbin", str(UNPACKED_PROGRAMS)]
    return shutil.which(name, path=os.pathsep.join(folders))


def binary_hashes() -> dict[str, str]:
    files = sorted(path for path in FOLDER.glob("*") if path.is_file())
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
