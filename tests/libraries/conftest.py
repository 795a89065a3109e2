import pytest

from aeslab.errors import UnavailableError
from aeslab.machine import local_machine
from aeslab.settings import Profile
from aeslab.subjects import libraries
from support import ROOT, missing
from support.plugins import compile_plugin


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


@pytest.fixture
def fake(tmp_path):
    """Builds support/fake_sodium.c with some macros."""

    def build(*macros, name="libfake.so"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        flags = [f"-D{macro}" for macro in macros] + ["-Wl,--no-as-needed", "-lcrypto"]
        return compile_plugin(ROOT / "tests/support/fake_sodium.c", tmp_path / name, *flags)

    return build
