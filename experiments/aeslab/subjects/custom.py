"""A user's own cipher, described in a profile as a library, a command or a Python file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aeslab.errors import AeslabError, InputError, UnavailableError, unknown_name
from aeslab.machine import Machine
from aeslab.machine.processes import Command
from aeslab.settings import Profile
from aeslab.subjects import block, code_path, standard
from aeslab.subjects.base import Cipher, Subject, Workload, refuse_option
from aeslab.subjects.declared import (
    COMMAND_ENGINE,
    PLUGIN_ENGINE,
    CustomSubject,
    NoFileError,
    cipher_from,
    existing_file,
    is_block_cipher,
    resolve,
    size_options,
)
from aeslab.subjects.declared import ENGINES as ENGINES
from aeslab.subjects.declared import IMPLEMENTATION as IMPLEMENTATION
from aeslab.subjects.declared import CustomCipher as CustomCipher
from aeslab.subjects.engine import Engine
from aeslab.subjects.external import TIMING_SUITES
from aeslab_runs import Notice


class PluginSubject(CustomSubject):
    def __init__(self, name: str, cipher: Cipher, table: CustomCipher, machine: Machine) -> None:
        library = existing_file(name, "library", table.library, machine)
        options = (
            f"--library={library}",
            f"--tag-bytes={cipher.tag_bytes}",
            f"--block-mode={cipher.mode}",
        )
        engine = Engine(machine, PLUGIN_ENGINE, (*options, *size_options(cipher)))
        super().__init__(name, cipher, table, engine, [library])
        try:
            described = engine.describe(self.timeout_seconds)
        except AeslabError:
            described = None  # The self-test meets the same fault, and fails only this subject.
        self.can_decrypt = described is not None and described.decrypts
        self.continues = not cipher.takes_whole_messages and (not described or described.continues)

    def describe(self) -> dict[str, Any]:
        is_aes = (
            self.cipher.name in standard.ciphers(self.engine.machine) and "aes" in self.cipher.name
        )
        trace = code_path.trace_of(self.engine, *code_path.BRIEFLY) if is_aes else {}
        return super().describe() | {"kind": "library"} | code_path.described(trace)


class CommandSubject(CustomSubject):
    can_decrypt = runs_in_the_probe = False
    timed_call = "message with process start-up"

    def __init__(self, name: str, cipher: Cipher, table: CustomCipher, machine: Machine) -> None:
        if cipher.takes_whole_messages:
            raise InputError(f"ciphers.{name}: a cipher with a tag, or XTS, must be a 'library'")
        words = [*([str(table.program)] if table.program else []), *table.command]
        if not (program := machine.which(words[0])):
            if "/" in words[0]:
                raise NoFileError(f"ciphers.{name}: {words[0]!r} is not an executable file")
            raise UnavailableError(f"ciphers.{name}: there is no program {words[0]!r} on PATH")
        for placeholder in ("{key}", "{iv}") if cipher.iv_bytes else ("{key}",):
            if not any(placeholder in word for word in words[1:]):
                raise InputError(
                    f"ciphers.{name}: 'command' must pass {placeholder} to the program"
                )
        options = (*(f"--word={word}" for word in (program, *words[1:])), *size_options(cipher))
        files = [program, *(word for word in words[1:] if _is_file(machine.path(word)))]
        super().__init__(name, cipher, table, Engine(machine, COMMAND_ENGINE, options), files)
        self.start_up_seconds = min(1.0, table.timeout_seconds)
        self._shown = [Path(word).name if word.startswith("/") else word for word in words]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"kind": "command", "command": self._shown}

    def notices(self, suite: str) -> list[Notice]:
        if suite not in TIMING_SUITES:
            return []
        message = (
            f"{self.name} is a command that is started for every message, so its speed and energy"
            " include starting a process."
        )
        remedy = "Time large messages, or wrap the cipher as a plug-in library."
        return [Notice("command-start-up", message, remedy)]

    def bench_command(self, workload: Workload) -> Command:
        return super().bench_command(workload).with_arguments("--restart")


def implementations(profile: Profile, machine: Machine) -> list[str]:
    return [IMPLEMENTATION]


def names(tables: Mapping[str, CustomCipher]) -> dict[str, tuple[str, str]]:
    """Each cipher that the tables offer, with its table and, for a block cipher, its mode."""
    blocks = block_ciphers(tables)
    modes = {f"{name}-{mode}": (name, mode) for name in blocks for mode in block.MODES}
    return modes | {name: (name, "ecb" if name in blocks else "") for name in tables}


def block_ciphers(tables: Mapping[str, CustomCipher]) -> list[str]:
    return [name for name in tables if is_block_cipher(resolve(name, tables)[1])]


def usual_subjects(tables: Mapping[str, CustomCipher]) -> list[str]:
    """Each block cipher bare and, if it is in C and so can be timed, in CTR."""
    return [
        f"{name}{suffix}"
        for name in block_ciphers(tables)
        for suffix in (("",) if tables[name].python else ("", "-ctr"))
    ]


def create(
    cipher: str, implementation: str, option: str, profile: Profile, machine: Machine
) -> Subject:
    if not profile.ciphers:
        raise InputError(f"the profile has no [ciphers.{cipher}] table; see docs/subjects.md")
    if cipher not in (known := names(profile.ciphers)):
        raise unknown_name("cipher of the profile", cipher, known)
    name, mode = known[cipher]
    original, table = resolve(name, profile.ciphers)
    is_command = bool(table.command or table.program)
    if table.python and (table.library or is_command):
        raise InputError(f"ciphers.{name} has 'python', so it takes no 'library' or 'command'")
    if not table.python and bool(table.library) == is_command:
        raise InputError(f"ciphers.{name} needs either 'library' or 'command', or else 'python'")
    try:
        if not mode:
            refuse_option(option, f"{implementation} without 'rounds'")
            kind = CommandSubject if is_command else PluginSubject
            return kind(name, cipher_from(name, original, table, machine), table, machine)
        if is_command or table.implements:
            raise InputError(
                f"ciphers.{name}: a block cipher is a 'python' file or a 'library', and"
                " 'implements' can name only another block cipher of the profile"
            )
        written_in = block.PythonSubject if table.python else block.BlockSubject
        return written_in(name, original, table, mode, option, machine)
    except NoFileError as error:
        if profile.shared_by_hosts and not table.python:
            raise UnavailableError(str(error), "copy it to that path on this host") from error
        raise


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A word may be too long for a file's name.
        return False
