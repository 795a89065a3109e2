import pytest

from aeslab.cli import COMMANDS
from support import aeslab


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(command):
    examples = aeslab(command, "--help").stdout.lower().rpartition("example")[2]
    assert f"aeslab {command}" in examples


def test_the_top_help_loads_no_slow_library():
    imports = aeslab("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "aeslab.cli" in loaded
    assert not loaded & {"numpy", "scipy", "pandas", "matplotlib", "rich"}
