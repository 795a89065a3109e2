"""The commands with a closed pipe, a full disk, another locale, or a fault of their own."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from support import AESLAB, STORED_RUN, aeslab, missing, refusal
from support.in_process import call, refused
from support.nist import random_bytes
from support.plugins import toy_profile

IDENTITY = ("run", "--profile=smoke", "--only=identity")
COMPARE = ("compare", STORED_RUN, STORED_RUN, "--all")


def run_with(words, env=None, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([*AESLAB, *words], env=os.environ | (env or {}), **streams)


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "de_DE.ISO-8859-1"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
def test_compare_prints_in_any_locale(env):
    if "de_DE" not in subprocess.check_output(["locale", "-a"], text=True).split():
        missing("the de_DE locale is not installed")
    done = run_with(COMPARE, env)
    assert (done.returncode, b"(-9 to 10)" in done.stdout, b"\\" in done.stdout) == (0, True, False)


@pytest.mark.parametrize("words", [(*IDENTITY, "--out=run"), COMPARE, ("run", "--typo")])
def test_a_closed_pipe_is_no_failure_of_ours(tmp_path, words):
    reader, writer = os.pipe()
    os.close(reader)
    done = run_with(words, {"PYTHONUNBUFFERED": ""}, stdout=writer, stderr=writer, cwd=tmp_path)
    os.close(writer)
    assert done.returncode == (2 if "--typo" in words else 141)


@pytest.mark.parametrize("length", [10, 5000, 20_000])
def test_a_full_standard_output_is_named_however_much_is_written(length):
    code = f"import aeslab.cli as c; c.reporting_errors(lambda: print('x' * {length}) or 0)"
    with Path("/dev/full").open("wb") as full:
        env = {**os.environ, "PYTHONUNBUFFERED": ""}
        done = subprocess.run(
            [sys.executable, "-c", code], env=env, stdout=full, stderr=subprocess.PIPE
        )
    assert done.stderr == b"aeslab: standard output: No space left on device\n"


def test_a_full_standard_output_is_named():
    with Path("/dev/full").open("wb") as full:
        done = run_with(
            ["doctor", "--profile=smoke", "--json"], {"PYTHONUNBUFFERED": ""}, stdout=full
        )
    assert (done.returncode, done.stderr) == (
        2,
        b"aeslab: standard output: No space left on device\n",
    )


@pytest.mark.parametrize(
    ("error", "line"),
    [(KeyError("x"), "internal error in test_stress.py"), (MemoryError(), "out of memory")],
)
@pytest.mark.parametrize("where", ["aeslab.cli.compare.run", "aeslab_report.load"])
def test_a_crash_has_no_verdicts_status(monkeypatch, where, error, line):
    def crash(*_):
        raise error

    monkeypatch.setattr(where, crash)
    message = refused(*COMPARE, "--fail-over=1", status=4)
    assert line in message
    assert (str(STORED_RUN) in message) == (where.endswith("load") and "memory" in line)


def test_a_report_that_finds_no_room_names_itself(tmp_path):
    aeslab(*IDENTITY, "--out", tmp_path / "run")
    limits = [(resource.RLIMIT_FSIZE, 100 * 1024)]
    line = refusal("report", tmp_path / "run", "--out", tmp_path / "out", limits=limits)
    assert f"cannot write {tmp_path}/out/report.pdf: File too large" in line
    assert not (tmp_path / "out").exists()


def test_a_run_that_finds_no_room_names_the_file(tmp_path):
    line = refusal(*IDENTITY, "--out", tmp_path, limits=[(resource.RLIMIT_FSIZE, 1000)])
    assert f"{tmp_path} (manifest.json): File too large" in line


def test_resume_says_first_that_there_was_nothing_to_resume(tmp_path):
    words = (*IDENTITY, "--resume", "--out", tmp_path / "typo")
    assert call(*words).stderr.startswith(f"There is nothing to resume in {tmp_path}/typo")
    assert "nothing to resume" not in call(*words).stderr


def test_a_folder_with_only_a_desktops_files_is_empty(tmp_path):
    for name in (".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".notes"):
        (tmp_path / name).write_text("kept")
    assert "not empty" in refused(*IDENTITY, "--out", tmp_path)
    (tmp_path / ".notes").unlink()
    call(*IDENTITY, "--out", tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["plan"]
    assert (tmp_path / ".DS_Store").read_text() == "kept"


def test_a_failed_self_test_is_told_once(tmp_path):
    vector = {"key": "00" * 16, "iv": "00" * 8, "plaintext": "00", "ciphertext": "01"}
    keys = "".join(f'{key} = "{value}"\n' for key, value in vector.items())
    profile = toy_profile(tmp_path, f"[[ciphers.mine.vectors]]\n{keys}")
    words = ("--only=identity,avalanche,leakage", "--set=leakage.caches=['warm']")
    done = call("run", "--profile", profile, *words, "--out", tmp_path / "run", status=1)
    for stream in (done.stderr, done.stdout):  # As it happens, and in the summary.
        assert " ".join(stream.split()).count("wrong ciphertext for known answer 1") == 1
    assert done.stderr.count("had a failure") > 2


@pytest.mark.parametrize("descriptor", [1, 3])
def test_p_values_are_appended_to_an_open_descriptor(tmp_path, descriptor):
    (tmp_path / "data").write_bytes(random_bytes(2000))
    (tmp_path / "log").write_text("before\n")
    line = f'"$@" nist data --bits 10000 --pvalues /dev/fd/{descriptor} {descriptor}>> log'
    subprocess.run(["sh", "-c", line, "sh", *AESLAB], cwd=tmp_path, capture_output=True)
    lines = (tmp_path / "log").read_text().splitlines()
    assert (lines[0], "p_value" in lines[1]) == ("before", True)


def test_a_battery_too_says_that_there_was_nothing_to_resume(tmp_path):
    (tmp_path / "data").write_bytes(random_bytes(2000))
    words = ("nist", tmp_path / "data", "--bits=10000", "--resume", "--out", tmp_path / "typo")
    assert call(*words, status=None).stderr.startswith("There is nothing to resume")


@pytest.mark.slow
@pytest.mark.parametrize("megabytes", range(60, 400, 20))
def test_no_cap_on_memory_gives_a_verdicts_status(megabytes):
    """OpenBLAS would exit with 1, or spin."""
    cap = (megabytes * 10**6,) * 2
    done = run_with(COMPARE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))
    assert done.returncode == 0 or (done.returncode, done.stderr.count(b"\n")) == (4, 1)
