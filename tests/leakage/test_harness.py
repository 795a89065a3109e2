import subprocess

import numpy as np
import pytest

import aeslab_report
from aeslab.errors import AeslabError
from aeslab.suites import leakage
from aeslab.suites.leakage import parse_timings
from aeslab_report.stats.leakage import LEAK_LIMIT
from aeslab_runs import read_run
from support import hardware_backends
from support.plugins import compile_plugin
from support.runs import observations, run_suites
from support.traces import planted_cipher, require_ptrace

BRIEF = {"samples": 3072, "seconds": 600}
LARGE = """
#include <stddef.h>
static volatile char data[32 << 20];
static unsigned calls;
void *aeslab_plugin_start(void) { return &calls; }
void aeslab_plugin_stop(void) {}
size_t aeslab_plugin_encrypt(void *state, void *in, void *out, size_t len) {
    for (size_t at = calls++ % 256 * 4096; at < MIB << 20; at += 1 << 20) (void)data[at];
    return len;
}
"""


@pytest.mark.parametrize(
    ("plant", "leaking"),
    [
        ("SCHEDULE_TABLE", ["key-setup"]),
        ("KEY_BRANCH", ["encrypt", "decrypt"]),
        ("DECRYPT_BRANCH", ["decrypt"]),
        ("PUBLIC_BRANCHES", []),
        ("CIPHERTEXT_TABLE", []),
    ],
)
def test_a_leak_in_a_plugin_is_found_in_its_operation(tmp_path, monkeypatch, plant, leaking):
    """The plug-in logs the cost of each call, and the statistics are given that in place of its
    time. So this holds on a busy machine."""
    log = tmp_path / "costs"
    monkeypatch.setenv("COST_LOG", str(log))

    def with_logged_costs(output):
        _, classes = parse_timings(output)
        if not log.exists():  # A control, which does not use the plug-in.
            return np.full(classes.size, 100.0), classes
        calls = np.fromfile(log, dtype=np.uint8).reshape(-1, 2)
        log.unlink()
        timed = calls[calls[:, 0] == calls[-1, 0], 1]
        if calls[-1, 0] == ord("k"):  # Eight sessions get another key before each eight calls.
            timed = timed[-2 * classes.size :].reshape(-1, 16)[:, 8:].ravel()
        return 100.0 + timed[-classes.size :], classes

    monkeypatch.setattr(leakage, "parse_timings", with_logged_costs)
    ciphers = {"mine": planted_cipher(tmp_path, plant, "-DLOG_COSTS")}
    settings = {"samples": 15_000, "seconds": 600, "caches": ["warm"]}
    run_suites(tmp_path / "run", "leakage", subjects=["mine"], ciphers=ciphers, leakage=settings)
    assert read_run(tmp_path / "run").failures() == []
    study = aeslab_report.load(tmp_path / "run")
    assert study.rows("leakage_operations", verdict="leak")["operation"].tolist() == leaking
    assert len(study["leakage"]) == 1


def test_the_label_names_the_code_that_ran(tmp_path):
    require_ptrace()
    wide = [name for name in hardware_backends() if name.startswith("vaes")]
    if not wide:
        pytest.skip("this CPU has no VAES")
    subject, settings = f"aes-256-cbc@{wide[0]}", BRIEF | {"caches": ["warm"]}
    run_suites(tmp_path, "leakage", subjects=[subject], leakage=settings)
    rows = aeslab_report.load(tmp_path)["leakage_operations"].set_index("operation")
    assert rows.loc["encrypt", "widest_code"] == "aesni's 128-bit AES instructions"
    assert rows.loc["decrypt", "widest_code"].startswith(f"{wide[0]}'s")


@pytest.mark.parametrize(("touched_mib", "is_refused"), [(1, False), (20, True)])
def test_of_a_large_library_only_the_pages_in_use_are_flushed(
    aestool, tmp_path, touched_mib, is_refused
):
    """The limit of 16 MiB shows how much was chosen."""
    (tmp_path / "large.c").write_text(LARGE)
    library = compile_plugin(tmp_path / "large.c", tmp_path / "a.so", f"-DMIB={touched_mib}")
    words = ["leakage", "--engine=plugin", f"--library={library}", "--seed=01", "--cache=cold"]
    done = subprocess.run([aestool.with_name("probe"), *words, "--samples=1"], capture_output=True)
    assert (done.returncode != 0, b"limit of 16 MiB" in done.stderr) == (is_refused, is_refused)


def test_with_a_cold_cache_table_code_leaks(tmp_path):
    """This is the CPU's own cache, not a model. The number of samples is fixed, and the crops drop
    the calls that were preempted. It takes several trials because, on some CPUs, a given fixed
    input costs about what a random one does."""
    settings = {"caches": ["cold"], "samples": 320_000, "seconds": 600, "trials": 8}
    settings["long_message_bytes"] = 16
    run_suites(tmp_path, "leakage", subjects=["aes-256-cbc@table"], leakage=settings)
    (row,) = aeslab_report.load(tmp_path)["leakage"].to_dict("records")
    assert row["max_t"] > LEAK_LIMIT


def test_every_mode_is_measured_with_equal_classes_and_both_controls(tmp_path):
    names = [f"aes-128-{mode}@auto" for mode in ("ecb", "ctr", "gcm", "gcm-siv")]
    run_suites(tmp_path, "leakage", subjects=[*names, "aes-128-cbc@table/rounds=2"], leakage=BRIEF)
    moments = observations(tmp_path, "leakage")["leakage_moments"]
    uncropped = np.array(moments["crop_percent"]) == 100
    assert np.array(moments["samples"])[uncropped].tolist() == [128] * (7 * 2 * 5 * 3 * 2)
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
