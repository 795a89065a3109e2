"""The run folder: its schema, reader and writer."""

from aeslab_runs.files import write_atomically
from aeslab_runs.reader import Run, find_runs, read_manifest, read_run
from aeslab_runs.schema import (
    FORMAT_VERSION,
    Failure,
    Manifest,
    Notice,
    RunFolderError,
    Skip,
    Table,
    Task,
    TaskOutput,
    TaskRecord,
)
from aeslab_runs.writer import RunWriter

__all__ = [
    "FORMAT_VERSION",
    "Failure",
    "Manifest",
    "Notice",
    "Run",
    "RunFolderError",
    "RunWriter",
    "Skip",
    "Table",
    "Task",
    "TaskOutput",
    "TaskRecord",
    "find_runs",
    "read_manifest",
    "read_run",
    "write_atomically",
]
