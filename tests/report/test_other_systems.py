"""Reports, comparisons and notebooks work on systems that cannot run experiments.

A fresh interpreter is slow to start, so one stands for every way in which a system may differ.
"""

import os
import subprocess
import sys

from support import STORED_RUN
from support.reports import copy_run
from support.timings import TABLE, speed_run

PROGRAM = """
import os, select, signal, sys, warnings

warnings.simplefilter("error", UserWarning)
sys.modules["fcntl"] = sys.modules["resource"] = None
del os.sched_getaffinity, os.killpg, select.poll, signal.SIGHUP

import aeslab_report
from aeslab.cli import main

assert len(aeslab_report.load(sys.argv[1])["speed"]) > 0
assert main(["compare", "timed", "timed"]) == 0
sys.exit(main(["report", "moved", "--out", "out", "--title", "A title", "--author", "An author"]))
"""


def test_another_system_needs_no_linux_and_gives_the_same_bytes(small_run, small_report, tmp_path):
    copy_run(small_run, tmp_path / "moved")
    speed_run(tmp_path / "timed", {TABLE: [100, 101] * 3})
    (tmp_path / "matplotlibrc").write_text("axes.titlecolor: red\nsavefig.bbox: tight\n")
    environment = {**os.environ, "TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    words = [sys.executable, "-c", PROGRAM, STORED_RUN]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    out, files = tmp_path / "out", small_report.files
    assert done.stdout.splitlines()[-1] == str(out / "report.pdf")
    assert (out / "report.pdf").read_bytes().startswith(b"%PDF")
    assert [name for name in files if (out / name).read_bytes() != files[name]] == []
