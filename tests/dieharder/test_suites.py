"""Both suites, from the plan to the report's blocks."""

import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas

from aeslab.batteries.dieharder import battery, program
from aeslab.errors import InputError
from aeslab.lab import Lab
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab.suites.margin import changed_bits
from aeslab_report import load
from aeslab_report.content import Figure
from aeslab_report.sections import dieharder, margin
from aeslab_report.stats import margin as margin_verdicts
from aeslab_report.stats import strict
from support.runs import observations, run_suites

ONE_TEST = {"tests": "100", "control_tests": "100"}


def lab_for(profile, **overrides):
    return Lab(load_profile(profile, overrides), 1)


def captions_after_drawing(section, study):
    blocks = list(section.SECTION.compose(study))
    for block in blocks:
        if isinstance(block, Figure):
            block.draw(Canvas(layout="constrained"))
    return {block.key: block.caption for block in blocks if hasattr(block, "key")}


@pytest.fixture
def without_dieharder(monkeypatch):
    monkeypatch.setattr(program, "find_program", lambda name: None)


def test_paper_gives_the_first_cipher_every_shard(stock):
    subjects = ["aes-256-cbc@table", "aes-256-cbc@auto", "aes-128-ctr@auto"]
    tasks = plan_run(lab_for("paper", subjects=subjects), ["dieharder"]).tasks
    owners = [task.name.partition("/")[0] for task in tasks]
    counts = {owner: owners.count(owner) for owner in owners}
    assert counts == {"aes-256-cbc": 80, "aes-128-ctr": 22, "good-control": 10, "bad-control": 10}


def test_verdicts_reach_the_report(stock, short_shards, tmp_path):
    subjects = ["aes-256-cbc@auto", "aes-128-ecb@auto"]
    study = load(run_suites(tmp_path, "dieharder", subjects=subjects, dieharder=ONE_TEST))
    assert list(study["dieharder"]["verdict"]) == ["pass", "fail", "pass", "fail"]
    (finding,) = dieharder.findings(study)
    assert finding.verdict == "fail"
    assert "aes-128-ecb" in finding.sentence
    assert "dieharder-rows" in captions_after_drawing(dieharder, study)

    shutil.rmtree(next(tmp_path.glob("tasks/*bad-control*")))
    (finding,) = dieharder.findings(load(tmp_path))
    assert finding.verdict == "inconclusive"


def test_a_missing_shard_is_said(stock, short_shards, tmp_path):
    run_suites(tmp_path, "dieharder", dieharder={**ONE_TEST, "tests": "14,100"})
    shutil.rmtree(next(tmp_path.glob("tasks/*sums*")))
    (finding,) = dieharder.findings(load(tmp_path))
    assert (finding.status, finding.verdict) == ("doubtful", "pass (incomplete)")


def test_retests_are_fresh_and_follow_from_the_seed_alone(
    stock, short_shards, tmp_path, monkeypatch
):
    monkeypatch.setattr(battery, "looks_odd", lambda values: True)
    tables = []
    for backend, buffer in (("table", False), ("auto", True)):
        settings = {"subjects": [f"aes-128-ctr@{backend}"], "buffer": buffer, **ONE_TEST}
        run_suites(tmp_path / backend, "dieharder", dieharder=settings)
        tables.append(observations(tmp_path / backend)["dieharder_rows"])
    assert tables[0]["attempt"] == [1, 2, 1, 2, 1]
    assert tables[0]["first_level"] == tables[1]["first_level"]
    assert len(set(tables[0]["first_level"])) == 5


def test_without_dieharder_the_suite_is_skipped_with_a_remedy(without_dieharder):
    plan = plan_run(lab_for("smoke"), ["dieharder"])
    (skip,) = (skip for skip in plan.skipped if skip.suite == "dieharder")
    assert not plan.tasks
    assert "apt-get install dieharder" in skip.remedy


def test_margin_has_a_task_for_each_combination():
    settings = {"ciphers": ["aes-128", "AES-256-ecb"], "rounds": [2, 3, 12], "seeds": 2}
    tasks = plan_run(lab_for("quick", margin=settings), ["margin"]).tasks
    streams = [task for task in tasks if "input" in task.params]
    # AES-128 has no round 12, and each cipher has one control.
    assert len({task.id for task in streams}) == (2 + 3) * 3 * 2 + 2
    # Avalanche for each number of rounds, and the four-round reference for each cipher.
    assert len(tasks) - len(streams) == 3 + 4 + 2
    with pytest.raises(InputError, match=r"margin\.ciphers"):
        plan_run(lab_for("quick", margin={"ciphers": ["des"]}), ["margin"])


def test_margin_finds_three_rounds(stock, tmp_path):
    settings = {"rounds": [2, 3, 4], "dieharder_tests": "100,204"}
    study = load(run_suites(tmp_path, "margin", margin=settings))
    lasts = study["margin"].groupby("battery")["last_detected_round"].max()
    assert lasts["Dieharder"] == lasts["Avalanche"] == 3
    assert lasts["NIST"] in (2, 3)
    (finding,) = margin.findings(study)
    assert finding.verdict == "3 of 14 rounds"
    assert "A known property reaches 4. That proves no security" in finding.sentence
    four, five = study["margin_reference"].to_dict("records")
    assert (four["rounds"], four["agreeing_pairs"], four["detected"]) == (4, 0, True)
    assert five["expected_pairs"] == pytest.approx(128, abs=0.001)
    assert five["agreeing_pairs"] == pytest.approx(128, abs=50)
    assert not five["detected"]
    assert "up to round 2" in captions_after_drawing(margin, study)["margin-strict-avalanche"]


def test_margin_without_dieharder_or_a_control(without_dieharder, tmp_path):
    study = load(run_suites(tmp_path, "margin", margin={"rounds": [1]}))
    assert set(study["margin"]["battery"]) == {"NIST", "Avalanche"}
    skips = study.hosts["test"].run.manifest.skipped
    assert any(skip.suite == "margin" and "Dieharder" in skip.reason for skip in skips)
    assert "the counts between were not tried" in captions_after_drawing(margin, study)["margin"]
    summary = next(
        block for block in margin.compose(study) if getattr(block, "key", "") == "margin"
    )
    assert summary.rows[0][-1] == "1 to 13 of 14"
    for folder in tmp_path.glob("tasks/*rounds-14*"):
        shutil.rmtree(folder)
    assert next(margin.findings(load(tmp_path))).verdict == "inconclusive"


@pytest.mark.parametrize(("rounds", "bytes_changed"), [(1, 1), (2, 4), (3, 16)])
def test_a_flip_spreads_as_the_structure_of_aes_says(rounds, bytes_changed):
    subject = lab_for("smoke").subject(f"aes-128-ecb/rounds={rounds}")
    changed = changed_bits(subject, 20, np.random.default_rng(1))
    assert (np.count_nonzero(np.packbits(changed, axis=2), axis=2) == bytes_changed).all()


def test_avalanche_p_values_are_uniform_for_coin_flips():
    generator = np.random.default_rng(1)
    counts = [generator.binomial(100, 0.5, (128, 128)) for _ in range(200)]
    for p_value in (margin_verdicts.mean_p_value, strict.chi_square_p_value):
        quartiles = np.quantile([p_value(each, 100) for each in counts], [0.25, 0.5, 0.75])
        assert quartiles == pytest.approx([0.25, 0.5, 0.75], abs=0.1)
