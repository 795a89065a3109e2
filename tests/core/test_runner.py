import os
import subprocess
import sys
import threading
import time

import pytest

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.machine.locks import machine_lock
from aeslab.machine.pipes import read_exactly
from aeslab.machine.processes import Command, capture
from aeslab.run import runner
from aeslab.run.progress import Display, expected_seconds
from aeslab.settings import Profile, SuiteSettings
from aeslab.subjects.builtin import BuiltinSubject
from aeslab.suites.base import Suite
from aeslab_runs import RunWriter, Table, Task, read_run
from support.runs import run_suites

NUMBERS = Table("numbers", {"value": int})


class Collector(RunWriter):
    def __init__(self):
        self.outputs = {}

    def store(self, task, output, started, seconds):
        self.outputs[task.name] = output


def run_with(monkeypatch, work, tasks):
    suite = Suite("demo", SuiteSettings, None, None, work)
    monkeypatch.setattr(runner, "all_suites", lambda: {"demo": suite})
    lab, collector = Lab(Profile(suites={"demo": SuiteSettings()}), 1), Collector()
    runner.run_tasks(lab, tasks, collector, Display(tasks, 3), jobs=3)
    return collector.outputs


def test_nothing_runs_beside_an_exclusive_task(monkeypatch):
    active, company = set(), {}
    together = threading.Barrier(3, timeout=60)

    def work(running):
        active.add(running.task.name)
        time.sleep(0.02) if running.task.exclusive else together.wait()
        company[running.task.name] = set(active)
        active.discard(running.task.name)

    tasks = [Task("demo", str(n), 1, exclusive=n % 2 == 1) for n in range(6)]
    outputs = run_with(monkeypatch, work, tasks)
    assert not any(output.failures for output in outputs.values())
    assert [company[name] for name in "135"] == [{"1"}, {"3"}, {"5"}]


def test_a_failing_task_keeps_no_rows_and_stops_no_other(monkeypatch):
    def work(running):
        running.output.add(NUMBERS, value=1 // int(running.task.name))
        if running.task.name == "2":
            raise AeslabError("the tool died")

    outputs = run_with(monkeypatch, work, [Task("demo", name, 1) for name in "012"])
    assert outputs["0"].failures[0].cause.startswith("ZeroDivisionError")
    assert outputs["1"].rows == {"numbers": [(1,)]}
    assert (outputs["2"].rows, outputs["2"].failures[0].cause) == ({}, "the tool died")


def test_a_back_end_that_fails_its_known_answers_is_not_measured(monkeypatch, tmp_path):
    def wrong_answer(subject):
        raise AeslabError("wrong answer")

    monkeypatch.setattr(BuiltinSubject, "self_test", wrong_answer)
    run = read_run(run_suites(tmp_path, "avalanche", subjects=["aes-128-cbc@table"]))
    assert run.table_names() == []
    causes = [failure.cause for _, failure in run.failures()]
    assert causes == ["failed its self-test: wrong answer"] * len(run.manifest.plan) != []


def test_an_exclusive_task_waits_for_another_run():
    waiting, order = threading.Event(), []

    def measure():
        with machine_lock(exclusive=True, say=lambda _: waiting.set()):
            order.append("measured")

    with machine_lock(exclusive=False, say=pytest.fail):
        other = threading.Thread(target=measure)
        other.start()
        assert waiting.wait(60)
        order.append("finished")
    other.join()
    assert order == ["finished", "measured"]


def test_expected_time():
    tasks = [Task("a", "alone", 10, exclusive=True), *(Task("a", str(n), 4) for n in range(4))]
    assert expected_seconds(tasks, jobs=2) == 18
    assert expected_seconds(tasks, jobs=64) == 14
    assert expected_seconds(tasks, jobs=2, fractions={"a/alone": 0.5, "a/0": 1}) == 11


def test_grandchildren_die_when_we_are_killed():
    program = (
        "from aeslab.machine.processes import *\n"
        "with spawn(Command(('sh', '-c', 'sleep 600 & echo ready; wait'))) as child: child.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"ready\n"
        parent.kill()
        # The grandchild inherited the pipe, so the pipe ends only once it is dead.
        assert parent.communicate(timeout=60) == (b"", None)


def test_how_a_child_ended_is_named():
    with pytest.raises(AeslabError, match="sh was killed by signal 11"):
        capture(Command(("sh", "-c", "kill -SEGV $$")), timeout=60)
    with pytest.raises(AeslabError, match=r"sleep did not finish within 0\.1 s"):
        capture(Command(("sleep", "600")), timeout=0.1)
    with pytest.raises(AeslabError, match=r"after 3 of 9 bytes: sh exited with status 4: no more"):
        list(read_exactly(Command(("sh", "-c", "printf abc; echo no more >&2; exit 4")), 9))
    with pytest.raises(AeslabError, match="cannot start"):
        capture(Command((os.devnull,)), timeout=60)


def test_a_trace_describes_this_host_and_is_not_sent_to_a_cluster(monkeypatch):
    def outcome_of(lab, task, *_):
        return runner.Outcome.of_failure(task, "here")

    def cluster(tasks):
        yield from (runner.Outcome.of_failure(task, "there") for task in tasks)

    monkeypatch.setattr(runner, "run_task", outcome_of)
    tasks, collector = [Task(name, name, 1) for name in ("trace", "nist")], Collector()
    runner.run_tasks(Lab(Profile(), 1), tasks, collector, Display(tasks, 1), 1, cluster)
    places = {name: output.failures[0].cause for name, output in collector.outputs.items()}
    assert places == {"trace": "here", "nist": "there"}
