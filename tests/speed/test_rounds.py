"""Interleaving, the stopping rule and the warnings, with a made-up clock and made-up speeds."""

from dataclasses import dataclass, replace
from itertools import count, cycle

import numpy as np
import pytest
from scipy import stats

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.settings import Profile
from aeslab.suites.base import Running
from aeslab.timing.disturbances import condition_warnings, sharing_warnings
from aeslab.timing.loops import summarise
from aeslab.timing.rounds import StoppingRule, half_width_percent, interleave
from aeslab.timing.timed_loop import Sample
from aeslab_runs import Task


@dataclass(frozen=True)
class Point:
    subject: str
    group: int


@dataclass
class Seen:
    rate: float


POINTS = [Point(subject, group) for subject in "abc" for group in range(4)]


def run(rate_of, rule, seed=1):
    """Each measurement takes one second."""
    order = []

    def measure(point):
        order.append(point)
        return Seen(rate_of(point))

    running = Running(Lab(Profile(), seed), None, Task("speed", "loops", 1.0))
    results = interleave(running, POINTS, measure, rule, clock=lambda: len(order))
    return results, order, running.output


def test_each_round_has_every_point_in_an_order_that_follows_from_the_seed():
    _, order, _ = run(lambda point: 1, StoppingRule(5, 5))
    rounds = [tuple(order[start : start + 12]) for start in range(0, 60, 12)]
    assert all(set(each) == set(POINTS) for each in rounds)
    assert len(set(rounds)) == 5
    assert all(len({p.group for p in order[start : start + 3]}) == 1 for start in range(0, 60, 3))
    assert order == run(lambda point: 1, StoppingRule(5, 5))[1]
    assert order != run(lambda point: 1, StoppingRule(5, 5), seed=2)[1]


def test_only_a_noisy_group_goes_on_and_it_stops_once_its_interval_is_narrow():
    noisy = cycle([97, 103])
    rule = StoppingRule(5, 100, width_percent=2, time_limit_seconds=1e6)
    results, _, output = run(lambda p: next(noisy) if p == Point("a", 0) else 100, rule)
    rates = [seen.rate for seen in results[Point("a", 0)]]
    assert half_width_percent(rates) <= 2 < half_width_percent(rates[:-1])
    assert {p: len(seen) for p, seen in results.items()} == {
        p: len(rates) if p.group == 0 else 5 for p in POINTS
    }
    assert "timing-noisy" not in [warning.code for warning in output.warnings]


@pytest.mark.parametrize(("limit", "rounds"), [(0, 5), (100, 8)])
def test_time_runs_out_but_never_before_the_fifth_round(limit, rounds):
    generator = np.random.default_rng(1)
    results, _, output = run(lambda p: generator.uniform(1, 9), StoppingRule(5, 100, 2, limit))
    assert {len(seen) for seen in results.values()} == {rounds}
    assert "timing-noisy" in [warning.code for warning in output.warnings]
    assert len(output.rows["speed_conditions"]) == rounds + 1


def test_a_subject_that_breaks_midway_fails_alone_and_leaves_no_rows():
    calls = count()

    def rate_of(point):
        if point.subject == "b" and next(calls) > 6:
            raise AeslabError("it crashed")
        return 1

    results, _, output = run(rate_of, StoppingRule(5, 5))
    assert {p: len(s) for p, s in results.items()} == {p: 5 for p in POINTS if p.subject != "b"}
    assert [(each.subject, each.cause) for each in output.failures] == [("b", "it crashed")]


def test_the_width_is_that_of_students_interval():
    rates = [90, 100, 104, 97, 111]
    logs = np.log(rates)
    _, high = stats.t.interval(0.95, 4, 0, stats.sem(logs))
    assert half_width_percent(rates) == pytest.approx(100 * np.expm1(high))


def test_interrupted_samples_do_not_count_even_when_they_are_most():
    def sample(size, seconds):
        return Sample(0, size, seconds, 0.001, None, None, "")

    clean = [sample(size, 0.001) for size in (900, 1000, 1300)]
    repeat = summarise([*clean, *[sample(1000, 0.005)] * 4], threads=1)
    assert repeat.rate == pytest.approx(1e6)
    assert (repeat.samples, repeat.total_seconds) == (7, pytest.approx(0.023))


def test_steal_throttling_and_a_shared_cpu_each_give_a_warning():
    running = Running(Lab(Profile(), 1), None, Task("speed", "loops", 1.0))
    start = replace(
        running.lab.machine.conditions(),
        busy_cpu_seconds=50,
        steal_cpu_seconds=9,
        throttle_events=3,
    )

    def codes(**changes):
        end = replace(start, busy_cpu_seconds=60, **changes)
        return [warning.code for warning in condition_warnings("task", start, end)]

    assert codes(steal_cpu_seconds=9.1) == []
    assert codes(steal_cpu_seconds=10) == ["timing-steal"]
    assert codes(throttle_events=4) == ["timing-throttled"]
    assert [warning.code for warning in sharing_warnings(running, 5, 10)] == ["timing-shared-cpu"]
    assert not list(sharing_warnings(running, 9.9, 10))
