"""Turns a profile into a manifest: the tasks to run, and what will be left out and why."""

import platform
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from itertools import chain
from typing import Any

from aeslab import __version__
from aeslab.errors import InputError
from aeslab.lab import Lab
from aeslab.native import binary_hashes
from aeslab.run.profile import profile_to_json
from aeslab.suites import all_suites
from aeslab.suites.base import PlanItem, Planning, Suite
from aeslab_runs import Manifest, Notice, Skip, Task

MAX_TASKS = 100_000
NOT_SELECTED = "not-selected"
DISABLED = "disabled"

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

    def add(self, item: PlanItem) -> None:
        match item:
            case Task() if len(self.tasks) == MAX_TASKS:
                raise InputError(f"the plan has more than the limit of {MAX_TASKS:,} tasks")
            case Task():
                self.tasks.append(item)
            case Skip() if item not in self.skipped:
                self.skipped.append(item)
            case Notice() if item not in self.warnings:
                self.warnings.append(item)


def plan_run(lab: Lab, only: Collection[str] | None = None) -> Plan:
    plan = Plan()
    for name, suite in all_suites().items():
        if only is not None and name not in only:
            plan.skipped.append(Skip(name, "left out by --only", code=NOT_SELECTED))
        elif only is None and not lab.profile.suites[name].enabled:
            reason = f"not part of profile {lab.profile.name}"
            plan.skipped.append(Skip(name, reason, f"add --set {name}.enabled=true", code=DISABLED))
        else:
            plan_suite(suite, lab, plan)
    return plan


def build_manifest(lab: Lab, plan: Plan, label: str | None, command: Sequence[str]) -> Manifest:
    host = lab.machine.describe()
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
        build={**lab.machine.build_info, "sha256": binary_hashes()},
        tools={"python": platform.python_version(), **versions, **plan.tools},
        subjects={name: subject.describe() for name, subject in lab.known_subjects.items()},
        plan=plan.tasks,
        skipped=plan.skipped,
        warnings=[EMULATED, *plan.warnings] if host["emulated"] else plan.warnings,
    )


def plan_suite(suite: Suite[Any], lab: Lab, plan: Plan) -> None:
    if lab.machine.has_only_aestool and not suite.needs_only_aestool:
        reason = "it would run this machine's own code, and only aestool is emulated"
        plan.add(Skip(suite.name, reason, "run on real hardware, or in an image for that CPU"))
        return
    settings = lab.profile.suites[suite.name]
    names = lab.profile.subjects if settings.subjects is None else settings.subjects
    subjects, unavailable = lab.available_subjects(suite.name, names)
    for subject in list(subjects) if suite.streams else ():
        if reason := subject.why_no_stream():
            subjects.remove(subject)
            unavailable.append(Skip(suite.name, reason, subject=subject.name))
    readiness = suite.check(lab, settings)
    if not readiness.ready:
        plan.add(Skip(suite.name, readiness.detail, readiness.remedy))
        return
    plan.tools.update(readiness.tools)
    notices = [notice for subject in subjects for notice in subject.notices(suite.name)]
    for item in chain(unavailable, notices, suite.plan(Planning(lab, settings, subjects))):
        plan.add(item)
