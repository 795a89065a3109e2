import functools

import numpy as np
import pytest
from scipy import stats

from aeslab.batteries.nist import ROWS, Parameters, tally
from aeslab_report.stats import nist_stars as stars
from aeslab_report.stats.nist import chance_of, judge
from aeslab_runs.nist import columns_of, extremes_by_test
from support.nist import golden_case, p_values_of, random_bytes

BITS = 10**6
EVEN = (np.arange(100) + 0.5) / 100


def uniform(sequences, seed=1):
    return np.random.default_rng(seed).random((sequences, len(ROWS)))


def tallied(values):
    return tally(values, Parameters())


@functools.cache
def uniform_run(sequences, seed):
    return tallied(uniform(sequences, seed))


def with_failures(count, seed=1):
    values = 0.01 + 0.99 * uniform(100, seed)
    values[:count, 0] = 0.005
    return tallied(values)


def verdict_on(data, sequences, bits=BITS):
    values = p_values_of(data, sequences, bits=bits)
    return judge(tally(values, Parameters(bits=bits)), bits).verdict


@pytest.mark.parametrize("sequences", [1, 10, 100, 1000])
def test_uniform_p_values_seldom_raise_even_a_doubt(sequences):
    verdicts = [judge(uniform_run(sequences, seed), BITS).verdict for seed in range(60)]
    assert "fail" not in verdicts
    assert verdicts.count("suspect") <= 3


@pytest.mark.slow
@pytest.mark.parametrize(("bits", "sequences"), [(128, 5000), (1000, 5000), (40_000, 2000)])
def test_coarse_p_values_from_many_short_sequences_do_not_fail(bits, sequences):
    assert verdict_on(random_bytes(-(-bits // 32) * 4 * sequences), sequences, bits) == "pass"


def test_a_suspect_row_is_settled_by_fresh_data():
    suspect = with_failures(8)
    assert judge(suspect, BITS).verdict == "suspect"
    cleared = judge(suspect, BITS, with_failures(1, seed=2))
    assert (cleared.verdict, cleared.rows[0].outcome) == ("pass", "cleared")
    confirmed = judge(suspect, BITS, with_failures(7, seed=2))
    assert (confirmed.verdict, confirmed.rows[0].retest.failures) == ("fail", 7)


def test_a_retest_rescues_no_failure_and_is_judged_in_full():
    assert judge(with_failures(20), BITS, with_failures(0)).verdict == "fail"
    assert judge(with_failures(0), BITS, with_failures(50, seed=2)).verdict == "fail"


def test_many_rows_that_are_each_a_little_bad_fail():
    values = 0.01 + 0.99 * uniform(800)
    exact = ("Frequency", "CumulativeSums", "Runs", "RandomExcursions", "RandomExcursionsVariant")
    spoiled = [column for column, row in enumerate(ROWS) if row.test not in exact]
    values[:27, spoiled] = 0.005
    judged = judge(tallied(values), BITS)
    assert (len(spoiled), judged.verdict, judged.rows_with("fail")) == (158, "fail", [])
    assert [check.name for check in judged.pooled if check.outcome == "fail"] == ["many rows"]


def test_a_slight_shift_in_every_sequence_of_one_test_is_pooled():
    """5.5 standard errors over 100 sequences, in each sample."""
    samples = [uniform(100, seed) for seed in (1, 2)]
    for values in samples:
        values[:, columns_of("Rank")] = stats.norm.sf(stats.norm.ppf(EVEN) + 0.55)[:, None]
    assert judge(tallied(samples[0]), BITS).verdict == "suspect"
    assert judge(tallied(samples[0]), BITS, tallied(samples[1])).verdict == "fail"


def test_p_values_that_are_too_good_fail():
    assert judge(tallied(0.5 + uniform(100) / 2), BITS).verdict == "fail"


def test_nan_is_never_a_pass():
    assert judge(tallied(np.full((10, len(ROWS)), np.nan)), BITS).verdict == "inconclusive"


def test_one_failed_frequency_check_in_runs_is_ordinary():
    values = uniform(800)
    values[0, columns_of("Runs")] = 0
    assert judge(tallied(values), BITS).verdict == "pass"


def test_bad_sources_fail():
    words = np.frombuffer(random_bytes(125_000), np.uint32)
    biased = np.packbits(np.random.default_rng(1).random(20 * BITS) < 0.502)
    assert verdict_on(bytes(125_000), 1) == "fail"
    assert verdict_on((words | 1).tobytes(), 1) == "fail"
    assert verdict_on(biased.tobytes(), 20) == "fail"


def test_the_compact_form_gives_each_tests_worst_chance():
    values = uniform(100)
    values[:9, 20], values[:30, columns_of("Rank")] = 0.005, 0.005
    rows = judge(tallied(values), BITS).rows
    flagged = {row.tally.row.test: row.outcome for row in rows if row.outcome != "pass"}
    assert flagged == {"Rank": "fail", "NonOverlappingTemplate": "suspect"}
    compact = {each.test: chance_of(each, BITS) for each in extremes_by_test(tallied(values))}
    assert len(compact) == 15
    for test, chance in compact.items():
        assert chance == min(row.chance for row in rows[columns_of(test)])


def test_the_bounds_are_nists_except_that_no_pass_at_all_is_starred():
    lows = [stars.pass_bounds(count)[0] for count in (1, 2, 10, 100, 800, 1000)]
    assert lows == [1, 1, 8, 96, 783, 980]
    assert [stars.pass_bounds(count)[1] for count in (891, 892)] == [891, 891]


def test_the_predicted_stars_are_those_of_uniform_p_values():
    runs = [uniform_run(100, seed) for seed in range(100)]
    seen = np.mean([sum(map(stars.is_starred, tallies)) for tallies in runs])
    assert seen == pytest.approx(stars.expected_stars(runs[0]), abs=0.25)


def test_the_final_report_has_the_references_lines(shared, require_tool, tmp_path):
    require_tool("openssl")
    _, path = golden_case(shared, "ctr-100", tmp_path)
    tallies = tallied(p_values_of(path.read_bytes(), 100))
    ours = stars.final_analysis_report("input.bin", tallies).splitlines()
    theirs = (shared / "nist/golden/ctr-100/finalAnalysisReport.txt").read_text().splitlines()
    for line, expected in zip(ours[:-1], theirs[:-4], strict=True):
        if "RandomExcursions" in expected:
            # There the reference rounds the expected count down, which skews its uniformity.
            line, expected = line[:40] + line[50:], expected[:40] + expected[50:]
        assert line == expected
