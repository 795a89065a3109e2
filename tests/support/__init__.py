"""Helpers that all tests share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from aeslab.machine import local_machine
from support.forked import run_forked

ROOT = Path(__file__).parents[2]
AESLAB = (sys.executable, "-m", "aeslab")
STORED_RUN = ROOT / "tests/compatibility/run-v1"
SAMPLES = ROOT / "tests/samples"
_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "MPL", "MATPLOTLIB", "HOME")


def missing(reason):
    """Skip for want of a tool or of data. CI installs everything, so there it is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def hardware_backends():
    return local_machine().descriptors.available("hardware")


def aeslab(*arguments, status=0, under=(), env=None, **options):
    """Run the command as a user would, and check its exit status."""
    words = [*map(str, arguments)]
    needs_new_process = under or any(name.startswith(_READ_AT_START) for name in env or ())
    env = {**os.environ, **(env or {})}
    if needs_new_process:
        command = [*map(str, under), *AESLAB, *words]
        done = subprocess.run(command, capture_output=True, text=True, env=env, **options)
    else:
        done = run_forked(words, env=env, **options)
    assert not re.search("Traceback|internal error", done.stderr), done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def refusal(*arguments, status=2, **options):
    """The one line with which the command refuses bad input."""
    done = aeslab(*arguments, status=status, **options)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr
