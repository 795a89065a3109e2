import math

import numpy as np
import pytest
from scipy import stats

import aeslab_report
from aeslab.suites.leakage import MOMENTS, QUANTILES, record_trial
from aeslab_report.build import make_report
from aeslab_report.content import Figure
from aeslab_report.sections.leakage import SECTION
from aeslab_report.stats.leakage import Moments, judge, welch_t
from aeslab_runs import TaskOutput
from support.runs import make_run

NAN = math.nan


def test_welch_t_agrees_with_scipy():
    generator = np.random.default_rng(1)
    fixed, random = generator.normal(100, 3, 500), generator.normal(101, 9, 800)
    moments = [Moments(each.size, each.mean(), each.var(ddof=1)) for each in (fixed, random)]
    expected = stats.ttest_ind(fixed, random, equal_var=False).statistic
    assert welch_t(*moments) == pytest.approx(expected)


def test_coarse_timers_and_empty_crops():
    assert welch_t(Moments(500, 40, 0), Moments(500, 40, 0)) == 0
    assert welch_t(Moments(500, 80, 0), Moments(500, 40, 0)) == math.inf
    assert math.isnan(welch_t(Moments(3, 80, 1), Moments(500, 40, 1)))


@pytest.mark.parametrize(
    ("arguments", "verdict", "reason"),
    [
        ((50, 10**5, 50, 1), "leak", ""),
        ((50, 10**5, 2, 1), "leak", ""),
        ((2, 10**5, 50, 1), "no-evidence", ""),
        ((7, 10**5, 50, 1), "inconclusive", "between"),
        ((2, 10**5, 8, 1), "inconclusive", "undetected"),
        ((2, 10**5, NAN, 1), "inconclusive", "positive control"),
        ((50, 10**5, 50, 6), "inconclusive", "false alarm"),
        ((50, 10**5, 50, NAN), "inconclusive", "negative control"),
        ((2, 1000, 50, 1), "inconclusive", "fewer"),
        ((50, 10**5, 50, 1, True), "inconclusive", "emulator"),
    ],
)
def test_rule(arguments, verdict, reason):
    judged = judge(*arguments)
    assert judged[0] == verdict
    assert reason in judged[1]


def synthetic_run(folder, shifts, cache="cold", **manifest):
    """`shifts` maps (subject, control) to how much slower the fixed class is, in ns."""
    generator, output = np.random.default_rng(2), TaskOutput()
    for (subject, control), shift in shifts.items():
        classes = generator.permutation(np.arange(20_000, dtype=np.uint32) % 2)
        times = generator.normal(100, 5, classes.size) + shift * (classes == 0)
        times[::2000] += 1e6  # Interruptions, which hide the shift unless they are cropped.
        labels = {"subject": subject, "control": control, "cache": cache, "trial": 0}
        labels |= {"operation": "encrypt", "size_bytes": 16}
        record_trial(output, labels, times, classes)
    tables = [
        (table, [dict(zip(table.columns, row, strict=True)) for row in output.rows[table.name]])
        for table in (MOMENTS, QUANTILES)
    ]
    return make_run(folder, "leakage", tables, **manifest)


CONTROLS = {("quiet", "planted-leak"): 10, ("leaky", "both-fixed"): 0}
SUBJECTS = {("leaky", "none"): 2, ("quiet", "none"): 0}


def test_a_small_shift_is_found_beneath_outliers(tmp_path):
    study = aeslab_report.load(synthetic_run(tmp_path, CONTROLS | SUBJECTS))
    table = study["leakage"].set_index("subject")
    assert table["verdict"].to_dict() == {"leaky": "leak", "quiet": "no-evidence"}
    assert table["samples"].tolist() == [20_000, 20_000]
    assert table.loc["leaky", "max_t"] == pytest.approx(2 / (5 * math.sqrt(2 / 10_000)), rel=0.1)
    assert table.loc["leaky", "difference_ns"] == pytest.approx(2, abs=0.3)
    assert study["leakage_controls"]["as_expected"].all()
    assert [finding.verdict for finding in study.findings] == ["leak", "no evidence"]
    assert "20,000 samples" in study.findings[1].sentence


@pytest.mark.parametrize(("cache", "status"), [("cold", "good"), ("warm", "doubtful")])
def test_no_evidence_is_doubtful_without_a_cold_cache(tmp_path, cache, status):
    quiet = aeslab_report.load(synthetic_run(tmp_path, CONTROLS | SUBJECTS, cache)).findings[1]
    assert quiet.status == status
    assert ("A cold cache, where tables leak most, was not tried" in quiet.sentence) == (
        cache == "warm"
    )


def test_missing_controls_and_emulation_are_inconclusive(tmp_path):
    lacking = synthetic_run(tmp_path / "a", SUBJECTS)
    emulated = synthetic_run(tmp_path / "b", CONTROLS | SUBJECTS, host={"emulated": True})
    for folder in (lacking, emulated):
        assert set(aeslab_report.load(folder)["leakage"]["verdict"]) == {"inconclusive"}
    blocks = SECTION.compose(aeslab_report.load(emulated))
    assert not [block for block in blocks if isinstance(block, Figure)]


def test_a_report_of_many_unlike_hosts(tmp_path, monkeypatch):
    monkeypatch.setattr("aeslab_report.build.render_pdfs", lambda *_, meanwhile: meanwhile())
    kinds = [CONTROLS | SUBJECTS] * 5 + [SUBJECTS, CONTROLS]
    runs = [synthetic_run(tmp_path / str(n), each, label=f"h{n}") for n, each in enumerate(kinds)]
    study = aeslab_report.load(*runs)
    page = make_report(study).files["report.html"].decode()
    assert study.problems == []
    assert "worst verdict" in page
    assert "negative control has no result" in page
