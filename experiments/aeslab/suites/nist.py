"""Counts the p-values of NIST SP 800-22 for each cipher, and for two controls."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.nist import Parameters, Tallier
from aeslab.nist.assess import Agreement, AssessEngine, find_build
from aeslab.nist.battery import run_batches
from aeslab.nist.library import library
from aeslab.nist.parameters import MAX_SEQUENCES
from aeslab.nist.samples import (
    CONTROL_SEQUENCES,
    FIRST,
    RETEST,
    control_parameters,
    controls,
    create_engine,
)
from aeslab.settings import SuiteSettings
from aeslab.sources import Source, SubjectSource, default_pattern
from aeslab.subjects import distinct_ciphers
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab_runs import Notice, Table, Task
from aeslab_runs.nist import TALLY_COLUMNS

_SAMPLE = {"subject": str, "role": str, "sample": str}
# The last three columns compare sts-2.1.2's p-values with ours, where it was the engine.
SAMPLES = Table(
    "nist_samples",
    _SAMPLE
    | {"engine": str, "bits": int, "sequences": int}
    | {"compared": int, "differing": int, "largest_difference": float},
)
TALLIES = Table("nist_tallies", {**_SAMPLE, **TALLY_COLUMNS})

_SECONDS_PER_BIT = 1e-8
_ASSESS_SECONDS_PER_BIT = 2e-6
# sts-2.1.2 is slow enough that each sample is shared among tasks.
_ASSESS_TASKS = 8


class NistSettings(SuiteSettings, frozen=True, kw_only=True):
    sequences: Annotated[int, msgspec.Meta(ge=1, le=MAX_SEQUENCES)] = 100
    # A run cannot know which rows will be suspect, so it records the second sample for all.
    retest: bool = True
    parameters: Parameters = Parameters()
    assess: Path | None = None


def probe(lab: Lab, settings: NistSettings) -> Readiness:
    try:
        library()
    except AeslabError as error:
        return Readiness(False, str(error), "make setup")
    if settings.assess is None:
        return Readiness(True, "needs nothing beyond aeslab")
    try:
        build = find_build(settings.assess, settings.parameters)
    except AeslabError as error:
        return Readiness(False, str(error), "leave out --assess to use aeslab's own engine")
    return Readiness(True, f"uses {build / 'assess'}")


def plan(planning: Planning[NistSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    subjects = distinct_ciphers(planning.subjects)
    if not subjects:
        return
    for subject in subjects:
        for sample in (FIRST, RETEST) if settings.retest else (FIRST,):
            yield from _tasks(settings, subject.name, "subject", sample)
    for role, source in controls(planning.lab).items():
        yield from _tasks(settings, source.name, role, FIRST)
    if left_out := settings.parameters.not_applicable():
        yield Notice(
            "nist-not-applicable",
            f"With these parameters NIST's verdict leaves out {', '.join(left_out)}.",
            "Use sequences of 1,000,000 bits and the default block sizes.",
        )


def _tasks(settings: NistSettings, name: str, role: str, sample: str) -> Iterator[Task]:
    total = settings.sequences if role == "subject" else CONTROL_SEQUENCES
    share = -(-total // _ASSESS_TASKS) if settings.assess and role == "subject" else total
    pace = _ASSESS_SECONDS_PER_BIT if settings.assess else _SECONDS_PER_BIT
    for start in range(0, total, share):
        count = min(share, total - start)
        params = {"subject": name, "role": role, "sample": sample, "start": start, "count": count}
        words = [name, sample] if role == "subject" else [role]
        title = " ".join(words + [f"from {start}"] * (share < total))
        yield Task("nist", title, 0.1 + count * settings.parameters.bits * pace, params)


def run(running: Running[NistSettings]) -> None:
    params, settings = running.task.params, running.settings
    parameters = settings.parameters
    if params["role"] != "subject":
        parameters = control_parameters(parameters)
    engine = create_engine(parameters, settings.assess)
    tallier, done = Tallier(), 0
    with _source(running).open("nist", params["sample"]) as reader:
        for _ in range(params["start"]):
            reader.read_sequence(parameters.bits)
        for values in run_batches(engine, reader, params["count"]):
            tallier.add(values)
            done += len(values)
            running.progress(done / params["count"])
    sample = {column: params[column] for column in _SAMPLE}
    for tally in tallier.tallies(without=parameters.not_applicable()):
        if tally.sequences:
            running.output.add(TALLIES, **sample, **tally.cells())
    agreement = engine.agreement if isinstance(engine, AssessEngine) else Agreement()
    running.output.add(
        SAMPLES,
        **sample,
        engine=engine.name,
        bits=parameters.bits,
        sequences=done,
        compared=agreement.compared,
        differing=agreement.differing,
        largest_difference=agreement.largest_difference,
    )


def _source(running: Running[NistSettings]) -> Source:
    params = running.task.params
    if params["role"] != "subject":
        return controls(running.lab)[params["role"]]
    subject = running.subject(params["subject"])
    return SubjectSource(subject, default_pattern(subject.cipher), running.lab.seed)


SUITE = Suite("nist", NistSettings, probe, plan, run)
