"""Rounds are spread over the run in visits, and a loop that two suites need is timed once."""

from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.run import order
from aeslab.run.planner import build_manifest, plan_run
from aeslab.run.profile import load_profile
from aeslab.run.runner import run_task
from aeslab.timing import loops
from aeslab.timing.timed_loop import Sample
from aeslab.timing.visits import visits
from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.sections.printing import sharing_cautions
from aeslab_runs import RunWriter, Task, read_run
from support.in_process import call
from support.runs import STARTED, run_suites
from support.timings import AESNI, TABLE, speed_run

OTHER = "aes-128-ctr@table"
SPEED = {"sizes": [16384], "directions": ["encrypt"], "scaling": False, "program_paths": []}
ESTIMATE = {"meter": "estimate", "sizes": [16384], "estimate_seconds": 0.1}


@pytest.fixture
def timed(monkeypatch):
    """The commands that were timed. A test may set `rate`, in MB/s, from a command's words."""
    state = SimpleNamespace(commands=[], rate=lambda words: 100)

    def time_once(command, seconds, threads=1):
        state.commands.append(words := " ".join(command.argv))
        size = round(1000 * state.rate(words))
        return loops.summarise([Sample(0, size, 0.001, 0.001 * threads, 1, 3e6, "pmu")], threads)

    monkeypatch.setattr(loops, "time_once", time_once)
    return state


def run_part(folder, choose, *suites):
    lab = Lab(
        load_profile("smoke", {"subjects": [TABLE, OTHER], "speed": SPEED, "energy": ESTIMATE}), 1
    )
    manifest = build_manifest(lab, plan_run(lab, suites), "test", [])
    with RunWriter(folder) as writer:
        writer.create(manifest)
        for task in choose(manifest.plan):
            output = run_task(lab, task, stored=read_run(folder)).output
            writer.store(task, output, STARTED, 1.0)
    return load(folder)


def gate_fails(folder):
    return call("compare", folder / "whole", folder / "run", "--fail-over", "50", status=1).stderr


def test_visits_lie_evenly_among_the_other_tasks():
    timing = [*visits("speed", "loops", 5, {}), *visits("speed", "program", 3, {}, 3)]
    others = [Task("nist", str(number), 10.0) for number in range(8)]
    stages = order.in_stages([*timing, *others], jobs=2)
    assert [[task.name for task in stage] for stage in stages[::2]] == [
        ["loops", "program"],
        ["loops-2"],
        ["loops-3", "program-2"],
        ["loops-4"],
        ["loops-5", "program-3"],
    ]
    assert [len(stage) for stage in stages[1::2]] == [2] * 4


@pytest.mark.parametrize(
    ("readings", "seconds"), [([80, 70, 56, 55], 3), ([90] * 99, 60), ([None], 0)]
)
def test_a_visit_waits_for_the_cpu_to_cool_but_not_for_ever(monkeypatch, readings, seconds):
    slept, said, readings = [], [], iter(readings)
    monkeypatch.setattr(order, "time", SimpleNamespace(sleep=slept.append))
    now = SimpleNamespace(conditions=lambda: SimpleNamespace(temperature_celsius=next(readings)))
    order.cool_down(now, 50, said.append)
    assert (sum(slept), len(said)) == (seconds, min(1, seconds))


def test_the_interval_is_over_each_visits_best_round(tmp_path):
    bests = [100, 104, 96, 110, 90]
    study = load(speed_run(tmp_path / "run", {TABLE: [*bests, *[50] * 10]}, visits=5))
    (row,) = study["speed"].to_dict("records")
    logs = np.log(bests)
    ends = np.exp(stats.t.interval(0.95, 4, logs.mean(), stats.sem(logs)))
    assert [row["mb_per_s_low"], row["mb_per_s_high"]] == pytest.approx(ends)
    assert row["repeats"] == 15


@pytest.mark.parametrize(("widths", "said"), [([7, 4, 6.8, 4.4, 7], 1), ([7, 6.5, 7, 7, 6.9], 0)])
def test_visits_on_a_shared_core_are_counted(tmp_path, widths, said):
    study = load(speed_run(tmp_path / "run", {TABLE: [100] * 5}))
    study.observations("speed_repeats")["issue_width"] = widths
    cautions = [each.text for each in sharing_cautions(study, "speed")]
    assert ["test (2 of 5 visits)" in text for text in cautions] == [True] * said


def test_drift_between_visits_widens_the_interval(tmp_path, timed):
    calls = count()
    timed.rate = lambda _: 100 + 2 * (next(calls) // 4)
    speed = SPEED | {"repeats": 20, "max_repeats": 20}
    study = load(run_suites(tmp_path / "run", "speed", subjects=[TABLE], speed=speed))
    assert sorted(study.observations("speed_repeats")["round"]) == list(range(20))
    (row,) = study["speed"].to_dict("records")
    # Twenty rounds, taken as independent, would give 102.6 to 105.3.
    assert [row["mb_per_s_low"], row["mb_per_s_high"]] == pytest.approx([100.1, 108.0], abs=0.1)


def test_three_suites_give_one_figure_for_one_point(tmp_path, timed):
    generator = np.random.default_rng(1)
    timed.rate = lambda _: generator.uniform(90, 110)
    settings = {"speed": SPEED, "energy": ESTIMATE}
    settings["cycles"] = {"experiments": ["modes"]}
    suites = ("speed", "cycles", "energy")
    study = load(run_suites(tmp_path / "run", *suites, subjects=[TABLE], **settings))
    point = {"subject": TABLE, "direction": "encrypt", "size_bytes": 16384}
    (figure,) = {round(study.rows(suite, **point)["mb_per_s"].item(), 6) for suite in suites}
    assert 90 < figure < 110
    rows = [study.observations(f"{suite}_repeats") for suite in suites[:2]]
    own = [
        table["timed_by"].str.startswith(s).sum() for table, s in zip(rows, suites, strict=False)
    ]
    assert sum(own) == len(timed.commands) < sum(map(len, rows))


def test_a_subject_that_fails_in_a_later_visit_is_not_tried_again_or_reported(tmp_path, timed):
    calls = count()

    def rate(words):
        if "ctr" in words and next(calls) >= 2:
            raise AeslabError("it crashed")
        return 100

    run_part(tmp_path / "whole", list, "speed")
    timed.rate = rate
    study = run_part(tmp_path / "run", list, "speed", "energy")
    assert next(calls) == 3
    assert f"lacks results for {OTHER}\n" in gate_fails(tmp_path)
    assert study.rows("energy", subject=OTHER)["mb_per_s"].item() != pytest.approx(100)
    assert set(study["speed"]["subject"]) == {TABLE}
    assert {each.subject for _, each in read_run(tmp_path / "run").failures()} == {OTHER}


@pytest.mark.parametrize("done", [1, 2])
def test_a_run_cut_short_is_reported_from_the_visits_that_it_has(tmp_path, timed, done):
    timed.rate = lambda words: 200 if "ctr" in words else 100
    study = run_part(tmp_path / "run", lambda plan: plan[:done], "speed")
    assert list(study["speed"]["repeats"]) == [done] * 2
    assert study["speed"]["mb_per_s_low"].isna().all() == (done == 1)
    page = make_report(study).files["report.html"].decode()
    assert study.problems == []
    assert "–%" not in page
    run_part(tmp_path / "whole", list, "speed")
    assert "AFTER is incomplete" in gate_fails(tmp_path)


def test_a_ratio_without_an_interval_is_not_called_a_tie(tmp_path):
    study = load(speed_run(tmp_path / "run", {TABLE: [100], AESNI: [2400]}))
    assert study.findings[0].sentence.endswith(f"(no interval) the speed of {TABLE}.")


def test_a_stored_plan_without_visits_still_gives_intervals(tmp_path, timed):
    def as_released(plan):
        return [replace(plan[0], params={"points": plan[0].params["points"]})]

    study = run_part(tmp_path / "run", as_released, "speed")
    assert list(study["speed"]["repeats"]) == [5, 5]
    assert study["speed"]["mb_per_s_low"].notna().all()
