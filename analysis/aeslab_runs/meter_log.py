"""An external meter's log, attached to a run after it has ended."""

import codecs
import dataclasses
import gzip
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from aeslab_runs.files import atomic_file, write_atomically
from aeslab_runs.reader import Run, read_typed
from aeslab_runs.schema import DamagedFileError

FOLDER = "meter-log"
ATTACHMENT_FILE = "attachment.json"
LOG_FILE = "log.txt.gz"


@dataclass(frozen=True)
class LoggedWindow:
    """The start time distinguishes a window from its replacement in a resumed run."""

    start_unix_seconds: float
    joules: float


@dataclass(frozen=True)
class Attachment:
    """`offset_seconds` is how far the log's clock is ahead; the trace is on the host's clock.

    `correlation` is that of power with the pattern of load, at this offset. `notes` say how
    the log was read, what was left out, and what is in doubt.
    """

    file_name: str
    scope: str
    step_seconds: float
    offset_seconds: float
    offset_found: bool
    correlation: float
    windows: list[LoggedWindow]
    trace_unix_seconds: list[float]
    trace_watts: list[float]
    notes: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.trace_watts) != len(self.trace_unix_seconds):
            raise ValueError("the trace's times and values differ in number")


def attachment_file(run_folder: Path) -> Path:
    return run_folder / FOLDER / ATTACHMENT_FILE


def write_attachment(run_folder: Path, attachment: Attachment, log: TextIO) -> None:
    """The log itself is kept too, so that the run can be checked without it. Raises OSError."""
    file = attachment_file(run_folder)
    file.parent.mkdir(exist_ok=True)
    with atomic_file(file.with_name(LOG_FILE)) as raw, gzip.GzipFile("", "wb", 1, raw, 0) as packed:
        shutil.copyfileobj(log, codecs.getwriter("utf-8")(packed))
    write_atomically(file, f"{json.dumps(dataclasses.asdict(attachment))}\n".encode())


def read_attachment(run: Run) -> Attachment | None:
    """None if there is none, or if it is damaged, which is then noted in `run.damage`."""
    file = attachment_file(run.path)
    try:
        return read_typed(Attachment, file) if file.exists() else None
    except DamagedFileError as error:
        if str(error) not in run.damage:
            run.damage.append(str(error))
        return None
