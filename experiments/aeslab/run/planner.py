"""Turns a profile into a manifest: the tasks to run, and what will be left out and why."""

import platform
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from itertools import chain
from typing import Any

from aeslab import __version__
from aeslab.commit import commit_of
from aeslab.errors import InputError
from aeslab.lab import Lab
from aeslab.machine.facts import leaves_aes_unused
from aeslab.native import SOURCES
from aeslab.run.profile import profile_to_json
from aeslab.subjects import Subject
from aeslab.suites import all_suites
from aeslab.suites.base import PlanItem, Planning, Suite
from aeslab_runs import Manifest, Notice, Skip, Task
from aeslab_runs.schema import RUN_ONCE

MAX_TASKS = 100_000
NOT_SELECTED = "not-selected"
DISABLED = "disabled"

EMULATED = Notice(
    "emulated",
    "This host is emulated: its timings describe the emulator, and are not ranked.",
    "Run on real hardware for speed, energy and leakage.",
)
AES_UNUSED = Notice(
    "aes-instructions-unused",
    "This CPU has AES instructions, but its system is 32-bit, and aeslab's own back ends use them"
    " only on a 64-bit one.",
    "Boot a 64-bit system to see what the CPU can do.",
)

Tested = set[tuple[str, str, str]]
"""The suite, cipher and digest of the statistics that are in some host's plan."""


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)
    tested: dict[str, list[str]] = field(default_factory=dict)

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

    def add_faulty(self, family: str) -> None:
        """A block cipher that fails its self-test gets one task, whose failure gives the cause."""
        if (task := Task("identity", family, 0.1, {"subject": family})) not in self.tasks:
            self.add(task)
            self.add(Skip("", "it failed its self-test", "mend it, and begin a new run", family))


def plan_run(
    lab: Lab, only: Collection[str] | None = None, elsewhere: Tested | None = None
) -> Plan:
    plan, suites = Plan(), all_suites()
    wanted = (
        {name for name in suites if lab.profile.suites[name].enabled} if only is None else {*only}
    )
    if elsewhere is not None and any(suites[name].tests_ciphertext for name in wanted):
        wanted.add("identity")  # A difference between hosts must be a finding.
    for name, suite in suites.items():
        if name in wanted:
            plan_suite(suite, lab, plan, elsewhere)
        elif only is not None:
            plan.skipped.append(Skip(name, "left out by --only", code=NOT_SELECTED))
        else:
            reason = f"not part of profile {lab.profile.name}"
            plan.skipped.append(Skip(name, reason, f"add --set {name}.enabled=true", code=DISABLED))
    return plan


def tested_in(manifests: Iterable[Manifest]) -> Tested:
    return {
        (suite, each.subjects[name]["cipher"], each.host["digests"][name])
        for each in manifests
        for suite, names in each.host.get("statistics", {}).items()
        for name in names
    }


def build_manifest(lab: Lab, plan: Plan, label: str | None, command: Sequence[str]) -> Manifest:
    host = lab.machine.describe()
    if plan.tested:
        host["statistics"] = plan.tested
    if lab.paces:
        host["paces"] = {name: [*pace] for name, pace in lab.paces.items()}
    if lab.digests:
        host["digests"] = lab.digests
    if label is not None:
        host["name"] = label  # Whoever gives a label may not want the machine's name published.
    kind = lab.machine.kind
    warnings = [EMULATED] * host["emulated"] + [AES_UNUSED] * leaves_aes_unused(lab.machine)
    versions = {name: metadata.version(name) for name in ("numpy", "scipy")}
    return Manifest(
        aeslab_version=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        label=f"{host['name']} ({kind.name})" if kind else host["name"],
        seed=lab.seed,
        profile=profile_to_json(lab.profile),
        command=list(command),
        host=host,
        build={
            **lab.machine.build_info,
            "sha256": lab.machine.binary_hashes(),
            "commit": commit_of(SOURCES),
        },
        tools={"python": platform.python_version(), **versions, **plan.tools},
        subjects={name: subject.describe() for name, subject in lab.known_subjects.items()},
        plan=plan.tasks,
        skipped=plan.skipped,
        warnings=warnings + plan.warnings,
    )


def plan_suite(suite: Suite[Any], lab: Lab, plan: Plan, elsewhere: Tested | None = None) -> None:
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
    if faulty := {each: fault for each in subjects if (fault := lab.fault(each))}:
        for fault in faulty.values():
            plan.add_faulty(fault.subject)
        if not (subjects := [each for each in subjects if each not in faulty]):
            return
    if settings.subjects is None:
        subjects += _aes_beside(subjects, suite.aes_beside, lab)
    if elsewhere is not None and suite.tests_ciphertext:
        subjects = _share(suite.name, subjects, lab, plan, elsewhere)
        if suite.name not in plan.tested:
            return
    plan.tools.update(readiness.tools)
    notices = [notice for subject in subjects for notice in subject.notices(suite.name)]
    for item in chain(unavailable, notices, suite.plan(Planning(lab, settings, subjects))):
        plan.add(item)


def _aes_beside(subjects: list[Subject], backends: Sequence[str], lab: Lab) -> list[Subject]:
    """Unless the profile has its own AES to compare with."""
    if any(each.cipher.name.startswith("aes-") for each in subjects):
        return []
    modes = [each.cipher.mode for each in subjects if each.family and each.runs_in_the_probe]
    names = [f"aes-128-{mode}@{backend}" for mode in dict.fromkeys(modes) for backend in backends]
    return lab.available_subjects("", names)[0]


def _share(
    suite: str, subjects: list[Subject], lab: Lab, plan: Plan, elsewhere: Tested
) -> list[Subject]:
    """The subjects that are left to this host: those for which no other's statistics will do."""
    digests = {each: lab.digest(each) for each in subjects}
    left = [each for each in subjects if (suite, each.cipher.name, digests[each]) not in elsewhere]
    if len(left) < len(subjects):
        reason = "it runs once, in another host's run, and this report lacks its result"
        remedy = "report on the folder of all hosts, once they have finished"
        plan.add(Skip(suite, reason, remedy, code=RUN_ONCE))
    if left or not subjects:
        plan.tested[suite] = [each.name for each in left if digests[each]]
    return left
