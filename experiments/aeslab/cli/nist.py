"""`aeslab nist`: SP 800-22 on any source, with one verdict."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec

from aeslab.cli.nist_output import STDOUT_NAMES, PValueWriter, Result, output_file
from aeslab.cli.options import add_jobs, add_seed, announce_wait, integer_between, say
from aeslab.cli.source_options import add_source_options, source_from
from aeslab.errors import AeslabError, ExitStatus, InputError
from aeslab.lab import Lab
from aeslab.nist import Parameters, Tallier
from aeslab.nist.assess import AssessEngine
from aeslab.nist.battery import Engine, OutOfDataError, PValues, run_batches, shortage
from aeslab.nist.parameters import MAX_SEQUENCES
from aeslab.nist.samples import (
    CONTROL_SEQUENCES,
    FIRST,
    RETEST,
    control_parameters,
    controls,
    create_engine,
)
from aeslab.progress import Bars
from aeslab.seeds import fresh_seed
from aeslab.settings import Profile
from aeslab.sources import Reader, Source
from aeslab.turns import machine_turn
from aeslab_report.verdicts.nist import Judgement, Verdict, judge
from aeslab_report.verdicts.nist_stars import final_analysis_report
from aeslab_runs.nist import RowTally

EXAMPLE = """aeslab nist random.bin --report finalAnalysisReport.txt
aeslab nist --subject aes-256-cbc --sequences 800
my-generator | aeslab nist - --sequences 100 --pvalues p.csv"""

_DEFAULT_SEQUENCES = 100
_PARAMETER_HELP = {
    "bits": "length of a sequence",
    "block_frequency": "block length for BlockFrequency",
    "non_overlapping": "template length for NonOverlappingTemplate",
    "overlapping": "template length for OverlappingTemplate",
    "approximate_entropy": "block length for ApproximateEntropy",
    "serial": "block length for Serial",
    "linear_complexity": "block length for LinearComplexity",
}
_STATUSES = {"fail": ExitStatus.FAILED, "inconclusive": ExitStatus.INCONCLUSIVE}


def configure(parser: argparse.ArgumentParser) -> None:
    add_source_options(parser)
    parser.add_argument(
        "--sequences",
        type=integer_between(1, MAX_SEQUENCES),
        metavar="N",
        help=f"how many to test (default: all that a file holds, or else {_DEFAULT_SEQUENCES})",
    )
    add_jobs(parser)
    add_seed(parser)
    parser.add_argument("--pvalues", type=Path, metavar="OUT.csv", help="write every p-value")
    parser.add_argument(
        "--report", type=Path, metavar="OUT.txt", help="write a finalAnalysisReport.txt"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--assess", type=Path, metavar="DIR", help="use your build of sts-2.1.2")
    parser.add_argument(
        "--cross-check",
        action="store_true",
        help="with --assess: exit 1 unless its p-values and ours agree within 1e-6",
    )
    _add_parameters(parser)


def _add_parameters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("parameters, in bits")
    description = msgspec.inspect.type_info(Parameters)
    assert isinstance(description, msgspec.inspect.StructType)
    for field in description.fields:
        limits = field.type
        assert isinstance(limits, msgspec.inspect.IntType) and limits.ge and limits.le
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            type=integer_between(limits.ge, limits.le),
            default=field.default,
            metavar="N",
            help=f"{_PARAMETER_HELP[field.name]} (default: {field.default:,})",
        )


def run(arguments: argparse.Namespace) -> int:
    if arguments.cross_check and not arguments.assess:
        raise InputError("--cross-check needs --assess DIR, a build of sts-2.1.2 to compare with")
    _refuse_shared_paths(arguments)
    seed = fresh_seed() if arguments.seed is None else arguments.seed
    parameters = Parameters(**{name: getattr(arguments, name) for name in _PARAMETER_HELP})
    source = source_from(arguments, seed)
    sequences = _count_sequences(source, arguments.sequences, parameters.bits)
    engine = create_engine(parameters, arguments.assess)
    with machine_turn(exclusive=False, on_wait=announce_wait), ExitStack() as stack:
        p_values, report = (
            stack.enter_context(output_file(path)) if path else None
            for path in (arguments.pvalues, arguments.report)
        )
        battery = _Battery(engine, sequences, arguments.jobs)
        with source.open("nist", FIRST) as reader:
            keep = PValueWriter(p_values).add if p_values else None
            tallier = battery.count(reader, "testing", keep)
            judgement = battery.judge_with_retest(tallier, source, reader)
        result = Result(
            source=source.name,
            seed=seed if source.is_seeded else None,
            data_format=reader.format,
            engine=engine.name,
            parameters=parameters,
            sequences=sequences,
            judgement=judgement,
            controls=_judge_controls(parameters, arguments.assess, arguments.jobs),
            agreement=engine.agreement if isinstance(engine, AssessEngine) else None,
        )
        if report:
            report.write(final_analysis_report(source.name, tallier.tallies()))
    return _conclude(result, arguments)


def _conclude(result: Result, arguments: argparse.Namespace) -> int:
    lines = [json.dumps(result.as_json(), indent=2)] if arguments.json else result.as_lines()
    stdout_taken = arguments.pvalues in STDOUT_NAMES or arguments.report in STDOUT_NAMES
    print(*lines, sep="\n", file=sys.stderr if stdout_taken else sys.stdout)
    if result.agreement and result.agreement.differing:
        message = f"assess and aeslab disagree, most of all on {result.agreement.worst_row}"
        if arguments.cross_check:
            raise AeslabError(message)
        say(f"warning: {message}")
    return _STATUSES.get(result.verdict, ExitStatus.DONE)


def _refuse_shared_paths(arguments: argparse.Namespace) -> None:
    named = ["/dev/stdin" if arguments.file == "-" else arguments.file]
    named += [arguments.pvalues, arguments.report]
    paths = [os.path.realpath(name) for name in named if name]
    if len(set(paths)) < len(paths):
        raise InputError("the input, --pvalues and --report must all be different files")


def _count_sequences(source: Source, asked: int | None, bits: int) -> int:
    """A file that is too short is refused before any of it is tested."""
    if source.size_bits is None:
        return asked or _DEFAULT_SEQUENCES
    with source.open() as reader:
        held = min(source.size_bits // reader.bits_taken_by(bits), MAX_SEQUENCES)
        if held < (asked or 1):
            raise shortage(reader, source.size_bits, asked or 1, bits)
    return asked or held


class _Battery:
    def __init__(self, engine: Engine, sequences: int, jobs: int) -> None:
        self._engine = engine
        self._sequences = sequences
        self._jobs = jobs

    def count(
        self, reader: Reader, title: str, keep: Callable[[PValues], None] | None = None
    ) -> Tallier:
        tallier, done = Tallier(), 0
        batches = run_batches(self._engine, reader, self._sequences, self._jobs)
        with Bars([title]) as bars, closing(batches):
            for values in batches:
                tallier.add(values)
                if keep:
                    keep(values)
                done += len(values)
                bars.move(title, done / self._sequences, f"{done:,} of {self._sequences:,}")
        return tallier

    def judge(self, tallier: Tallier, retest: Tallier | None = None) -> Judgement:
        bits = self._engine.parameters.bits
        return judge(self._applicable(tallier), bits, self._applicable(retest) if retest else None)

    def judge_with_retest(self, tallier: Tallier, source: Source, reader: Reader) -> Judgement:
        """Fresh data is a new key for a subject, and what follows for any other source."""
        judgement = self.judge(tallier)
        if judgement.verdict == "suspect":
            with suppress(OutOfDataError), ExitStack() as stack:
                if source.is_seeded:
                    reader = stack.enter_context(source.open("nist", RETEST))
                judgement = self.judge(tallier, self.count(reader, "retesting"))
        return judgement

    def _applicable(self, tallier: Tallier) -> list[RowTally]:
        return tallier.tallies(without=self._engine.parameters.not_applicable())


def _judge_controls(parameters: Parameters, assess: Path | None, jobs: int) -> dict[str, Verdict]:
    engine = create_engine(control_parameters(parameters), assess)
    battery = _Battery(engine, CONTROL_SEQUENCES, jobs)
    verdicts = {}
    for role, source in controls(Lab(Profile(), 0)).items():
        with source.open("nist", FIRST) as reader:
            verdicts[role] = battery.judge(battery.count(reader, role)).verdict
    return verdicts
