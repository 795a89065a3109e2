"""The `aeslab` command. Each subcommand's module has EXAMPLE, configure(parser) and run(args)."""

import argparse
import codecs
import functools
import importlib
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TextIO

from aeslab import __version__
from aeslab.cli.memory import check_room_before_imports, is_lack_of_memory
from aeslab.errors import AeslabError, ExitStatus, InputError, LinkLostError
from aeslab_runs import RunFolderError
from aeslab_runs.signals import STOP_SIGNALS

COMMANDS = {
    "doctor": "say which suites can run on this host, and what would fix the others",
    "run": "run the experiments and store what they observe in a run folder",
    "report": "turn run folders into a PDF, a web page, tables and figures",
    "compare": "show what changed beyond noise between two runs",
    "replay": "try the witnesses of a run's structural flaws on the cipher again",
    "nist": "test any source of bits with NIST SP 800-22",
    "dieharder": "test any source of bits with Dieharder",
    "energy": "measure the energy that any command uses",
    "meter-log": "read an external meter's log, or attach it to a run",
}
EXAMPLE = "aeslab run --profile quick --out my-run\naeslab report my-run --out my-report"
_PLAINER = {"−": "-", "–": "-", "±": "+/-", "×": "x", "µ": "u", "≥": ">=", "≤": "<=", "’": "'"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


class _Terminated(KeyboardInterrupt):
    """SIGTERM and SIGHUP unwind as Ctrl-C does."""


def main(argv: Sequence[str] | None = None) -> int:
    return reporting_errors(lambda: _dispatch(list(sys.argv[1:] if argv is None else argv)))


def reporting_errors(command: Callable[[], int]) -> int:
    """The command's exit status, with any error turned into one line on stderr."""
    # Idle BLAS threads spin, which would show in timings and energy; we run our own in parallel.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    check_room_before_imports()
    for number in set(STOP_SIGNALS) - {signal.SIGINT}:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _raise_terminated)
    codecs.register_error("plainer", _write_plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plainer")
    _name_failed_writes(sys.stdout, "standard output")
    sys.unraisablehook = _resend_swallowed_signal
    try:
        status = int(command())
        sys.stdout.flush()
    except AeslabError as error:
        return _fail(str(error), error.status)
    except LinkLostError as error:
        return _fail(str(error), ExitStatus.FAILED)
    except RunFolderError as error:
        return _fail(str(error), ExitStatus.BAD_INPUT)
    except KeyboardInterrupt as stop:
        notes = getattr(stop, "__notes__", [])
        return _fail("; ".join(["interrupted", *notes]), 128 + _signal_behind(stop))
    except BrokenPipeError:
        _abandon(sys.stdout)
        _abandon(sys.stderr)
        return 128 + signal.SIGPIPE
    except OSError as error:
        name = error.filename or ("standard output" if _abandon(sys.stdout) else None)
        where = f"{name}: " if name else ""
        return _fail(f"{where}{error.strerror or error}", ExitStatus.BAD_INPUT)
    except Exception as error:
        traceback.clear_frames(error.__traceback__)
        if is_lack_of_memory(error):
            return _fail("out of memory", ExitStatus.CRASHED)
        # Python's own status for this is 1, which would pass for a verdict.
        if sys.flags.dev_mode:
            traceback.print_exc()
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {str(error).strip()[:300]}"
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return _fail(f"internal error in {where}: {cause}", ExitStatus.CRASHED)
    return status


def _dispatch(words: list[str]) -> int:
    parser = Parser(
        prog="aeslab",
        description="Evaluate the security, speed and energy cost of AES and other ciphers.",
        epilog=_epilog(EXAMPLE),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"aeslab {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, formatter_class=parser.formatter_class, allow_abbrev=False
        )
        # Only the chosen command is imported, which keeps `aeslab --help` quick.
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
            subparser.description = f"{summary[0].upper()}{summary[1:]}."
            subparser.epilog = _epilog(module.EXAMPLE)
            subparser.set_defaults(handler=module.run)
            module.configure(subparser)
    arguments = parser.parse_args(words)
    return int(arguments.handler(arguments))


def _epilog(example: str) -> str:
    return "example:\n" + "\n".join(f"  {line}" for line in example.splitlines())


def _raise_terminated(number: int, _frame: object) -> NoReturn:
    raise _Terminated(number)


def _signal_behind(stop: KeyboardInterrupt) -> int:
    return int(stop.args[0] if isinstance(stop, _Terminated) else signal.SIGINT)


def _resend_swallowed_signal(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that falls in a finaliser, and the run would go on."""
    if not isinstance(stop := unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)
        return
    # From another thread and a little later, or it would be dropped here as well.
    arguments = (threading.main_thread().ident, _signal_behind(stop))
    timer = threading.Timer(0.05, signal.pthread_kill, arguments)
    timer.daemon = True
    timer.start()


def _write_plainer(error: UnicodeError) -> tuple[str | bytes, int]:
    """For a character that the locale lacks, or a byte of a file's name that is not text."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    if "\udc80" <= character <= "\udcff":
        return character.encode(errors="surrogateescape"), error.start + 1
    return _PLAINER.get(character) or ascii(character)[1:-1], error.start + 1


def _name_failed_writes(stream: TextIO, name: str) -> None:
    """Such an error has no file name, and what was longer than the buffer is gone by then."""

    def naming(call: Callable[..., object], *text: str) -> object:
        try:
            return call(*text)
        except OSError as error:
            error.filename = name
            raise

    for method in ("write", "flush"):
        setattr(stream, method, functools.partial(naming, getattr(stream, method)))


def _abandon(stream: TextIO) -> bool:
    """Whether it cannot be written. Python would try again at its exit, and change our status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return True
    return False


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        print(f"aeslab: {' '.join(message.splitlines())}", file=sys.stderr)
    _abandon(sys.stdout)
    _abandon(sys.stderr)
    return int(status)
