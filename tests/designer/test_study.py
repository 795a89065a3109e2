"""From a block cipher to its plan, its criteria, its reach and page one."""

import json
import re

import numpy as np
import pytest
from scipy import stats

from aeslab.batteries.dieharder.shards import all_shards
from aeslab.run.planner import plan_run
from aeslab.run.progress import expected_seconds
from aeslab.subjects.pace import Pace, measure_pace
from aeslab.suites.bits import changed_bits, count_flips
from aeslab.suites.margin.settings import spread_rounds
from aeslab_report import load
from aeslab_report.stats import strict
from aeslab_report.summary.answers import answers
from support import aeslab
from support.blocks import EXAMPLE, HASHED, in_c, in_python, lab_with, speck_in_c, write_profile
from support.in_process import call
from support.reports import pdf_page_one, pdf_pages
from support.runs import run_suites
from support.traces import require_ptrace

STATISTICS = ("identity", "structure", "avalanche", "distribution", "dieharder", "nist", "margin")
UNCUT = {"budget_seconds": 1e6}


def own_answers(study):
    return {each.label: each for each in answers(study) if each.topic == "own"}


@pytest.fixture
def at_speed(monkeypatch):
    def set_speed(megabytes_per_second):
        pace = Pace(0, 1e-6 / megabytes_per_second)
        monkeypatch.setattr("aeslab.lab.measure_pace", lambda subject: pace)

    return set_speed


@pytest.mark.parametrize("subjects", [["toy"], ["toy", "toy-cbc", "toy-ctr"]])
@pytest.mark.parametrize("speed", [0.02, 0.3, 5])
def test_a_slow_cipher_gets_a_plan_that_fits(require_tool, tmp_path, at_speed, speed, subjects):
    require_tool("dieharder")
    at_speed(speed)
    lab = lab_with("quick", {"subjects": subjects}, toy=in_python(tmp_path, HASHED, rounds=24))
    plan = plan_run(lab, STATISTICS)
    assert 30 < expected_seconds(plan.tasks, 2) < 140
    assert {"structure", "avalanche", "margin"} <= {task.suite for task in plan.tasks}
    assert all(
        re.search(r"would take about [\d.]+ (s|min|h)", s.reason) for s in plan.skipped if s.subject
    )


def test_dieharder_is_promised_its_true_time_and_the_rest_is_listed(
    require_tool, tmp_path, at_speed
):
    require_tool("dieharder")
    at_speed(0.3)
    toy = in_python(tmp_path, HASHED)
    plan = plan_run(lab_with("quick", toy=toy), ["dieharder"])
    (skip,) = (each for each in plan.skipped if each.subject)
    assert re.search(
        r"of 22 tests were left out \(1, .*0.3 MB/s, all would take about 3.8 h", skip.reason
    )
    own = [task for task in plan.tasks if task.params["role"] == "subject"]
    read = sum(
        all_shards()[t.params["shard"]].with_psamples(t.params["psamples"]).usual_bytes for t in own
    )
    assert sum(task.expected_seconds for task in own) == pytest.approx(read / 0.3e6, rel=0.1)
    whole = plan_run(lab_with("quick", UNCUT, toy=toy), ["dieharder"])
    assert expected_seconds(whole.tasks, 1) == pytest.approx(4.1e9 / 0.3e6, rel=0.03)


def test_a_fast_cipher_is_never_cut(require_tool, tmp_path, at_speed):
    require_tool("dieharder")
    at_speed(60)
    plan = plan_run(lab_with("paper", {"budget_seconds": 1}, toy=in_c(tmp_path)), STATISTICS)
    assert not [skip for skip in plan.skipped if skip.subject]


def test_the_pace_is_no_faster_than_the_cipher(tmp_path):
    source = HASHED.replace("    return", "    __import__('time').sleep(0.001)\n    return")
    pace = measure_pace(lab_with(toy=in_python(tmp_path, source)).subject("toy"))
    assert pace.seconds(1024, 1) > 0.1


def test_a_batterys_command_fits_a_slow_cipher_and_resumes_with_the_same_plan(
    require_tool, tmp_path, at_speed
):
    require_tool("dieharder")
    top = 'budget_seconds = 2\n[dieharder]\ntests = "12,17"\ncontrol_tests = "8"'
    words = "dieharder", "--profile", write_profile(tmp_path, top, toy=in_python(tmp_path, HASHED))
    words += ("--json", "--out", tmp_path / "run", "--resume")
    at_speed(0.3)
    result = json.loads(call(*words).stdout)
    assert [(row["shard"], row["psamples"]) for row in result["rows"]] == [("12", 10)]
    assert "would take about 7.4 h" in result["not_run"][0]["reason"]
    at_speed(3)
    assert json.loads(call(*words).stdout) == result


def test_nists_command_fits_a_slow_cipher_unless_it_is_told_how_much(tmp_path, at_speed):
    at_speed(0.1)
    profile = write_profile(tmp_path, "budget_seconds = 3", toy=in_python(tmp_path, HASHED))
    done = call("nist", "--profile", profile, "--json")
    assert (json.loads(done.stdout)["sequences"], "2 of 10 sequences" in done.stderr) == (2, True)
    done = call("nist", "--profile", profile, "--json", "--sequences=3")
    assert json.loads(done.stdout)["sequences"] == 3


@pytest.mark.parametrize("subject", ["toy", "toy-cbc", "toy-ctr"])
def test_the_bare_block_is_reached_through_every_mode(tmp_path, subject):
    """After one round of a Feistel cipher, a bit of the second half changes only itself."""
    lab = lab_with(toy=in_c(tmp_path, block=6))
    changed = changed_bits(lab.subject(f"{subject}/rounds=1"), 10, np.random.default_rng(1))
    assert (changed[:, 24:] == np.eye(48, dtype=np.uint8)[24:]).all()


def test_the_criteria_count_what_a_plain_loop_counts(tmp_path):
    subject = lab_with(toy=in_c(tmp_path, block=4)).subject("toy/rounds=2")
    cells = count_flips(subject, "block", 50, np.random.default_rng(1), lambda _: None)
    changed = changed_bits(subject, 50, np.random.default_rng(1))
    agreements = {
        (bit, j, k): 2 * int((changed[:, bit, j] == changed[:, bit, k]).sum()) - 50
        for bit in range(32)
        for k in range(32)
        for j in range(k)
    }
    *worst, agreement = map(int, cells["worst_pair"].split())
    assert (strict.flips_of(cells) == changed.sum(axis=0)).all()
    assert cells["pair_squares"] == sum(each**2 for each in agreements.values())
    assert agreement == agreements[tuple(worst)] == pytest.approx(np.sign(agreement) * 50)


def test_the_criteria_raise_no_false_alarm_on_a_sound_cipher(tmp_path):
    subject, chances = lab_with(toy=in_c(tmp_path, block=4)).subject("toy"), []
    for seed in range(60):
        cells = count_flips(subject, "block", 30, np.random.default_rng(seed), lambda _: None)
        sac = strict.strict_avalanche(strict.flips_of(cells), 30)
        chances += [sac.p_value, strict.bit_independence(cells).p_value]
    assert stats.kstest(chances, "uniform", alternative="greater").pvalue > 0.01


def test_bit_independence_sees_what_the_other_tests_do_not(tmp_path):
    """Two output bits that are always equal leave every mean at a half."""
    source = HASHED.replace("    return", "    out =").rstrip()
    source += "\n    return out[:-1] + bytes([out[-1] & 254 | out[0] >> 7])"
    settings = {"avalanche": {"trials": 100, "strict_trials": 100}, **UNCUT}
    study = load(
        run_suites(
            tmp_path / "run", "avalanche", ciphers={"toy": in_python(tmp_path, source)}, **settings
        )
    )
    table = study["avalanche_strict"].set_index("criterion")
    assert table["verdict"].to_dict() == {
        "strict-avalanche": "pass",
        "bit-independence": "fail",
        "strict-key-avalanche": "pass",
    }
    assert table.loc["bit-independence", ["output_bits", "worst_percent"]].tolist() == ["0 63", 100]
    assert len(study["avalanche_matrix"]) == (64 + 128) * 64


def test_too_few_rounds_fail_avalanche_even_where_the_mode_hides_it(tmp_path):
    ciphers, subjects = {"speck": speck_in_c(tmp_path)}, ["speck-cbc/rounds=7", "speck-cbc"]
    settings = {"ciphers": ciphers, "subjects": subjects, "avalanche": {"trials": 200}, **UNCUT}
    study = load(run_suites(tmp_path / "run", "avalanche", **settings))
    assert set(study["avalanche"]["verdict"]) == {"pass"}
    said = own_answers(study)
    assert said["Your cipher speck-cbc/rounds=7"].verdict == "fails"
    assert (
        "It failed the strict criteria: input bit"
        in said["Your cipher speck-cbc/rounds=7"].sentence
    )
    assert said["Your cipher speck"].verdict == "no flaw found"


@pytest.mark.parametrize("full", [1, 2, 7, 17, 32, 254, 1024])
@pytest.mark.parametrize("counts", [1, 2, 6, 16, 24])
def test_the_round_counts_are_distinct_and_start_at_one(full, counts):
    rounds = spread_rounds(full, counts)
    assert rounds == sorted(set(rounds) & {*range(1, full)})
    assert len(rounds) == min(counts, full - 1)
    assert rounds[:1] == [1][: full - 1]


def test_the_reach_on_speck_stands_beside_the_published_one(require_tool, tmp_path):
    require_tool("dieharder")
    margin = {
        "rounds": [6, 7, 12],
        "ciphers": ["speck"],
        "dieharder_tests": "100",
        "inputs": ["bit-flip"],
    }
    study = load(
        run_suites(
            tmp_path / "run",
            "margin",
            ciphers={"speck": speck_in_c(tmp_path)},
            margin=margin,
            **UNCUT,
        )
    )
    assert study["margin"]["last_detected_round"].max() == 7
    section = next(each for each in study.sections if each.name == "margin")
    published = next(
        b for b in section.compose(study) if getattr(b, "key", "") == "margin-published"
    )
    assert published.rows[0][2:] == [
        "7",
        "Speck with 32 rounds: 9 (plaintext varied) to 10 (key varied)",
    ]


@pytest.mark.parametrize(
    ("cipher", "rounds", "verdict", "said"),
    [
        ("FEISTEL", 2, "fails", "can be told from random with all its rounds"),
        ("FEISTEL", 8, "no flaw found", "up to 2 of its 8 rounds, and at no higher count"),
    ],
)
def test_the_whole_cipher_is_in_question_and_no_control(tmp_path, cipher, rounds, verdict, said):
    ciphers = {"toy": in_c(tmp_path, cipher, block=16, rounds=rounds)}
    margin = {"round_counts": 8, "dieharder_tests": "100", "nist_sequences": 1}
    study = load(
        run_suites(tmp_path / "run", "margin", "identity", ciphers=ciphers, margin=margin, **UNCUT)
    )
    (answer,) = own_answers(study).values()
    assert (answer.verdict, said in answer.sentence) == (verdict, True), answer.sentence


@pytest.mark.parametrize("cipher", ["toy", "aes-128"])
def test_a_sweep_that_detects_nothing_is_inconclusive(tmp_path, cipher):
    margin = {"rounds": [1 if cipher == "toy" else 8], "ciphers": [cipher], "dieharder_tests": "12"}
    settings = {"ciphers": {"toy": in_python(tmp_path, HASHED)}, **UNCUT}
    margin |= {"nist_sequences": 1, "avalanche_trials": 100}
    study = load(run_suites(tmp_path / "run", "margin", margin=margin, **settings))
    (finding,) = study.findings
    assert (finding.verdict, study.problems) == ("inconclusive", [])
    assert ("may ignore its number of rounds" in finding.sentence) == (cipher == "toy")


def test_the_widest_block_is_read_back_and_damage_is_a_doubt(tmp_path):
    settings = {"avalanche": {"trials": 100, "strict_trials": 100}, "subjects": ["toy"], **UNCUT}
    run = run_suites(
        tmp_path / "run", "avalanche", ciphers={"toy": in_c(tmp_path, block=32)}, **settings
    )
    assert load(run)["avalanche_strict"]["verdict"].tolist() == ["pass"] * 3
    next(run.glob("tasks/*/avalanche_flips.csv")).write_text("")
    assert own_answers(load(run))["Your cipher toy"].verdict == "in doubt"


def test_a_pass_says_what_makes_it_worth_less(tmp_path, at_speed):
    at_speed(0.002)
    toy = in_python(tmp_path, HASHED) | {"key_bytes": 5}
    study = load(run_suites(tmp_path / "run", "structure", "nist", ciphers={"toy": toy}))
    (answer,) = own_answers(study).values()
    assert (answer.status, answer.verdict) == ("doubtful", "no flaw found")
    for said in (
        "40-bit key",
        "too slow for some or all of the tests of randomness (NIST)",
        "structural flaws had less",
        "no decryption",
    ):
        assert said in answer.sentence


@pytest.mark.parametrize(("cipher", "verdict"), [("FEISTEL", "no-evidence"), ("LOOKUP", "leak")])
def test_the_modes_add_no_leak_and_hide_none(tmp_path, cipher, verdict):
    require_ptrace()
    subjects, ciphers = ["toy", "toy-cbc", "toy-ctr"], {"toy": in_c(tmp_path, cipher, 12, rounds=2)}
    study = load(run_suites(tmp_path / "run", "trace", ciphers=ciphers, subjects=subjects))
    table = study["trace"].query(
        "subject.str.contains('custom') and operation in ('encrypt', 'decrypt')"
    )
    assert table["verdict"].tolist() == [verdict] * 6
    assert (own_answers(study)["Your cipher toy"].verdict == "leaks") == (verdict == "leak")


@pytest.mark.slow
def test_an_affine_cipher_fails_smoke_and_page_one_says_why(require_tool, tmp_path):
    require_tool("dieharder")
    profile = write_profile(
        tmp_path, 'subjects = ["toy-cbc"]', toy=in_c(tmp_path, "AFFINE", rounds=2)
    )
    aeslab("run", "--profile", profile, "--report", "--strict", "--out", tmp_path / "run", status=1)
    content = (tmp_path / "run/report/report.pdf").read_bytes()
    first = re.search(
        r"Your cipher toy: fails\. (.*?) Even passing proves no security", pdf_page_one(content)
    )
    assert "its output is an affine function of the plaintext" in first[1]
    assert "nothing fit to advise" not in pdf_page_one(content)
    text = " ".join(pdf_pages(content)[:-1]).lower()
    assert "reach of these tests" in text
    assert not re.search("security margin(?!s for 100)|rounds to spare|report error", text)


@pytest.mark.slow
def test_the_ten_line_example_gives_a_pdf(require_tool, tmp_path):
    require_tool("dieharder")
    words = "--profile", EXAMPLE / "model.toml", "--seed=1", "--set=budget_seconds=30"
    aeslab("run", *words, "--report", "--out", tmp_path / "run")
    page = pdf_page_one((tmp_path / "run/report/report.pdf").read_bytes())
    assert re.search("Your cipher speck: .*It passed the structure checks, avalanche", page)
    assert "Passing proves no security" in page
    assert not load(tmp_path / "run").problems
