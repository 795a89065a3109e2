"""The interface through which suites reach the machine that they measure."""

import functools
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec

from aeslab.errors import AeslabError
from aeslab.machine import cpus
from aeslab.machine.conditions import Conditions, read_conditions
from aeslab.machine.descriptors import Descriptors
from aeslab.machine.processes import Command, capture

BUILTIN_ENGINE = "builtin"


class Machine(ABC):
    """A kind of machine supplies the abstract methods; the rest follows from them."""

    architecture: str
    """As `uname -m` gives it."""
    has_only_aestool = False
    """Our own cipher runs there, and nothing else does."""

    @abstractmethod
    def command(self, command: Command) -> Command:
        """What starts that command on the machine."""

    @abstractmethod
    def program(self, name: str) -> Command:
        """What starts one of our own programs there: `probe` or `aestool`."""

    @abstractmethod
    def which(self, program: str) -> str | None:
        """The path of a program there, from its name or its path."""

    @abstractmethod
    def path(self, name: str) -> Path:
        """The machine's file or folder of that absolute name, for reading."""

    @abstractmethod
    def allowed_cpus(self) -> set[int]:
        """The CPUs on which the programs that we start may run."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The manifest's `host` entry."""

    @abstractmethod
    def lock(self, exclusive: bool, say: Callable[[str], None]) -> AbstractContextManager[None]:
        """Keeps timing and energy tasks apart from all other work of aeslab on the machine."""

    def probe(self, subcommand: str, *arguments: object, engine: str = BUILTIN_ENGINE) -> Command:
        chosen = () if engine == BUILTIN_ENGINE else ("--engine", engine)
        return self.program("probe").with_arguments(subcommand, *chosen, *arguments)

    @functools.cached_property
    def engines(self) -> list[str]:
        return list(_ask(self.program("probe").with_arguments("engines")))

    @functools.cached_property
    def build_info(self) -> dict[str, Any]:
        return dict(_ask(self.program("aestool").with_arguments("info", "--json")))

    @functools.cached_property
    def descriptors(self) -> Descriptors:
        try:
            return msgspec.convert(self.build_info, Descriptors)
        except msgspec.ValidationError as error:
            raise AeslabError(f"aestool is from another version ({error}): rebuild it") from error

    def cpu_quota(self) -> float | None:
        return cpus.cpu_quota(self.path("/sys"), self.path("/proc"))

    def usable_cpus(self) -> int:
        """How many CPUs can be kept busy, within the affinity mask and any container limit."""
        allowed, quota = len(self.allowed_cpus()), self.cpu_quota()
        return allowed if quota is None else max(1, min(allowed, int(quota)))

    def cores(self) -> list[list[int]]:
        return cpus.physical_cores(self.path("/sys"), self.allowed_cpus())

    def conditions(self, sys_root: Path | None = None) -> Conditions:
        sys_root = sys_root or self.path("/sys")
        program = self.which("vcgencmd")
        vcgencmd = self.command(Command((program,))) if program else None
        return read_conditions(sys_root, self.path("/proc"), min(self.allowed_cpus()), vcgencmd)


def _ask(command: Command) -> Any:
    return json.loads(capture(command, timeout=60).stdout)
