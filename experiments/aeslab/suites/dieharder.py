"""The real dieharder on each cipher's endless ciphertext, one task for each shard."""

from collections.abc import Iterator

from aeslab.dieharder.battery import CONTROL_TESTS, control_sources, shard_task
from aeslab.dieharder.observations import Recorder, observe_seeded
from aeslab.dieharder.program import find_dieharder
from aeslab.dieharder.shards import all_shards, select_shards
from aeslab.errors import UnavailableError
from aeslab.lab import Lab
from aeslab.settings import SuiteSettings
from aeslab.sources import Source, SubjectSource, default_pattern
from aeslab.subjects import distinct_ciphers
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite


class DieharderSettings(SuiteSettings, frozen=True, kw_only=True):
    """`tests` is for the first cipher, and for the others too unless `other_tests` is set."""

    tests: str = "quick"
    other_tests: str | None = None
    control_tests: str = CONTROL_TESTS
    buffer: bool = True


def probe(lab: Lab, settings: DieharderSettings) -> Readiness:
    try:
        program = find_dieharder(settings.buffer)
    except UnavailableError as error:
        return Readiness(False, error.reason, error.remedy)
    detail = (
        f"dieharder {program.version}, with{'' if program.buffered else 'out'} the input buffer"
    )
    remedy = " ".join(notice.remedy for notice in program.warnings)
    return Readiness(True, detail, remedy, {"dieharder": program.version})


def plan(planning: Planning[DieharderSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    first = select_shards(settings.tests)
    others = first if settings.other_tests is None else select_shards(settings.other_tests)
    controls = select_shards(settings.control_tests)
    subjects = distinct_ciphers(planning.subjects)
    if not subjects:
        return
    yield from find_dieharder(settings.buffer).warnings
    for subject in subjects:
        for shard in first if subject is subjects[0] else others:
            yield shard_task(subject.cipher.name, "subject", shard, subject=subject.name)
    for role in control_sources(planning.lab):
        for shard in controls:
            yield shard_task(role, role, shard)


def run(running: Running[DieharderSettings]) -> None:
    params = running.task.params
    source: Source
    if params["role"] == "subject":
        subject = running.subject(params["subject"])
        source = SubjectSource(subject, default_pattern(subject.cipher), running.lab.seed)
    else:
        source = control_sources(running.lab)[params["role"]]
    program = find_dieharder(running.settings.buffer)
    recorder = Recorder(running.output, source.name, params["role"])
    observe_seeded(program, all_shards()[params["shard"]], source, recorder, running.progress)


SUITE = Suite("dieharder", DieharderSettings, probe, plan, run)
