"""The advice is true for unusual outcomes too."""

import csv
import json
import math

import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.content import Finding
from aeslab_report.facts import EnergyCost, Exclusion, Fault, LeakTest
from aeslab_report.paper.overview import overview
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from aeslab_report.sections.packets.figures import lead_figure
from aeslab_report.stats.intervals import Interval
from aeslab_report.summary.advice import choices
from aeslab_report.summary.answers import answers
from aeslab_report.summary.digest import compose_digest
from support.leaks import trace_tables
from support.packets import packets_run
from support.reports import stored_study, study_with

OPENSSL, NETTLE, SODIUM = (f"aes-256-gcm@{name}" for name in ("openssl", "nettle", "libsodium"))
CHACHA, SHORT = "chacha20-poly1305@openssl", "aes-128-gcm@nettle"
USUAL = {OPENSSL: 300, NETTLE: 100, SODIUM: 200}


class Advised:
    """`evidence` is the facts of one more finding."""

    def __init__(self, folder, times, facts=None, job="packets", **evidence):
        self.study = study = load(packets_run(folder, times, facts=facts))
        study.findings.append(Finding("test", "leakage", "", "neutral", "", "", **evidence))
        del study.advice
        self.rows = {each.subject: each for each in study.advice if each.job == job}
        self.advice = {name: each.advice for name, each in self.rows.items()}
        self.finding = next(each for each in choices(study) if job in each.label)
        assert study.problems == []


def test_the_usual_outcome(tmp_path):
    made = Advised(tmp_path, USUAL)
    assert made.advice == {NETTLE: "use", SODIUM: "avoid", OPENSSL: "avoid"}
    assert {name: each.gain.value for name, each in made.rows.items()} == pytest.approx(
        {NETTLE: 3, SODIUM: 1.5, OPENSSL: 1}
    )
    assert "It takes 2.00× (2.00 to 2.00) the time of" in made.rows[SODIUM].reason
    assert (made.finding.status, made.finding.verdict) == ("good", NETTLE)
    assert "encrypts 64 B in 100 ns and 1,420 B in 100 ns" in made.finding.sentence
    assert "3.00× (3.00 to 3.00) the speed of the system's openssl 1" in made.finding.sentence
    assert made.finding.sentence.endswith("Leaks were not tested.")


@pytest.mark.parametrize("rival", [101.5, [97, 110, 98, 112, 100]])
def test_what_noise_hides_is_an_alternative(tmp_path, rival):
    made = Advised(tmp_path, USUAL | {SODIUM: rival})
    assert made.advice[SODIUM] == "alternative"
    assert f"{SODIUM} is as good within noise." in made.finding.sentence


def test_a_wide_interval_is_no_sign_of_a_tie(tmp_path):
    wild = [40, 900, 50, 800, 300]
    made = Advised(tmp_path, USUAL | {SODIUM: wild, SHORT: wild})
    assert {made.rows[name].cause for name in (SODIUM, SHORT)} == {"undecided"}
    assert (made.finding.status, "as good" in made.finding.sentence) == ("doubtful", False)
    assert f"too noisy to rank {SODIUM}." in made.finding.sentence


def test_gcm_without_a_carryless_multiply_is_taken_for_table_code(tmp_path):
    made = Advised(tmp_path, USUAL, {NETTLE: {"traced": {"carryless_multiplies": 0}}})
    assert (made.rows[NETTLE].cause, made.finding.verdict) == ("likely-leak", SODIUM)


def test_code_that_could_not_be_seen_is_advised_only_with_a_doubt(tmp_path):
    made = Advised(tmp_path, USUAL, {NETTLE: {"aes_instructions": None}})
    assert (made.finding.verdict, made.finding.status) == (NETTLE, "doubtful")
    assert "may be table code" in made.finding.sentence
    assert "may be table code" in made.rows[NETTLE].reason


def test_many_hosts_keep_their_gains_and_doubts_in_the_digest(tmp_path):
    ruled_out = {f"aes-256-{mode}@wolfssl": 900 for mode in ("gcm", "ccm", "xts")}
    facts = {name: {"role": "table"} for name in ruled_out}
    runs = (packets_run(tmp_path / n, USUAL | ruled_out, facts=facts, label=n) for n in "abcd")
    study = load(*runs)
    lines = compose_digest(study, answers(study), []).lines
    assert [line.label for line in lines] == list("abcd")
    assert lines[0].sentence == (
        f"Packets: {NETTLE}, 3.00× (3.00 to 3.00) OpenSSL. Bulk: {NETTLE}, 3.00× (3.00 to 3.00)"
        " OpenSSL. Avoid AES-CCM, AES-GCM and AES-XTS in wolfssl 1 (probably table code, which"
        " leaks). Leaks were not tested."
    )


def test_the_digest_says_which_job_was_tested_for_leaks(tmp_path):
    times, tables = {NETTLE: 100, "aes-256-xts@nettle": 100}, trace_tables({NETTLE: {}})
    study = load(*(packets_run(tmp_path / n, times, tables=tables, label=n) for n in "abcd"))
    said = compose_digest(study, answers(study), []).lines[0].sentence
    assert "For packets and bulk: The trace found no leak. For disk: Leaks were not tested." in said


def test_a_neighbour_that_slows_some_rounds_changes_no_time_but_the_mean(tmp_path):
    made = Advised(tmp_path, {NETTLE: [100] * 5 + [200] * 5, OPENSSL: [240, 120] * 5})
    assert made.rows[NETTLE].gain == pytest.approx((1.2, 1.2, 1.2))
    row = made.study.rows("packets", subject=NETTLE).iloc[0]
    assert (row["ns_per_message"], row["repeats"]) == (pytest.approx(100), 10)
    assert row["mean_ns_per_message"] == pytest.approx(100 * math.sqrt(2))


def test_the_leader_at_one_size_is_named(tmp_path):
    times = {NETTLE: {64: 50, 1420: 900, 16384: 9000}, SODIUM: {64: 100, 1420: 300, 16384: 99}}
    made = Advised(tmp_path, times)
    assert made.advice == {SODIUM: "use", NETTLE: "alternative"}
    assert "fastest with 256-bit keys at 64 B, by 2.00×" in made.rows[NETTLE].reason
    assert "the system's OpenSSL was not timed" in made.finding.sentence


def test_a_subject_that_lacks_a_size_cannot_win_by_leaving_it_out(tmp_path):
    made = Advised(tmp_path, USUAL | {"aes-256-ccm@ipsec-mb": {64: 1, 16384: 1}})
    assert made.finding.verdict == NETTLE
    assert "cannot take messages of 1,420 B" in made.rows["aes-256-ccm@ipsec-mb"].reason


def test_a_shorter_key_never_wins_in_silence(tmp_path):
    made = Advised(tmp_path / "a", USUAL | {SHORT: 50, "aes-128-gcm@openssl": 80})
    assert (made.advice[NETTLE], made.advice[SHORT]) == ("use", "alternative")
    assert made.rows[SHORT].reason.startswith("If 128-bit keys will do, it has 2.00×")
    assert (made.rows[SHORT].baseline, made.rows[NETTLE].baseline) == (
        "aes-128-gcm@openssl",
        OPENSSL,
    )
    assert "buys no clear speed" in Advised(tmp_path / "b", USUAL | {SHORT: 100}).rows[SHORT].reason
    assert "With 128-bit keys" in Advised(tmp_path / "c", {SHORT: 50}).finding.sentence


@pytest.mark.parametrize("masked", ["openssl-simd", "openssl-table"])
def test_without_aes_instructions_chacha_is_advised(tmp_path, masked):
    times = {f"aes-256-gcm@{masked}": 900, f"aes-128-gcm@{masked}": 700, CHACHA: 400}
    facts = {name: {"role": masked[8:], "mask": "x", "aes_instructions": False} for name in times}
    made = Advised(tmp_path, times, facts | {CHACHA: {}})
    assert made.advice == dict.fromkeys(times, "avoid") | {CHACHA: "use"}
    assert "It is the system's OpenSSL." in made.finding.sentence
    assert "advice for a CPU without them" in made.finding.sentence
    assert "No AES instructions" not in [each.label for each in made.study.findings]
    unmasked = times | {"aes-256-cbc@openssl": 1}
    beside = Advised(tmp_path / "b", unmasked, facts | {CHACHA: {}})
    assert "advice for a CPU without them" in beside.finding.sentence


@pytest.mark.parametrize(
    ("fastest", "advice", "reason"),
    [
        ("aes-256-gcm@aesni", "reference", "own unaudited code"),
        ("mine@custom", "reference", "your own cipher"),
        ("aes-256-ctr@nettle", "avoid", "does not authenticate"),
        ("aes-256-ocb@openssl", "avoid", "not among the standard ciphers"),
    ],
)
def test_speed_alone_earns_no_advice(tmp_path, fastest, advice, reason):
    made = Advised(tmp_path / "a", USUAL | {fastest: 1})
    assert (made.advice[NETTLE], made.advice[fastest]) == ("use", advice)
    assert reason in made.rows[fastest].reason
    assert made.rows[NETTLE].baseline == OPENSSL
    alone = Advised(tmp_path / "b", {fastest: 1}).finding
    assert (alone.verdict, fastest in alone.sentence) == ("nothing fit to advise", True)


@pytest.mark.parametrize(
    "fault",
    [
        Exclusion(NETTLE, "leaks in its messages", Fault.LEAK),
        Exclusion(NETTLE, "failed a toy test"),
    ],
)
def test_a_fault_rules_a_subject_out_even_if_nothing_else_is_left(tmp_path, fault):
    made = Advised(tmp_path / "a", USUAL, rules_out=(fault,))
    assert (made.advice[SODIUM], made.advice[NETTLE]) == ("use", "avoid")
    (avoid,) = [each.sentence for each in choices(made.study) if each.label == "Avoid"]
    assert avoid == f"{NETTLE} ({fault.reason})."
    assert "use" not in Advised(tmp_path / "b", {NETTLE: 1}, rules_out=(fault,)).advice.values()


def test_a_failed_battery_condemns_the_cipher_but_not_for_fewer_rounds(tmp_path):
    for name, verdict in ((SODIUM, CHACHA), ("aes-256-gcm@table/rounds=2", NETTLE)):
        failed = (Exclusion(name, "failed", whole_cipher=True),)
        made = Advised(tmp_path / verdict, USUAL | {CHACHA: 900}, rules_out=failed)
        assert made.finding.verdict == verdict


@pytest.mark.parametrize(
    ("test", "advice"),
    [
        (None, "avoid"),
        (LeakTest(NETTLE, "clear", "Timing found none."), "avoid"),
        (LeakTest(NETTLE, "inconclusive", "It is open."), "avoid"),
        (LeakTest(NETTLE, "clear", "The trace found none.", traced=True), "use"),
    ],
)
def test_only_a_trace_clears_table_code(tmp_path, test, advice):
    made = Advised(tmp_path, USUAL, {NETTLE: {"role": "table"}}, leak_tests=(test,) * bool(test))
    assert made.advice[NETTLE] == advice
    assert (test.sentence if test else "not tested") in made.rows[NETTLE].reason


def test_a_build_without_aes_instructions_is_named_with_its_cost(tmp_path):
    made = Advised(tmp_path, USUAL | {SODIUM: 6000}, {SODIUM: {"aes_instructions": False}})
    (said,) = [each.sentence for each in made.study.findings if "No AES" in each.label]
    assert "libsodium 1 uses no AES instructions" in said
    assert "20.0× (20.0 to 20.0) the time of openssl 1 to encrypt 1,420 B" in said


def test_disks_get_xts_and_a_warning(tmp_path):
    made = Advised(tmp_path, USUAL | {"aes-256-xts@nettle": 900}, job="disk")
    assert made.advice == {"aes-256-xts@nettle": "use"}
    assert "With 256-bit keys" in made.finding.sentence
    assert "does not detect changes" in made.finding.sentence


def test_a_meter_can_argue_against_speed(tmp_path):
    costs = tuple(
        EnergyCost(name, "packets", "to encrypt 1,420 B", Interval.around(microjoules, 0.5))
        for name, microjoules in ((NETTLE, 9), (SODIUM, 5), (OPENSSL, 8.5))
    )
    sentence = Advised(tmp_path, USUAL, energy_costs=costs).finding.sentence
    assert "for a measured 9.0 µJ (8.5 to 9.5)" in sentence
    assert f"Measured energy is lower with {SODIUM} (to encrypt 1,420 B)." in sentence


def test_an_estimate_is_marked_and_argues_nothing(tmp_path):
    study = Advised(tmp_path, USUAL).study
    row = study.rows("packets", subject=NETTLE).iloc[0]
    assert (row["energy_source"], row["microjoules_per_message"]) == (
        "estimate",
        pytest.approx(0.28, 1e-3),
    )
    assert not any(each.energy_costs for each in study.findings)


def test_each_host_gets_its_own_advice_and_an_emulated_one_none(tmp_path):
    study = load(
        packets_run(tmp_path / "a", USUAL, label="a"),
        packets_run(tmp_path / "b", USUAL | {SODIUM: 10, "aes-256-xts@nettle": 5}, label="b"),
        packets_run(tmp_path / "c", USUAL, label="arm", emulated=True),
    )
    cells = [row.cells[0].verdict for row in compose_digest(study, answers(study), []).rows]
    assert cells == ["nettle", "libsodium, nettle", "no ranking"]
    assert set(study["choice"]["host"]) == {"a", "b"}
    assert ">arm<" not in draw(lead_figure(study), Labels(study.hosts))


def test_a_stored_run_says_that_it_has_nothing_to_advise():
    (finding,) = choices(stored_study())
    assert finding.verdict == "nothing fit to advise"
    assert "No library was timed" in finding.sentence
    assert set(stored_study()["choice"]["advice"]) == {"reference"}


@pytest.mark.usefixtures("text_only")
def test_the_report_has_the_tables(tmp_path):
    files = make_report(load(packets_run(tmp_path, USUAL))).files
    rows = list(csv.DictReader(files["tables/choice.csv"].decode().splitlines()))
    assert [(row["job"], row["subject"]) for row in rows if row["advice"] == "use"] == [
        ("packets", NETTLE),
        ("bulk", NETTLE),
    ]
    assert json.loads(files["summary.json"])["findings"][0]["verdict"] == NETTLE
    header = files["tables/packets.csv"].decode().partition("\n")[0].split(",")
    assert {"ns_per_message_low", "microjoules_per_message", "energy_source"} < set(header)


def test_the_figure_of_speeds_leaves_out_an_emulated_host(tmp_path):
    rows = [
        {"host": host, "subject": f"aes-256-cbc@{name}", "emulated": host == "arm"}
        for host, name in (("test", "table"), ("test", "aesni"), ("arm", "armv8"))
    ]
    study = study_with(tmp_path, {"speed": rows}, hosts=("test", "arm"), emulated=("arm",))
    figure = overview(study)
    assert "emulated or not timed: arm" in figure.caption
    assert "armv8" not in draw(figure, Labels(study.hosts))
