"""`aeslab nist`: SP 800-22 on any source, with one verdict."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from aeslab.batteries.base import SUBJECT, Observed, Target, Trial
from aeslab.batteries.nist import Parameters
from aeslab.batteries.nist import battery as nist
from aeslab.batteries.nist.battery import FIRST, RETEST, Nist, NistSettings
from aeslab.batteries.nist.parameters import MAX_SEQUENCES
from aeslab.batteries.nist.sequences import shortage
from aeslab.batteries.nist.tester import PValues
from aeslab.cli import nist_output as output
from aeslab.cli.battery import BatteryCommand, add_battery_options, before_verdict, exit_status
from aeslab.cli.options import integer_between, say
from aeslab.errors import AeslabError, InputError, UnavailableError
from aeslab.lab.tasks import PlanItem
from aeslab.sources import Source
from aeslab_report.stats.nist_stars import printable
from aeslab_runs import Table

EXAMPLE = """aeslab nist random.bin --report finalAnalysisReport.txt
aeslab nist --subject aes-256-cbc --sequences 800
aeslab nist --profile my-cipher.toml --subject mine --out battery
my-generator | aeslab nist - --sequences 100 --pvalues p.csv"""

_PARAMETER_HELP = {
    "bits": "length of a sequence",
    "block_frequency": "block length for BlockFrequency",
    "non_overlapping": "template length for NonOverlappingTemplate",
    "overlapping": "template length for OverlappingTemplate",
    "approximate_entropy": "block length for ApproximateEntropy",
    "serial": "block length for Serial",
    "linear_complexity": "block length for LinearComplexity",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_battery_options(parser)
    usual = NistSettings().sequences
    parser.add_argument(
        "--sequences",
        type=integer_between(1, MAX_SEQUENCES),
        metavar="N",
        help=f"how many to test (default: all that a file holds, or else {usual})",
    )
    parser.add_argument("--pvalues", type=Path, metavar="OUT.csv", help="write every p-value")
    parser.add_argument(
        "--report", type=Path, metavar="OUT.txt", help="write a finalAnalysisReport.txt"
    )
    parser.add_argument("--assess", type=Path, metavar="DIR", help="use your build of sts-2.1.2")
    parser.add_argument(
        "--cross-check",
        action="store_true",
        help="with --assess: exit 1 unless its p-values and ours agree within 1e-6",
    )
    group = parser.add_argument_group("parameters, in bits")
    for name, field in msgspec.json.schema(Parameters)["$defs"]["Parameters"]["properties"].items():
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=integer_between(field["minimum"], field["maximum"]),
            metavar="N",
            help=f"{_PARAMETER_HELP[name]} (default: {field['default']:,})",
        )


@dataclass
class _CommandBattery(Nist):
    """Spreads one sample over the cores, and retests it only if it is suspect."""

    jobs: int
    keep: Callable[[PValues], None] | None

    def units(self, settings: NistSettings, target: Target) -> Iterator[PlanItem]:
        if target.role != SUBJECT:
            yield from super().units(settings, target)
            return
        count = settings.sequences
        stored = msgspec.to_builtins(settings, enc_hook=str)  # For --resume to compare.
        seconds = nist.expected_seconds(settings, count, target.allowance.pace) / self.jobs
        yield target.unit(target.title, seconds, nist=stored, sample=FIRST, start=0, count=count)

    def run(self, trial: Trial[NistSettings]) -> None:
        sample = {**trial.cells, "sample": trial.task.params["sample"]}
        keep = self.keep if (sample["role"], sample["sample"]) == (SUBJECT, FIRST) else None
        tallier, tester, data_format = nist.run_sample(trial, self.jobs, keep)
        worst_row, unjudged = tester.agreement.worst_row, tester.parameters.not_applicable()
        trial.output.add(output.DETAILS, **sample, format=data_format, worst_row=worst_row)
        for tally in tallier.tallies():
            if tally.row.test in unjudged:
                trial.output.add(output.UNJUDGED, **sample, **tally.cells())

    def retests(self, trial: Trial[NistSettings], observed: Observed) -> Iterator[dict[str, Any]]:
        settings = trial.settings
        if trial.cells["role"] != SUBJECT or not settings.retest:
            return
        if _wants_retest(observed):
            start = settings.sequences if trial.stream else 0
            yield {"sample": RETEST, "start": start, "count": settings.sequences}


def _wants_retest(observed: Observed) -> bool:
    """By the first sample: a folder that is tested again also holds its earlier retest."""

    def first_sample(table: Table) -> list[dict[str, Any]]:
        return [row for row in observed(table) if row["sample"] == FIRST]

    return output.judge_role(first_sample, SUBJECT).wants_retest


def run(arguments: argparse.Namespace) -> int:
    with before_verdict(arguments), ExitStack() as stack:
        command = BatteryCommand(Nist, arguments, is_sized=bool(arguments.sequences))
        settings = _settings(command, arguments)
        p_values, report = (
            stack.enter_context(output.output_file(path)) if path else None
            for path in (arguments.pvalues, arguments.report)
        )
        keep = output.PValueWriter(p_values).add if p_values else None
        battery = _CommandBattery(arguments.jobs, keep)
        # A folder keeps no p-values, so they come only from testing the sample again.
        observed = command.run(battery, settings, 1, "samples", redo=bool(keep), quiet=True)
        seed = command.lab.seed if command.source.is_seeded else None
        result = output.Result(command.source, seed, settings, observed)
        if report:
            report(result.final_report())
    return _conclude(result, arguments)


def _settings(command: BatteryCommand, arguments: argparse.Namespace) -> NistSettings:
    settings: NistSettings = command.settings(assess=arguments.assess)
    if arguments.cross_check and not settings.assess:
        raise InputError("--cross-check needs --assess DIR, a build of sts-2.1.2 to compare with")
    _refuse_shared_paths(arguments)
    given = {name: value for name in _PARAMETER_HELP if (value := getattr(arguments, name))}
    parameters = msgspec.structs.replace(settings.parameters, **given)
    asked = arguments.sequences or (settings.sequences if arguments.profile else None)
    sequences = _count_sequences(command.source, asked, parameters.bits) or settings.sequences
    size = parameters.bits / 8
    if (fitting := command.allowance.fit(sequences, size)) < sequences:
        skip = nist.left_out(command.allowance, fitting, sequences, size)
        if not fitting:
            raise UnavailableError(skip.reason, skip.remedy)
        say(f"{skip.subject}: {skip.reason}; {skip.remedy}, or give --sequences")
        sequences = fitting
    nist.create_tester(parameters, settings.assess)  # Refuses an unusable build of sts-2.1.2.
    return msgspec.structs.replace(settings, parameters=parameters, sequences=sequences)


def _conclude(result: output.Result, arguments: argparse.Namespace) -> int:
    lines = [json.dumps(result.as_json(), indent=2)] if arguments.json else result.as_lines()
    stdout_taken = any(map(output.is_stdout, (arguments.pvalues, arguments.report)))
    print(*lines, sep="\n", file=sys.stderr if stdout_taken else sys.stdout)
    if doubt := result.reading.doubt:
        say(f"warning: {printable(result.source)} {doubt}")
    if result.agreement and result.agreement.differing:
        message = f"assess and aeslab disagree, most of all on {result.agreement.worst_row}"
        if arguments.cross_check:
            raise AeslabError(message)
        say(f"warning: {message}")
    return exit_status(result.verdict)


def _refuse_shared_paths(arguments: argparse.Namespace) -> None:
    named = ["/dev/stdin" if arguments.file == "-" else arguments.file]
    named += [arguments.pvalues, arguments.report]
    paths = [os.path.realpath(name) for name in named if name]
    if len(set(paths)) < len(paths):
        raise InputError("the input, --pvalues and --report must all be different files")


def _count_sequences(source: Source, asked: int | None, bits: int) -> int | None:
    """A file that is too short is refused before any of it is tested."""
    if source.size_bits is None:
        return asked
    with source.open() as reader:
        held = min(source.size_bits // reader.bits_taken_by(bits), MAX_SEQUENCES)
        if held < (asked or 1):
            raise shortage(reader, source.size_bits, asked or 1, bits)
    return asked or held
