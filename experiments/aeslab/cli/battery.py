"""What the batteries' commands share: the source, the profile, the seed and the run folder."""

import argparse
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from aeslab.batteries.base import Battery, Observed
from aeslab.cli.options import add_jobs, add_seed, integer_between, tell_if_nothing_to_resume
from aeslab.errors import (
    AeslabError,
    CrashError,
    ExitStatus,
    InputError,
    UnavailableError,
    naming_memory,
)
from aeslab.lab import Lab
from aeslab.lab.budget import Allowance
from aeslab.lab.tasks import S
from aeslab.machine.processes import Command
from aeslab.run.battery import run_battery
from aeslab.run.profile import load_profile
from aeslab.seeds import fresh_seed
from aeslab.settings import MAX_BUDGET_SECONDS, Profile
from aeslab.sources import CommandSource, FileSource, Source, StdinSource, SubjectSource
from aeslab.sources.arrays import NUMERIC_KINDS
from aeslab.sources.reading import Format, ReadOptions
from aeslab.sources.words import MAX_WORD_BITS
from aeslab.subjects import Pattern, distinct_ciphers
from aeslab.subjects.pace import Pace
from aeslab.suites.battery import allowances_of
from aeslab_report.names import cipher_of
from aeslab_runs import read_manifest
from aeslab_runs.schema import MANIFEST_FILE

_STATUSES = {"fail": ExitStatus.FAILED, "inconclusive": ExitStatus.INCONCLUSIVE}
_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">"}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


def add_battery_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source (a file, a command or a subject)")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("file", nargs="?", metavar="FILE", help="a file or device, or - for stdin")
    choice.add_argument(
        "--command", metavar="CMD", help="a program that writes to stdout; no shell is involved"
    )
    choice.add_argument("--subject", metavar="S", help="a cipher, such as aes-256-cbc@aesni")
    group.add_argument(
        "--input",
        choices=get_args(Pattern),
        help="what the subject encrypts (default: text, or a counter for a bare block)",
    )
    group.add_argument(
        "--format",
        choices=get_args(Format),
        default="auto",
        help="what a file or command holds: raw bytes, or text of 0s and 1s, hex or decimal"
        " numbers (default: recognise it)",
    )
    group.add_argument(
        "--word-bits",
        type=integer_between(1, MAX_WORD_BITS),
        metavar="N",
        help="how many bits each number holds (default: infer it, where that is certain)",
    )
    group.add_argument(
        "--dtype",
        type=_numeric_dtype,
        metavar="TYPE",
        help="the data is an array of this NumPy type with no header, such as int64 from tofile",
    )
    parser.add_argument(
        "--profile", metavar="NAME|FILE", help="take ciphers, settings and a seed from this profile"
    )
    add_jobs(parser)
    add_seed(parser)
    parser.add_argument(
        "--out", type=Path, metavar="RUN", help="keep each result in a run folder, as it arrives"
    )
    parser.add_argument("--resume", action="store_true", help="run what is missing in --out")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _numeric_dtype(text: str) -> str:
    with suppress(TypeError, ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        if np.dtype(text).kind in NUMERIC_KINDS:
            return text
    raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a NumPy type such as uint8 or '>i4'")


def pooled_lines(checks: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """What the evidence says as a whole, where that is more than a pass."""
    for each in checks:
        if each["outcome"] in ("suspect", "cleared", "fail"):
            yield f"all the data together: {each['evidence']}: {each['outcome']}"


def exit_status(verdict: str) -> int:
    return _STATUSES.get(verdict, ExitStatus.DONE)


@contextmanager
def before_verdict(arguments: argparse.Namespace) -> Iterator[None]:
    """Status 1 means that the source failed, so nothing that goes wrong on the way may have it."""
    name = arguments.file or arguments.command or arguments.subject or arguments.profile
    try:
        with naming_memory(f"testing {'stdin' if name == '-' else name}"):
            yield
    except AeslabError as error:
        if error.status == ExitStatus.FAILED:
            raise CrashError(str(error)) from error
        raise


class BatteryCommand:
    """A subject has passed its known-answer test by the time it is the `source`.

    If an option says how much to test, it `is_sized`, and none of that is left out for its cost.
    """

    def __init__(
        self, battery: type[Battery[Any]], arguments: argparse.Namespace, is_sized: bool = False
    ) -> None:
        self._name, self._arguments = battery.name, arguments
        named = (arguments.file, arguments.command, arguments.subject, arguments.profile)
        if all(each is None for each in named):
            raise InputError(
                "one of the arguments FILE --command --subject is required"
                f" (see `aeslab {battery.name} --help`)"
            )
        if arguments.resume and not arguments.out:
            raise InputError("--resume needs --out, the folder of the battery to continue")
        self._resume = arguments.resume and (arguments.out / MANIFEST_FILE).exists()
        if arguments.resume:
            tell_if_nothing_to_resume(arguments.out)
        profile = Profile(suites={battery.name: battery.settings()})
        if arguments.profile is not None:
            profile = load_profile(arguments.profile)
        if is_sized:
            profile = replace(profile, budget_seconds=MAX_BUDGET_SECONDS)
        stored = read_manifest(arguments.out) if self._resume else None
        seeds = (arguments.seed, stored.seed if stored else None, profile.seed, fresh_seed())
        self.lab = Lab(profile, next(seed for seed in seeds if seed is not None))
        for name, pace in stored.host.get("paces", {}).items() if stored else ():
            self.lab.paces[name] = Pace(*pace)  # Another timing might give another plan.
        self.source = self._choose_source(battery)

    @property
    def allowance(self) -> Allowance:
        return allowances_of(self.lab, self._name, {"": self.source}, is_alone=True)[""]

    def settings(self, **flags: Any) -> Any:
        """The profile's settings, with each flag that was given in place of its key."""
        given = {key: value for key, value in flags.items() if value is not None}
        return msgspec.structs.replace(self.lab.profile.suites[self._name], subjects=None, **given)

    def run(
        self, battery: Battery[S], settings: S, jobs: int, units: str, **options: Any
    ) -> Observed:
        folder = self._arguments.out
        options |= {"resume": self._resume, "command": _command_to_repeat(self.lab.seed)}
        try:
            return run_battery(battery, settings, self.source, self.lab, jobs, folder, **options)
        except KeyboardInterrupt as interrupt:
            if folder:
                interrupt.add_note(f"finished {units} are kept; repeat the command with --resume")
            raise

    def _choose_source(self, battery: type[Battery[Any]]) -> Source:
        arguments = self._arguments
        wanted = ReadOptions(
            arguments.format, arguments.word_bits, arguments.dtype, battery.byte_order
        )
        for_numbers = "--word-bits" if wanted.word_bits else "--dtype" if wanted.dtype else None
        if arguments.file is None and arguments.command is None:
            if for_numbers or wanted.format not in ("auto", "binary"):
                option = for_numbers or "--format"
                raise InputError(f"{option} is for a file or command; a subject's output is binary")
            name = self._only_subject() if arguments.subject is None else arguments.subject
            subject = self.lab.verified_subject(name)
            return SubjectSource(subject, arguments.input or subject.battery_input, self.lab.seed)
        if arguments.input:
            raise InputError("--input says what a subject encrypts, so it needs --subject")
        if for_numbers and wanted.format == "binary":
            raise InputError(f"--format binary means the raw bytes, so it takes no {for_numbers}")
        if arguments.command is not None:
            return CommandSource(arguments.command, _split(arguments.command), wanted)
        if arguments.file == "-":
            return StdinSource(wanted)
        return FileSource(Path(arguments.file), wanted)

    def _only_subject(self) -> str:
        profile = self.lab.profile
        own = profile.suites[self._name].subjects
        # In a Lab of their own, or the manifest would list them all.
        subjects, lacking = Lab(profile, 0).available_subjects(
            self._name, profile.subjects if own is None else own
        )
        if lacking and not subjects:
            raise UnavailableError(lacking[0].reason, lacking[0].remedy)
        choices = {each.cipher.name: each.name for each in distinct_ciphers(subjects)}
        for skip in lacking:
            choices.setdefault(cipher_of(skip.subject), skip.subject)
        if len(choices) != 1:
            offered = ", ".join([*choices.values(), *sorted(profile.ciphers.keys() - choices)])
            raise InputError(
                f"profile {profile.name} has {len(choices)} ciphers among its subjects;"
                f" choose one with --subject: {offered or 'such as aes-256-cbc'}"
            )
        return choices.popitem()[1]


def _command_to_repeat(seed: int) -> list[str]:
    """As it was typed, with the seed that was drawn and without the folder that it filled."""
    dropped = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    dropped.add_argument("--out")
    dropped.add_argument("--seed")
    dropped.add_argument("--resume", action="store_true")
    words = dropped.parse_known_args(sys.argv[1:])[1]
    return ["aeslab", *words[:1], "--seed", str(seed), *words[1:]]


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
