"""run-v1 is never regenerated, and released.txt only grows."""

import csv
import json
from pathlib import Path

import pytest

from aeslab.profile import profile_from_json
from aeslab_report.build import make_report
from aeslab_runs import read_run
from compatibility.surface import surface
from support import STORED_RUN
from support.reports import stored_study

SUITES = {
    *("identity", "avalanche", "distribution", "dieharder", "nist", "margin"),
    *("leakage", "speed", "cycles", "filejob", "energy"),
}


def test_nothing_public_is_removed_or_changed():
    released = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert len(released) > 500
    assert sorted(set(released) - set(surface())) == []


def test_every_row_of_a_version_1_run_is_read():
    run = read_run(STORED_RUN)
    assert {task.suite for task in run.manifest.plan} == SUITES
    assert run.unfinished() == []
    for name in {file.stem for file in STORED_RUN.glob("tasks/*/*.csv")}:
        texts = (file.read_text() for file in STORED_RUN.glob(f"tasks/*/{name}.csv"))
        rows = [row for text in texts for row in csv.DictReader(text.splitlines())]
        table = run.read_table(name)
        assert all(len(table[column]) == len(rows) for column in rows[0])
    assert run.damage == []


def test_a_version_1_profile_keeps_its_settings():
    stored = json.loads((STORED_RUN / "manifest.json").read_text())["profile"]
    profile = profile_from_json(stored)
    assert profile.suites["avalanche"].message_bytes == 32
    assert profile.suites["margin"].rounds == (2,)


@pytest.mark.slow
def test_a_version_1_run_is_reported_whole():
    study = stored_study()
    assert make_report(study).files["report.pdf"].startswith(b"%PDF")
    assert study.problems == []


def test_a_version_1_run_is_analysed_whole():
    study = stored_study()
    assert study.problems == []
    means = study["avalanche"].groupby("flip")["mean_percent"].mean()
    # In two blocks of CBC, a flipped bit changes half of both, or half of the second.
    assert means["anywhere"] == pytest.approx(37.5, abs=0.3)
    assert set(study["energy"]["source"]) == {"measured"}
