import subprocess

import numpy as np
import pytest

import aeslab_report
from aeslab.errors import AeslabError
from aeslab.suites.leakage import parse_timings
from aeslab_runs import read_run
from support import ROOT
from support.plugins import toy_cipher
from support.runs import observations, run_suites

BRIEF = {"samples": 3072, "seconds": 600}


def test_a_gross_leak_in_a_plugin_is_found(tmp_path):
    ciphers = {"leaky": toy_cipher(tmp_path, "LEAK")}
    run_suites(tmp_path / "run", "leakage", subjects=["leaky"], ciphers=ciphers, leakage=BRIEF)
    table = aeslab_report.load(tmp_path / "run")["leakage"]
    assert table["cache"].tolist() == ["warm", "cold"]
    assert table["samples"].tolist() == [3072, 3072]
    # Half of the random class is microseconds away from all of the fixed class.
    assert (table["max_t"] > 10).all()


def test_every_mode_is_measured_with_equal_classes_and_both_controls(tmp_path):
    names = [f"aes-128-{mode}@auto" for mode in ("ecb", "ctr", "gcm", "gcm-siv")]
    run_suites(tmp_path, "leakage", subjects=[*names, "aes-128-cbc@table/rounds=2"], leakage=BRIEF)
    moments = observations(tmp_path, "leakage")["leakage_moments"]
    uncropped = np.array(moments["crop_percent"]) == 100
    assert np.array(moments["samples"])[uncropped].tolist() == [512] * (7 * 2 * 3 * 2)
    assert set(moments["control"]) == {"none", "planted-leak", "both-fixed"}
    assert all(task.exclusive for task in read_run(tmp_path).manifest.plan)


def test_a_command_is_skipped_with_the_reason(tmp_path):
    table = {"command": ["cat", "{key}"], "mode": "stream", "key_bytes": 16, "iv_bytes": 0}
    run_suites(tmp_path, "leakage", subjects=["mine"], ciphers={"mine": table})
    manifest = read_run(tmp_path).manifest
    assert manifest.plan == []
    assert [skip.subject for skip in manifest.skipped if skip.suite == "leakage"] == ["mine@custom"]


def test_stray_output_is_not_taken_for_timings():
    with pytest.raises(AeslabError, match="garbled"):
        parse_timings(b"hello\n" + bytes(1032))


@pytest.mark.slow
def test_it_builds_and_runs_on_arm(tmp_path, require_tool):
    compiler, emulator = require_tool("aarch64-linux-gnu-gcc"), require_tool("qemu-aarch64-static")
    native, build = ROOT / "experiments/native", "build/aarch64-leakage"
    settings = [f"CC={compiler}", f"BUILD={build}", f"OUT={build}/out"]
    programs = [f"{build}/out/{name}" for name in ("leakprobe", "cipherhost")]
    subprocess.run(["make", "-s", "-j2", *settings, *programs], cwd=native, check=True)
    command = [emulator, "-L", "/usr/aarch64-linux-gnu", native / programs[0], "--backend=armv8"]
    command += ["--mode=cbc", "--iv-bytes=16", "--seed=01", "--cache=cold", "--samples=512"]
    done = subprocess.run([*command, "--milliseconds=600000"], capture_output=True, check=True)
    nanoseconds, classes = parse_timings(done.stdout)
    assert np.bincount(classes).tolist() == [256, 256]
    assert nanoseconds.mean() > 0
