"""An external meter's log, attached to a run after it has ended."""

import dataclasses
import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from aeslab_runs.decoding import decode
from aeslab_runs.reader import Run
from aeslab_runs.writer import write_atomically

FOLDER = "meter-log"
ATTACHMENT_FILE = "attachment.json"
LOG_FILE = "log.txt.gz"


@dataclass(frozen=True)
class LoggedWindow:
    """The start tells a window from one that took its place when the run was resumed."""

    start_unix_seconds: float
    joules: float


@dataclass(frozen=True)
class Attachment:
    """`offset_seconds` is how far the log's clock is ahead; the trace is on the host's clock.

    `correlation` is that of power with the pattern of load, at this offset.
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


def attachment_file(run_folder: Path) -> Path:
    return run_folder / FOLDER / ATTACHMENT_FILE


def write_attachment(run_folder: Path, attachment: Attachment, log_text: str) -> None:
    """The log itself is kept too, so that the run can be checked without it. Raises OSError."""
    file = attachment_file(run_folder)
    file.parent.mkdir(exist_ok=True)
    write_atomically(file.with_name(LOG_FILE), gzip.compress(log_text.encode(), 1, mtime=0))
    write_atomically(file, f"{json.dumps(dataclasses.asdict(attachment))}\n".encode())


def read_attachment(run: Run) -> Attachment | None:
    """None if there is none, or if it is damaged, which is then noted in `run.damage`."""
    file = attachment_file(run.path)
    try:
        attachment = decode(Attachment, json.loads(file.read_bytes()))
        if len(attachment.trace_watts) != len(attachment.trace_unix_seconds):
            raise ValueError("its trace has more times than values, or fewer")
    except FileNotFoundError:
        return None
    except (OSError, ValueError, OverflowError, RecursionError) as error:
        if (line := f"{file}: {error}") not in run.damage:
            run.damage.append(line)
        return None
    return attachment
