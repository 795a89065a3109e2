"""The host's side: `python -m aeslab.hosts.agent watch|work|pack WORK_FOLDER`.

WORK_FOLDER holds the run folder, the worker's log and its lock. The worker is detached from the
connection that starts it, so a run goes on when the link drops.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

from aeslab.errors import AeslabError, ExitStatus
from aeslab.hosts.archives import pack_run
from aeslab.machine.locks import flock
from aeslab_runs import RunFolderError, RunWriter
from aeslab_runs.schema import MANIFEST_FILE

# Rare enough not to show in a timing or an idle window.
_POLL_SECONDS = 1.0


def watch(work_folder: Path) -> int:
    """Start the worker unless it is running, and relay its log until it ends."""
    job = sys.stdin.buffer.read()
    work_folder.mkdir(parents=True, exist_ok=True)
    with (work_folder / "lock").open("a") as lock:
        if flock(lock.fileno()):
            _start_worker(work_folder, job, lock)
    with (work_folder / "lock").open("a") as lock, (work_folder / "log").open("rb") as log:
        finished = False
        while not finished:
            time.sleep(_POLL_SECONDS)
            finished = flock(lock.fileno())
            sys.stdout.buffer.write(log.read())
            sys.stdout.flush()
    if (work_folder / "problem").exists():
        sys.stderr.write((work_folder / "problem").read_text())
        return ExitStatus.FAILED
    return ExitStatus.DONE


def _start_worker(work_folder: Path, job: bytes, lock: IO[str]) -> None:
    """The worker inherits the lock, and so holds it for exactly as long as it lives."""
    (work_folder / "order.json").write_bytes(job)
    (work_folder / "problem").write_text("its run was killed; --resume continues it\n")
    with (work_folder / "log").open("wb") as log:
        subprocess.Popen(
            [sys.executable, "-m", "aeslab.hosts.agent", "work", str(work_folder)],
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def work(work_folder: Path) -> int:
    from aeslab.machine import local_machine
    from aeslab.run.experiment import Experiment, Request

    job = json.loads((work_folder / "order.json").read_bytes())
    try:
        with RunWriter(work_folder / "run") as writer:
            if (writer.path / MANIFEST_FILE).exists():
                experiment = Experiment.reopen(writer)
            else:
                experiment = Experiment.begin(writer, Request(**job["request"]))
            experiment.announce_gaps(lambda line: print(line, flush=True))
            experiment.run_what_is_left(job["jobs"] or local_machine().usable_cpus())
    except (AeslabError, RunFolderError) as error:
        (work_folder / "problem").write_text(f"{error}\n")
        return ExitStatus.FAILED
    (work_folder / "problem").unlink()
    return ExitStatus.DONE


def pack(work_folder: Path) -> int:
    pack_run(work_folder / "run", sys.stdout.buffer)
    return ExitStatus.DONE


if __name__ == "__main__":
    action = {"watch": watch, "work": work, "pack": pack}[sys.argv[1]]
    sys.exit(action(Path(sys.argv[2]).absolute()))
