"""A run of one battery on one source, as `aeslab nist` and `aeslab dieharder` make it."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aeslab.batteries.base import SUBJECT, Battery, Observed
from aeslab.errors import UnavailableError
from aeslab.lab import Lab
from aeslab.lab.tasks import S
from aeslab.run.experiment import Experiment
from aeslab.run.planner import Plan, build_manifest, plan_suite
from aeslab.run.progress import Display, expected_seconds, format_duration
from aeslab.run.resume import FINGERPRINT, check_same_tasks
from aeslab.run.runner import Outcome, run_on_threads, run_tasks
from aeslab.sources import Source
from aeslab.sources.shared import SharedStream
from aeslab.suites.battery import RETESTS, BatterySuite
from aeslab_runs import Notice, RunWriter, Table, Task, read_run
from aeslab_runs.schema import OVER_BUDGET


def run_battery(
    battery: Battery[S],
    settings: S,
    source: Source,
    lab: Lab,
    jobs: int,
    folder: Path | None = None,
    *,
    resume: bool = False,
    redo: bool = False,
    quiet: bool = False,
    command: Sequence[str] = (),
) -> Observed:
    """Stops at the first error. `redo` runs the source's tasks even if they have finished."""
    suites = lab.profile.suites | {battery.name: settings}
    lab.profile = replace(lab.profile, name=battery.name, subjects=(), suites=suites)
    adapter, plan = BatterySuite(battery, source), Plan()
    plan_suite(adapter.suite, lab, plan)
    if not plan.tasks:
        raise UnavailableError(plan.skipped[0].reason, plan.skipped[0].remedy)
    with ExitStack() as stack:
        # Opened first, since a pipe's format is part of what a resumed run must share.
        reader = None if source.is_seeded else stack.enter_context(source.open())
        fingerprint = plan.tasks[0].params[FINGERPRINT] = source.fingerprint()
        if reader:
            source.reading = reader.reading
            plan.tasks[0].params[FINGERPRINT] = {
                "read_as": reader.reading.description
            } | fingerprint
        if doubt := source.reading.doubt:
            name = plan.tasks[0].params["subject"]
            message = f"{name} was read as {source.reading.description}, but {doubt}."
            plan.warnings.append(Notice("input-in-doubt", message, "Check how it was saved."))
        folder = folder or Path(stack.enter_context(TemporaryDirectory(prefix="aeslab-")))
        writer = stack.enter_context(RunWriter(folder))
        if resume:
            experiment = Experiment.reopen(writer)
            check_same_tasks(experiment.manifest, lab.seed, plan.tasks)
        else:
            experiment = Experiment(lab, build_manifest(lab, plan, None, command), writer)
            writer.create(experiment.manifest)
        planned, left = experiment.manifest.plan, experiment.tasks_left()
        own = [task for task in planned if task.params["role"] == SUBJECT]
        if redo:
            left += own
        # Which units need a retest depends on all the others.
        retests = [task for task in own if task.name == RETESTS and any(t in left for t in own)]
        units = [task for task in planned if task in left and task.name != RETESTS]
        if source.is_seeded:
            units.sort(key=lambda task: -task.expected_seconds if task in own else 0)
        adapter.stored = lambda table: _read_back(folder)(table)
        if reader:
            adapter.stream = SharedStream(reader, (task.id for task in units if task in own))

        def outcomes(_: Sequence[Task]) -> Generator[Outcome]:
            for stage in (units, retests):
                yield from run_on_threads(lab, stage, display, jobs, adapter.suite)

        with Display(units + retests, jobs, quiet) as display:
            display.warn(plan.warnings)
            for skip in (each for each in plan.skipped if each.code == OVER_BUDGET):
                display.say(f"{skip.subject}: {skip.reason}; {skip.remedy}")
            if any(pace.seconds_per_byte for pace in lab.paces.values()) and not quiet:
                duration = format_duration(expected_seconds(units, jobs))
                display.say(f"Expected to take about {duration}.")
            run_tasks(lab, units + retests, writer, display, jobs, outcomes)
        return _read_back(folder)


def _read_back(folder: Path) -> Observed:
    run = read_run(folder)
    tables = {name: run.read_table(name) for name in run.table_names()}

    def rows(table: Table) -> list[dict[str, Any]]:
        columns = tables.get(table.name, {})
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    return rows
