"""Stops a run at seeded moments, in every way that real machines do, and resumes it."""

import os
import random
import signal
import subprocess
import time

import pytest

from aeslab_runs import read_run
from support import aeslab, missing
from support.forked import forked
from support.runs import observations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("interruptions")]

SUBJECTS = [
    f"--subject=aes-{bits}-{mode}@table/rounds={rounds}"
    for bits in (128, 256)
    for mode in ("cbc", "ctr", "ecb")
    for rounds in range(1, 11)
]
STUDY = ("run", "--profile=smoke", "--seed=8", "--only=identity,avalanche", *SUBJECTS)
STUDY += ("--set=avalanche.trials=2000", "--jobs=2", "--resume")


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole") / "run"
    aeslab(*STUDY, "--out", folder)
    return observations(folder)


def finished_tasks(folder):
    return read_run(folder).records if (folder / "manifest.json").exists() else {}


@pytest.mark.parametrize(
    ("stop", "times"), [(signal.SIGKILL, 50), (signal.SIGINT, 10), (signal.SIGTERM, 10)]
)
def test_no_finished_task_is_lost_or_repeated(uninterrupted, tmp_path, stop, times):
    moments, folder, stopped = random.Random(stop), tmp_path / "0", 0
    while stopped < times:
        before = finished_tasks(folder)
        with forked([*STUDY, "--out", folder]) as (child, _, stderr):
            # Counted from its first words, so that the signal falls among tasks being stored.
            while child.is_alive() and "tasks to run" not in stderr.read_text():
                time.sleep(0.005)
            child.join(moments.uniform(0, 0.15))
            if child.is_alive():
                os.kill(child.pid, stop)
            child.join()
            assert "Traceback" not in stderr.read_text()
        run = read_run(folder)
        assert before.items() <= run.records.items()
        assert not run.failures()
        if run.unfinished():
            assert child.exitcode in (-stop, 128 + stop)
            stopped += 1
        else:
            assert observations(folder) == uninterrupted
            folder = tmp_path / str(int(folder.name) + 1)
    aeslab(*STUDY, "--out", folder)
    assert observations(folder) == uninterrupted


def test_a_full_disk_is_named_and_loses_nothing(uninterrupted, tmp_path):
    def mount(options):
        return subprocess.run(["mount", "-t", "tmpfs", "-o", options, "small", tmp_path]).returncode

    if os.getuid() != 0 or mount("size=200k"):
        missing("only root can mount a small disk")
    try:
        done = aeslab(*STUDY, "--out", tmp_path / "run", status=2)
        assert "No space left on device" in done.stderr.splitlines()[-1]
        before = finished_tasks(tmp_path / "run")
        assert before
        assert mount("remount,size=50m") == 0
        aeslab(*STUDY, "--out", tmp_path / "run")
        assert before.items() <= finished_tasks(tmp_path / "run").items()
        assert observations(tmp_path / "run") == uninterrupted
    finally:
        subprocess.run(["umount", tmp_path], check=True)
