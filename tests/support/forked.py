"""Runs the command in a process forked from a server that has already imported the libraries.

Importing them takes far longer than most commands do.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["support.preloaded"])


def start_server():
    """The server ignores our `sys.path`, so it is told where the tests are."""
    folders = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, folders))):
        forkserver.ensure_running()


@contextmanager
def forked(words, env=None, cwd=None, input="", limits=()):
    """The child, and the files of its stdout and stderr. `limits` are (resource, limit) pairs."""
    start_server()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for file, text in zip(files, (input, "", ""), strict=True):
            file.write_text(text)
        arguments = ([*map(str, words)], env or dict(os.environ), cwd or Path.cwd(), files, limits)
        child = _context.Process(target=_main, args=arguments)
        child.start()
        try:
            yield child, *files[1:]
        finally:
            child.kill()


def run_forked(words, **options):
    """As `subprocess.run` with captured text."""
    with forked(words, **options) as (child, *outputs):
        child.join()
        return subprocess.CompletedProcess(words, child.exitcode, *map(Path.read_text, outputs))


def _main(words, environment, folder, files, limits):
    from aeslab.cli import main

    for kind, limit in limits:
        resource.setrlimit(kind, (limit, limit))
    for descriptor, path in enumerate(files):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), descriptor)
    sys.stdin = open(0)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = ["aeslab", *words]
    sys.exit(main())
