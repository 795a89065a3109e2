"""What the batteries' commands share, on the cheaper of the two."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from aeslab_report import load
from aeslab_runs import read_run
from support.in_process import call, refused
from support.nist import random_bytes
from support.plugins import toy_profile
from support.runs import run_suites

SMALL = "[nist]\nsequences = 3\nparameters.bits = 2000\n"


def result(*arguments):
    return json.loads(call("nist", "--json", *arguments).stdout)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return toy_profile(tmp_path_factory.mktemp("profile"), SMALL)


def test_a_profile_gives_the_cipher_the_settings_and_the_seed(profile, tmp_path):
    found = result("--profile", profile, "--subject=mine")
    assert found["source"].startswith("mine@")
    assert (found["seed"], found["sequences"], found["parameters"]["bits"]) == (7, 3, 2000)
    assert result("--profile", profile) == found
    from_run = load(run_suites(tmp_path, "nist", seed=7, profile=str(profile)))["nist_rows"]
    stored = from_run.loc[from_run["role"] == "subject", "smallest_p"].fillna(1)
    assert [row["smallest_p"] or 1 for row in found["rows"]] == list(stored)


def test_flags_win_over_the_profile(profile):
    found = result("--profile", profile, "--seed=0", "--sequences=2", "--serial=4")
    assert (found["seed"], found["sequences"]) == (0, 2)
    assert (found["parameters"]["bits"], found["parameters"]["serial"]) == (2000, 4)


def test_implementations_of_one_cipher_are_one_choice():
    assert result("--profile=smoke", "--seed=1", "--bits=2000")["source"].startswith("aes-256-cbc@")


def test_a_profile_with_several_ciphers_needs_a_subject(tmp_path):
    (path := tmp_path / "two.toml").write_text('subjects = ["aes-128-ctr@table", "aes-256-cbc"]')
    assert "--subject: aes-128-ctr@table, aes-256-cbc@" in refused("nist", "--profile", path)


def test_the_profile_names_the_openssl_program(tmp_path):
    (path := tmp_path / "p.toml").write_text('openssl = "no-openssl"')
    assert "no-openssl" in refused("nist", "--profile", path, "--subject=chacha20@openssl")


def test_a_rebuilt_plug_in_is_not_resumed(tmp_path):
    words = ("nist", "--profile", toy_profile(tmp_path, SMALL), "--out", tmp_path / "run")
    call(*words)
    with (tmp_path / "none.so").open("ab") as library:
        library.write(b"\0")
    assert "another binary: the sha256" in refused(*words, "--resume")


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun")
    (folder / "data").write_bytes(random_bytes(1000))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        call("nist", "data", "--bits=2000", "--seed=5", "--out=run")
    return folder


@pytest.fixture
def resume(begun, tmp_path, monkeypatch):
    """The arguments that resume a copy of that run, in the current folder."""
    monkeypatch.chdir(shutil.copytree(begun, tmp_path / "copy"))
    return "nist", "--bits=2000", "--out=run", "--resume"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["data", "--seed=6"], "another seed: its seed is 5, not 6"),
        (["/dev/zero"], 'its source is "data", not "/dev/zero"'),
        (["data", "--sequences=2"], "its nist.sequences is 3, not 2"),
        (["data", "--serial=5"], "its nist.parameters.serial is 16, not 5"),
    ],
)
def test_resume_refuses_other_arguments(resume, words, message):
    assert message in refused(*resume, *words)


def test_resume_refuses_a_file_with_other_contents(resume):
    Path("data").write_bytes(random_bytes(1000, seed=2))
    assert "another source or list of tests: its data.sha256" in refused(*resume, "data")


def test_resume_refuses_another_host(resume, monkeypatch):
    monkeypatch.setenv("AESLAB_HOST_NAME", "elsewhere")
    assert "another host" in refused(*resume, "data")


def test_resume_refuses_another_binary(resume):
    manifest = json.loads(Path("run/manifest.json").read_text())
    manifest["build"]["sha256"]["libnist.so"] = "0" * 64
    Path("run/manifest.json").write_text(json.dumps(manifest))
    assert "another binary: libnist.so has changed" in refused(*resume, "data")


def test_run_names_the_command_that_resumes_the_folder(resume):
    shutil.rmtree(next(Path("run/tasks").glob("nist-source-*")))
    command = refused("run", "--resume", "--out=run").split("`")[1]
    assert call(*shlex.split(command)[1:]).stdout.endswith("verdict: pass\n")
    assert read_run("run").unfinished() == []


def test_a_folder_of_run_is_not_resumed_by_a_battery(tmp_path):
    run_suites(tmp_path, "identity")
    assert "begun by `aeslab run`" in refused("nist", "/dev/zero", "--resume", "--out", tmp_path)
