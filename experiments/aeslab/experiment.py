"""A run from start to end on this machine, whether a user, a container or another host asks."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Self

from aeslab.errors import UnavailableError
from aeslab.lab import Lab
from aeslab.planner import NOT_SELECTED, plan_run, write_up
from aeslab.profile import profile_from_json
from aeslab.progress import Display, expected_seconds, format_duration, format_warning
from aeslab.resume import check_same_host_and_build
from aeslab.runner import Pool, run_tasks
from aeslab.suites import all_suites
from aeslab_runs import Manifest, RunWriter, read_manifest, read_run


@dataclass(frozen=True)
class Request:
    """What a user asked for, in a form that can travel to another host as JSON."""

    profile: dict[str, Any]
    seed: int
    only: list[str] | None = None
    label: str | None = None
    command: list[str] = field(default_factory=list)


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
    ) -> Self:
        """What is required and this host lacks is an error, where anything else is a skip.

        At least one subject is always required: a run of the controls alone answers nothing.
        """
        writer.check_unused()
        lab = Lab(profile_from_json(request.profile), request.seed)
        for name in required_subjects:
            lab.subject(name)
        for name in required_suites:
            readiness = all_suites()[name].probe(lab, lab.profile.suites[name])
            if not readiness.ready and name in (request.only or [name]):
                raise UnavailableError(readiness.detail, readiness.remedy)
        manifest = write_up(lab, plan_run(lab, request.only), request.label, request.command)
        # Asked after the write-up, which would otherwise list subjects that no task uses.
        available, lacking = lab.available_subjects("", lab.profile.subjects)
        if lacking and not available:
            raise UnavailableError(f"no subject can run: {lacking[0].reason}", lacking[0].remedy)
        writer.create(manifest)
        return cls(lab, manifest, writer)

    @classmethod
    def reopen(cls, writer: RunWriter) -> Self:
        manifest = read_manifest(writer.path)
        lab = Lab(profile_from_json(manifest.profile), manifest.seed)
        check_same_host_and_build(manifest, lab)
        return cls(lab, manifest, writer)

    def announce_gaps(self, say: Callable[[str], None]) -> None:
        for skip in self.manifest.skipped:
            if skip.reason != NOT_SELECTED:
                what = " of ".join(filter(None, (skip.suite, skip.subject)))
                say(f"skipped {what}: " + "; ".join(filter(None, (skip.reason, skip.remedy))))
        for notice in self.manifest.warnings:
            say(format_warning(notice))

    def run_what_is_left(
        self,
        jobs: int,
        suites: Collection[str] | None = None,
        pool: Pool | None = None,
        retry_failed: bool = True,
    ) -> None:
        """Other processes may work on the same folder meanwhile, on other `suites`."""
        planned = [task for task in self.manifest.plan if suites is None or task.suite in suites]
        self.writer.claim(dict.fromkeys(task.suite for task in planned))
        stored = read_run(self.writer.path)
        if retry_failed:
            tasks = [task for task in planned if not stored.is_intact(task)]
        else:
            tasks = [task for task in planned if task.id not in stored.records]
        with Display(tasks, jobs) as display:
            if tasks:
                display.say(
                    f"Profile {self.lab.profile.name}, seed {self.lab.seed}: {len(tasks)} of"
                    f" {len(planned)} tasks to run, expected to take about"
                    f" {format_duration(expected_seconds(tasks, jobs))}."
                )
            run_tasks(self.lab, tasks, self.writer, display, jobs, pool)
