"""Helpers that all tests share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
AESLAB = (sys.executable, "-m", "aeslab")
STORED_RUN = ROOT / "tests/compatibility/run-v1"


def missing(reason):
    """Skip for want of a tool or of data. CI installs everything, so there it is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def aeslab(*arguments, status=0, under=(), env=None, **options):
    """Run the command as a user would, and check its exit status."""
    done = subprocess.run(
        [*map(str, under), *AESLAB, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def refusal(*arguments, status=2, **options):
    """The one line with which the command refuses bad input."""
    done = aeslab(*arguments, status=status, **options)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr
