import os

import pytest

from support.machines import RecordedMachine, recording_of


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """Gives a recorded machine, or an empty one, with some files changed."""
    machine = RecordedMachine(tmp_path / "machine")
    monkeypatch.setenv("PATH", f"{machine.root}/usr/bin:{os.environ['PATH']}")

    def expand(name=None, changes=""):
        text = recording_of(name) if name else "sys/devices/system/cpu/cpu0/online = 1"
        return machine.write(text).write(changes)

    yield expand
    machine.close()
