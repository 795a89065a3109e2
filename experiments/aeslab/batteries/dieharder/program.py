"""Finds dieharder, and decides whether the input buffer may be preloaded into it."""

import functools
import os
import re
import threading
from dataclasses import dataclass, replace

from aeslab.batteries.dieharder.output import FORMAT_ARGUMENTS, parse_rows
from aeslab.batteries.dieharder.shards import Shard, all_shards
from aeslab.errors import AeslabError, UnavailableError
from aeslab.machine.processes import Command, capture
from aeslab.native import FOLDER, find_program
from aeslab.seeds import derive_bytes
from aeslab_runs import Notice

BUFFER_LIBRARY = "libdieharder-buffer.so"
INSTALL_REMEDY = "run `sudo apt-get install dieharder`, or `make setup` to unpack it without root"

# One test for each function that the buffer replaces: gsl_rng_get, gsl_rng_uniform and fread.
_CHECK_SHARDS = ("100", "202:2", "11")
_BUFFER_GREETING = b"# input buffer in use"
_lock = threading.Lock()


@dataclass(frozen=True)
class Program:
    """`warnings` says why the buffer is not used, if it was wanted."""

    path: str
    version: str
    buffered: bool = False
    warnings: tuple[Notice, ...] = ()

    def command(self, shard: Shard) -> Command:
        argv = (self.path, "-g", "200", *shard.arguments(), *FORMAT_ARGUMENTS)
        if not self.buffered:
            return Command(argv)
        # LD_PRELOAD splits at spaces, so the folder goes in the search path, which does not.
        added = {"LD_PRELOAD": BUFFER_LIBRARY, "LD_LIBRARY_PATH": str(FOLDER)}
        return Command(argv, {name: _in_front(value, name) for name, value in added.items()})


def find_dieharder(with_buffer: bool = True) -> Program:
    """Raises UnavailableError if there is none that runs."""
    path = find_program("dieharder")
    if path is None:
        raise UnavailableError("dieharder is not installed", INSTALL_REMEDY)
    with _lock:
        return _examine(path, with_buffer)


@functools.cache
def _examine(path: str, with_buffer: bool) -> Program:
    try:
        listing = capture(Command((path, "-l")), timeout=60).stdout
    except AeslabError as error:
        raise UnavailableError(f"dieharder does not run: {error}", INSTALL_REMEDY) from error
    version = re.search(rb"dieharder version (\S+)", listing)
    stock = Program(path, version[1].decode(errors="replace") if version else "unknown")
    if with_buffer and (fault := buffer_fault(stock)):
        notice = Notice(
            "dieharder-unbuffered",
            f"Dieharder runs without its input buffer, which {fault}. The results are the same,"
            " and take up to three times as long.",
            "Run `make setup`, and use a dynamically linked dieharder such as Debian's.",
        )
        return replace(stock, warnings=(notice,))
    return replace(stock, buffered=with_buffer)


def buffer_fault(stock: Program) -> str | None:
    """None if the buffer loads and changes no p-value; otherwise what is wrong with it."""
    for key in _CHECK_SHARDS:
        shard = all_shards()[key].shortened(0)
        data = derive_bytes(0, shard.budget_bytes, "buffer check")
        plain, preloaded = (
            capture(program.command(shard), stdin=data, timeout=120, check=False)
            for program in (stock, replace(stock, buffered=True))
        )
        if _BUFFER_GREETING not in preloaded.stderr:
            return "did not load"
        if preloaded.stdout != plain.stdout or not parse_rows(plain.stdout.decode("latin-1")):
            return f"did not reproduce the p-value of {shard.name}"
    return None


def _in_front(value: str, variable: str) -> str:
    return ":".join(filter(None, (value, os.environ.get(variable))))
