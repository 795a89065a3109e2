"""`aeslab compare`: a verdict that got worse, or a new leak, is a regression."""

import pytest

from aeslab_report import load
from aeslab_report.compare import compare
from support.in_process import call, refused
from support.leaks import FAST, SLOW, timing_tables, trace_tables
from support.packets import packets_run
from support.reports import study_with


def run(folder, trace=None, timing=None, functions=("lookup",), **host):
    tables = timing_tables(timing) if timing is not None else []
    for number, function in enumerate(functions if trace is not None else ()):
        searches, (table, sites) = trace_tables({FAST: trace, SLOW: {}}, function)
        tables += [searches] * (number == 0)
        tables += [(table, [site | {"offset": str(number)} for site in sites])]
    return packets_run(folder, {FAST: 100, SLOW: 200}, tables=tables, **host)


def changed(before, after):
    verdicts = compare(load(before), load(after)).verdicts
    assert verdicts
    return [(v.subject, v.test, v.outcome) for v in verdicts if v.outcome != "unchanged"]


@pytest.mark.parametrize(
    ("was", "now", "outcome"),
    [
        ("pass", "fail", "worse"),
        ("pass", "suspect", "worse"),
        ("suspect", "fail", "worse"),
        ("inconclusive", "fail", "worse"),
        ("pass", "inconclusive", "inconclusive"),
        ("fail", "inconclusive", "inconclusive"),
        ("fail", "pass", "better"),
        ("fail", "fail", "unchanged"),
    ],
)
def test_a_batterys_verdict_whatever_its_size(tmp_path, was, now, outcome):
    before, after = (
        study_with(tmp_path / name, {"dieharder": [{"host": "test", "verdict": said, "rows": n}]})
        for name, said, n in (("a", was, 10), ("b", now, 20))
    )
    (change,) = compare(before, after).verdicts
    assert (change.test, change.before, change.after) == ("Dieharder", was, now)
    assert change.outcome == outcome


@pytest.mark.parametrize("emulated", [False, True])
def test_a_new_leak_fails_the_gate_though_the_subject_leaked_elsewhere(tmp_path, emulated):
    before = run(tmp_path / "a", {"encrypt": "leak"}, emulated=emulated)
    after = run(tmp_path / "b", {"encrypt": "leak", "reject": "leak"}, emulated=emulated)
    assert changed(before, after) == [(FAST, "leaks in rejection of a forgery", "worse")]
    done = call("compare", before, after, "--fail-over", "50", status=1)
    assert "no-evidence became leak" in done.stderr
    assert "1 changed and 1 got worse" in done.stdout
    call("compare", before, after)
    call("compare", after, before, "--fail-over", "50")


def test_a_leak_that_timing_alone_shows(tmp_path):
    before, after = run(tmp_path / "a", timing={}), run(tmp_path / "b", timing={"decrypt": 50})
    assert changed(before, after) == [(FAST, "leaks in decryption", "worse")]


def test_a_further_leaking_function_is_new_but_a_renamed_one_is_not(tmp_path):
    before, more, renamed = (
        run(tmp_path / "-".join(names), {"encrypt": "leak"}, functions=names)
        for names in (["lookup"], ["lookup", "reduce"], ["substitute"])
    )
    assert changed(before, more) == [(FAST, "leaks in encryption", "worse")]
    assert changed(before, renamed) == []


def test_a_leak_that_only_a_further_test_finds_is_a_note(tmp_path):
    before = run(tmp_path / "a", timing={})
    after = run(tmp_path / "b", {"encrypt": "leak", "reject": "leak"}, timing={})
    done = call("compare", before, after, "--fail-over", "50")
    assert f"finds fault with {FAST} (leaks in rejection of a forgery), in tests" in done.stderr
    call("compare", before, after, "--fail-over", "50", "--strict", status=3)
    call("compare", after, before, "--fail-over", "50", "--strict", status=3)


def test_verdicts_alone_do_not_pass_a_gate_on_costs(tmp_path):
    before = run(tmp_path / "a", {})
    tables = trace_tables({FAST: {}, SLOW: {}})
    after = packets_run(tmp_path / "b", {"aes-256-ccm@nettle": 100}, tables=tables)
    assert "share no timing" in refused("compare", before, after, "--fail-over", "50")
    assert "share no cost" in call("compare", before, after).stdout


def test_a_test_that_can_no_longer_tell_fails_only_a_strict_gate(tmp_path):
    before, after = run(tmp_path / "a", {}), run(tmp_path / "b", {"encrypt": "it starts threads"})
    assert "now inconclusive" in call("compare", before, after, "--fail-over", "50").stderr
    call("compare", before, after, "--fail-over", "50", "--strict", status=3)
