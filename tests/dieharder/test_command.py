"""`aeslab dieharder`, as a user runs it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from aeslab.batteries.dieharder.output import parse_rows
from aeslab.batteries.dieharder.shards import all_shards
from aeslab.seeds import derive_bytes
from aeslab.sources import good_control
from aeslab_report import load
from support import AESLAB
from support.in_process import call, refused
from support.plugins import toy_profile

SHARDS = all_shards()
MONOBIT_BYTES = SHARDS["100"].shortened(0.1).budget_bytes

pytestmark = pytest.mark.usefixtures("stock", "short_shards")


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """With one control test in place of four."""
    path = tmp_path_factory.mktemp("profile") / "p.toml"
    path.write_text('[dieharder]\ncontrol_tests = "8"')
    return path


@pytest.fixture
def run(profile):
    def run(*arguments, status=0):
        words = ("dieharder", "--json", "--seed=1", "--profile", profile)
        done = call(*words, *arguments, status=status)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


@pytest.fixture(scope="module")
def random_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "random bytes.bin"
    path.write_bytes(derive_bytes(1, 7_000_000))
    return path


def test_a_subject_passes_with_its_controls():
    done = call("dieharder", "--subject", "aes-256-cbc", "--tests", "8,100", "--seed", 1)
    assert "known-good stream pass, ECB of repeated text fail" in done.stdout
    assert done.stdout.splitlines()[-1] == "Verdict: pass"
    assert "[10/10] dieharder/" in done.stderr


def test_a_profile_gives_the_cipher_the_tests_and_the_seed(tmp_path):
    profile = toy_profile(tmp_path, '[dieharder]\ntests = "100"\ncontrol_tests = "8"\n')
    done = call("dieharder", "--profile", profile, "--subject=mine", "--json")
    result = json.loads(done.stdout)
    assert (result["source"].partition("@")[0], result["seed"]) == ("mine", 7)
    assert [row["test"] for row in result["rows"]] == ["sts_monobit"]


def test_a_file_is_shared_out_and_never_rewound(run, stock, random_file):
    result = run(random_file, "--tests", "8,100,203:0")
    needs = {each["shard"]: each["needs_bytes"] for each in result["not_run"]}
    assert needs == {"203:0": SHARDS["203:0"].budget_bytes}
    data = random_file.read_bytes()
    for row, start in zip(result["rows"], (0, SHARDS["8"].budget_bytes), strict=True):
        output = subprocess.check_output(
            stock.command(SHARDS[row["shard"]]).argv, input=data[start:]
        )
        assert row["dieharder_p_value"] == parse_rows(output.decode())[0].p_value


def test_every_way_in_gives_the_same_rows(run, random_file, monkeypatch):
    expected = run(random_file, "--tests", "8,100")["rows"]
    command = ["--command", shlex.join(["cat", str(random_file)]), "--tests", "8,100"]
    assert run(*command, "--jobs", 2)["rows"] == expected
    monkeypatch.setattr("aeslab.batteries.dieharder.slices._MAX_SPOOLED_BYTES", 0)
    with random_file.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert run("-", "--tests", "8,100", "--jobs", 2, "--no-buffer")["rows"] == expected


def test_text_is_decoded(run, tmp_path):
    data = derive_bytes(2, SHARDS["14"].budget_bytes)
    contents = {
        "binary": data,
        "hex": data.hex("\n", 32).upper().replace("\n", "\r\n").encode("utf-16"),
        "bits": b"\xef\xbb\xbf" + (np.unpackbits(np.frombuffer(data, np.uint8)) + 48).tobytes(),
    }
    results = []
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        results.append(run(tmp_path / name, "--tests", 14, status=3))
    assert results[0]["rows"] == results[1]["rows"] == results[2]["rows"] != []
    assert "unreliable" in results[0]["inconclusive_because"]


def slightly_biased(seed):
    words = np.random.default_rng(seed).integers(0, 2**32, MONOBIT_BYTES // 4, np.uint32)
    words[::35] |= 1
    return words.tobytes()


def test_a_suspect_row_is_retested_on_what_follows(run, tmp_path):
    first, path = slightly_biased(1), tmp_path / "data"
    endings = {
        b"": "suspect",
        derive_bytes(3, MONOBIT_BYTES): "cleared",
        slightly_biased(2): "fail",
    }
    for ending, status in endings.items():
        path.write_bytes(first + ending)
        (row,) = run(path, "--tests", 100, status=int(status == "fail"))["rows"]
        assert (row["status"], row["retest_p_value"] is None) == (status, not ending)
    path.write_bytes(first)
    assert run("--command", f"cat {path}", "--tests", 100)["verdict"] == "suspect"


def test_a_source_that_repeats_itself_fails_and_says_where(run, tmp_path):
    half = derive_bytes(5, MONOBIT_BYTES // 2 + 1)
    (tmp_path / "twice").write_bytes(half + half)
    result = run(tmp_path / "twice", "--tests", 100, status=1)
    assert [row["status"] for row in result["rows"]] == ["pass"]
    assert "comes again at byte" in result["pooled"][-1]["evidence"]


def test_the_good_control_also_takes_a_test_that_counts_against_the_source(run, tmp_path):
    (tmp_path / "data").write_bytes(slightly_biased(1))
    run(tmp_path / "data", "--tests", 100, "--out", tmp_path / "run")
    rows = load(tmp_path / "run").rows("dieharder_rows", shard="100").set_index("role")
    assert rows["status"].to_dict() == {"subject": "suspect", "good-control": "pass"}
    assert rows["psamples"].nunique() == 1


def test_bad_sources_fail(run, tmp_path, monkeypatch):
    monkeypatch.setitem(SHARDS, "204", SHARDS["204"].shortened(0.01))
    stuck = np.frombuffer(derive_bytes(1, MONOBIT_BYTES), np.uint32) | 1 << 13
    stuck.tofile(tmp_path / "stuck")
    run(tmp_path / "stuck", "--tests", 100, status=1)
    run("--subject", "aes-256-ecb", "--tests", 100, status=1)
    run("--subject", "aes-256-ecb/rounds=3", "--input", "counter", "--tests", 204, status=1)
    zeros = run("/dev/zero", "--tests", "all", status=1)
    assert {row["outcome"] for row in zeros["rows"]} == {"constant"}
    assert len(zeros["not_run"]) == 79


def test_a_control_that_misbehaves_makes_it_inconclusive(run, monkeypatch):
    monkeypatch.setattr("aeslab.suites.battery.bad_control", lambda lab, seed: good_control(seed))
    result = run("--subject", "aes-128-ctr", "--tests", 100, status=3)
    assert result["inconclusive_because"] == "ECB of repeated text did not fail"


def test_a_source_that_stops_is_an_error(run, random_file):
    head = ["head", "-c", "1000000", str(random_file)]
    message = run("--command", shlex.join(head), "--tests", 100, status=2)
    assert f"ended after 1,000,000 bytes, and these tests need {MONOBIT_BYTES:,}" in message
    dying = shlex.join(["sh", "-c", '"$@"; kill -9 $$', "sh", *head])
    assert "killed by signal 9" in run("--command", dying, "--tests", 100, status=4)


def test_bad_input(run, tmp_path):
    (tmp_path / "empty").touch()
    assert "holds 0 bytes" in refused("dieharder", tmp_path / "empty")
    assert f"needs {MONOBIT_BYTES:,}" in run(tmp_path / "empty", "--tests", 100, status=2)
    assert "unknown Dieharder test '99'" in run("/dev/zero", "--tests", 99, status=2)
    assert "needs --out" in run("/dev/zero", "--resume", status=2)
    assert "not empty" in run("/dev/zero", "--out", tmp_path, status=2)


@pytest.mark.parametrize("kind", ["subject", "command"])
def test_resuming_runs_only_what_is_missing(run, random_file, tmp_path, kind):
    source = "aes-128-ctr" if kind == "subject" else shlex.join(["cat", str(random_file)])
    arguments = [f"--{kind}", source, "--tests", "8,100", "--out", tmp_path]
    whole = run(*arguments)
    (kept,) = tmp_path.glob("tasks/*source*-8-*/task.json")
    stored_at = kept.stat().st_mtime_ns
    shutil.rmtree(next(tmp_path.glob("tasks/*source*monobit*")))
    assert run(*arguments, "--resume") == whole
    assert kept.stat().st_mtime_ns == stored_at
    assert "already holds a run" in run(*arguments, status=2)
    assert "another seed" in run(*arguments, "--resume", "--seed", 2, status=2)
    message = run(*arguments, "--resume", "--tests", 8, status=2)
    assert "another source or list" in message
    assert "sts_monobit" in message
    assert run(*arguments, "--resume", "--tests", "100,8", "--no-buffer")["rows"] == whole["rows"]
    study = load(tmp_path)
    assert (list(study["dieharder"]["verdict"]), study.problems) == (["pass", "pass", "fail"], [])


def test_resume_refuses_another_input_battery_or_dieharder(run, tmp_path):
    words = ("--subject=aes-128-ctr", "--out", tmp_path, "--resume")
    run(*words, "--tests=8")
    assert 'input is "text", not "zeros"' in run(*words, "--tests=8", "--input=zeros", status=2)
    assert 'its battery is "dieharder", not "nist"' in refused("nist", *words)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["tools"]["dieharder"] = "2.0"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert "dieharder was 2.0 and is " in run(*words, "--tests=8", status=2)


def test_the_stored_command_repeats_the_run(profile, tmp_path):
    words = ("dieharder", "--subject", "aes-128-ctr", "--tests", 8, "--profile", profile, "--json")
    first = call(*words, "--out", tmp_path, status=None)
    command = json.loads((tmp_path / "manifest.json").read_text())["command"]
    assert json.loads(call(*command[1:], status=None).stdout) == json.loads(first.stdout)


def programs_in_session(session):
    names = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, tail = path.read_text().rpartition(") ")
        except OSError:
            continue
        if int(tail.split()[3]) == session and tail[0] != "Z":
            names.append(head.partition("(")[2])
    return names


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    "source", [["--subject", "aes-128-ctr"], ["--command", "cat /dev/urandom"]]
)
def test_ctrl_c_leaves_no_child(source):
    with subprocess.Popen(
        [*AESLAB, "dieharder", *source, "--tests=17,203:32", "--jobs=2", "--no-buffer"],
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as command:
        running = {"dieharder", "probe" if "--subject" in source else "cat"}
        wait_until(lambda: running <= set(programs_in_session(command.pid)))
        os.kill(command.pid, signal.SIGINT)
        assert command.communicate()[1] == b"aeslab: interrupted\n"
    assert command.returncode == 130
    wait_until(lambda: not programs_in_session(command.pid))
