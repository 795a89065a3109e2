"""Runs a battery's command in this process, and gives it a profile."""

import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

from aeslab.cli import main
from support.plugins import toy_cipher


def call(*arguments, status=0):
    words, stdout, stderr = [*map(str, arguments)], StringIO(), StringIO()
    argv = patch.object(sys, "argv", ["aeslab", *words])
    with argv, redirect_stdout(stdout), redirect_stderr(stderr):
        returned = main(words)
    assert status in (None, returned), stderr.getvalue()
    return subprocess.CompletedProcess(words, returned, stdout.getvalue(), stderr.getvalue())


def toy_profile(folder, tables):
    """Its only subject is a plug-in named `mine`, and its seed is 7."""
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in toy_cipher(folder).items())
    path = folder / "mine.toml"
    path.write_text(f'subjects = ["mine"]\nseed = 7\n[ciphers.mine]\n{keys}{tables}')
    return path


def refused(*arguments, status=2):
    """The one line with which the command stops."""
    done = call(*arguments, status=status)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr
