import math

import numpy as np
import pytest

import aeslab_report
from aeslab_report.stats.avalanche import expectation, judge
from support.runs import run_suites


@pytest.mark.parametrize(
    ("mode", "flip", "mean", "sd"),
    [
        ("cbc", "first-block", 50, 0.5524),
        ("cbc", "anywhere", 25.3906, 14.437),
        ("cbc", "key", 50, 0.5524),
        ("cbc", "iv", 50, 0.5524),
        ("ecb", "anywhere", 0.78125, 0.06905),
        ("ctr", "anywhere", 0.012207, 0),
    ],
)
def test_closed_forms_for_one_kilobyte(mode, flip, mean, sd):
    expected = expectation(mode, flip, 1024, 16, 16)
    assert expected.mean / 81.92 == pytest.approx(mean, rel=1e-4)
    assert math.sqrt(expected.variance) / 81.92 == pytest.approx(sd, rel=1e-4)


def test_moments_agree_with_the_whole_distribution():
    expected = expectation("cfb", "anywhere", 64, 1, 16)
    bits = np.arange(513)
    chances = np.diff(expected.probability_up_to(bits), prepend=0)
    assert chances @ bits == pytest.approx(expected.mean)
    assert chances @ (bits - expected.mean) ** 2 == pytest.approx(expected.variance)
    fourth = chances @ (bits - expected.mean) ** 4
    assert fourth / expected.variance**2 == pytest.approx(expected.kurtosis)


def test_the_right_mean_with_the_wrong_spread_fails():
    expected = expectation("cbc", "key", 1024, 16, 16)
    assert judge(expected, 10_000, 4096, 2048) == "pass"
    assert judge(expected, 10_000, 4096, 2500) == "fail"
    assert judge(expected, 10_000, 4100, 2048) == "fail"
    assert judge(expectation("unheard-of", "anywhere", 16, 1, 0), 100, 1, 1) == "no-expectation"


def test_every_mode_passes_and_two_rounds_do_not(tmp_path):
    sound = [f"aes-128-{mode}@table" for mode in ("cbc", "ctr", "ecb", "gcm", "gcm-siv")]
    weak = "aes-128-ecb@table/rounds=2"
    run_suites(tmp_path, "avalanche", subjects=[*sound, weak], avalanche={"trials": 1000})
    table = aeslab_report.load(tmp_path)["avalanche"].set_index(["subject", "flip"])
    assert set(table.loc[sound, "verdict"]) == {"pass"}
    assert set(table.loc[weak, "verdict"]) == {"fail"}
    assert table.loc[("aes-128-ctr@table", "anywhere"), "mean_percent"] == 100 / 8192
    # Two rounds, the last without MixColumns, change one column: 4 bytes of 1,024.
    two_rounds = table.loc[(weak, "anywhere"), "mean_percent"]
    assert two_rounds == pytest.approx(50 * 4 / 1024 * 256 / 255, rel=0.03)
