import subprocess

import numpy as np
import pytest

import aeslab_report
from aeslab.errors import AeslabError
from aeslab.suites import leakage
from aeslab.suites.leakage import parse_timings
from aeslab_report.stats.leakage import LEAK_LIMIT
from aeslab_runs import read_run
from support.plugins import toy_cipher
from support.runs import observations, run_suites

BRIEF = {"samples": 3072, "seconds": 600}


def test_a_gross_leak_in_a_plugin_is_found(tmp_path, monkeypatch):
    """A scheduler can only lengthen a call. So the real times are held to the plug-in's minimum,
    and the statistics are given that minimum."""
    log = tmp_path / "inputs"
    monkeypatch.setenv("LEAK_LOG", str(log))

    def without_the_scheduler(output):
        nanoseconds, classes = parse_timings(output)
        if not log.exists():  # A control, which does not use the plug-in.
            return nanoseconds, classes
        inputs = np.fromfile(log, dtype=np.uint8)[-classes.size :]
        log.unlink()
        assert len(set(inputs[classes == 0])) == 1
        assert len(set(inputs[classes == 1])) > 100
        minimum = 100.0 + 20_000 * (inputs % 2).astype(float)
        assert (nanoseconds[inputs % 2 == 1] > 10_000).all()
        return minimum, classes

    monkeypatch.setattr(leakage, "parse_timings", without_the_scheduler)
    ciphers = {"leaky": toy_cipher(tmp_path, "LEAK")}
    run_suites(tmp_path / "run", "leakage", subjects=["leaky"], ciphers=ciphers, leakage=BRIEF)
    assert read_run(tmp_path / "run").failures() == []
    table = aeslab_report.load(tmp_path / "run")["leakage"]
    assert table["cache"].tolist() == ["warm", "cold"]
    assert table["samples"].tolist() == [3072, 3072]
    # Half of the random class is microseconds away from all of the fixed class.
    assert (table["max_t"] > 10).all()


def test_with_a_cold_cache_table_code_leaks(tmp_path):
    """This is the CPU's own cache, not a model. The number of samples is fixed, and the crops drop
    the calls that were preempted. It takes several trials because, on some CPUs, a given fixed
    input costs about what a random one does."""
    settings = {"caches": ["cold"], "samples": 320_000, "seconds": 600, "trials": 8}
    run_suites(tmp_path, "leakage", subjects=["aes-256-cbc@table"], leakage=settings)
    (row,) = aeslab_report.load(tmp_path)["leakage"].to_dict("records")
    assert row["max_t"] > LEAK_LIMIT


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
@pytest.mark.xdist_group("arm")
def test_it_builds_and_runs_on_arm(on_arm):
    command = [*on_arm("probe"), "leakage"]
    command += ["--backend=armv8", "--mode=cbc", "--seed=01", "--cache=cold", "--samples=512"]
    done = subprocess.run([*command, "--milliseconds=600000"], capture_output=True, check=True)
    nanoseconds, classes = parse_timings(done.stdout)
    assert np.bincount(classes).tolist() == [256, 256]
    assert nanoseconds.mean() > 0
