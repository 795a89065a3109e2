"""A user's block cipher, in C or Python: `toy`, `toy-cbc`, `toy-ctr` and `toy/rounds=4`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aeslab.errors import AeslabError, InputError, UnavailableError
from aeslab.machine import Machine, local_machine
from aeslab.machine.processes import Command
from aeslab.subjects.base import ByteRows, Cipher, Workload, parse_rounds
from aeslab.subjects.declared import (
    IMPLEMENTATION,
    PLUGIN_ENGINE,
    CustomCipher,
    CustomSubject,
    existing_file,
    size_options,
)
from aeslab.subjects.engine import Engine, output_of
from aeslab_runs import Notice

MODES = ("cbc", "ctr")
BLOCK_BYTES = range(4, 33)

_WORKER = Path(__file__).with_name("python_worker.py")
# The worker notices a hang by itself, and can say where. This only ends one that it cannot.
_SLOWEST_BLOCK_SECONDS = 0.1
_TESTED_KEYS, _TESTED_BLOCKS = 4, 8


class BlockSubject(CustomSubject):
    """`original` is the cipher that it implements, or else itself."""

    def __init__(
        self,
        name: str,
        original: str,
        table: CustomCipher,
        mode: str,
        option: str,
        machine: Machine,
    ) -> None:
        key_bytes, self.block_bytes, full = _sizes(name, table)
        self.table_name, self.full_rounds, self._original = name, full, original
        self.family = f"{name}@{IMPLEMENTATION}"
        rounds = parse_rounds(option, full)
        suffix = "" if mode == "ecb" else f"-{mode}"
        option = f"/rounds={rounds}" if rounds else ""
        cipher = Cipher(
            f"{original}{suffix}@{IMPLEMENTATION}{option}",
            mode,
            key_bytes,
            0 if mode == "ecb" else self.block_bytes,
            1 if mode == "ctr" else self.block_bytes,
            rounds,
        )
        self.prefix = f"ciphers.{name} with rounds={rounds}: " if rounds else f"ciphers.{name}: "
        engine, file = self._engine(cipher, table, machine)
        super().__init__(name, cipher, table, engine, [file], has_vectors=not suffix + option)
        self.name = f"{name}{suffix}@{IMPLEMENTATION}{option}"
        self.battery_input = "counter" if mode == "ecb" else "text"

    def _engine(self, cipher: Cipher, table: CustomCipher, machine: Machine) -> tuple[Engine, str]:
        library = existing_file(self.table_name, "library", table.library, machine)
        options = (
            f"--block-mode={cipher.mode}",
            f"--block-rounds={cipher.rounds or self.full_rounds}",
        )
        words = (f"--library={library}", *options, *size_options(cipher))
        return Engine(machine, PLUGIN_ENGINE, words), library

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "kind": "library" if self.runs_in_the_probe else "python",
            "block_cipher": f"{self._original}@{IMPLEMENTATION}",
            "full_rounds": self.full_rounds,
            "input": self.battery_input,
        }

    def notices(self, suite: str) -> list[Notice]:
        if self.block_bytes >= 8 or suite not in ("dieharder", "nist"):
            return []
        message = (
            f"{self.family} has a {8 * self.block_bytes}-bit block: in any mode, about"
            f" {2 ** (4 * self.block_bytes):,} blocks tell even an ideal cipher of that size from"
            " random, so a long test may fail it for that alone."
        )
        return [Notice("small-block", message, "Read the structure and avalanche results first.")]

    def self_test(self) -> None:
        """The modes are ours, and a wrong decryption is the structure suite's to report."""
        try:
            self._ask_what_it_has()
            self.check_answers()
            rows = self.check_determinism(_TESTED_BLOCKS * self.block_bytes, _TESTED_KEYS)[0]
            if self.can_decrypt:
                self.decrypted(*rows)
        except AeslabError as error:
            raise AeslabError(self.fault_in(str(error)) or f"{self._place()}{error}") from error

    def fault_in(self, cause: str) -> str:
        _, prefix, fault = cause.partition(self.prefix)
        return prefix + fault

    def _ask_what_it_has(self) -> None:
        try:
            answer = output_of(self.engine.command("describe"), self.timeout_seconds)
            self.can_decrypt = json.loads(answer)["decrypts"]
        except ValueError:
            raise AeslabError("it must neither print to standard output nor exit") from None

    def _place(self) -> str:
        return self.prefix


class _Worker(Engine):
    def command(self, subcommand: str, *arguments: object) -> Command:
        # -P keeps our own folder off its path, and -B keeps the user's folder clean.
        argv = (sys.executable, "-PB", str(_WORKER), subcommand, *self.options)
        return Command(argv, {"OPENBLAS_NUM_THREADS": "1"}).with_arguments(*arguments)


class PythonSubject(BlockSubject):
    """It runs on this computer, whichever host is measured."""

    runs_in_the_probe = False
    is_model = True
    _first_line = 0

    def _engine(self, cipher: Cipher, table: CustomCipher, machine: Machine) -> tuple[Engine, str]:
        here = local_machine()
        self._file = existing_file(self.table_name, "Python file", table.python, here)
        options = {
            "file": self._file,
            "prefix": self.prefix,
            "probe": here.probe_path(),
            "mode": cipher.mode,
            "key-bytes": cipher.key_bytes,
            "block-bytes": self.block_bytes,
            "rounds": cipher.rounds or self.full_rounds,
            "timeout": table.timeout_seconds,
        }
        words = tuple(f"--{name}={value}" for name, value in options.items())
        return _Worker(here, "python", words), self._file

    def bench_command(self, workload: Workload) -> Command:
        raise self._not_measured()

    def packets_command(self, sizes: Sequence[int]) -> Command:
        raise self._not_measured()

    def seconds_for(self, size_bytes: int) -> float:
        command = self.engine.command("time", "--size", size_bytes)
        return float(output_of(command, self._patience(size_bytes)))

    def _in_the_probe(self, subcommand: str, size_bytes: int) -> Command:
        raise self._not_measured()

    def _not_measured(self) -> UnavailableError:
        reason = "it is in Python, whose speed, energy and leaks are the interpreter's"
        return UnavailableError(reason, "port it to C, as examples/speck does")

    def _batch(self, rows: Sequence[ByteRows], *flags: str, extra_seconds: float = 0) -> ByteRows:
        return super()._batch(rows, *flags, extra_seconds=self._patience(rows[-1].size))

    def _patience(self, size_bytes: int) -> float:
        return 5 + 2 * self.timeout_seconds + _SLOWEST_BLOCK_SECONDS * size_bytes / self.block_bytes

    def _ask_what_it_has(self) -> None:
        answer = output_of(self.engine.command("describe"), self._patience(0))
        self.can_decrypt, self._first_line = json.loads(answer or "[false, 0]")

    def _place(self) -> str:
        line = f", line {self._first_line}" if self._first_line else ""
        return f"{self.prefix}{Path(self._file).name}{line}: "


def _sizes(name: str, table: CustomCipher) -> tuple[int, int, int]:
    if not (table.key_bytes and table.block_bytes and table.rounds):
        lacking = (key for key in ("key_bytes", "block_bytes", "rounds") if not getattr(table, key))
        needs = " and ".join(map(repr, lacking))
        raise InputError(f"ciphers.{name} is a block cipher, and needs {needs}")
    if table.block_bytes not in BLOCK_BYTES:
        raise InputError(f"ciphers.{name}: 'block_bytes' must be from 4 to 32 (32 to 256 bits)")
    for key in ("mode", "iv_bytes", "tag_bytes"):
        if getattr(table, key) is not None:
            modes = f"aeslab supplies the modes, as {name}-cbc and {name}-ctr"
            raise InputError(f"ciphers.{name}: a block cipher has no {key!r}; {modes}")
    return table.key_bytes, table.block_bytes, table.rounds
