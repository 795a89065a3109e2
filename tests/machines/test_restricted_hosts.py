"""Hosts with a noexec mount, or with counters that belong to one kind of core."""

import os
import subprocess
import sys

import pytest

from aeslab import native
from support import AESLAB, ROOT, missing

# Reports the CPUs that the caller may use at the moment when it asks for a counter.
_WATCH_PERF_EVENT_OPEN = """
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
long syscall(long number, ...) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    fprintf(stderr, "cpus=%d\\n", CPU_COUNT(&allowed));
    return -1;
}
"""


@pytest.fixture
def with_noexec(tmp_path):
    """Runs a command in a mount namespace of its own, where a folder is mounted noexec."""

    def run(folder, *command, **options):
        mount = (
            'mount --bind "$0" "$0" && mount -o remount,bind,noexec "$0" && cd "$0" && exec "$@"'
        )
        words = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder, *command]
        return subprocess.run(words, capture_output=True, text=True, **options)

    if run(tmp_path, "true").returncode:
        missing("a mount namespace cannot be made here")
    return run


def test_set_up_in_a_noexec_home_says_so(with_noexec, tmp_path):
    done = with_noexec(tmp_path, "sh", ROOT / "scripts/make-venv", sys.executable)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "is mounted noexec" in done.stderr


def test_programs_on_a_noexec_mount_get_one_line(with_noexec):
    [line] = with_noexec(native.FOLDER, *AESLAB, "doctor").stderr.splitlines()
    assert "is mounted noexec" in line


@pytest.mark.slow
def test_a_whole_run_needs_no_executable_temporary_folder(with_noexec, tmp_path):
    command = [*AESLAB, "run", "--profile=smoke", "--report", "--out=run"]
    done = with_noexec(tmp_path, *command, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "run/report/report.pdf").is_file()


def test_a_thread_is_pinned_before_it_opens_a_counter(aestool, tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("with one CPU, every thread is pinned")
    library = tmp_path / "watch.so"
    build = ["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(build, input=_WATCH_PERF_EVENT_OPEN, text=True, check=True)
    count = [aestool, "count", "--mode", "ctr", "--key-bits", "128", "--size", "16"]
    done = subprocess.run(count, env={"LD_PRELOAD": library}, capture_output=True, text=True)
    assert done.stderr.splitlines()[0] == "cpus=1"
