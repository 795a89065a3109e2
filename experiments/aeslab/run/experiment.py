"""A run from start to end on one machine, whether a user, a container or a fleet asks."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Self

from aeslab.errors import InputError, UnavailableError
from aeslab.lab import Lab
from aeslab.lab.stand_ins import stand_ins
from aeslab.machine import Machine
from aeslab.run.planner import DISABLED, NOT_SELECTED, Tested, build_manifest, plan_run
from aeslab.run.profile import profile_from_json
from aeslab.run.progress import Display, expected_seconds, format_duration, format_warning
from aeslab.run.resume import check_same_host_and_build
from aeslab.run.runner import Pool, run_tasks
from aeslab.subjects import check_named_libraries
from aeslab.suites import all_suites
from aeslab_runs import Manifest, RunWriter, Skip, Task, read_manifest, read_run
from aeslab_runs.schema import OVER_BUDGET, RUN_ONCE

# More of one subject's skips for one reason share a line.
_MAX_SKIPS_APART = 4


@dataclass(frozen=True)
class Request:
    """What a user asked for, in a form that can be stored as JSON."""

    profile: dict[str, Any]
    seed: int
    only: list[str] | None = None
    label: str | None = None
    command: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Setting:
    """What a run needs and does not store. `meter` replaces the stored one, which has no secret."""

    machine: Machine | None = None
    meter: str | None = None
    say: Callable[[str], None] = lambda line: None

    def lab(self, profile: dict[str, Any], seed: int) -> Lab:
        if self.meter:
            profile = profile | {"energy": profile.get("energy", {}) | {"meter": self.meter}}
        lab = Lab(profile_from_json(profile), seed, self.machine)
        lab.say = self.say
        return lab


HERE = Setting()


@dataclass(frozen=True)
class Experiment:
    lab: Lab
    manifest: Manifest
    writer: RunWriter

    @classmethod
    def begin(
        cls,
        writer: RunWriter,
        request: Request,
        required_subjects: Collection[str] = (),
        required_suites: Collection[str] = (),
        setting: Setting = HERE,
        sharing: Callable[[], AbstractContextManager[Tested]] | None = None,
    ) -> Self:
        """A required subject or suite that cannot run here is an error; any other is skipped.

        At least one subject is always required: a run of the controls alone answers nothing.
        `sharing` gives what other hosts test, and keeps them from planning meanwhile.
        """
        writer.check_unused()
        lab = setting.lab(request.profile, request.seed)
        check_named_libraries(lab.profile, lab.machine)
        for name in required_subjects:
            lab.subject(name)
        for name in required_suites:
            readiness = all_suites()[name].check(lab, lab.profile.suites[name])
            if not readiness.ready and name in (request.only or [name]):
                raise UnavailableError(readiness.detail, readiness.remedy)
        if sharing:
            plan_run(lab, request.only)  # Learns all that takes time, with no other host waiting.
        with sharing() if sharing else nullcontext() as elsewhere:
            plan = plan_run(lab, request.only, elsewhere)
            manifest = build_manifest(lab, plan, request.label, request.command)
            # Asked after building the manifest, or that would list subjects that no task uses.
            available, lacking = lab.available_subjects("", lab.profile.subjects)
            if lacking and not available:
                raise UnavailableError(
                    f"no subject can run: {lacking[0].reason}", lacking[0].remedy
                )
            faults = [lab.fault(each) for each in available]
            if faults and all(faults) and faults[0]:
                raise InputError(f"no subject can run: {faults[0].cause}")
            writer.create(manifest)
        return cls(lab, manifest, writer)

    @classmethod
    def reopen(cls, writer: RunWriter, setting: Setting = HERE) -> Self:
        manifest = read_manifest(writer.path)
        lab = setting.lab(manifest.profile, manifest.seed)
        lab.digests |= manifest.host.get("digests", {})
        check_same_host_and_build(manifest, lab)
        return cls(lab, manifest, writer)

    def announce_gaps(self, say: Callable[[str], None]) -> None:
        disabled = [skip.suite for skip in self.manifest.skipped if skip.code == DISABLED]
        if disabled:
            remedy = f"add --set {disabled[0] if len(disabled) == 1 else 'SUITE'}.enabled=true"
            reason = f"not part of profile {self.lab.profile.name}"
            say(f"skipped {', '.join(disabled)}: {reason}; {remedy}")
        suites: defaultdict[Skip, list[str]] = defaultdict(list)
        for skip in self.manifest.skipped:
            if skip.code not in (NOT_SELECTED, DISABLED, RUN_ONCE):
                suites[replace(skip, suite="") if skip.subject else skip].append(skip.suite)
        for skip, names in suites.items():
            verb = "shortened" if skip.code == OVER_BUDGET else "skipped"
            for suite in [", ".join(names)] if len(names) > _MAX_SKIPS_APART else names:
                what = " of ".join(filter(None, (suite, skip.subject)))
                say(f"{verb} {what}: " + "; ".join(filter(None, (skip.reason, skip.remedy))))
        for notice in self.manifest.warnings:
            say(format_warning(notice))

    def tasks_left(
        self, suites: Collection[str] | None = None, retry_failed: bool = True
    ) -> list[Task]:
        """Claims the `suites`. Other processes may work on the folder's other suites meanwhile."""
        planned = [task for task in self.manifest.plan if suites is None or task.suite in suites]
        self.writer.claim(dict.fromkeys(task.suite for task in planned))
        stored = read_run(self.writer.path)
        if retry_failed:
            return [task for task in planned if not stored.is_intact(task)]
        return [task for task in planned if task.id not in stored.records]

    def run_what_is_left(
        self,
        jobs: int,
        suites: Collection[str] | None = None,
        pool: Pool | None = None,
        retry_failed: bool = True,
        exclusive: bool | None = None,
    ) -> None:
        tasks = [
            t for t in self.tasks_left(suites, retry_failed) if exclusive in (None, t.exclusive)
        ]
        planned = sum(suites is None or task.suite in suites for task in self.manifest.plan)
        with Display(tasks, jobs) as display:
            if suites is not None:  # The processes of the other suites have told theirs.
                failures = read_run(self.writer.path).failures()
                display.told = {each for task, each in failures if task.suite not in suites}
            if tasks:
                display.say(
                    f"Profile {self.lab.profile.name}, seed {self.lab.seed}: {len(tasks)} of"
                    f" {planned} tasks to run, expected to take about"
                    f" {format_duration(expected_seconds(tasks, jobs))}."
                )
            run_tasks(self.lab, tasks, self.writer, display, jobs, pool)

    def run_statistics_alone(self, jobs: int) -> None:
        """For a host that is lost, since other hosts may count on them."""
        lab = stand_ins(self.lab)
        lab.is_cut_off = True
        suites = [name for name, suite in all_suites().items() if suite.tests_ciphertext]
        replace(self, lab=lab).run_what_is_left(jobs, suites)
