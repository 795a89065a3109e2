import functools

import numpy as np
import pytest
from scipy import optimize, stats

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
        (EVEN, AWFUL, "fail", "fail"),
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


def with_p_value(wanted, p_value):
    """100 values to which that function gives the wanted p-value."""
    return EVEN * optimize.brentq(lambda scale: p_value(EVEN * scale) - wanted, 0.3, 0.99)


def whole_battery(subset, values, but=None):
    return [
        row(values, shard=shard.key, row=index, test=shard.name)
        for shard in select_shards(subset)
        for index in range(shard.rows)
        if shard.is_reliable and shard.key != but
    ]


@pytest.mark.parametrize("subset", ["tiny", "quick", "all"])
def test_every_row_at_two_in_a_thousand_fails(subset):
    judged = verdicts.judge(whole_battery(subset, with_p_value(0.002, verdicts.ks_p_value)))
    assert (judged.verdict, judged.count("fail")) == ("fail", 0)


@pytest.mark.parametrize("is_lone", [False, True])
def test_a_mild_retest_does_not_erase_a_damning_first_result(is_lone):
    calibrated = functools.partial(verdicts.calibrated_p_value, "")
    first, second = ([p / 2] if is_lone else with_p_value(p, calibrated) for p in (6e-9, 0.007))
    rows = [*whole_battery("all", EVEN, but="0"), row(first), row(second, attempt=2)]
    judged = verdicts.judge(rows)
    assert (judged.verdict, judged.rows[0].status) == ("fail", "fail")
    assert judged.rows[0].combined_p_value == pytest.approx(
        stats.combine_pvalues([6e-9, 0.007]).pvalue, rel=0.05
    )


@pytest.mark.parametrize(
    ("subset", "first", "second", "status"),
    [
        ("all", 1e-3, 1e-3, "fail"),
        ("tiny", 4e-3, 0.03, "fail"),
        ("all", 4e-3, 0.03, "suspect"),
        ("all", 1e-5, 0.9, "suspect"),
    ],
)
def test_a_doubt_is_not_cleared_by_a_retest_that_shares_it(subset, first, second, status):
    calibrated = functools.partial(verdicts.calibrated_p_value, "")
    own = [
        row(with_p_value(p, calibrated), attempt) for attempt, p in enumerate((first, second), 1)
    ]
    assert verdicts.judge([*whole_battery(subset, EVEN, but="0"), *own]).verdict == status


def test_exact_p_values_seldom_fail_even_if_a_shards_rows_are_all_the_same():
    generator, fails = np.random.default_rng(1), 0
    for _ in range(2000):
        draws = generator.random((2, 4)) / 2
        rows = [
            row([draws[attempt - 1, shard]], attempt, shard=str(shard), row=index)
            for attempt in (1, 2)
            for shard in range(4)
            for index in range(shard + 1)
        ]
        fails += verdicts.judge(rows).verdict == "fail"
    assert fails <= 4


@pytest.mark.parametrize("count", [1, 100, 1000])
def test_every_suspect_row_has_been_retested(count):
    generator = np.random.default_rng(count)
    samples = (generator.random(count) ** (1 + 5 / count**0.5) for _ in range(400))
    suspect = [v for v in samples if verdicts.calibrated_p_value("", v) < verdicts.SUSPECT_BELOW]
    assert len(suspect) > 20
    assert all(looks_odd(values.tolist()) for values in suspect)
    assert not looks_odd(EVEN.tolist())
