"""`aeslab report`, and the table that closes a run."""

import argparse
import errno
import gc
import importlib.util
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from aeslab.cli.memory import check_room
from aeslab.cli.options import printable_line, say
from aeslab.errors import ExitStatus, InputError, UnavailableError, naming_memory
from aeslab.machine.locks import machine_lock
from aeslab.textfile import read_text
from aeslab_report import DEFAULT_TITLE, load
from aeslab_report.folder import ReportFolderError, check_folder, replace_report

if TYPE_CHECKING:
    from aeslab_report.render.theme import Style
    from aeslab_report.study import Study

EXAMPLE = """\
aeslab report my-run --out my-report
aeslab report laptop-run pi-run --out both --title "AES on two hosts" --author "Lab 3"
aeslab report my-run --out for-paper --style journal.mplstyle --name toy@custom="Our cipher\""""

_TABLE_NEEDS = ("pandas", "matplotlib")
_REPORT_NEEDS = (*_TABLE_NEEDS, "typst", "jinja2", "fontTools")
_MAX_NAME_LENGTH = 40
_MAX_STYLE_BYTES = 1_000_000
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
    parser.add_argument(
        "--style", type=Path, metavar="FILE", help="a matplotlib style file for the figures"
    )
    parser.add_argument(
        "--name",
        type=_subject_and_name,
        action="append",
        default=[],
        metavar="SUBJECT=TEXT",
        help="what to call a subject, or all of an @IMPLEMENTATION's; may be repeated",
    )


def _subject_and_name(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([^=]+(?:/rounds=\d+)?(?<!/rounds))=(.*)", text, re.DOTALL)):
        raise argparse.ArgumentTypeError(f"expected SUBJECT=TEXT, not {text[:80]!r}")
    if len(name := printable_line("name")(found[2].strip())) > _MAX_NAME_LENGTH:
        raise argparse.ArgumentTypeError(f"a subject's name is up to {_MAX_NAME_LENGTH} characters")
    return found[1].strip(), name


def run(arguments: argparse.Namespace) -> int:
    cover = arguments.title, arguments.author or ""
    _report(arguments.runs, arguments.out, *cover, arguments.name, arguments.style)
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
def _report(
    runs: Sequence[Path],
    folder: Path,
    title: str,
    author: str,
    names: Sequence[tuple[str, str]] = (),
    style_file: Path | None = None,
) -> "Study":
    if absent := _not_installed(_REPORT_NEEDS):
        raise UnavailableError(
            f"a report needs {absent}, which is not installed",
            "run `make setup`, or copy the run folder to a machine that has it",
        )
    from aeslab_report.render.naming import NamingError

    style = _read_style(style_file) if style_file else None
    try:
        check_folder(folder)
        with naming_memory(f"reading {', '.join(map(str, runs))}"):
            study = load(*runs)
        from aeslab_report.build import make_report
        from aeslab_report.render.terminal import print_summary, to_announce

        with machine_lock(exclusive=False, say=say), _naming_failures(folder / "report.pdf"):
            check_room(_BYTES_TO_TYPESET)
            report = make_report(study, title, author, dict(names), style)
        replace_report(folder, report.files)
    except (ReportFolderError, NamingError) as error:
        raise InputError(str(error)) from error
    for line in to_announce(study, report.gaps):
        say(f"aeslab: {line}")
    print_summary(study)
    print((folder / "report.pdf").absolute())
    return study


def _read_style(file: Path) -> "Style":
    from aeslab_report.render.theme import StyleError, parse_style

    try:
        style = parse_style(read_text(file, _MAX_STYLE_BYTES))
    except StyleError as error:
        raise InputError(f"{file}, {error}") from error
    if style.ignored:
        say(f"aeslab: {file}: ignoring {', '.join(style.ignored)}, which the report sets itself")
    return style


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
