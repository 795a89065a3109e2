"""Runs the trace suite, on plug-ins with planted leaks or on any subject."""

import json

import aeslab_report
from aeslab.machine import local_machine
from aeslab.subjects.code_path import can_single_step
from aeslab_runs import read_run
from support import ROOT, missing
from support.plugins import compile_plugin
from support.runs import run_suites

PLANTED = ROOT / "tests/support/planted.c"
SHAPE = {"mode": "stream", "key_bytes": 16, "iv_bytes": 12, "tag_bytes": 16}


def require_ptrace():
    if not can_single_step(local_machine()):
        missing("ptrace cannot single-step here")


def planted_cipher(folder, plant, *flags):
    """The `[ciphers.NAME]` table of planted.c."""
    library = folder / f"{plant.lower()}.so"
    compile_plugin(PLANTED, library, f"-DPLANT={plant}", "-g", "-pthread", *flags)
    return {"library": str(library), **SHAPE}


def planted_profile(folder, plant):
    table = planted_cipher(folder, plant)
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    path = folder / "mine.toml"
    path.write_text(f'subjects = ["mine"]\n[ciphers.mine]\n{keys}')
    return path


def traced(folder, subjects, seed=1, trace=None, **profile):
    require_ptrace()
    settings = {"profile": "quick", "seed": seed, "subjects": subjects, "trace": trace or {}}
    run_suites(folder / "run", "trace", **settings, **profile)
    assert read_run(folder / "run").failures() == []
    study = aeslab_report.load(folder / "run")
    assert study.findings
    assert study.problems == []
    return study


def verdicts(study, subject=None):
    rows = study.rows("trace", subject=subject) if subject else study["trace"]
    return dict(zip(rows["operation"], rows["verdict"], strict=True))
