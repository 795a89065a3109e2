"""One of the probe's engines, set up for one cipher."""

import signal
import subprocess
from dataclasses import dataclass

import msgspec

from aeslab.errors import AeslabError, UnavailableError
from aeslab.machine import Machine
from aeslab.machine.processes import Command, TimedOutError, capture, describe_exit

_NO_SUCH_CIPHER = 3


class Description(msgspec.Struct, frozen=True):
    """What `probe describe` says. Unless the cipher `continues`, a stream is cut into messages."""

    name: str
    mode: str
    key_bytes: int
    iv_bytes: int
    block_bytes: int
    decrypts: bool
    continues: bool
    facts: dict[str, str]
    tag_bytes: int = 0
    partial_from: int = 0
    max_bytes: int = 0


@dataclass(frozen=True)
class Engine:
    """In `env`, None unsets a variable."""

    machine: Machine
    name: str
    options: tuple[str, ...]
    env: tuple[tuple[str, str | None], ...] = ()

    def command(self, subcommand: str, *arguments: object) -> Command:
        command = self.machine.probe(subcommand, *self.options, *arguments, engine=self.name)
        return command.with_environment(dict(self.env))

    def describe(self, timeout: float = 60) -> Description | None:
        """None if the engine has no such cipher."""
        answer = self.ask("describe", timeout=timeout)
        try:
            return None if answer is None else msgspec.json.decode(answer, type=Description)
        except msgspec.DecodeError as error:
            raise UnavailableError(f"the probe's description is unreadable: {error}") from error

    def ask(self, subcommand: str, *arguments: object, timeout: float = 60) -> bytes | None:
        command = self.command(subcommand, *arguments)
        try:
            result = capture(command, timeout=timeout, check=False)
        except AeslabError as error:
            raise UnavailableError(str(error)) from error
        if result.returncode not in (0, _NO_SUCH_CIPHER):
            raise UnavailableError(describe_exit(command, result.returncode, result.stderr))
        return None if result.returncode else result.stdout


def output_of(command: Command, timeout: float, stdin: bytes = b"") -> bytes:
    """Runs the probe to its end. An error speaks of the cipher, not of the probe."""
    try:
        result = capture(command, timeout=timeout, stdin=stdin, check=False)
    except TimedOutError:
        raise AeslabError(f"the cipher hung: no answer within {timeout:g} s") from None
    if result.returncode != 0:
        raise AeslabError(cause_of(command, result, "the cipher"))
    return result.stdout


def cause_of(command: Command, result: subprocess.CompletedProcess[bytes], who: str) -> str:
    """Why the probe ended, put down to whose code it ran."""
    said = result.stderr.decode(errors="replace").strip().splitlines()[-2:]
    causes = [line.removeprefix(f"{command.program}: ")[:300] for line in reversed(said)]
    if (number := -result.returncode) > 0:
        causes.insert(0, f"{who} crashed with signal {number} ({signal.strsignal(number)})")
    return ": ".join(causes[:2]) or f"{who} exited with status {-number}"
