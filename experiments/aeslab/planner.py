"""Turns a profile into a manifest: the tasks to run, and what will be left out and why."""

import platform
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from aeslab import __version__
from aeslab.aestool import aestool_info, stand_in
from aeslab.errors import InputError
from aeslab.host import describe_host
from aeslab.lab import Lab
from aeslab.native import binary_hashes
from aeslab.profile import profile_to_json
from aeslab.suites import all_suites
from aeslab.suites.base import PlanItem, Planning, Suite
from aeslab_runs import Manifest, Notice, Skip, Task

MAX_TASKS = 100_000
NOT_SELECTED = "left out by --only"
_SUITES_THAT_NEED_ONLY_AESTOOL = ("identity", "dieharder", "nist", "speed")

EMULATED = Notice(
    "emulated",
    "This host is emulated: its timings describe the emulator, and are not ranked.",
    "Run on real hardware for speed, energy and leakage.",
)


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)


def plan_run(lab: Lab, only: Collection[str] | None = None) -> Plan:
    plan = Plan()
    for name, suite in all_suites().items():
        if only is not None and name not in only:
            plan.skipped.append(Skip(name, NOT_SELECTED))
        elif only is None and not lab.profile.suites[name].enabled:
            reason = f"not part of profile {lab.profile.name}"
            plan.skipped.append(Skip(name, reason, f"add --set {name}.enabled=true"))
        else:
            for item in _plan_suite(suite, lab, plan.tools):
                _file_item(item, plan)
    return plan


def write_up(lab: Lab, plan: Plan, label: str | None, command: Sequence[str]) -> Manifest:
    host = describe_host()
    if label is not None:
        host["name"] = label  # Whoever gives a label may not want the machine's name published.
    versions = {name: metadata.version(name) for name in ("numpy", "scipy")}
    return Manifest(
        aeslab_version=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        label=host["name"],
        seed=lab.seed,
        profile=profile_to_json(lab.profile),
        command=list(command),
        host=host,
        build={**aestool_info(), "sha256": binary_hashes()},
        tools={"python": platform.python_version(), **versions, **plan.tools},
        subjects={name: subject.describe() for name, subject in lab.known_subjects.items()},
        plan=plan.tasks,
        skipped=plan.skipped,
        warnings=[EMULATED, *plan.warnings] if host["emulated"] else plan.warnings,
    )


def _plan_suite(suite: Suite[Any], lab: Lab, tools: dict[str, str]) -> Iterator[PlanItem]:
    if stand_in() and suite.name not in _SUITES_THAT_NEED_ONLY_AESTOOL:
        reason = "it would run this machine's own code, and only aestool is emulated"
        yield Skip(suite.name, reason, "run on real hardware, or in an image for that CPU")
        return
    settings = lab.profile.suites[suite.name]
    names = lab.profile.subjects if settings.subjects is None else settings.subjects
    subjects, unavailable = lab.available_subjects(suite.name, names)
    readiness = suite.probe(lab, settings)
    if not readiness.ready:
        yield Skip(suite.name, readiness.detail, readiness.remedy)
        return
    tools.update(readiness.tools)
    yield from unavailable
    yield from (notice for subject in subjects for notice in subject.notices(suite.name))
    yield from suite.plan(Planning(lab, settings, subjects))


def _file_item(item: PlanItem, plan: Plan) -> None:
    if isinstance(item, Task):
        plan.tasks.append(item)
        if len(plan.tasks) > MAX_TASKS:
            raise InputError(f"the plan has more than the limit of {MAX_TASKS:,} tasks")
    elif isinstance(item, Skip):
        if item not in plan.skipped:
            plan.skipped.append(item)
    elif item not in plan.warnings:
        plan.warnings.append(item)
