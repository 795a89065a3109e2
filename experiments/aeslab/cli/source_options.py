"""The options by which a battery's command names its source."""

import argparse
import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

from aeslab.errors import InputError
from aeslab.lab import Lab
from aeslab.processes import Command
from aeslab.settings import Profile
from aeslab.source_formats import Format
from aeslab.sources import (
    CommandSource,
    FileSource,
    Source,
    StdinSource,
    SubjectSource,
    default_pattern,
)
from aeslab.subjects import Pattern

_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">"}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source (a file, a command or a subject)")
    choice = group.add_mutually_exclusive_group(required=True)
    choice.add_argument("file", nargs="?", metavar="FILE", help="a file or device, or - for stdin")
    choice.add_argument(
        "--command", metavar="CMD", help="a program that writes to stdout; no shell is involved"
    )
    choice.add_argument("--subject", metavar="S", help="a cipher, such as aes-256-cbc@aesni")
    group.add_argument(
        "--input", choices=get_args(Pattern), help="what the subject encrypts (default: text)"
    )
    group.add_argument(
        "--format",
        choices=get_args(Format),
        default="auto",
        help="what a file or command holds: bytes, 0s and 1s, or hex (default: recognise it)",
    )


def source_from(arguments: argparse.Namespace, seed: int, profile: Profile | None = None) -> Source:
    """A subject has passed its known-answer test by the time it is returned."""
    if arguments.subject is not None:
        if arguments.format not in ("auto", "binary"):
            raise InputError("--format is for a file or command; a subject's output is binary")
        subject = Lab(profile or Profile(), seed).verified_subject(arguments.subject)
        return SubjectSource(subject, arguments.input or default_pattern(subject.cipher), seed)
    if arguments.input:
        raise InputError("--input says what a subject encrypts, so it needs --subject")
    if arguments.command is not None:
        return CommandSource(arguments.command, _split(arguments.command), arguments.format)
    if arguments.file == "-":
        return StdinSource(arguments.format)
    return FileSource(Path(arguments.file), arguments.format)


def _split(line: str) -> Command:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"cannot split --command into words: {error}") from error
    if not words:
        raise InputError("--command is empty")
    if operators := _SHELL_OPERATORS.intersection(_QUOTED.sub("_", line).split()):
        raise InputError(
            f"--command does not use a shell, so {min(operators)} has no meaning in it;"
            " pipe the data to `-` instead"
        )
    if not shutil.which(words[0]):
        raise InputError(f"--command names {words[0]!r}, which is not a program that can be run")
    return Command(tuple(words))
