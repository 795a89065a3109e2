"""The speed section's numbers, against scipy, and its words in unusual outcomes."""

import numpy as np
import pytest
from scipy import stats

from aeslab_report import load
from aeslab_report.sections.speed import SECTION
from support.timings import AESNI, TABLE, speed_run

SLOW = [100, 104, 96, 110, 91]
FAST = [810, 825, 780, 870, 722]


def ends(row, column):
    return [row[column], row[f"{column}_low"], row[f"{column}_high"]]


def expected(values):
    logs = np.log(values)
    return pytest.approx(
        [stats.gmean(values), *np.exp(stats.ttest_1samp(logs, 0).confidence_interval())]
    )


def speed_findings(study):
    return [finding for finding in study.findings if finding.topic == "speed"]


def test_speeds_and_paired_ratios(tmp_path):
    study = load(speed_run(tmp_path / "run", {TABLE: SLOW, AESNI: FAST}))
    table, ratio = study["speed"].iloc[0], study["speed_ratio"].iloc[0]
    assert ends(table, "mb_per_s") == expected(SLOW)
    assert ends(table, "cycles_per_byte") == expected(3000 / np.array(SLOW))
    assert (len(study["speed_ratio"]), ratio["subject"], ratio["baseline"]) == (1, AESNI, TABLE)
    assert ends(ratio, "ratio") == expected(np.divide(FAST, SLOW))
    assert [(each.verdict, each.status) for each in speed_findings(study)] == [("8.00×", "good")]


def test_the_baseline_is_the_same_ciphers_table_or_else_the_first(tmp_path):
    names = [TABLE, "aes-128-ctr@table", "aes-128-ctr@aesni", "chacha20@openssl"]
    ratios = load(speed_run(tmp_path / "run", dict.fromkeys(names, SLOW)))["speed_ratio"]
    assert dict(zip(ratios["subject"], ratios["baseline"], strict=True)) == {
        "aes-128-ctr@aesni": "aes-128-ctr@table",
        "chacha20@openssl": TABLE,
    }


def test_hosts_are_matched_by_role_with_welchs_interval(tmp_path):
    arm = [300, 310, 280, 330, 305, 290]
    x86 = speed_run(tmp_path / "x86", {TABLE: SLOW, AESNI: FAST}, label="x86")
    study = load(x86, speed_run(tmp_path / "arm", {"aes-256-cbc@armv8": arm}, label="arm"))
    (row,) = study["speed_hosts"].to_dict("records")
    assert (row["host"], row["baseline_host"], row["baseline"]) == ("arm", "x86", AESNI)
    interval = stats.ttest_ind(np.log(arm), np.log(FAST), equal_var=False).confidence_interval()
    ratio = stats.gmean(arm) / stats.gmean(FAST)
    assert ends(row, "ratio") == pytest.approx([ratio, *np.exp(interval)])
    assert "speed-hosts" in [getattr(block, "key", "") for block in SECTION.compose(study)]


def test_an_emulated_host_is_marked_and_never_ranked(tmp_path):
    real = speed_run(tmp_path / "real", {TABLE: SLOW}, label="real")
    emulated = speed_run(tmp_path / "qemu", {TABLE: SLOW, AESNI: FAST}, label="q", emulated=True)
    study = load(real, emulated)
    assert list(study["speed"]["emulated"]) == [False, True, True]
    assert "speed_ratio" not in study
    assert "speed_hosts" not in study
    assert [each.verdict for each in speed_findings(study)] == ["100 MB/s", "emulated"]
    assert any("Emulated: q" in getattr(block, "text", "") for block in SECTION.compose(study))


def test_no_gain_is_not_called_one(tmp_path):
    study = load(speed_run(tmp_path / "run", {TABLE: SLOW, AESNI: SLOW[::-1]}))
    (finding,) = speed_findings(study)
    assert finding.status == "neutral"
    assert "no clear difference" in finding.sentence
