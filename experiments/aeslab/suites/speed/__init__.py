"""Times the subjects by size, direction and threads, with `openssl speed` as a cross-check."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from functools import partial
from operator import itemgetter

from aeslab.lab import Lab
from aeslab.machine.processes import Command
from aeslab.subjects import Subject, Workload, why_not
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite, with_extras
from aeslab.suites.speed.points import SpeedPoint, check_sizes, points_of, workloads
from aeslab.suites.speed.program import (
    SECONDS_PER_POINT,
    ProgramResult,
    mask_warnings,
    run_program,
)
from aeslab.suites.speed.settings import SpeedSettings
from aeslab.timing.loops import LOOP_COLUMNS, SHARED_TABLE, START_UP_SECONDS, time_loops
from aeslab.timing.rounds import StoppingRule, check_point_count, interleave
from aeslab.timing.visits import Visit, earlier_bests, visits
from aeslab_runs import Skip, Table, Task
from aeslab_runs.blocks import VISITS
from aeslab_runs.schema import CellType

_POINT: dict[str, CellType] = {"subject": str, "direction": str, "size_bytes": int, "threads": int}
REPEATS = Table(SHARED_TABLE, {**_POINT, **LOOP_COLUMNS})
PROGRAM = Table(
    "speed_program_repeats", {**_POINT, "round": int, "visit": int, "bytes_per_cpu_second": float}
)

_LOOPS_TASK, _PROGRAM_TASK = "loops", "openssl-speed"


def check(lab: Lab, settings: SpeedSettings) -> Readiness:
    cpus = lab.machine.usable_cpus()
    return Readiness(True, f"needs nothing beyond aeslab; CPUs to time on: {cpus}")


def plan(planning: Planning[SpeedSettings]) -> Iterator[PlanItem]:
    subjects = yield from with_extras(planning, "speed", planning.settings.extra_subjects)
    yield from _plan_loops(subjects, planning)
    yield from _plan_program(subjects, planning)


def _plan_loops(
    subjects: Sequence[Subject], planning: Planning[SpeedSettings]
) -> Iterator[PlanItem]:
    settings, cpus = planning.settings, planning.lab.machine.usable_cpus()
    loads = workloads(settings, cpus)
    check_point_count("speed", len(loads) * len(subjects))
    points = []
    for subject in subjects:
        check_sizes(subject, settings.sizes, "speed.sizes")
        own, skips = points_of(subject, loads)
        points += own
        yield from skips
        if max(settings.threads) > cpus:
            reason = f"more threads were asked for than the {cpus} that this host can keep busy"
            yield Skip("speed", reason, "lower speed.threads", subject.name)
    round_seconds = len(points) * (settings.repeat_seconds + START_UP_SECONDS)
    yield from _task(_LOOPS_TASK, points, settings.stopping_rule().expected_seconds(round_seconds))


def _plan_program(
    subjects: Sequence[Subject], planning: Planning[SpeedSettings]
) -> Iterator[PlanItem]:
    settings = planning.settings
    loads = [
        Workload(size, direction)
        for direction in dict.fromkeys(settings.program_directions)
        for size in sorted(set(settings.program_sizes))
    ]
    points = []
    for subject in subjects:
        is_wanted = subject.cipher.name.startswith("aes-") or planning.lab.profile.subjects_chosen
        if is_wanted and subject.implementation in settings.program_paths:
            check_sizes(subject, settings.program_sizes, "speed.program_sizes")
            if refusal := why_not(partial(subject.openssl_speed_command, seconds=1), Workload(16)):
                yield Skip("speed", refusal.reason, refusal.remedy, "openssl speed")
            else:
                points += points_of(subject, loads)[0]
    check_point_count("openssl speed", len(points))
    seconds = len(points) * settings.program_repeats * (SECONDS_PER_POINT + START_UP_SECONDS)
    yield from _task(_PROGRAM_TASK, points, seconds, min(VISITS, settings.program_repeats))


def _task(
    name: str, points: Sequence[SpeedPoint], seconds: float, count: int = VISITS
) -> Iterator[Task]:
    if points:
        params = {"points": [list(astuple(point)) for point in points]}
        yield from visits("speed", name, seconds, params, count)


def run(running: Running[SpeedSettings]) -> None:
    points = [SpeedPoint(*fields) for fields in running.task.params["points"]]
    if running.task.name.startswith(_PROGRAM_TASK):
        _run_program(running, points)
        return

    def command_of(point: SpeedPoint) -> Command:
        return running.subject(point.subject).bench_command(point.workload)

    results = time_loops(running, points, command_of, REPEATS)
    running.output.warnings += mask_warnings(results)


def _run_program(running: Running[SpeedSettings], points: Sequence[SpeedPoint]) -> None:
    transcripts = []

    def measure(point: SpeedPoint) -> ProgramResult:
        printed = run_program(running.subject(point.subject), point)
        transcripts.append(printed.transcript)
        return printed

    repeats = running.settings.program_repeats
    earlier = earlier_bests(
        running,
        PROGRAM,
        lambda row: SpeedPoint(*map(row.__getitem__, _POINT)),
        itemgetter("bytes_per_cpu_second"),
    )
    results = interleave(running, points, measure, StoppingRule(repeats, repeats), earlier=earlier)
    for point, seen in results.items():
        for turn, printed in enumerate(seen):
            cells = asdict(point) | Visit.of(running.task).cells(turn)
            running.output.add(PROGRAM, **cells, bytes_per_cpu_second=printed.rate)
    running.output.raw["openssl-speed.txt"] = "".join(transcripts).encode()
    running.output.warnings += mask_warnings(results)


SUITE = Suite(
    "speed", SpeedSettings, check, plan, run, needs_only_aestool=True, aes_beside=("table", "auto")
)
