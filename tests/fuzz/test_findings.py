"""Inputs that once broke a parser, each with the right outcome."""

import json
import shutil

import pytest

from aeslab.errors import InputError
from aeslab.meters.powerstat import PowerstatRecording
from aeslab.run.profile import load_profile
from aeslab_runs import RunFolderError, read_run
from support import STORED_RUN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r'extends = "a\u0000.toml"', "holds a NUL"),
        (r'openssl = "\u0000"', "holds a NUL"),
        (r'ciphers.x.command = ["cat", "\u0000"]', "holds a NUL"),
        (f'extends = "{"x" * 5000}"', "unknown profile"),
        ('extends = "-"', "unknown profile '-'"),
        ("\n", "is empty"),
    ],
    ids=["NUL in extends", "NUL in a path", "NUL in a command", "long name", "stdin", "empty"],
)
def test_a_profile_that_cannot_be_meant(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_profile(str(tmp_path / "mine.toml"))


def test_an_option_that_is_not_utf8():
    with pytest.raises(InputError, match="not UTF-8"):
        load_profile("smoke", {"openssl": "caf\udce9/openssl"})


@pytest.mark.parametrize("watts", ["inf", "1e308", "nan"])
def test_impossible_power_from_powerstat_spoils_its_step(watts):
    recording = PowerstatRecording(by_package=False)
    for now, line in enumerate(["Time Watts", f"10:00:00 {watts}", "10:00:01 5.5"]):
        recording.add_line(line, now)
    assert [(bool(step.fault), step.joules) for step in recording.steps] == [
        (True, 0),
        (False, 5.5),
    ]


def with_manifest(folder, edit):
    shutil.copytree(STORED_RUN, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda manifest: manifest["host"].update(memory_bytes=10**400), "usable size"),
        (lambda manifest: manifest["profile"].update(speed=None), "'speed' are not a table"),
    ],
)
def test_a_manifest_that_a_report_could_not_use(tmp_path, edit, cause):
    with pytest.raises(RunFolderError, match=f"manifest.json: .*{cause}"):
        read_run(with_manifest(tmp_path / "run", edit))


def test_a_task_whose_name_is_not_text_is_only_unfinished(tmp_path):
    folder = with_manifest(tmp_path / "run", lambda it: it["plan"][0].update(name="\ud800"))
    assert [task.name for task in read_run(folder).unfinished()] == ["\ud800"]
