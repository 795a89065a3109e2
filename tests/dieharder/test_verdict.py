import numpy as np
import pytest
from scipy import stats

from aeslab.batteries.dieharder.observations import looks_odd
from aeslab.batteries.dieharder.shards import select_shards
from aeslab_report.stats import dieharder as verdicts

EVEN = (np.arange(100) + 0.5) / 100
ODD = EVEN * 0.78
AWFUL = EVEN * 0.2


def row(values, attempt=1, **cells):
    return {
        "shard": "0",
        "row": 0,
        "attempt": attempt,
        "test": "diehard_birthdays",
        "ntuple": 0,
        "reliability": "Good",
        "outcome": "complete",
        "p_value": 0.5,
        "label": "PASSED",
        "first_level": " ".join(map(str, values)),
        **cells,
    }


@pytest.mark.parametrize("count", [10, 100, 1000])
def test_ks_p_values_are_scipys_exact_ones(count):
    generator = np.random.default_rng(count)
    for power in np.linspace(1, 1 + 8 / count**0.5, 25):
        values = generator.random(count) ** power
        exact = stats.kstest(values, "uniform", method="exact").pvalue
        assert verdicts.ks_p_value(values) == pytest.approx(
            exact, rel=0.002 if exact < 0.1 else 0.06
        )


@pytest.mark.parametrize(
    ("first", "retest", "status", "verdict"),
    [
        (EVEN, None, "pass", "pass"),
        (EVEN, AWFUL, "pass", "pass"),
        (ODD, None, "suspect", "suspect"),
        (ODD, EVEN, "cleared", "pass"),
        (ODD, ODD, "fail", "fail"),
        (AWFUL, EVEN, "fail", "fail"),
        ([1.0], None, "fail", "fail"),
        ([1.0], [0.4], "suspect", "suspect"),
        ([0.0], [0.0], "fail", "fail"),
        ([np.nan], [0.4], "fail", "fail"),
        ([*EVEN, np.nan], None, "fail", "fail"),
        ([], None, "fail", "fail"),
    ],
)
def test_statuses(first, retest, status, verdict):
    judged = verdicts.judge([row(first)] + ([] if retest is None else [row(retest, attempt=2)]))
    assert (judged.rows[0].status, judged.verdict) == (status, verdict)
    assert 0 <= judged.rows[0].p_value <= 1


def test_labels_and_unreliable_rows_do_not_decide():
    unreliable = row(AWFUL, shard="14", reliability="Do Not Use", label="FAILED")
    judged = verdicts.judge([row(EVEN, label="FAILED"), unreliable])
    assert (judged.verdict, judged.labelled("FAILED")) == ("pass", 2)
    assert verdicts.judge([unreliable]).verdict == "inconclusive"


def test_controls():
    good, bad, absent = (verdicts.judge(rows) for rows in ([row(EVEN)], [row(AWFUL)], []))
    assert not verdicts.controls_fault(good, bad)
    for pair in ((good, good), (bad, bad), (good, absent), (absent, bad)):
        assert verdicts.controls_fault(*pair)


def test_chance_predicts_two_and_a_half_weak_rows():
    rows = [
        row([0.5] * shard.psamples, shard=shard.key, row=index)
        for shard in select_shards("all")
        for index in range(shard.rows)
    ]
    assert verdicts.judge(rows).expected_weak == pytest.approx(2.5, abs=0.1)


def test_the_false_fail_rate_holds_for_every_subset():
    for rows in range(1, 115):
        confirmed = verdicts.SUSPECT_BELOW * verdicts.retest_threshold(rows)
        assert rows * (confirmed + verdicts.OVERWHELMING_BELOW) <= 0.002


@pytest.mark.parametrize("count", [1, 100, 1000])
def test_every_suspect_row_has_been_retested(count):
    generator = np.random.default_rng(count)
    samples = (generator.random(count) ** (1 + 5 / count**0.5) for _ in range(400))
    suspect = [v for v in samples if verdicts.calibrated_p_value("", v) < verdicts.SUSPECT_BELOW]
    assert len(suspect) > 20
    assert all(looks_odd(values.tolist()) for values in suspect)
    assert not looks_odd(EVEN.tolist())
