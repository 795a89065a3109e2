"""`aeslab compare`: its error rates on seeded data, and the command."""

import csv
import json

import numpy as np
import pytest

from aeslab_report import load
from aeslab_report.compare import compare
from aeslab_report.compare.changes import Key, find_changes, holm
from support import STORED_RUN
from support.in_process import call, refused
from support.packets import packets_run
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


def both_ways(run):
    return run | {key._replace(statistic="typical"): costs for key, costs in run.items()}


def test_a_slowdown_in_a_third_of_the_repeats_shows_in_typical_times_alone():
    generator, caught = np.random.default_rng(4), []
    for _ in range(100):
        before, after = (draw(generator, 0.02, repeats=30) for _ in range(2))
        for key in KEYS[:6]:
            after[key] *= generator.choice([1, 1, 2], 30)
        changes = find_changes(both_ways(before), both_ways(after))
        caught.append({(c.key.subject, c.key.statistic) for c in changes if c.is_flagged})
    assert caught.count({("a", "typical")}) >= 90


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1, 0, 5), (1.2, 90, 100)])
def test_a_neighbour_on_the_core_is_told_from_a_slowdown(slowdown, least, most):
    """It is there for a fifth of the first run, and for four fifths of the second."""
    generator = np.random.default_rng(5)

    def shared(share, slowdown):
        run = draw(generator, 0.02, slowdown=slowdown, repeats=30)
        widths = {key: np.where(generator.random(30) < share, 4.0, 7.0) for key in run}
        costs = {key: run[key] * (7 / widths[key]) ** 0.7 for key in run}
        return both_ways(costs), both_ways(widths)

    flagged = unaided = 0
    for _ in range(100):
        (before, was), (after, now) = shared(0.2, 1), shared(0.8, slowdown)
        widths = {key: (was[key], now[key]) for key in was}
        flagged += any(each.is_flagged for each in find_changes(before, after, widths=widths))
        unaided += any(each.is_flagged for each in find_changes(before, after))
    assert least <= flagged <= most
    assert unaided > 90


def test_a_neighbour_throughout_one_run_leaves_the_change_in_doubt():
    """The width then only jitters within each run, which says nothing of its effect."""
    generator, flagged = np.random.default_rng(7), 0
    for _ in range(100):
        before, after = (both_ways(draw(generator, 0.02, slowdown=each)) for each in (1, 1.6))
        widths = {
            key: [each * generator.lognormal(0, 0.05, 5) for each in (6.6, 4.6)] for key in after
        }
        changes = find_changes(before, after, widths=widths)
        flagged += any(each.is_flagged for each in changes)
    assert flagged <= 10
    assert min(each.detectable_percent for each in changes) > 50


def test_the_least_rise_that_would_show_is_flagged_about_9_times_in_10():
    generator, key = np.random.default_rng(6), KEYS[0]._replace(statistic="mean")

    def change(slowdown):
        runs = ({key: level * generator.lognormal(0, 0.1, 8)} for level in (1, slowdown))
        return find_changes(*runs, drift_percent=0)[0]

    least = np.mean([change(1).detectable_percent for _ in range(200)])
    assert sum(change(1 + least / 100).is_flagged for _ in range(200)) >= 180
    assert sum(change(1 + least / 200).is_flagged for _ in range(200)) < 100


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
    assert [(row[1].split(", ")[1], row[5][:3], row[6]) for row in rows] == [
        ("best", "+10", "slower |"),
        ("typical", "+10", "slower |"),
        ("best", "0 (", "within noise |"),
        ("typical", "0 (", "within noise |"),
    ]


def test_a_gain_never_fails_the_gate(tmp_path, earlier):
    after = speed_run(tmp_path / "after", {TABLE: 2 * SLOW})
    comparison = compare(earlier, load(after))
    assert [round(each.percent.value) for each in comparison.flagged] == [-50, -50]
    assert not comparison.worse_than(0)
    assert comparison.notes == [f"Only BEFORE has 1 point, of {AESNI}."]


def test_a_lost_subject_fails_the_gate_only_if_after_is_not_whole(tmp_path, before):
    after = speed_run(tmp_path / "after", {TABLE: SLOW})
    call("compare", before, after, "--fail-over", "10")
    plan = json.loads((after / "manifest.json").read_text())["plan"]
    cut = copy_run(after, tmp_path / "cut", plan=[*plan, plan[0] | {"name": "more"}])
    done = call("compare", before, cut, "--fail-over", "10", status=1)
    assert f"lacks results for {AESNI}" in done.stderr


def test_a_strict_gate_fails_for_what_it_could_not_compare(tmp_path, before):
    after = speed_run(tmp_path / "after", {TABLE: SLOW})
    done = call("compare", before, after, "--fail-over", "10", "--strict", status=3)
    assert f"could not judge all of {AESNI}" in done.stderr


def test_a_slower_clock_is_a_note_in_cycles_and_a_change_in_time(tmp_path, earlier):
    after = speed_run(tmp_path / "after", {TABLE: 0.8 * SLOW, AESNI: 6.4 * SLOW}, hertz=2.4e9)
    comparison = compare(earlier, load(after))
    assert not comparison.flagged
    assert "changed by -20%" in comparison.notes[0]
    assert len(compare(earlier, load(after), "time").worse_than(24)) == 4


def test_slow_samples_that_leave_each_median_alone_fail_the_gate(tmp_path, before, earlier):
    later = load(before)
    later.observations("speed_repeats")["total_seconds"] *= 4 / 3
    worse = compare(earlier, later).worse_than(30)
    assert [each.key.statistic for each in worse] == ["typical"] * 2


def test_a_run_without_totals_is_compared_by_its_medians(before, earlier):
    stored, later = load(before), load(before)
    del stored.observations("speed_repeats")["total_bytes"]
    later.observations("speed_repeats")["total_seconds"] *= 4 / 3
    assert {round(each.percent.value, 6) for each in compare(stored, later).changes} == {0}


def test_packets_are_compared_without_their_playoffs(tmp_path):
    gcm, chacha = "aes-256-gcm@nettle", "chacha20-poly1305@nettle"
    first = packets_run(tmp_path / "a", {gcm: 100, chacha: 300})
    times = {gcm: {64: 130, 1420: 100, 16384: 100}, chacha: [300] * 5 + [900] * 20}
    second = packets_run(tmp_path / "b", times, playoffs_from=5)
    worse = compare(load(first), load(second), "time").worse_than(20)
    assert {(c.key.subject, c.key.work, c.key.unit, round(c.after)) for c in worse} == {
        (gcm, f"packets: {way} 64 B", "ns/message", 130) for way in ("encrypt", "decrypt")
    }


def test_json_and_csv_hold_the_same_rows(tmp_path, before):
    after = speed_run(tmp_path / "after", {TABLE: SLOW / 1.25, AESNI: 8 * SLOW})
    words = ("compare", before, after, "--fail-over", "10", "--format")
    result = json.loads(call(*words, "json", status=1).stdout)
    table = list(csv.DictReader(call(*words, "csv", status=1).stdout.splitlines()))
    texts = [{k: "" if v is None else str(v) for k, v in row.items()} for row in result["rows"]]
    assert table == texts
    assert [(row["outcome"], round(row["percent"])) for row in result["rows"]] == [
        *[("worse", 25)] * 2,
        *[("within noise", 0)] * 2,
    ]
    assert "2 of the costs rose by more than 10%" in result["regressions"][0]


def test_runs_too_noisy_for_the_gate_say_so(tmp_path, before):
    after = speed_run(tmp_path / "after", {TABLE: [50, 100, 200, 70, 140], AESNI: 8 * SLOW})
    said = call("compare", before, after, "--fail-over", "10").stderr
    assert "too noisy to show every rise of 10%" in said
    assert TABLE in said and AESNI not in said
    call("compare", before, after, "--fail-over", "10", "--strict", status=3)
    assert not call("compare", before, before, "--fail-over", "10", "--strict").stderr


def test_a_stored_run_equals_itself():
    result = json.loads(call("compare", STORED_RUN, STORED_RUN, "--format=json").stdout)
    assert {row["outcome"] for row in result["rows"]} == {"within noise", "unchanged"}
    assert {"Dieharder", "avalanche"} < {row["work"] for row in result["rows"]}


def test_bad_input(tmp_path, before):
    emulated = speed_run(tmp_path / "emulated", {TABLE: SLOW}, emulated=True)
    assert "emulated timings are not compared" in refused("compare", before, emulated)
    assert "nowhere" in refused("compare", before, tmp_path / "nowhere")
    assert "not a percentage" in refused("compare", before, before, "--fail-over", "nan")
    assert "needs --fail-over" in refused("compare", before, before, "--strict")
