import json
import signal
import subprocess
import sys

import pytest

from aeslab_runs import read_manifest, read_run
from support import ROOT, aeslab, missing, refusal
from support.reports import copy_run
from support.runs import observations, run_suites

CHEAP = ("run", "--profile", "smoke", "--only", "identity,avalanche,distribution")
CHEAP += ("--set", "avalanche.trials=1000", "--set", "distribution.bytes=1000000")
CHEAP += ("--set", "avalanche.message_bytes=32")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "my run"
    done = aeslab(*CHEAP, "--seed", 5, "--out", folder)
    assert done.stdout.splitlines()[-1] == str(folder)
    assert "expected to take about" in done.stderr
    assert "\x1b" not in done.stderr
    return folder


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_seed_gives_one_result_whatever_the_jobs(finished, tmp_path):
    aeslab(*CHEAP, "--seed", 5, "--jobs", 1, "--out", tmp_path / "same")
    aeslab(*CHEAP, "--seed", 6, "--out", tmp_path / "other")
    assert observations(tmp_path / "same") == observations(finished)
    assert observations(tmp_path / "other") != observations(finished)


def test_a_used_folder_is_left_alone(finished, tmp_path):
    before = snapshot(finished)
    assert "already holds a run" in refusal(*CHEAP, "--out", finished)
    aeslab("run", "--resume", "--out", finished)
    assert snapshot(finished) == before
    (tmp_path / "thesis.tex").write_text("mine")
    assert "not empty" in refusal(*CHEAP, "--out", tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "thesis.tex"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--subject", "aes256-cbc@table"), "did you mean aes-256-cbc"),
        (("--subject", "aes-256-cbc@tabel"), "did you mean table"),
        (("--subject", "aes-256-cbc@table/rounds=15"), "rounds=1 to rounds=14"),
        (("--subject", "$(reboot)"), "unknown subject"),
        (("--profile", "quik"), "did you mean quick"),
        (("--profile", "absent.toml"), "No such file"),
        (("--set", "avalanche.trails=5"), "did you mean trials"),
        (("--only", "avalanch"), "did you mean avalanche"),
        (("--jobs", "0"), "from 1 to 1,024"),
        (("--seed", "x"), "not a whole number"),
        (("--label", "two\nlines"), "one line"),
        (("--host=-oProxyCommand=x",), "begins with '-'"),
        (("--host", "ssh://-oProxyCommand=x"), "begins with '-'"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(tmp_path, words, message):
    assert message in refusal("run", *words, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_absent_back_end_is_an_error_when_asked_for_by_name(tmp_path):
    backends = json.loads(aeslab("doctor", "--json", "--profile", "smoke").stdout)["backends"]
    absent = next(each["name"] for each in backends if not each["available"])
    line = refusal("run", "--subject", f"aes-256-cbc@{absent}", "--out", tmp_path / "run")
    assert f"back end {absent} cannot run here" in line


def test_an_unwritable_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in refusal(*CHEAP, "--out", tmp_path / "file/run")
    assert "cannot write to /proc/run" in refusal(*CHEAP, "--out", "/proc/run")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--seed", 6), "another plan: its seed is 5, not 6"),
        (("--profile", "quick"), "another plan: its profile is"),
        (("--set", "avalanche.trials=200"), "its avalanche.trials is 1000, not 200"),
        (("--only", "identity"), "another plan: its only is"),
    ],
)
def test_resume_refuses_another_plan(finished, words, message):
    assert message in refusal("run", "--resume", "--out", finished, *words)


def test_resume_refuses_another_host_or_binary(finished, tmp_path):
    elsewhere = {"AESLAB_HOST_NAME": "elsewhere"}
    assert "another host" in refusal("run", "--resume", "--out", finished, env=elsewhere)
    manifest = json.loads((finished / "manifest.json").read_text())
    manifest["build"]["sha256"]["aestool"] = "0" * 64
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert "another binary: aestool has changed" in refusal("run", "--resume", "--out", tmp_path)


# The signal comes as the first task's result has been stored, whatever the machine's speed.
STOPPING = """
import os, sys
from aeslab.cli import main
from aeslab_runs import RunWriter

def store_and_stop(*arguments, store=RunWriter.store):
    store(*arguments)
    os.kill(os.getpid(), int(sys.argv[1]))

RunWriter.store = store_and_stop
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_result(finished, tmp_path, stop):
    folder = tmp_path / "run"
    words = [sys.executable, "-c", STOPPING, str(stop), *CHEAP, "--seed=5", "--out", folder]
    stopped = subprocess.run(words, capture_output=True)
    assert b"Traceback" not in stopped.stderr
    assert stopped.returncode in (128 + stop, -stop)
    assert read_run(folder).unfinished()
    kept = read_run(folder).records
    aeslab("run", "--resume", "--out", folder)
    assert kept.items() <= read_run(folder).records.items()
    assert observations(folder) == observations(finished)


def test_resume_refuses_another_version_of_a_tool(tmp_path):
    run = run_suites(tmp_path / "run", "filejob")
    if "pycryptodome" not in read_manifest(run).tools:
        missing("the filejob suite cannot run here")
    older = copy_run(run, tmp_path / "older", tools={"pycryptodome": "3.0"})
    assert "pycryptodome was 3.0 and is " in refusal("run", "--resume", "--out", older)


@pytest.mark.parametrize(
    ("option", "cause"), [("--assess", "assess"), ("--meter=rapl --sysfs-root", "no RAPL")]
)
def test_a_named_meter_or_engine_is_never_skipped(tmp_path, option, cause):
    words = ("run", "--profile=smoke", *option.split(), tmp_path, "--out", tmp_path / "run")
    assert cause in refusal(*words)
    assert not (tmp_path / "run/manifest.json").exists()


def test_make_passes_a_label_as_typed(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/run-experiments").write_text('printf %s "$LABEL"')
    label = "my $lab $(CC)"
    make = ["make", "-s", "-f", ROOT / "Makefile", "experiments", f"LABEL={label}"]
    assert subprocess.check_output(make, cwd=tmp_path, text=True) == label
