"""Evidence that no single sequence or row holds, through the command and the report."""

import json

import numpy as np
import pytest
from scipy import stats

from aeslab.batteries.nist.sequences import Census
from aeslab.batteries.repeats import RepeatFinder
from aeslab_report import load
from aeslab_report.sections.nist import SECTION
from aeslab_report.stats.evidence import Check, of_correlated, of_independent
from aeslab_runs.marks import find_repeat
from support.in_process import call
from support.nist import random_bytes

SEQUENCE_BYTES = 2500


def verdict(path, data, *words, status):
    path.write_bytes(data)
    done = call("nist", path, f"--bits={8 * SEQUENCE_BYTES}", "--json", *words, status=status)
    result = json.loads(done.stdout)
    return result, {each["check"]: each for each in result["pooled"] if each["outcome"] == "fail"}


def with_ones(count, standard_errors):
    """Random bytes whose ones exceed half by exactly that much."""
    bits = np.zeros(8 * count, np.uint8)
    bits[: round(bits.size / 2 + standard_errors * bits.size**0.5 / 2)] = 1
    return np.packbits(np.random.default_rng(1).permutation(bits)).tobytes()


def test_a_bias_of_five_and_a_half_standard_errors_over_100_sequences_fails(tmp_path):
    data = with_ones(100 * SEQUENCE_BYTES, 5.5)
    result, failed = verdict(tmp_path / "data", data, "--out", tmp_path / "run", status=1)
    assert "fail" not in {row["outcome"] for row in result["rows"]}
    assert failed["ones"]["chance"] == pytest.approx(2 * stats.norm.sf(5.5), rel=0.02)
    (finding,) = SECTION.findings(load(tmp_path / "run"))
    assert finding.verdict == "fail"
    assert "5.5 standard errors from half" in finding.sentence


@pytest.mark.parametrize("shift", [0, 1001])
def test_a_file_in_which_a_sequence_occurs_twice_fails(tmp_path, shift):
    data = bytearray(random_bytes(100 * SEQUENCE_BYTES))
    assert verdict(tmp_path / "data", data, status=0)[0]["verdict"] == "pass"
    source, copy = 3 * SEQUENCE_BYTES, 71 * SEQUENCE_BYTES + shift
    data[copy : copy + SEQUENCE_BYTES] = data[source : source + SEQUENCE_BYTES]
    _, failed = verdict(tmp_path / "data", data, status=1)
    first, again = (
        int(word.replace(",", "")) for word in failed["repeats"]["evidence"].split()[8::5]
    )
    assert again - first == copy - source
    assert data[first : first + 16] == data[again : again + 16]


def test_a_second_sample_of_ecb_text_fails_a_suspect_file(tmp_path):
    first = with_ones(40 * SEQUENCE_BYTES, 3.8)
    words = tmp_path / "data", "--sequences=40"
    assert verdict(words[0], first, words[1], status=0)[0]["verdict"] == "suspect"
    # Balanced, so that the check which raised the doubt sees nothing more in it.
    ecb = (with_ones(720, 0) * 140)[: len(first)]
    result, failed = verdict(words[0], first + ecb, words[1], status=1)
    assert "ones" not in failed
    assert sum(row["outcome"] == "fail" for row in result["rows"]) > 3


def test_the_good_control_is_as_large_as_the_sample(tmp_path):
    verdict(
        tmp_path / "data", random_bytes(37 * SEQUENCE_BYTES), "--out", tmp_path / "run", status=0
    )
    table = load(tmp_path / "run")["nist"].set_index("role")
    assert table.loc["good control", ["sequences", "bits"]].tolist() == [37, 8 * SEQUENCE_BYTES]


@pytest.mark.parametrize("bits", [100, 128, 1001, 4097])
def test_the_totals_are_those_of_counting_bit_by_bit(bits):
    batch = [random_bytes(-(-bits // 32) * 4, seed) for seed in range(5)]
    (census := Census(bits)).add(batch)
    rows = np.array([np.unpackbits(np.frombuffer(each, np.uint8))[:bits] for each in batch])
    changes = rows[:, 1:] != rows[:, :-1]
    assert census.totals == (rows.size, rows.sum(), changes.size, changes.sum())


def test_a_repeat_is_found_long_after_the_memory_is_full():
    finder, pieces = RepeatFinder(), [random_bytes(1 << 20, seed) for seed in range(60)]
    for piece in pieces:
        finder.add(piece)
    assert find_repeat([finder.marks("all", 64)]) == ""
    finder.add(b"odd" + pieces[1][:125_000])
    marks = finder.marks("all", 64)
    assert marks.again_byte - marks.first_byte == (59 << 20) + 3


def test_two_units_that_share_data_are_named():
    def marks(name, *seeds):
        (finder := RepeatFinder()).add(b"".join(random_bytes(50_000, seed) for seed in seeds))
        return finder.marks(name, 64)

    assert find_repeat([marks("a", 1, 2), marks("b", 3, 4)]) == ""
    assert find_repeat([marks("a", 1, 2), marks("b", 3, 1)]).startswith("a and b hold")


def test_a_check_of_uniform_chances_fails_at_no_more_than_the_promised_rate():
    """The area of the region in which it fails, on a grid that is finest near zero."""
    edges = np.concatenate([[0], np.geomspace(1e-7, 1, 220)])
    widths = np.diff(edges)
    fails = [[Check("", 1, a, b).outcome == "fail" for b in edges[:-1]] for a in edges[:-1]]
    assert 0.0015 < widths @ np.array(fails) @ widths <= 0.002


def test_fishers_combination_is_scipys():
    chances = [0.2, 0.003, 0.6]
    assert of_independent(chances) == pytest.approx(stats.combine_pvalues(chances).pvalue)


@pytest.mark.parametrize("together", [1, 10, 40, 80, 160])
def test_the_pooled_chance_holds_when_rows_go_wrong_together(together):
    """The worst correlation: groups of rows share a p-value, and no two groups are low at once."""
    groups, draws = 160 // together, (np.arange(4000) + 0.5) / 4000
    rows = np.repeat((draws[:, None] + np.arange(groups) / groups) % 1, together, axis=1)
    pooled = np.array([of_correlated(each.tolist())[0] for each in rows])
    assert all((pooled <= level).mean() <= level for level in (0.01, 0.05, 0.2))
