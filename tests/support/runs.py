"""Makes run folders: from real suites in this process, or from rows that a test chooses."""

from aeslab.lab import Lab
from aeslab.run.planner import build_manifest, plan_run
from aeslab.run.profile import load_profile
from aeslab.run.runner import run_task
from aeslab_runs import Manifest, RunWriter, Task, TaskOutput, read_run

STARTED = "2026-01-01T00:00:00+00:00"


def run_suites(folder, *suites, seed=1, label="test", profile="smoke", machine=None, **overrides):
    """For example run_suites(path, "nist", subjects=[...], nist={"sequences": 10})."""
    lab = Lab(load_profile(profile, overrides), seed, machine)
    manifest = build_manifest(lab, plan_run(lab, suites), label, ["aeslab", "run"])
    with RunWriter(folder) as writer:
        writer.create(manifest)
        for task in manifest.plan:
            outcome = run_task(
                lab, task, stored=read_run(folder) if "visit" in task.params else None
            )
            writer.store(task, outcome.output, outcome.started, outcome.seconds)
    return folder


def make_run(folder, suite, tables, *, label="test", **manifest_fields):
    """One task that holds `tables`, a list of (Table, rows as dicts)."""
    task, output = Task(suite, "all", 1.0), TaskOutput()
    for table, rows in tables:
        for row in rows:
            output.add(table, **row)
    fields = {
        "aeslab_version": "0.1.0",
        "created": STARTED,
        "label": label,
        "seed": 1,
        "profile": {"name": "test"},
        "command": ["aeslab", "run"],
        "host": {"name": label, "architecture": "x86_64", "cpu": "Test CPU", "emulated": False},
        "build": {},
        "tools": {},
        "subjects": {},
        "plan": [task],
        "skipped": [],
        "warnings": [],
    }
    with RunWriter(folder) as writer:
        writer.create(Manifest(**{**fields, **manifest_fields}))
        writer.store(task, output, STARTED, 1.0)
    return folder


def observations(folder, *suites):
    """Every raw table of a run, or those of some suites."""
    run = read_run(folder)
    names = [name for name in run.table_names() if name.startswith(suites or "")]
    tables = {name: run.read_table(name) for name in names}
    assert tables
    assert not run.damage
    return tables
