"""Reads a run folder. Damage is listed, and everything undamaged is still returned."""

import csv
import hashlib
import io
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from aeslab_runs import schema
from aeslab_runs.schema import Cell, DamagedFileError, Manifest, RunFolderError, Task

T = TypeVar("T")

MAX_FILE_BYTES = 1_000_000_000
_MAX_DIGITS = 100


@dataclass
class Run:
    path: Path
    manifest: Manifest
    records: dict[str, schema.TaskRecord] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)
    """One line for each file that could not be used. It grows as tables are read."""
    task_damage: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)
    """The lines of `damage` that concern a task's files, by the task's id."""
    _tables_read: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    def task_folder(self, task: Task) -> Path:
        return self.path / schema.TASKS_FOLDER / task.folder

    def unfinished(self) -> list[Task]:
        """The planned tasks that left no record."""
        return [task for task in self.manifest.plan if task.id not in self.records]

    def failures(self) -> list[tuple[Task, schema.Failure]]:
        return [(task, failure) for task, record in self._done() for failure in record.failures]

    def warnings(self) -> list[schema.Notice]:
        from_tasks = [notice for _, record in self._done() for notice in record.warnings]
        return list(dict.fromkeys(self.manifest.warnings + from_tasks))

    def table_names(self) -> list[str]:
        return sorted({name for _, record in self._done() for name in record.tables})

    def read_table(self, name: str) -> dict[str, list[Cell]]:
        """One table's columns, joined over all tasks in the plan's order; {} if there is none."""
        self._tables_read.add(name)
        joined: dict[str, list[Cell]] = {}
        for task, record in self._done():
            if name in record.tables:
                for column, cells in self._columns(task, name, record.tables[name]).items():
                    joined.setdefault(column, []).extend(cells)
        return joined

    def check_tables(self) -> None:
        """Read the tables that nothing has asked for yet, so that `damage` is complete."""
        for name in self.table_names():
            if name not in self._tables_read:
                self.read_table(name)

    def is_intact(self, task: Task) -> bool:
        """Whether the task finished without a failure and all its tables can be read."""
        record = self.records.get(task.id)
        if record is None or record.failures:
            return False
        return all(self._columns(task, name, stored) for name, stored in record.tables.items())

    def _done(self) -> Iterator[tuple[Task, schema.TaskRecord]]:
        for task in self.manifest.plan:
            if task.id in self.records:
                yield task, self.records[task.id]

    def _columns(self, task: Task, name: str, stored: schema.StoredTable) -> dict[str, list[Cell]]:
        try:
            return _read_csv(self.task_folder(task) / f"{Path(name).name}.csv", stored)
        except DamagedFileError as error:
            self._note_damage(error, task)
            return {}

    def _note_damage(self, error: DamagedFileError, task: Task) -> None:
        if (line := str(error)) not in self.damage:
            self.damage.append(line)
            self.task_damage.setdefault(task.id, []).append(line)


def read_run(path: str | os.PathLike[str]) -> Run:
    """Raise RunFolderError only if the manifest is unusable."""
    run = Run(Path(path), read_manifest(Path(path)))
    for task in run.manifest.plan:
        if run.task_folder(task).is_dir():
            file = run.task_folder(task) / schema.RECORD_FILE
            try:
                run.records[task.id] = read_typed(schema.TaskRecord, file)
            except DamagedFileError as error:
                run._note_damage(error, task)
    return run


def find_runs(path: str | os.PathLike[str]) -> list[Path]:
    """The folder itself or, where it gathers several hosts, the run folder of each."""
    folder = Path(path)
    is_run = os.path.lexists(folder / schema.MANIFEST_FILE)
    if is_run or not os.path.lexists(folder / schema.HOSTS_FILE):
        return [folder]
    return sorted(file.parent for file in folder.glob(f"[!.]*/{schema.MANIFEST_FILE}")) or [folder]


def read_manifest(folder: Path) -> Manifest:
    file = folder / schema.MANIFEST_FILE
    if not os.path.lexists(file):
        raise RunFolderError(f"{folder} is not a run folder: it has no {schema.MANIFEST_FILE}")
    data = _read_json(file)
    version = data.get("format_version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise DamagedFileError(f"{file}: 'format_version' is missing or is not a version")
    if version > schema.FORMAT_VERSION:
        needed = data.get("aeslab_version", "a newer release")
        raise RunFolderError(
            f"{folder} has format version {version} and this aeslab reads up to"
            f" {schema.FORMAT_VERSION}: it needs aeslab {needed} or later"
        )
    manifest = _convert(Manifest, file, data)
    for task in manifest.plan:
        if not isinstance(manifest.profile.get(task.suite, {}), dict):
            raise DamagedFileError(f"{file}: the settings of {task.suite!a} are not a table")
    return manifest


def read_typed(kind: type[T], file: Path) -> T:
    """A JSON file as a dataclass. DamagedFileError names the line or field at fault."""
    return _convert(kind, file, _read_json(file))


def _read_text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise DamagedFileError(f"{file}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
        data = file.read_bytes()
        # A copy through Windows or git may have gained a BOM and CRLF; neither is damage.
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise DamagedFileError(f"{file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DamagedFileError(f"{file}, line {line}: not UTF-8 text") from error


def _read_json(file: Path) -> Any:
    try:
        return json.loads(_read_text(file), parse_int=_integer)
    except json.JSONDecodeError as error:
        raise DamagedFileError(f"{file}, line {error.lineno}: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise DamagedFileError(f"{file}: not JSON of a usable size") from error


def _integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        raise ValueError("too many digits")
    return int(digits)


def _convert(kind: type[T], file: Path, data: object) -> T:
    """Unknown fields are ignored, so that a later release may add some."""
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise DamagedFileError(f"{file}: {error}") from error


def _read_csv(file: Path, stored: schema.StoredTable) -> dict[str, list[Cell]]:
    text = _read_text(file)
    kinds = [schema.CELL_TYPES.get(kind, str) for kind in stored.columns.values()]
    columns: list[list[Cell]] = [[] for _ in kinds]
    csv.field_size_limit(MAX_FILE_BYTES)  # A wide block's table of flips is one field.
    lines = csv.reader(io.StringIO(text, newline=""), strict=True)
    rows = 0
    try:
        if next(lines, None) != list(stored.columns):
            raise ValueError(f"the header should be {','.join(stored.columns)}")
        for row in lines:
            if len(row) != len(kinds):
                raise ValueError(f"{len(row)} cells where {len(kinds)} belong")
            for column, kind, cell in zip(columns, kinds, row, strict=True):
                column.append(kind(cell) if cell or kind is str else None)
            rows += 1
        if rows != stored.rows:
            raise ValueError(f"the file has {rows} rows, and {stored.rows} were written")
    except (ValueError, csv.Error) as error:
        raise DamagedFileError(f"{file}, line {max(lines.line_num, 1)}: {error}") from error
    if hashlib.sha256(text.encode()).hexdigest() != stored.sha256:
        raise DamagedFileError(f"{file}: changed since it was written (its checksum differs)")
    return dict(zip(stored.columns, columns, strict=True))
