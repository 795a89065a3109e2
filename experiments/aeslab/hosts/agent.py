"""The host's side: `python -m aeslab.hosts.agent watch|work|pack PLACE`.

PLACE holds the run folder, the worker's log and its lock. The worker is detached from the
connection that starts it, so a run goes on when the link drops.
"""

import fcntl
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

from aeslab.errors import AeslabError, ExitStatus
from aeslab.hosts.archives import pack_run
from aeslab_runs import RunFolderError, RunWriter
from aeslab_runs.schema import MANIFEST_FILE

# Rare enough not to show in a timing or an idle window.
_POLL_SECONDS = 1.0


def watch(place: Path) -> int:
    """Start the worker unless it is running, and relay its log until it ends."""
    order = sys.stdin.buffer.read()
    place.mkdir(parents=True, exist_ok=True)
    with (place / "lock").open("a") as lock:
        if _try_lock(lock):
            _start_worker(place, order, lock)
    with (place / "lock").open("a") as lock, (place / "log").open("rb") as log:
        finished = False
        while not finished:
            time.sleep(_POLL_SECONDS)
            finished = _try_lock(lock)
            sys.stdout.buffer.write(log.read())
            sys.stdout.flush()
    if (place / "problem").exists():
        sys.stderr.write((place / "problem").read_text())
        return ExitStatus.FAILED
    return ExitStatus.DONE


def _start_worker(place: Path, order: bytes, lock: IO[str]) -> None:
    """The worker inherits the lock, and so holds it for exactly as long as it lives."""
    (place / "order.json").write_bytes(order)
    (place / "problem").write_text("its run was killed; --resume continues it\n")
    with (place / "log").open("wb") as log:
        subprocess.Popen(
            [sys.executable, "-m", "aeslab.hosts.agent", "work", str(place)],
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def _try_lock(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def work(place: Path) -> int:
    from aeslab.cpus import usable_cpus
    from aeslab.experiment import Experiment, Request

    order = json.loads((place / "order.json").read_bytes())
    try:
        with RunWriter(place / "run") as writer:
            if (writer.path / MANIFEST_FILE).exists():
                experiment = Experiment.reopen(writer)
            else:
                experiment = Experiment.begin(writer, Request(**order["request"]))
            experiment.announce_gaps(lambda line: print(line, flush=True))
            experiment.run_what_is_left(order["jobs"] or usable_cpus())
    except (AeslabError, RunFolderError) as error:
        (place / "problem").write_text(f"{error}\n")
        return ExitStatus.FAILED
    (place / "problem").unlink()
    return ExitStatus.DONE


def pack(place: Path) -> int:
    pack_run(place / "run", sys.stdout.buffer)
    return ExitStatus.DONE


if __name__ == "__main__":
    action = {"watch": watch, "work": work, "pack": pack}[sys.argv[1]]
    sys.exit(action(Path(sys.argv[2]).absolute()))
