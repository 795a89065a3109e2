"""The report's folder. A new report replaces an earlier one's files, all at once, and no others."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from aeslab_runs.files import file_lock, write_atomically
from aeslab_runs.schema import TASKS_FOLDER, holds_run
from aeslab_runs.signals import signals_deferred
from aeslab_runs.writer import WORK_FOLDER

# Lists the files that a report wrote, and so may replace.
FILE_LIST = ".report-files"
MAIN_FILES = ("report.pdf", "report.html", "summary.json")

_LOCK = ".report-lock"
_STAGING = ".report-staging"
_OWN_NAME = re.compile(r"((tables|figures)/)?\w[\w.-]*")


class ReportFolderError(Exception):
    """The report cannot go where it was asked to. The message is one line."""


def check_folder(folder: Path, names: Iterable[str] = MAIN_FILES) -> None:
    """Refuse an unusable folder early, before the report is made."""
    real = folder.resolve()
    for each in (real, *real.parents):
        in_data = each.name in (TASKS_FOLDER, WORK_FOLDER) and holds_run(each.parent)
        if in_data or (each == real and holds_run(each)):
            raise ReportFolderError(
                f"{folder} holds a run's data: choose another folder, such as RUN/report"
            )
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir():
        raise ReportFolderError(f"cannot write to {folder}: {existing} is not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise ReportFolderError(f"cannot write to {folder}: permission denied")
    own = _own_files(folder)
    for name in names:
        path = folder / name
        if os.path.lexists(path) and (name not in own or path.is_dir()):
            raise ReportFolderError(
                f"{path} is not from an earlier report: move it, or choose another folder"
            )


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    is_new, writing = not folder.exists(), folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with file_lock(folder / _LOCK):
            staging = folder / _STAGING
            try:
                check_folder(folder, files)
                shutil.rmtree(staging, ignore_errors=True)
                for name, content in files.items():
                    writing = folder / name
                    (staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
                    (staging / "new" / name).write_bytes(content)
                writing = folder
                with signals_deferred():
                    _swap(folder, staging, files)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                # Safe while the lock is held: a waiter that finds its file deleted opens a new one.
                with suppress(OSError):
                    (folder / _LOCK).unlink()
    except OSError as error:
        raise ReportFolderError(f"cannot write to {writing}: {error.strerror}") from error
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Succeeds only if nothing was put there.


def _swap(folder: Path, staging: Path, new: Collection[str]) -> None:
    """Every old file leaves before a new one arrives, and an error puts them all back."""
    old = {name for name in _own_files(folder) if (folder / name).is_file()}
    moves = [(folder / name, staging / "old" / name) for name in sorted(old)]
    moves += [(staging / "new" / name, folder / name) for name in new]
    _write_file_list(folder, {*old, *new})
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.rename(source)
        _write_file_list(folder, old)
        raise
    _write_file_list(folder, new)


def _own_files(folder: Path) -> set[str]:
    try:
        lines = (folder / FILE_LIST).read_text("utf-8-sig", errors="replace").splitlines()
    except OSError:
        return set()
    return {line for line in lines if _OWN_NAME.fullmatch(line)}


def _write_file_list(folder: Path, names: Collection[str]) -> None:
    if names:
        lines = "".join(f"{name}\n" for name in sorted(names))
        write_atomically(folder / FILE_LIST, lines.encode())
    else:
        (folder / FILE_LIST).unlink(missing_ok=True)
