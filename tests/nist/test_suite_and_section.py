import json

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas

from aeslab.batteries.nist import ROWS, Parameters, tally
from aeslab.batteries.nist.battery import SAMPLES, TALLIES
from aeslab_report import load
from aeslab_report.content import Caution, Figure, Table
from aeslab_report.sections.nist import SECTION
from support.in_process import call
from support.runs import make_run, run_suites

GOOD, BAD = ("good", "good control", "first", 0), ("bad", "bad control", "first", 100)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    subjects = ["aes-256-cbc@table", "aes-256-cbc@auto", "aes-128-ecb@table"]
    return load(run_suites(tmp_path_factory.mktemp("nist") / "run", "nist", subjects=subjects))


def invented(folder, *samples):
    """Each sample is (subject, role, sample, how many of its 100 sequences fail Frequency)."""
    parts, tallies = [], []
    for seed, (subject, role, sample, failures) in enumerate(samples):
        values = 0.01 + 0.99 * np.random.default_rng(seed).random((100, len(ROWS)))
        values[:failures, 0] = 0.005
        key = {"subject": subject, "role": role, "sample": sample}
        checks = {"compared": 0, "differing": 0, "largest_difference": 0}
        parts.append({**key, "engine": "aeslab", "bits": 10**6, "sequences": 100, **checks})
        tallies += [key | each.cells() for each in tally(values, Parameters())]
    return load(make_run(folder, "nist", [(SAMPLES, parts), (TALLIES, tallies)]))


def blocks(study, kind):
    return [block for block in SECTION.compose(study) if isinstance(block, kind)]


def test_each_cipher_is_tested_once_beside_the_controls(study):
    table = study["nist"]
    ciphers = table["subject"].str.partition("@")[0]
    assert dict(zip(ciphers, table["verdict"], strict=True)) == {
        "aes-256-cbc": "pass",
        "aes-128-ecb": "fail",
        "pcg64-dxsm": "pass",
        "aes-256-ecb": "fail",
    }
    assert len(table) == 4
    (finding,) = SECTION.findings(study)
    assert finding.status == "bad"
    assert "aes-128-ecb from random" in finding.sentence


def test_the_claims_table_counts_the_tests_that_passed(study, tmp_path):
    claim = study["claims"].set_index("claim").loc["The ciphertext passes NIST SP 800-22"]
    assert (claim["value"], claim["verdict"]) == (15, "reproduced")
    one_bad_test = invented(tmp_path / "run", ("x", "subject", "first", 50), GOOD, BAD)["nist"]
    counts = one_bad_test.loc[0, ["tests_passed", "tests_suspect", "tests_failed"]]
    assert list(counts) == [14, 0, 1]


def test_the_command_repeats_a_runs_rows_from_its_seed(study):
    done = call("nist", "--subject=aes-256-cbc@table", "--seed=1", "--sequences=10", "--json")
    rows = study["nist_rows"]
    stored = rows.loc[rows["subject"].str.startswith("aes-256-cbc"), "smallest_p"]
    assert [row["smallest_p"] for row in json.loads(done.stdout)["rows"]] == list(stored)


def test_the_figures_show_every_subject(study):
    for figure in blocks(study, Figure):
        canvas = Canvas()
        figure.draw(canvas)
        assert len(canvas.axes) == {"nist-p-values": 3, "nist-proportions": 4}[figure.key]


@pytest.mark.parametrize(
    ("again", "verdict", "cells"),
    [(0, "pass", ["100/100", "cleared"]), (9, "fail", ["91/100", "fail"])],
)
def test_both_results_of_a_retest_are_shown(tmp_path, again, verdict, cells):
    samples = ("s", "subject", "first", 8), ("s", "subject", "retest", again)
    study = invented(tmp_path / "run", *samples, GOOD, BAD)
    assert [finding.verdict for finding in SECTION.findings(study)] == [verdict]
    ((_, row, first, _, second, _, outcome),) = blocks(study, Table)[1].rows
    assert [row, first, second, outcome] == ["Frequency", "92/100", *cells]


def test_a_sample_that_tasks_shared_is_joined(tmp_path):
    study = invented(tmp_path / "run", *[("s", "subject", "first", 1)] * 2, GOOD, BAD)
    assert list(study["nist_rows"].loc[0, ["passed", "sequences"]]) == [198, 200]


@pytest.mark.parametrize("controls", [[GOOD], [GOOD, (*BAD[:3], 0)], [(*GOOD[:3], 100), BAD]])
def test_without_sound_controls_there_is_no_verdict(tmp_path, controls):
    study = invented(tmp_path / "run", ("s", "subject", "first", 0), *controls)
    assert [finding.verdict for finding in SECTION.findings(study)] == ["inconclusive"]
    assert "control" in blocks(study, Caution)[0].text


def test_controls_alone_give_no_finding(tmp_path):
    study = invented(tmp_path / "run", GOOD, BAD)
    assert not list(SECTION.findings(study))
    assert blocks(study, Table)[0].caption == "Only the controls were tested."
