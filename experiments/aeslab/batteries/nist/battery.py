"""NIST SP 800-22 as a battery: a unit counts the p-values of a sample of sequences."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec

from aeslab.batteries.base import SUBJECT, Battery, Target, Trial
from aeslab.batteries.nist.assess import AssessTester, find_build
from aeslab.batteries.nist.library import library
from aeslab.batteries.nist.parameters import MAX_SEQUENCES, Parameters
from aeslab.batteries.nist.sequences import Census, Tallier, run_batches
from aeslab.batteries.nist.tester import PValues, Tester
from aeslab.errors import AeslabError
from aeslab.lab.budget import Allowance
from aeslab.lab.tasks import PlanItem, Readiness
from aeslab.settings import SuiteSettings
from aeslab.subjects.pace import Pace
from aeslab_runs import Notice, Skip, Table
from aeslab_runs.marks import MARKS_COLUMNS
from aeslab_runs.nist import FIRST as FIRST
from aeslab_runs.nist import RETEST as RETEST
from aeslab_runs.nist import TALLY_COLUMNS, TOTALS_COLUMNS

GOOD_CONTROL, BAD_CONTROL = "good control", "bad control"
_SAMPLE = {"subject": str, "role": str, "sample": str}
# The last three columns compare sts-2.1.2's p-values with ours, where it was used.
SAMPLES = Table(
    "nist_samples",
    _SAMPLE
    | {"engine": str, "bits": int, "sequences": int}
    | {"compared": int, "differing": int, "largest_difference": float},
)
TALLIES = Table("nist_tallies", {**_SAMPLE, **TALLY_COLUMNS})
TOTALS = Table("nist_totals", {**_SAMPLE, **TOTALS_COLUMNS})
MARKS = Table("nist_marks", {**_SAMPLE, **MARKS_COLUMNS})

# Enough that two samples of 100 sequences share some if they share a sequence.
_STORED_MARKS = 1024
_BAD_CONTROL_SEQUENCES = 2
# ECB of the message repeats every 5,760 bits, and a sequence must hold that many times over.
_MIN_BAD_CONTROL_BITS = 100_000
_SECONDS_PER_BIT = 1e-8
_ASSESS_SECONDS_PER_BIT = 2e-6
# sts-2.1.2 is slow enough that each sample is shared among tasks.
_ASSESS_TASKS = 8


class NistSettings(SuiteSettings, frozen=True, kw_only=True):
    sequences: Annotated[int, msgspec.Meta(ge=1, le=MAX_SEQUENCES)] = 100
    # A run cannot know whether the first sample will be suspect, so it always records a second.
    retest: bool = True
    parameters: Parameters = Parameters()
    assess: Path | None = None


class Nist(Battery[NistSettings]):
    name = "nist"
    settings = NistSettings
    control_roles = (GOOD_CONTROL, BAD_CONTROL)
    # Controls check the battery, not luck: with a fixed seed, a file always gets the same verdict.
    control_seed = 0

    def check(self, settings: NistSettings) -> Readiness:
        remedy = "make setup"
        try:
            library()
            remedy = "leave out --assess to use aeslab's own tests"
            build = settings.assess and find_build(settings.assess, settings.parameters)
        except AeslabError as error:
            return Readiness(False, str(error), remedy)
        return Readiness(True, f"uses {build / 'assess'}") if build else super().check(settings)

    def units(self, settings: NistSettings, target: Target) -> Iterator[PlanItem]:
        # The good control shows that the allowances hold for a sample of this size.
        total = _BAD_CONTROL_SEQUENCES if target.role == BAD_CONTROL else settings.sequences
        titles = {FIRST: target.role}
        if target.role == SUBJECT:
            samples = (FIRST, RETEST) if settings.retest else (FIRST,)
            titles = {sample: f"{target.source.name} {sample}" for sample in samples}
        size, pace = len(titles) * settings.parameters.bits / 8, target.allowance.pace
        if (fitting := target.allowance.fit(total, size)) < total:
            yield left_out(target.allowance, fitting, total, size)
            total = fitting
        share = -(-total // _ASSESS_TASKS) if settings.assess and total > 2 else max(1, total)
        for sample, title in titles.items():
            for start in range(0, total, share):
                name = f"{title} from {start}" if share < total else title
                count = min(share, total - start)
                seconds = expected_seconds(settings, count, pace)
                yield target.unit(name, seconds, sample=sample, start=start, count=count)
        if unfit := settings.parameters.not_applicable():
            yield Notice(
                "nist-not-applicable",
                f"With these parameters NIST's verdict leaves out {', '.join(unfit)}.",
                "Use sequences of 1,000,000 bits and the default block sizes.",
            )

    def run(self, trial: Trial[NistSettings]) -> None:
        run_sample(trial)


def expected_seconds(settings: NistSettings, sequences: int, pace: Pace) -> float:
    per_bit = _ASSESS_SECONDS_PER_BIT if settings.assess else _SECONDS_PER_BIT
    return 0.1 + sequences * settings.parameters.bits * (per_bit + pace.seconds_per_byte / 8)


def left_out(allowance: Allowance, fitting: int, wanted: int, size_bytes: float) -> Skip:
    what = f"it had only {fitting:,} of {wanted:,} sequences" if fitting else "no sequence fits"
    return allowance.left_out(what, wanted * allowance.pace.seconds(size_bytes), not fitting)


def create_tester(parameters: Parameters, assess: Path | None) -> Tester:
    return Tester(parameters) if assess is None else AssessTester(assess, parameters)


def run_sample(
    trial: Trial[NistSettings], jobs: int = 1, keep: Callable[[PValues], None] | None = None
) -> tuple[Tallier, Tester, str]:
    """Adds the unit's rows. Returns what a run does not store, ending with the data's format."""
    params, parameters = trial.task.params, trial.settings.parameters
    if params["role"] == BAD_CONTROL and parameters.bits < _MIN_BAD_CONTROL_BITS:
        parameters = msgspec.structs.replace(parameters, bits=_MIN_BAD_CONTROL_BITS)
    tester = create_tester(parameters, trial.settings.assess)
    tallier, census, done = Tallier(), Census(parameters.bits), 0
    with trial.open(params["sample"]) as reader:
        start_bits = params["start"] * reader.bits_taken_by(parameters.bits)
        while reader.bits_read < start_bits and reader.read_sequence(parameters.bits):
            pass
        with closing(run_batches(tester, reader, params["count"], jobs, census)) as batches:
            for values in batches:
                tallier.add(values)
                if keep:
                    keep(values)
                done += len(values)
                trial.progress(done / params["count"])
    sample = {**trial.cells, "sample": params["sample"]}
    for tally in tallier.tallies(without=parameters.not_applicable()):
        if tally.sequences:
            trial.output.add(TALLIES, **sample, **tally.cells())
    # The bad control must be failed by the tests themselves, or it would hide a broken tester.
    if params["role"] != BAD_CONTROL:
        unit = f"the {'first' if params['sample'] == FIRST else 'second'} sample"
        unit += f" from sequence {params['start']:,}" if params["start"] else ""
        marks = census.repeats.marks(unit, _STORED_MARKS if params["role"] == SUBJECT else 0)
        trial.output.add(MARKS, **sample, **marks._asdict())
        trial.output.add(TOTALS, **sample, **census.totals._asdict())
    trial.output.add(
        SAMPLES,
        **sample,
        engine=tester.name,
        bits=parameters.bits,
        sequences=done,
        compared=tester.agreement.compared,
        differing=tester.agreement.differing,
        largest_difference=tester.agreement.largest_difference,
    )
    return tallier, tester, reader.format
