"""Joules for each gigabyte, from whichever meter the host has."""

import functools
from collections.abc import Generator, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from aeslab.errors import AeslabError, InputError, UnavailableError
from aeslab.lab import Lab
from aeslab.machine.throttling import judge_throttling
from aeslab.meters import KINDS, Choice, choose_meter, live, sensor_root
from aeslab.meters.base import Meter
from aeslab.meters.external import LOGGED
from aeslab.meters.names import LIVE, is_live
from aeslab.subjects import why_not
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite, with_extras
from aeslab.suites.energy.estimate import measure_cpu_time
from aeslab.suites.energy.learning import learned
from aeslab.suites.energy.phases import observe
from aeslab.suites.energy.protocol import run_round
from aeslab.suites.energy.settings import EnergySettings, Timing, timing_for, workloads
from aeslab.timing.disturbances import THROTTLING_NOT_CHECKED
from aeslab_runs import Notice, Skip, Task
from aeslab_runs.blocks import VISITS

MAX_LOADS = 200
_LEARNED = (
    "update_seconds",
    "response_seconds",
    "window_seconds",
    "poll_seconds",
    "least_watts",
    "most_watts",
)
_GET_A_METER = (
    "Run on bare metal with RAPL, unplug a laptop, or use a USB or wall meter with"
    " --meter shelly:ADDRESS, tasmota:ADDRESS, exec:COMMAND, external or guided."
)


def choose(lab: Lab, settings: EnergySettings) -> Choice:
    """The meter to plan with. A live one is learned first, which takes a while."""
    if is_live(settings.meter):
        return Choice(_learned(lab, settings.meter))
    return _find(lab, settings)


def planned(meter: Meter, timing: Timing) -> dict[str, Any]:
    """The parameters from which a task gets the same meter again."""
    parameters: dict[str, Any] = {"meter": meter.name, "timing": asdict(timing)}
    if meter.name in LIVE:
        parameters["learned"] = {name: getattr(meter, name) for name in _LEARNED}
    return parameters


@functools.lru_cache(maxsize=1)
def _learned(lab: Lab, meter: str) -> Meter:
    return learned(live.find(meter), lab.machine, lab.say)


def _find(lab: Lab, settings: EnergySettings) -> Choice:
    return choose_meter(settings.meter, sensor_root(settings.sysfs_root, lab.machine))


def check(lab: Lab, settings: EnergySettings) -> Readiness:
    try:
        choice = _find(lab, settings)
    except UnavailableError as error:
        remedy = error.remedy or "choose another meter with --meter"
        return Readiness(False, f"energy is not measured: {error.reason}", remedy)
    if (meter := choice.meter) is None:
        return Readiness(True, f"an estimate only: {choice.why_none}", _GET_A_METER)
    simulated = ", simulated" if meter.simulated else ""
    detail = f"{meter.description}, scope {meter.scope}{simulated}"
    return Readiness(True, detail, "; ".join(map(str, choice.unreadable)))


def plan(planning: Planning[EnergySettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    loads = yield from _loads(planning)
    if not loads:
        return
    choice = choose(planning.lab, settings)
    if (meter := choice.meter) is None:
        message = f"Energy is not measured, only estimated from CPU time: {choice.why_none}."
        yield Notice("energy-estimate", message, _GET_A_METER)
        # As a last visit, it follows every timing that it may share.
        params = {"loads": loads, "why": choice.why_none, "visit": [VISITS - 1, VISITS]}
        yield Task("energy", "estimate", settings.estimate_seconds, params, exclusive=True)
        return
    timing = timing_for(meter, settings, len(loads))
    yield from notices(choice, meter, timing)
    for number in range(1, settings.rounds + 1):
        seconds = (2 * len(loads) + 1) * timing.phase_seconds + 0.1 * len(loads)
        yield Task(
            "energy",
            f"round-{number}",
            seconds + (settings.warm_up_seconds if number == 1 else 0),
            {"round": number, "loads": loads, **planned(meter, timing)},
            exclusive=True,
        )


def _loads(planning: Planning[EnergySettings]) -> Generator[Skip, None, list[list[Any]]]:
    loads: list[list[Any]] = []
    cpus = planning.lab.machine.usable_cpus()
    subjects = yield from with_extras(planning, "energy", planning.settings.extra_subjects)
    for work in workloads(planning.settings, cpus):
        if work.threads > cpus:
            reason = f"{work.threads} threads are more than the {cpus} usable CPUs"
            yield Skip("energy", reason, "lower energy.threads", subject=f"{work.threads} threads")
            continue
        for subject in subjects:
            if refusal := why_not(subject.bench_command, work):
                yield Skip("energy", refusal.reason, refusal.remedy, subject.name)
            else:
                loads.append([subject.name, work.direction, work.size_bytes, work.threads])
    if len(loads) > MAX_LOADS:
        raise InputError(
            f"energy has {len(loads)} combinations of subject, direction, size and threads,"
            f" and the limit is {MAX_LOADS}"
        )
    return loads


def notices(choice: Choice, meter: Meter, timing: Timing) -> Iterator[Notice]:
    for error in choice.unreadable:
        message = f"{error.reason}, so {meter.description} is used."
        yield Notice("energy-sensor-unreadable", message, error.remedy)
    if meter.simulated:
        yield Notice(
            "energy-simulated",
            "The energy sensor is simulated: its figures test the method and describe no hardware.",
            "Run with a real sensor before quoting them.",
        )
    if timing.window_seconds < meter.window_seconds:
        yield Notice(
            "energy-short-windows",
            f"Energy windows of {timing.window_seconds:g} s are short: this meter should have"
            f" {meter.window_seconds:g} s or more.",
            f"Add --set energy.window_seconds={meter.window_seconds:g}.",
        )
    if meter is LOGGED:
        yield Notice(
            "energy-external-log",
            "Energy comes from an external meter, which must log throughout the energy rounds.",
            "Afterwards, attach its log: aeslab meter-log FILE --attach RUN.",
        )


def run(running: Running[EnergySettings]) -> None:
    if "meter" not in running.task.params:
        measure_cpu_time(running)
        return
    root = sensor_root(running.settings.sysfs_root, running.lab.machine)
    try:
        meter = _as_planned(running, root)
        if not judge_throttling([observe(running.lab.machine, root).conditions]).checked_by:
            running.output.warnings.append(THROTTLING_NOT_CHECKED)
        run_round(running, meter, root)
    except live.MeterRefusedError as error:
        raise AeslabError(error.reason) from None


def _as_planned(running: Running[EnergySettings], root: Path) -> Meter:
    """That meter and no other, so that one run never mixes scopes."""
    params = running.task.params
    if "learned" in params:
        return replace(live.find(running.settings.meter), **params["learned"])
    try:
        return KINDS[params["meter"]](root)
    except UnavailableError as error:
        raise AeslabError(f"the meter is gone: {error}") from error


# Its check names no tool, and would start a meter.
SUITE = Suite(
    "energy", EnergySettings, check, plan, run, check_on_resume=False, aes_beside=("table", "auto")
)
