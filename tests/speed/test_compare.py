"""`aeslab compare`: its error rates on seeded data, and the command."""

import json

import numpy as np
import pytest

from aeslab_report import load
from aeslab_report.compare import compare
from aeslab_report.compare.changes import Key, find_changes, holm
from support.in_process import call, refused
from support.reports import copy_run
from support.timings import AESNI, TABLE, speed_run

SLOW = np.array([100, 101, 99, 100.5, 99.5])
KEYS = [Key("", "speed", name, str(size), "") for name in "ab" for size in range(6)]


def draw(generator, noise, drift=0.0, slowdown=1.0, repeats=5):
    """Subject a is the one that is slowed."""
    levels = {"a": slowdown, "b": 1.0}
    levels = {name: level * generator.lognormal(0, drift) for name, level in levels.items()}
    return {key: levels[key.subject] * generator.lognormal(0, noise, repeats) for key in KEYS}


@pytest.mark.parametrize(("noise", "drift"), [(0.05, 0), (0.01, 0.01)])
def test_nothing_is_flagged_in_93_percent_of_1000_pairs_from_one_distribution(noise, drift):
    generator = np.random.default_rng(1)
    pairs = ((draw(generator, noise, drift), draw(generator, noise, drift)) for _ in range(1000))
    quiet = sum(not any(each.is_flagged for each in find_changes(*pair)) for pair in pairs)
    assert quiet >= 930


def test_a_planted_slowdown_of_10_percent_is_flagged():
    generator = np.random.default_rng(2)
    caught = 0
    for _ in range(100):
        changes = find_changes(draw(generator, 0.02), draw(generator, 0.02, slowdown=1.1))
        caught += {each.key.subject for each in changes if each.is_flagged} == {"a"}
    assert caught >= 95


def test_it_is_flagged_even_where_a_neighbour_slows_many_repeats():
    generator = np.random.default_rng(3)

    def disturbed(slowdown):
        run = draw(generator, 0.01, slowdown=slowdown, repeats=20)
        return {key: costs * generator.choice([1, 1, 1.2, 1.6], 20) for key, costs in run.items()}

    pairs = (find_changes(disturbed(1), disturbed(1.1)) for _ in range(100))
    assert sum(any(each.is_flagged for each in changes) for changes in pairs) >= 90


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return speed_run(tmp_path_factory.mktemp("before"), {TABLE: SLOW, AESNI: 8 * SLOW})


@pytest.fixture(scope="module")
def earlier(before):
    return load(before)


def test_the_gate_and_both_formats(tmp_path, before):
    after = speed_run(tmp_path / "after", {TABLE: SLOW / 1.1, AESNI: 8 * SLOW})
    done = call("compare", before, after, "--fail-over", "5", status=1)
    assert "slower" in next(line for line in done.stdout.splitlines() if TABLE in line)
    assert AESNI not in done.stdout
    assert "10.0%" in done.stderr
    done = call("compare", before, after, "--fail-over", "15%", "--format", "markdown", "--all")
    rows = [line.split(" | ") for line in done.stdout.splitlines() if "@" in line]
    assert [(row[5][:3], row[6]) for row in rows] == [
        ("+10", "slower |"),
        ("0 (", "within noise |"),
    ]


def test_a_gain_never_fails_the_gate(tmp_path, earlier):
    after = speed_run(tmp_path / "after", {TABLE: 2 * SLOW})
    comparison = compare(earlier, load(after))
    assert [round(each.percent.value) for each in comparison.flagged] == [-50]
    assert not comparison.worse_than(0)
    assert comparison.notes == [f"Only BEFORE has 1 point, of {AESNI}."]


def test_a_lost_subject_fails_the_gate_only_if_after_is_not_whole(tmp_path, before):
    after = speed_run(tmp_path / "after", {TABLE: SLOW})
    call("compare", before, after, "--fail-over", "10")
    plan = json.loads((after / "manifest.json").read_text())["plan"]
    cut = copy_run(after, tmp_path / "cut", plan=[*plan, plan[0] | {"name": "more"}])
    done = call("compare", before, cut, "--fail-over", "10", status=1)
    assert f"lacks results for {AESNI}" in done.stderr


def test_a_slower_clock_is_a_note_in_cycles_and_a_change_in_time(tmp_path, earlier):
    after = speed_run(tmp_path / "after", {TABLE: 0.8 * SLOW, AESNI: 6.4 * SLOW}, hertz=2.4e9)
    comparison = compare(earlier, load(after))
    assert not comparison.flagged
    assert "changed by -20%" in comparison.notes[0]
    assert len(compare(earlier, load(after), "time").worse_than(24)) == 2


def test_bad_input(tmp_path, before):
    emulated = speed_run(tmp_path / "emulated", {TABLE: SLOW}, emulated=True)
    assert "emulated timings are not compared" in refused("compare", before, emulated)
    assert "nowhere" in refused("compare", before, tmp_path / "nowhere")
    assert "not a percentage" in refused("compare", before, before, "--fail-over", "nan")
