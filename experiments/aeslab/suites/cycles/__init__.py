"""Cycles per byte and instruction counts of our own back ends, beside the CPU's bound."""

import csv
import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec

from aeslab.errors import AeslabError, ExitStatus
from aeslab.lab import Lab
from aeslab.machine.processes import Command, capture, describe_exit
from aeslab.subjects import builtin
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab.suites.cycles.cases import EXPERIMENTS, Case, Experiment, Scope
from aeslab.timing.loops import LOOP_COLUMNS, START_UP_SECONDS, RepeatSeconds, time_loops
from aeslab.timing.rounds import RoundSettings, TimeLimit
from aeslab.timing.visits import Visit, visits
from aeslab_runs import Notice, Skip, Table, Task
from aeslab_runs.blocks import VISITS
from aeslab_runs.schema import CellType

_WORK: dict[str, CellType] = {"backend": str, "mode": str, "direction": str, "key_bits": int}
_CASE: dict[str, CellType] = {"group": str, **_WORK, "size_bytes": int, "streams": int}
_PLACE: dict[str, CellType] = {"key_schedule": str, "misalign": int, "cores": int, "threads": int}
_RATES: dict[str, CellType] = {
    "lanes": int,
    "latency_cycles": float,
    "instructions_per_cycle": float,
    "multiplies_per_cycle": float,
}
REPEATS = Table("cycles_repeats", {**_CASE, **_PLACE, **LOOP_COLUMNS})
COUNTS = Table("cycles_counts", {**_CASE, "instructions": int, "method": str})
RATES = Table("cycles_rates", {"backend": str, "round": int, **_RATES})
BOUNDS = Table("cycles_bounds", {**_WORK, "streams": str, "round": int, "cycles_per_byte": float})

_SECONDS_PER_COUNT = 0.1


class CyclesSettings(RoundSettings, frozen=True, kw_only=True):
    experiments: Annotated[tuple[Experiment, ...], msgspec.Meta(min_length=1, max_length=7)] = (
        tuple(EXPERIMENTS)
    )
    key_bits: Annotated[
        tuple[Literal[128, 192, 256], ...], msgspec.Meta(min_length=1, max_length=3)
    ] = (128,)
    repeat_seconds: RepeatSeconds = 0.005
    time_limit_seconds: TimeLimit = 7


def check(lab: Lab, settings: CyclesSettings) -> Readiness:
    cores = lab.machine.cores()
    pairs = sum(len(core) > 1 for core in cores)
    return Readiness(True, f"cores: {len(cores)}, of which with hyper-threads: {pairs}")


def plan(planning: Planning[CyclesSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    cases = _cases(planning)
    if not cases:
        reason = "none of its experiments covers the chosen subjects"
        yield Skip("cycles", reason, "choose a subject of our own, such as aes-128-cbc@hardware")
        return
    timed = [case for case in cases if case.experiment != "instructions"]
    if timed:
        round_seconds = len(timed) * (settings.repeat_seconds + START_UP_SECONDS)
        seconds = settings.stopping_rule().expected_seconds(round_seconds)
        yield from visits("cycles", "loops", seconds, _params(planning.lab, timed))
    if counted := [case for case in cases if case.experiment == "instructions"]:
        seconds = round(len(counted) * _SECONDS_PER_COUNT, 1)
        yield Task("cycles", "instructions", seconds, _params(planning.lab, counted))


def _cases(planning: Planning[CyclesSettings]) -> list[Case]:
    """Where subjects were named, only the cases that are about those."""
    settings, machine = planning.settings, planning.lab.machine
    backends = [machine.descriptors.available(role) for role in ("hardware", "table")]
    key_bits, chosen = set[int](settings.key_bits), None
    if planning.lab.profile.subjects_chosen or settings.subjects is not None:
        own = [each for each in planning.subjects if each.is_builtin]
        if not own:
            return []
        chosen = {subject.name for subject in own}
        named = {subject.implementation for subject in own}
        backends = [[name for name in names if name in named] for names in backends]
        key_bits = {8 * subject.cipher.key_bytes for subject in own}
    hardware, software = backends
    cores, cpus = machine.cores(), machine.usable_cpus()
    scope = Scope(hardware, software, sorted(key_bits), cores, cpus, builtin.ciphers(machine))
    names = [name for name in EXPERIMENTS if name in settings.experiments]
    cases = [case for name in names for case in EXPERIMENTS[name](scope)]
    return [case for case in cases if chosen is None or case.subject in chosen]


def _params(lab: Lab, cases: Sequence[Case]) -> dict[str, Any]:
    """A back end's self-test covers all its modes, so one subject stands for each."""
    tested: dict[str, str] = {}
    for case in cases:
        if case.mode != "polyval" and case.backend not in tested:
            tested[case.backend] = lab.subject(case.subject).name
    return {"cases": msgspec.json.decode(msgspec.json.encode(cases)), "tested": tested}


def run(running: Running[CyclesSettings]) -> None:
    cases = msgspec.convert(running.task.params["cases"], list[Case])
    if running.task.name == "instructions":
        _count(running, cases)
    else:
        _time(running, cases)
        _measure_bounds(running, [case for case in cases if case.experiment == "modes"])


def _time(running: Running[CyclesSettings], cases: Sequence[Case]) -> None:
    def command_of(case: Case) -> Command:
        running.subject(running.task.params["tested"][case.backend])
        return case.command("bench", running.lab.machine)

    time_loops(running, cases, command_of, REPEATS)


def _measure_bounds(running: Running[CyclesSettings], cases: Sequence[Case]) -> None:
    wanted = {(case.backend, case.mode, case.direction, case.key_bits) for case in cases}
    machine = running.lab.machine
    backends = {case.backend for case in cases} & {*machine.descriptors.available("hardware")}
    with running.isolating("aestool bound"):
        for number in Visit.of(running.task).rounds(VISITS if backends else 0):
            answer = json.loads(capture(machine.probe("bound", "--json"), timeout=120).stdout)
            for backend in answer["backends"]:
                name = backend["name"]
                if name in backends:
                    rates = {column: backend[column] for column in _RATES}
                    running.output.add(RATES, backend=name, round=number, **rates)
                for bound in backend["bounds"]:
                    if (name, bound["mode"], bound["direction"], bound["key_bits"]) in wanted:
                        running.output.add(BOUNDS, backend=name, round=number, **bound)


def _count(running: Running[CyclesSettings], cases: Sequence[Case]) -> None:
    for done, case in enumerate(cases):
        running.progress(done / len(cases))
        with running.isolating(case.subject):
            running.subject(running.task.params["tested"][case.backend])
            command = case.command("count", running.lab.machine)
            answer = capture(command, timeout=600, check=False)
            ending = describe_exit(command, answer.returncode, answer.stderr)
            if answer.returncode == ExitStatus.INCONCLUSIVE:
                remedy = "Run where perf events or ptrace are allowed, and not under emulation."
                running.output.warnings.append(Notice("instructions-not-counted", ending, remedy))
                return
            if answer.returncode:
                raise AeslabError(ending)
            row = next(csv.DictReader(answer.stdout.decode().splitlines()))
            counted = {name: row[name] for name in ("instructions", "method")}
            running.output.add(COUNTS, **{name: getattr(case, name) for name in _CASE}, **counted)


SUITE = Suite("cycles", CyclesSettings, check, plan, run)
