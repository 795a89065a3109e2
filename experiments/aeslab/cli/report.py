"""`aeslab report`, and the table that closes a run."""

import argparse
import errno
import gc
import importlib.util
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from aeslab.cli.memory import check_room
from aeslab.cli.options import printable_line, say
from aeslab.errors import ExitStatus, InputError, UnavailableError, naming_memory
from aeslab.machine.locks import machine_lock
from aeslab_report import DEFAULT_TITLE, load
from aeslab_report.folder import ReportFolderError, check_folder, replace_report

if TYPE_CHECKING:
    from aeslab_report.study import Study

EXAMPLE = """\
aeslab report my-run --out my-report
aeslab report laptop-run pi-run --out both --title "AES on two hosts" --author "Lab 3\""""

_TABLE_NEEDS = ("pandas", "matplotlib")
_REPORT_NEEDS = (*_TABLE_NEEDS, "typst", "jinja2", "fontTools")
_BYTES_TO_TYPESET = 250_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="run folders")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="where to write; an earlier report there is replaced, and other files are kept",
    )
    parser.add_argument(
        "--title",
        type=printable_line("title"),
        default=DEFAULT_TITLE,
        metavar="TEXT",
        help="(default: %(default)s)",
    )
    parser.add_argument(
        "--author", type=printable_line("name"), metavar="TEXT", help="shown under the title"
    )


def run(arguments: argparse.Namespace) -> int:
    _report(arguments.runs, arguments.out, arguments.title, arguments.author or "")
    return ExitStatus.DONE


def check_can_judge() -> None:
    if absent := _not_installed(_TABLE_NEEDS):
        raise UnavailableError(
            f"--strict needs {absent}, which is not installed", "run `make setup`"
        )


def close_run(runs: Sequence[Path], report_folder: Path | None, strict: bool = False) -> ExitStatus:
    """Print the short table that ends a run. Given a folder, write the report there too."""
    if report_folder:
        study = _report(runs, report_folder, DEFAULT_TITLE, "")
    elif absent := _not_installed(_TABLE_NEEDS):
        say(f"No summary, since {absent} is not installed here; `aeslab report` gives one.")
        return ExitStatus.INCONCLUSIVE if strict else ExitStatus.DONE
    else:
        from aeslab_report.render.terminal import print_summary

        print_summary(study := load(*runs))
    return _judge(study) if strict else ExitStatus.DONE


def _judge(study: "Study") -> ExitStatus:
    from aeslab_report.render.labels import printable
    from aeslab_report.summary.gate import faults, open_questions

    for status, lines in (
        (ExitStatus.FAILED, faults(study)),
        (ExitStatus.INCONCLUSIVE, open_questions(study)),
    ):
        for line in lines:
            say(f"aeslab: --strict: {printable(line)}")
        if lines:
            return status
    return ExitStatus.DONE


@contextmanager
def _without_collections() -> Iterator[None]:
    """Nearly all that a report allocates lives to the end, so looking for garbage is wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or Python would look through it all as it exits.
        gc.enable()


@_without_collections()
def _report(runs: Sequence[Path], folder: Path, title: str, author: str) -> "Study":
    if absent := _not_installed(_REPORT_NEEDS):
        raise UnavailableError(
            f"a report needs {absent}, which is not installed",
            "run `make setup`, or copy the run folder to a machine that has it",
        )
    try:
        check_folder(folder)
        with naming_memory(f"reading {', '.join(map(str, runs))}"):
            study = load(*runs)
        from aeslab_report.build import make_report
        from aeslab_report.render.terminal import print_summary, to_announce

        with machine_lock(exclusive=False, say=say), _naming_failures(folder / "report.pdf"):
            check_room(_BYTES_TO_TYPESET)
            report = make_report(study, title, author)
        replace_report(folder, report.files)
    except ReportFolderError as error:
        raise InputError(str(error)) from error
    for line in to_announce(study, report.gaps):
        say(f"aeslab: {line}")
    print_summary(study)
    print((folder / "report.pdf").absolute())
    return study


@contextmanager
def _naming_failures(pdf: Path) -> Iterator[None]:
    try:
        with naming_memory(f"making {pdf}"):
            yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        where = f"while it was being typeset under {tempfile.gettempdir()}"
        raise InputError(f"cannot write {pdf}: {error.strerror}, {where}") from error


def _not_installed(modules: Sequence[str]) -> str | None:
    return next((name for name in modules if not importlib.util.find_spec(name)), None)
