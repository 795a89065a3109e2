"""What a run folder holds. docs/formats.md describes the files."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
HOSTS_FILE = "hosts.json"
RECORD_FILE = "task.json"
TASKS_FOLDER = "tasks"
RAW_FOLDER = "raw"
RUN_ONCE = "run-once"
"""The code of a Skip whose statistics are in another host's run."""
OVER_BUDGET = "over-budget"
"""The code of a Skip for a slow cipher that got a part of a suite."""
RAISE_BUDGET = "raise budget_seconds"
"""The remedy of every Skip that is due to a cipher's speed."""

Cell = str | int | float | None
CellType = type[str] | type[int] | type[float]
CELL_TYPES: dict[str, CellType] = {"str": str, "int": int, "float": float}


def holds_run(folder: Path) -> bool:
    return os.path.lexists(folder / MANIFEST_FILE) or os.path.lexists(folder / HOSTS_FILE)


class RunFolderError(Exception):
    """A run folder cannot be read or written. The message is one line that names the cause."""


class DamagedFileError(RunFolderError):
    """One file is unusable, as opposed to a wrong path or a newer format."""


@dataclass(frozen=True)
class Notice:
    """A warning: a stable code, a sentence and a remedy."""

    code: str
    message: str
    remedy: str


@dataclass(frozen=True)
class Skip:
    """Something that was asked for and not done. Without a subject, it is the whole suite.

    `code` is a stable name for the kind of reason, where a program needs one.
    """

    suite: str
    reason: str
    remedy: str = ""
    subject: str = ""
    code: str = ""


@dataclass(frozen=True)
class Failure:
    """Why a task, or one subject's part of it, gave no result."""

    cause: str
    subject: str = ""


@dataclass(frozen=True)
class Task:
    """The unit of work, progress and resume.

    `expected_seconds` is a guess that orders the work and drives the progress bar. An `exclusive`
    task has the machine to itself. `params` must survive a round trip through JSON.
    """

    suite: str
    name: str
    expected_seconds: float
    params: dict[str, Any] = field(default_factory=dict)
    exclusive: bool = False

    @property
    def id(self) -> str:
        return f"{self.suite}/{self.name}"

    @property
    def folder(self) -> str:
        """A file name that is safe everywhere; the digest keeps similar ids apart."""
        readable = re.sub(r"[^A-Za-z0-9@]+", "-", self.id)[:80].strip("-")
        digest = hashlib.sha256(self.id.encode(errors="backslashreplace")).hexdigest()
        return f"{readable}-{digest[:8]}"


@dataclass(frozen=True)
class Table:
    """A table of raw observations. Its name is unique across suites; units go in column names."""

    name: str
    columns: Mapping[str, CellType]


@dataclass
class TaskOutput:
    """What a task observed, held in memory until the runner stores all of it at once."""

    tables: dict[str, Table] = field(default_factory=dict)
    rows: dict[str, list[tuple[Cell, ...]]] = field(default_factory=dict)
    raw: dict[str, bytes] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def add(self, table: Table, /, **cells: Any) -> None:
        """Append a row. Every column must be given; None stands for "unknown"."""
        if cells.keys() != table.columns.keys():
            wrong = sorted(cells.keys() ^ table.columns.keys())
            raise ValueError(f"table {table.name}: missing or unknown columns {wrong}")
        row = tuple(
            None if cells[column] is None else kind(cells[column])
            for column, kind in table.columns.items()
        )
        self.tables[table.name] = table
        self.rows.setdefault(table.name, []).append(row)


@dataclass(frozen=True)
class StoredTable:
    """Describes a task's CSV file, so that a reader can check it without knowing the suite."""

    columns: dict[str, str]
    rows: int
    sha256: str


@dataclass(frozen=True)
class TaskRecord:
    id: str
    started: str
    seconds: float
    tables: dict[str, StoredTable]
    warnings: list[Notice]
    failures: list[Failure]


@dataclass(frozen=True)
class Manifest:
    """Everything that is known before the first task starts. It is written once."""

    aeslab_version: str
    created: str
    label: str
    seed: int
    profile: dict[str, Any]
    command: list[str]
    host: dict[str, Any]
    build: dict[str, Any]
    tools: dict[str, str]
    subjects: dict[str, dict[str, Any]]
    plan: list[Task]
    skipped: list[Skip]
    warnings: list[Notice]
    format_version: int = FORMAT_VERSION
