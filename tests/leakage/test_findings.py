"""How the trace and the timing test make one finding, and what the advice then says."""

import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.content import Table
from aeslab_report.sections.leaks import SECTION
from aeslab_report.summary.answers import answers
from aeslab_report.summary.digest import compose_digest
from aeslab_report.summary.gate import faults, open_questions
from support.leaks import FAST, SLOW, timing_tables, trace_tables
from support.packets import packets_run
from support.reports import stored_study


def judged(folder, trace=None, timing=None, noise=0, **host):
    tables = trace_tables({FAST: trace, SLOW: {}}) if trace is not None else []
    tables += timing_tables(timing, noise) if timing is not None else []
    study = load(packets_run(folder, {FAST: 100, SLOW: 200}, tables=tables, **host))
    (finding,) = [each for each in study.findings if each.subject == FAST]
    assert study.problems == []
    return study, finding


@pytest.mark.parametrize(
    ("trace", "timing", "noise", "verdict", "advice", "status"),
    [
        ({}, {}, 0, "no evidence", "use", "good"),
        ({}, None, 0, "no evidence", "use", "good"),
        ({"reject": "leak"}, {}, 0, "leak", "avoid", None),
        ({}, {"decrypt": 50}, 0, "leak", "avoid", None),
        ({"key-setup": "leak"}, {}, 0, "leak in key set-up", "use", "doubtful"),
        (None, {"key-setup": 50}, 0, "leak in key set-up", "use", "doubtful"),
        ({"encrypt": "it uses a thread"}, {}, 0, "inconclusive", "use", "doubtful"),
        ({}, {"encrypt": 7}, 0, "inconclusive", "use", "doubtful"),
        (None, {"encrypt": 50}, 7, "suspected", "avoid", None),
        ({}, {"encrypt": 50}, 7, "suspected", "avoid", None),
        ({}, {"key-setup": 50}, 7, "suspected", "use", "doubtful"),
        ({"encrypt": "leak"}, {"encrypt": 50}, 7, "leak", "avoid", None),
        (None, {}, 7, "inconclusive", "use", "doubtful"),
    ],
)
def test_the_worse_evidence_decides(tmp_path, trace, timing, noise, verdict, advice, status):
    study, finding = judged(tmp_path, trace, timing, noise)
    assert finding.verdict == verdict
    assert study.rows("choice", subject=FAST, job="packets")["advice"].item() == advice
    chosen = next(each for each in answers(study) if each.label == "Use for packets")
    assert chosen.verdict == (FAST if status else SLOW)
    assert status in (None, chosen.status)
    assert (finding.sentence in faults(study)) == verdict.startswith("leak")
    assert (finding.sentence in open_questions(study)) == (finding.status == "doubtful")
    assert "variable latency, speculation, power" in finding.sentence
    assert not [each for each in answers(study) if "safe" in each.sentence]


def test_a_leak_in_key_setup_is_named_beside_a_subject_without_one(tmp_path):
    study, _ = judged(tmp_path, {"key-setup": "leak"})
    chosen = next(each for each in answers(study) if each.label == "Use for packets")
    assert "It leaks in key set-up, which happens once for each key." in chosen.sentence
    assert f"If keys change often, use {SLOW}" in chosen.sentence
    row = study.rows("leaks", subject=FAST).iloc[0]
    assert (row["key_setup"], row["messages"], row["timing"]) == (
        "leak",
        "no-evidence",
        "not-tested",
    )


def test_under_emulation_a_trace_counts_and_a_timing_does_not(tmp_path):
    _, clean = judged(tmp_path / "a", {}, {"encrypt": 50}, emulated=True)
    assert (clean.verdict, "an emulator's" in clean.sentence) == ("no evidence", True)
    assert judged(tmp_path / "b", {"encrypt": "leak"}, emulated=True)[1].verdict == "leak"


def test_the_matrix_and_the_digest_join_the_ciphers_of_a_library(tmp_path, monkeypatch):
    ciphers = ("aes-256-gcm", "aes-128-gcm", "aes-256-xts", "chacha20-poly1305")
    outcomes = {f"{cipher}@{name}": {} for name in ("nettle", "openssl") for cipher in ciphers}
    outcomes |= {f"{cipher}@nettle": {"key-setup": "leak"} for cipher in ciphers[:3]}
    tables = trace_tables(outcomes, function="<b>#x{}$")
    study = load(packets_run(tmp_path, dict.fromkeys(outcomes, 100), tables=tables))
    brief, matrix = [each for each in SECTION.compose(study) if isinstance(each, Table)]
    assert [row[:3] for row in brief.rows] == [
        ["nettle", "leak in GCM, XTS", "none found"],
        ["openssl", "none found", "none found"],
    ]
    assert [row[:5] for row in matrix.rows] == [
        ["nettle 1", "leak in GCM, XTS", *["none found"] * 3],
        ["openssl 1", *["none found"] * 4],
    ]
    lines = compose_digest(study, answers(study), []).lines
    leak, clear = (each.sentence for each in lines if each.label == "Timing leak")
    assert "key set-up of AES-GCM and AES-XTS in nettle 1" in leak
    assert "chacha20-poly1305@nettle and " in clear
    monkeypatch.setattr("aeslab_report.build.render_pdfs", lambda *_, meanwhile: meanwhile())
    assert "&lt;b&gt;#x{}$" in make_report(study).files["report.html"].decode()


def test_a_version_1_run_says_what_it_did_not_time():
    found = {each.subject: each for each in stored_study().findings if each.topic == "leakage"}
    assert found["aes-256-cbc@table"].verdict == "leak"
    assert "It was not traced." in found["aes-256-cbc@aesni"].sentence
    assert "Only encryption was timed, under one key." in found["aes-256-cbc@aesni"].sentence
