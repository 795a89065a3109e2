"""Runs the command in this process, where a test can patch it."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

from aeslab.cli import main


def call(*arguments, status=0):
    words, stdout, stderr = [*map(str, arguments)], StringIO(), StringIO()
    argv = patch.object(sys, "argv", ["aeslab", *words])
    with argv, redirect_stdout(stdout), redirect_stderr(stderr):
        returned = main(words)
    assert status in (None, returned), stderr.getvalue()
    assert status == 4 or "internal error" not in stderr.getvalue(), stderr.getvalue()
    return subprocess.CompletedProcess(words, returned, stdout.getvalue(), stderr.getvalue())


def refused(*arguments, status=2):
    """The one line with which the command stops."""
    done = call(*arguments, status=status)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr
