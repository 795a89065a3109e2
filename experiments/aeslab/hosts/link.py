"""Our side of one host: set it up, follow its run, and bring the folder back."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO

from aeslab.errors import AeslabError
from aeslab.hosts.address import Address
from aeslab.hosts.archives import unpack_run
from aeslab.machine.pipes import started
from aeslab.machine.processes import Command, check_not_stopping
from aeslab.run.experiment import Request
from aeslab_runs.schema import MANIFEST_FILE

# Relative to the home folder, where ssh starts a command.
REMOTE_FOLDER = ".aeslab"

_SSH_FAILED = 255
_UNPACK_AND_SET_UP = (
    'mkdir -p "$1" && cd "$1" && if [ -x agent ]; then cat >/dev/null; '
    "else tar -xzmf - && sh experiments/aeslab/hosts/set-up.sh; fi"
)
_SSH_REMEDIES = {
    "host key": "check its key by connecting once with `ssh {name}`",
    "permission denied": "set up a key, with `ssh-copy-id {name}`",
}


class LinkLostError(AeslabError):
    """ssh itself failed, so trying again may help."""


class Link:
    def __init__(self, address: Address, sources_digest: str, run_id: str, folder: Path) -> None:
        self.address = address
        self.folder = folder
        self._build = f"{REMOTE_FOLDER}/{sources_digest}"
        self._work_folder = f"{REMOTE_FOLDER}/runs/{run_id}-{folder.name}"
        if address.is_local:
            self._work_folder = str(folder.with_name(f".{folder.name}.agent"))

    def set_up(self, sources: bytes) -> None:
        if not self.address.is_local:
            command = self.address.ssh("sh", "-c", _UNPACK_AND_SET_UP, "sh", self._build)
            with self._output_of(command, sources) as output:
                output.read()

    def follow(self, request: Request, jobs: int | None) -> Iterator[str]:
        """Start or rejoin the run, and yield the lines that it prints."""
        job = json.dumps({"request": asdict(request), "jobs": jobs}).encode()
        with self._output_of(self._agent("watch"), job) as output:
            for line in output:
                yield _printable(line)

    def collect(self) -> None:
        """Replace our copy of the run folder, but only by a whole one."""
        staged = self.folder.with_name(f".{self.folder.name}.incoming")
        shutil.rmtree(staged, ignore_errors=True)
        try:
            with self._output_of(self._agent("pack"), b"") as output:
                unpack_run(output, staged)
                output.read()
            if (staged / MANIFEST_FILE).exists():
                self._keep_additions(staged)
                shutil.rmtree(self.folder, ignore_errors=True)
                staged.rename(self.folder)
        finally:
            shutil.rmtree(staged, ignore_errors=True)

    def _keep_additions(self, staged: Path) -> None:
        """What the user added to our copy, such as a meter's log, outlives a later collection."""
        for entry in self.folder.glob("*"):
            if not (staged / entry.name).exists():
                entry.rename(staged / entry.name)

    def _agent(self, action: str) -> Command:
        if self.address.is_local:
            return Command((sys.executable, "-m", "aeslab.hosts.agent", action, self._work_folder))
        return self.address.ssh(f"{self._build}/agent", action, self._work_folder)

    @contextmanager
    def _output_of(self, command: Command, given: bytes) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as stdin:
            stdin.write(given)
            stdin.seek(0)
            with started(command, stdin=stdin) as child:
                assert child.process.stdout is not None
                yield child.process.stdout
                status = child.process.wait()
                check_not_stopping()
                if status:
                    raise self._explain(status, child.stderr(1_000_000))

    def _explain(self, status: int, stderr: bytes) -> AeslabError:
        said = _printable((stderr.strip().splitlines() or [b""])[-1]).rstrip(".")
        if status != _SSH_FAILED:
            return AeslabError(said or f"a command there ended with status {status}")
        remedies = (text for sign, text in _SSH_REMEDIES.items() if sign in said.lower())
        remedy = next(remedies, "check that `ssh {name}` works").format(name=self.address.name)
        return LinkLostError(f"{said or 'the connection closed'}; {remedy}")


def _printable(line: bytes) -> str:
    """Drops control characters, so that another machine cannot send escapes to our terminal."""
    return "".join(filter(str.isprintable, line[:2000].decode(errors="replace")))
