"""Runs a user's command, again and again, as their own shell would have run it once."""

import os
import select
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from aeslab.errors import AeslabError
from aeslab.machine.executables import cannot_start, locate, why_not_executed
from aeslab.machine.pauses import look_for_stop, note_pause
from aeslab.machine.processes import Command, describe_exit
from aeslab.machine.replay import Inputs
from aeslab.machine.sysfs import PROC
from aeslab.native import native_file

# By the command line, and by Python in the C locale.
_VARIABLES_WE_SET = ("OPENBLAS_NUM_THREADS", "LC_CTYPE")
_LOOK_MILLISECONDS = 500


class Execution(msgspec.Struct, frozen=True):
    """One run with all its descendants, as `probe supervise` reports it."""

    seconds: float
    cpu_seconds: float
    status: int = 0
    start_error: int = 0
    paused: bool = False


class UserCommand:
    """It comes from `prepared`. Its stdout goes to stderr, since ours is for the result.

    `ended` and `left_running` name the processes that outlived a run.
    """

    def __init__(self, words: list[str], stack: ExitStack) -> None:
        self._name, (self._path, self._words) = words[0], locate(words)
        self._inputs = Inputs(words, stack)
        self.piped = self._inputs.piped
        self._environment = users_environment()
        self.ended: set[str] = set()
        self.left_running: set[str] = set()
        self.runs_that_waited = 0

    def run(self) -> Execution:
        for file in self._inputs.files:
            file.rewind()
        with self._supervised() as (supervisor, channel):
            self._attend(supervisor.pid, channel)
            with channel.makefile("rb") as stream:
                *leftovers, report = stream.read().decode(errors="replace").split("\0")
        if not report:
            raise AeslabError(describe_exit(Command(("probe",)), supervisor.returncode))
        for each in leftovers:
            (self.ended if each[0] == "+" else self.left_running).add(each[1:])
        execution = msgspec.json.decode(report, type=Execution)
        if execution.start_error:
            raise cannot_start(self._name, why_not_executed(self._path, execution.start_error))
        if execution.status:
            ending = describe_exit(Command((self._name,)), execution.status)
            raise AeslabError(f"{ending}, so its energy is not reported")
        if execution.paused:
            note_pause()
        return execution

    @contextmanager
    def _supervised(self) -> Iterator[tuple[subprocess.Popen[bytes], socket.socket]]:
        """Not `spawn`, whose group cannot use the terminal. Closing the socket ends everything."""
        with ExitStack() as stack:
            stdin = None if 0 in self._inputs.passed_on else subprocess.DEVNULL
            pipe = stack.enter_context(self.piped.pipe()) if self.piped else None
            ours, theirs = map(stack.enter_context, socket.socketpair())
            options = [f"--socket={theirs.fileno()}", f"--path={self._path}"]
            options += [f"--word={word}" for word in self._words]
            supervisor = subprocess.Popen(
                [native_file("probe"), "supervise", *options],
                stdin=pipe or stdin,
                stdout=2,
                env=self._environment,
                pass_fds=[*self._inputs.passed_on, theirs.fileno()],
            )
            stack.callback(supervisor.wait)
            stack.callback(ours.close)
            theirs.close()
            yield supervisor, ours

    def _attend(self, supervisor: int, channel: socket.socket) -> None:
        """Feeds the command until the supervisor speaks, which sees only its own children stop."""
        while True:
            events = select.poll()
            events.register(channel, select.POLLIN)
            for descriptor, event in self.piped.awaited() if self.piped else ():
                events.register(descriptor, event)
            ready = dict(events.poll(_LOOK_MILLISECONDS))
            if channel.fileno() in ready:
                return
            if ready and self.piped:
                self.piped.feed()
            else:
                look_for_stop(supervisor)


@contextmanager
def prepared(words: list[str]) -> Iterator[UserCommand]:
    """Refuses a program or an input that will not do, before anything is run."""
    with ExitStack() as stack:
        command = UserCommand(words, stack)
        if command.piped:
            command.piped.read_ahead()
        yield command


def users_environment() -> dict[str, str]:
    """The kernel still has the environment that we were started with."""
    environment = {name: text for name, text in os.environ.items() if name not in _VARIABLES_WE_SET}
    with suppress(OSError):
        for entry in os.fsdecode((PROC / "self/environ").read_bytes()).split("\0"):
            name, _, text = entry.partition("=")
            if name in _VARIABLES_WE_SET:
                environment[name] = text
    return environment
