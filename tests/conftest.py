"""Fixtures that all tests share. Plain helpers are in support/."""

import gc
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from aeslab.native import find_program, native_file
from support import ROOT, missing

# As the command does. It takes effect only before numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A job in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The garbage collector would scan the libraries' objects again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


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


@pytest.fixture(scope="session")
def on_arm(require_tool, tmp_path_factory):
    """Gives the words that run aestool or the probe, built for 64-bit ARM, under emulation."""
    compiler, qemu = require_tool("aarch64-linux-gnu-gcc"), require_tool("qemu-aarch64-static")
    build = tmp_path_factory.mktemp("arm")
    make = ["make", "-sj2", "-C", ROOT / "ciphers", f"CC={compiler}", f"BUILD={build}"]
    subprocess.run([*make, "all", "probe"], check=True)
    return lambda program: [qemu, "-L", "/usr/aarch64-linux-gnu", str(build / program)]
