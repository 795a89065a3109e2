"""Page one's advice is true for unusual outcomes too."""

import math

import pytest

from aeslab_report.content import Finding
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from aeslab_report.summary.advice import choices
from aeslab_report.summary.overview import overview
from support.reports import study_with
from support.timings import ROLES


def name(implementation):
    return implementation if "@" in implementation else f"aes-256-cbc@{implementation}"


def speeds(host="test", spread=0.01, size=16384, threads=1, **rates):
    return [
        {
            "host": host,
            "subject": name(implementation),
            "direction": direction,
            "size_bytes": size,
            "threads": threads,
            "emulated": host == "arm",
            "mb_per_s": rate,
            "mb_per_s_low": rate * (1 - spread),
            "mb_per_s_high": rate * (1 + spread),
        }
        for implementation, pair in rates.items()
        for direction, rate in zip(("encrypt", "decrypt"), pair, strict=True)
    ]


def verdicts(cache="cold", **found):
    shared = {"host": "test", "cache": cache}
    return [{**shared, "subject": name(key), "verdict": v} for key, v in found.items()]


SUBJECTS = {name(implementation): {"role": role} for implementation, role in ROLES.items()}
SUBJECTS["aes-256-ecb@aesni"] = {"role": "hardware", "mode": "ecb"}


def choose(folder, **tables):
    study = study_with(folder, tables, subjects=SUBJECTS)
    (finding,) = choices(study)
    assert study.problems == []
    return finding


USUAL = speeds(table=(250, 250), aesni=(1000, 8000))


def test_the_usual_outcome(tmp_path):
    ratio = {**USUAL[2], "baseline": name("table"), "ratio": 4, "ratio_low": 3.9, "ratio_high": 4.1}
    leakage = verdicts(table="leak", aesni="no-evidence")
    finding = choose(tmp_path, speed=USUAL, speed_ratio=[ratio], leakage=leakage)
    assert (finding.topic, finding.status, finding.verdict) == ("choice", "good", "aesni")
    assert "encrypts at 1,000 MB/s, 4.00× (3.90 to 4.10) the speed of table" in finding.sentence
    assert "No timing leak was found in it." in finding.sentence


def test_tables_win_where_they_are_faster(tmp_path):
    finding = choose(tmp_path, speed=speeds(table=(900, 900), aesni=(300, 300)))
    assert finding.verdict == "table"
    assert "not tested for table" in finding.sentence


@pytest.mark.parametrize(("spread", "rate"), [(0.1, 1150), (math.nan, 5000), (0.0001, 1010)])
def test_no_winner_within_noise(tmp_path, spread, rate):
    rows = speeds(spread=spread, aesni=(1000, 1000), vaes256=(rate, rate))
    finding = choose(tmp_path, speed=rows)
    assert finding.verdict == "aesni or vaes256"
    assert "cannot tell them apart" in finding.sentence


def test_one_direction_breaks_a_tie_in_the_other(tmp_path):
    rows = speeds(aesni=(1005, 8000), vaes256=(1000, 16000))
    assert choose(tmp_path, speed=rows).verdict == "vaes256"


def test_a_split_decision_is_told(tmp_path):
    finding = choose(tmp_path, speed=speeds(aesni=(1500, 8000), vaes256=(1000, 16000)))
    assert "aesni encrypts faster and vaes256 decrypts faster" in finding.sentence


def test_other_sizes_threads_and_ciphers_do_not_compete(tmp_path):
    rows = USUAL + speeds(size=16, table=(900, 900), aesni=(90, 90))
    rows += speeds(threads=4, table=(9e4, 9e4)) + speeds(**{"chacha20@openssl": (9e4, 9e4)})
    assert choose(tmp_path, speed=rows).verdict == "aesni"


@pytest.mark.parametrize(
    ("table", "verdict", "fault"),
    [("leakage", "leak", "leaks timing"), ("avalanche", "fail", "failed the avalanche test")],
)
def test_a_faulty_winner_is_passed_over(tmp_path, table, verdict, fault):
    finding = choose(tmp_path, speed=USUAL, **{table: verdicts(aesni=verdict)})
    assert finding.verdict == "table"
    assert f"Passed over: aesni ({fault})." in finding.sentence
    assert "fastest of 2" not in finding.sentence


def test_without_hardware_aes_the_leak_is_told(tmp_path):
    finding = choose(tmp_path, speed=speeds(table=(250, 250)), leakage=verdicts(table="leak"))
    assert (finding.status, finding.verdict) == ("doubtful", "table, despite a leak")
    assert "only table was timed" in finding.sentence


def test_untested_tables_are_no_way_out_of_a_leak(tmp_path):
    rows = speeds(**{"table": (250, 250), "openssl-table": (280, 280)})
    finding = choose(tmp_path, speed=rows, leakage=verdicts(table="leak"))
    assert (finding.status, finding.verdict) == ("doubtful", "openssl-table, despite a likely leak")
    assert "openssl-table (table code: leakage not tested)" in finding.sentence


def test_ecb_is_never_advised(tmp_path):
    finding = choose(tmp_path, speed=speeds(**{"aes-256-ecb@aesni": (9000, 9000)}))
    assert (finding.status, finding.verdict) == ("bad", "none")
    assert "aesni (ECB mode)" in finding.sentence


def test_a_faster_cipher_is_named_only_without_hardware_aes(tmp_path):
    chacha = speeds(**{"chacha20@openssl": (9000, 9000)})
    rows = speeds(**{"table": (250, 250), "openssl-simd": (200, 200)}) + chacha
    finding = choose(tmp_path / "a", speed=rows, leakage=verdicts(table="leak"))
    assert finding.verdict == "openssl-simd"
    assert "chacha20@openssl is faster: it encrypts at 9,000 MB/s" in finding.sentence
    assert "chacha20" not in choose(tmp_path / "b", speed=USUAL + chacha).sentence


def test_a_warm_cache_alone_clears_nothing(tmp_path):
    finding = choose(tmp_path, speed=USUAL, leakage=verdicts("warm", aesni="no-evidence"))
    assert "not tested with a cold cache for aesni" in finding.sentence


def test_an_inconclusive_leak_test_clears_nothing(tmp_path):
    leakage = verdicts(aesni="no-evidence") + verdicts("warm", aesni="inconclusive")
    assert "inconclusive for aesni" in choose(tmp_path, speed=USUAL, leakage=leakage).sentence


def test_nothing_is_advised_if_everything_failed(tmp_path):
    finding = choose(tmp_path, speed=USUAL, identity=verdicts(table="differs", aesni="differs"))
    assert (finding.status, finding.verdict) == ("bad", "none")


@pytest.mark.parametrize("battery", ["distribution", "dieharder", "nist"])
def test_a_failed_battery_condemns_the_cipher_but_not_for_fewer_rounds(tmp_path, battery):
    failed = choose(tmp_path / "a", speed=USUAL, **{battery: verdicts(aesni="fail")})
    assert (failed.status, failed.verdict) == ("bad", "none")
    reduced = verdicts(**{"table/rounds=2": "fail"})
    assert choose(tmp_path / "b", speed=USUAL, **{battery: reduced}).verdict == "aesni"


def test_another_subjects_failure_puts_the_choice_in_doubt(tmp_path):
    study = study_with(tmp_path, {"speed": USUAL})
    study.findings.append(Finding("test", "randomness", "Dieharder", "bad", "fail", "It failed."))
    (finding,) = choices(study)
    assert finding.status == "doubtful"
    assert "Dieharder" in finding.sentence


@pytest.mark.parametrize(
    ("source", "simulated", "told"),
    [("measured", False, True), ("measured", True, False), ("estimate", False, False)],
)
def test_only_a_real_meter_argues_against_speed(tmp_path, source, simulated, told):
    energy = [
        {"host": "test", "subject": name(key), "source": source, "simulated": simulated}
        | {"net_j_per_gb_low": joules, "net_j_per_gb_high": joules + 1}
        for key, joules in (("table", 5), ("aesni", 9))
    ]
    sentence = choose(tmp_path, speed=USUAL, energy=energy).sentence
    assert ("energy is lower with table" in sentence) == told


def test_an_emulated_host_is_not_ranked(tmp_path):
    rows = USUAL + speeds(host="arm", table=(50, 50), armv8=(20, 20))
    study = study_with(tmp_path, {"speed": rows}, hosts=("test", "arm"), emulated=("arm",))
    found = {finding.host: finding for finding in choices(study)}
    assert found["test"].verdict == "aesni"
    assert "emulated" in found["arm"].sentence
    assert "table" not in found["arm"].verdict + found["arm"].sentence
    figure = overview(study)
    assert "emulated or not timed: arm" in figure.caption
    assert "armv8" not in draw(figure, Labels(study.hosts))
