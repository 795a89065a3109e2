"""Writes a run folder. A task's files appear together, or not at all."""

import csv
import dataclasses
import hashlib
import io
import json
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from aeslab_runs import schema
from aeslab_runs.files import file_lock, write_atomically
from aeslab_runs.schema import Manifest, RunFolderError, StoredTable, Task, TaskOutput, TaskRecord

# Locks and half-written files; nothing in here is part of the run.
WORK_FOLDER = ".work"
# What desktops, file systems and git leave in a folder that its owner sees as empty.
_CLUTTER = re.compile(
    r"(?i)\._|(\.DS_Store|\.localized|Thumbs\.db|desktop\.ini|\.directory|lost\+found|\.(git)?keep)$"
)


class RunWriter:
    """Holds the right to write a folder until it is closed, or its process dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._work = path / WORK_FOLDER
        self._locks = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.close()

    def check_unused(self) -> None:
        try:
            entries = {each.name for each in self.path.iterdir() if not _CLUTTER.match(each.name)}
        except FileNotFoundError:
            return
        except OSError as error:
            raise RunFolderError(f"cannot use {self.path}: {error.strerror}") from error
        if entries & {schema.MANIFEST_FILE, schema.HOSTS_FILE}:
            raise RunFolderError(
                f"{self.path} already holds a run: add --resume, or choose another folder"
            )
        if entries - {WORK_FOLDER}:
            raise RunFolderError(f"{self.path} is not empty: choose another folder")

    def create(self, manifest: Manifest) -> None:
        self.check_unused()
        self.claim([schema.MANIFEST_FILE])
        self.check_unused()
        try:
            # Written in the work folder, so that a kill leaves nothing that blocks a new run.
            write_atomically(self._work / schema.MANIFEST_FILE, _to_json(manifest))
            (self._work / schema.MANIFEST_FILE).rename(self.path / schema.MANIFEST_FILE)
        except OSError as error:
            raise self._cannot_write(error) from error

    def claim(self, suites: Iterable[str]) -> None:
        """Several processes may share a folder, as long as each takes other suites."""
        try:
            self._work.mkdir(parents=True, exist_ok=True)
            for suite in suites:
                self._locks.enter_context(file_lock(self._work / f"{suite}.lock", wait=False))
        except TimeoutError as error:
            raise RunFolderError(f"another aeslab is writing {self.path}") from error
        except OSError as error:
            raise self._cannot_write(error) from error

    def store(self, task: Task, output: TaskOutput, started: str, seconds: float) -> None:
        """Replace whatever an earlier attempt at this task left."""
        staged = self._work / task.folder
        replaced = self._work / f"{task.folder}.old"
        final = self.path / schema.TASKS_FOLDER / task.folder
        try:
            _remove(staged, replaced)
            staged.mkdir()
            tables = {name: _write_table(staged, name, output) for name in output.tables}
            for name, content in output.raw.items():
                (staged / schema.RAW_FOLDER).mkdir(exist_ok=True)
                write_atomically(staged / schema.RAW_FOLDER / Path(name).name, content)
            record = TaskRecord(task.id, started, seconds, tables, output.warnings, output.failures)
            write_atomically(staged / schema.RECORD_FILE, _to_json(record))
            final.parent.mkdir(exist_ok=True)
            if final.exists():
                final.rename(replaced)
            staged.rename(final)
        except OSError as error:
            raise self._cannot_write(error) from error
        finally:
            _remove(staged, replaced)

    def _cannot_write(self, error: OSError) -> RunFolderError:
        file = Path(error.filename or self.path)
        which = f" ({file.name})" if self._work in file.parents else ""
        return RunFolderError(f"cannot write to {self.path}{which}: {error.strerror}")


def _write_table(folder: Path, name: str, output: TaskOutput) -> StoredTable:
    columns = output.tables[name].columns
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([list(columns), *output.rows[name]])
    content = text.getvalue().replace("\r\n", "\n").encode(errors="replace")
    write_atomically(folder / f"{name}.csv", content)
    kinds = {column: kind.__name__ for column, kind in columns.items()}
    return StoredTable(kinds, len(output.rows[name]), hashlib.sha256(content).hexdigest())


def _to_json(value: Any) -> bytes:
    text = json.dumps(dataclasses.asdict(value), indent=1, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
