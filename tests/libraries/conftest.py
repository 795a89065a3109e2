import subprocess

import pytest

from aeslab.errors import UnavailableError
from aeslab.machine import local_machine
from aeslab.settings import Profile
from aeslab.subjects import libraries
from support import ROOT, missing
from support.plugins import HEADERS, compile_plugin


@pytest.fixture(scope="session")
def installed():
    def find(name):
        try:
            return libraries.find_library(name, Profile(), local_machine())
        except UnavailableError as error:
            if "x86-64 only" in error.reason:
                pytest.skip(error.reason)
            return missing(str(error))

    return find


@pytest.fixture(scope="session")
def require_headers():
    def require(source):
        command = ["cc", "-E", f"-I{HEADERS}", source]
        if b"No such file" in (said := subprocess.run(command, capture_output=True).stderr):
            missing(f"headers are not installed: {said.decode().splitlines()[0]}")
        return source

    return require


@pytest.fixture
def fake(require_headers, tmp_path):
    """Builds support/fake_sodium.c with some macros."""
    source = require_headers(ROOT / "tests/support/fake_sodium.c")

    def build(*macros, name="libfake.so"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        flags = [f"-D{macro}" for macro in macros] + ["-Wl,--no-as-needed", "-lcrypto"]
        return compile_plugin(source, tmp_path / name, *flags)

    return build
