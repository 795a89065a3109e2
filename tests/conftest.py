"""Fixtures that all tests share. Plain helpers are in support/."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from aeslab.native import find_program, native_file
from support import ROOT, missing

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A job in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _private_machine_lock(tmp_path_factory):
    """Tests judge no timing, so they need not wait for each other or for a user's run."""
    os.environ["AESLAB_LOCK_FOLDER"] = str(tmp_path_factory.mktemp("lock"))


@pytest.fixture(scope="session")
def aestool() -> Path:
    return native_file("aestool")


@pytest.fixture(scope="session")
def shared() -> Path:
    folder = ROOT.parent / "shared"
    if not (folder / "vectors").is_dir():
        missing("the reference data in ../shared is absent")
    return folder.resolve()


@pytest.fixture(scope="session")
def require_tool():
    def require(name: str) -> str:
        return shutil.which(name) or find_program(name) or missing(f"{name} is not installed")

    return require
