"""What the packets suite times, for whom, and what it meters."""

import itertools
import json
import platform
import subprocess

import pytest

import aeslab_report
from aeslab.lab import Lab
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab.subjects.installed import KNOWN
from aeslab.suites import all_suites
from aeslab.suites.packets.metering import Work, leaders_first
from aeslab_report.summary.answers import answers
from aeslab_runs import read_run
from support import aeslab, hardware_backends, refusal
from support.plugins import compile_plugin
from support.runs import run_suites
from support.sensors import rapl_zone

# Logs each call, with a tag that is a checksum of the nonce.
SPY = r"""
#include "aeslab_plugin.h"
#include <stdio.h>
#include <string.h>
static int state;
void *aeslab_plugin_prepare(const uint8_t *k, size_t n, int d) {
    fputs("key\n", stderr);
    return &state;
}
void aeslab_plugin_stop(void *s) {}
static void note(const char *what, const aeslab_plugin_message *m) {
    fprintf(stderr, "%s %zu %zu %llx\n", what, m->len, m->aad_len, *(unsigned long long *)m->nonce);
}
int aeslab_plugin_seal(void *s, const aeslab_plugin_message *m) {
    note("seal", m);
    memcpy(m->tag, m->nonce, 8);
    return 0;
}
int aeslab_plugin_open(void *s, const aeslab_plugin_message *m) {
    note("open", m);
    return memcmp(m->tag, m->nonce, 8);
}
"""


@pytest.mark.parametrize("verb", ["seal", "open"])
def test_the_key_is_set_once_and_each_message_has_a_new_nonce(aestool, tmp_path, verb):
    (tmp_path / "spy.c").write_text(SPY)
    library = compile_plugin(tmp_path / "spy.c", tmp_path / "spy.so")
    words = ["bench", "--engine=plugin", f"--library={library}", "--iv-bytes=12", "--tag-bytes=8"]
    words += ["--packets", "--size=100", "--seconds=0.001", *["--decrypt"] * (verb == "open")]
    done = subprocess.run([aestool.with_name("probe"), *words], capture_output=True, text=True)
    assert done.returncode == 0
    timed = [line.split() for line in done.stderr.rpartition("key\n")[2].splitlines()]
    timed = timed[verb == "open" :]  # It sealed the messages first.
    assert {tuple(call[:3]) for call in timed} == {(verb, "100", "13")}
    nonces = [call[3] for call in timed]
    assert len(nonces) > 3
    assert all(one != after for one, after in itertools.pairwise(nonces))
    assert len(set(nonces)) == (len(nonces) if verb == "seal" else 2)


@pytest.fixture(scope="module")
def everything(installed, tmp_path_factory):
    for name in KNOWN:
        installed(name)
    folder = tmp_path_factory.mktemp("packets") / "run"
    return aeslab_report.load(run_suites(folder, "packets", packets={"sizes": [100, 1420]}))


def test_every_library_does_the_jobs_that_it_can(everything):
    table = everything["packets"]
    assert everything.problems == []
    assert {name.partition("@")[2] for name in table["subject"]} > set(KNOWN)
    work = table.groupby("job")["size_bytes"].agg(set).to_dict()
    assert work == {"packets": {100, 1420}, "bulk": {16384}, "disk": {4096}}
    assert set(table.groupby(["subject", "size_bytes"])["direction"].agg(tuple)) == {
        ("encrypt", "decrypt")
    }
    assert set(everything["packets_key_setup"]["subject"]) == set(table["subject"])
    assert set(table["energy_source"]) == {"estimate"}
    assert list(everything.rows("choice", advice="use")["job"]) == ["packets", "bulk", "disk"]


def test_debians_wolfssl_is_said_to_use_no_aes_instructions(everything):
    if platform.freedesktop_os_release().get("VERSION_ID") != "12" or not hardware_backends():
        pytest.skip("it is a fact about Debian 12, on a CPU with AES instructions")
    (said,) = [each.sentence for each in answers(everything) if each.label == "No AES instructions"]
    assert said.startswith("This build of wolfSSL 5.5.4 uses no AES instructions")
    assert "the time of OpenSSL 3.0" in said
    assert set(everything.rows("choice", subject="aes-256-gcm@wolfssl")["advice"]) == {"avoid"}


def plan(profile="libraries", **overrides):
    return plan_run(Lab(load_profile(profile, overrides), 1), ["packets"])


def test_the_libraries_profile_runs_nothing_else():
    enabled = [name for name, own in load_profile("libraries").suites.items() if own.enabled]
    assert enabled == ["structure", "trace", "leakage", "packets"]
    assert all(load_profile("quick").suites[name].enabled for name in all_suites())


def test_a_masked_openssl_stands_beside_its_own_chacha(installed):
    installed("openssl")
    ciphers = ["aes-256-gcm", "chacha20-poly1305"]
    task, *_ = plan(packets={"libraries": ["openssl-table"], "ciphers": ciphers}).tasks
    assert list(task.params["sizes"])[1:] == ["aes-256-gcm@openssl-table", f"{ciphers[1]}@openssl"]


def test_a_mask_in_the_environment_is_not_ignored_in_silence(monkeypatch):
    monkeypatch.setenv("OPENSSL_ia32cap", "~0x200000200000000")
    assert "openssl-mask-ignored" in [
        each.code for each in plan(packets={"libraries": []}).warnings
    ]


def test_chosen_subjects_replace_the_libraries(fake):
    made = plan(subjects=["aes-128-gcm@table", "aes-128-cbc@table"], libraries={"x": str(fake())})
    assert list(made.tasks[0].params["sizes"]) == ["aes-128-gcm@table"]
    reasons = {skip.subject: skip.reason for skip in made.skipped if skip.suite == "packets"}
    assert "does not authenticate" in reasons["aes-128-cbc@table"]
    assert "no chosen subject" in reasons["x"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sizes=[0]", "expected int >= 1"),
        ("sizes=[16777216]", "expected int <= 16777215"),
        ('ciphers=["aes-256-cbc"]', "unknown cipher in packets.ciphers"),
        ('libraries=["nettel"]', "did you mean nettle"),
    ],
)
def test_bad_settings_are_refused(tmp_path, setting, message):
    words = ["--profile=libraries", f"--set=packets.{setting}", "--out", tmp_path / "run"]
    assert message in refusal("run", *words)


def test_the_leaders_of_each_contest_are_metered_first(installed):
    installed("nettle"), installed("libgcrypt")
    seconds = {
        Work("aes-256-gcm@table", "encrypt", 64): 1,
        Work("aes-128-gcm@nettle", "encrypt", 64): 2,
        Work("aes-256-gcm@libgcrypt", "encrypt", 64): 4,
        Work("aes-256-gcm@nettle", "encrypt", 64): 3,
        Work("aes-256-xts@nettle", "encrypt", 4096): 9,
    }
    order = leaders_first(Lab(load_profile("smoke"), 1), seconds)
    assert [seconds[work] for work in order] == [3, 9, 2, 4, 1]


@pytest.mark.parametrize(("budget", "count"), [(21, 3), (20, 2), (8, None)])
def test_the_budget_decides_how_many_are_metered(tmp_path, budget, count):
    rapl_zone(tmp_path, "intel-rapl:0", "package-0")
    energy = {
        "meter": "rapl",
        "sysfs_root": str(tmp_path),
        "window_seconds": 1,
        "settle_seconds": 0,
    }
    made = plan(energy=energy, packets={"libraries": [], "energy_seconds": budget})
    assert (made.tasks[0].params["energy"] or {}).get("count") == count
    assert ("packets-energy-budget" in [each.code for each in made.warnings]) == (count is None)


@pytest.mark.slow
@pytest.mark.alone
def test_metered_leaders_cost_the_sensors_power_and_the_rest_are_empty(installed, shared, tmp_path):
    installed("nettle")
    settings = {"libraries": ["nettle"], "sizes": [64], "energy_seconds": 14}
    words = [f"--set=packets.{key}={json.dumps(value)}" for key, value in settings.items()]
    under = ["python3", shared / "energy/simulated-rapl", "--"]
    aeslab("run", "--profile=smoke", "--only=packets", *words, "--out", tmp_path, under=under)
    study = aeslab_report.load(tmp_path)
    table, windows = study["packets"], study.observations("packets_energy_windows")
    metered = table[table["energy_source"] != ""]
    assert len(metered) == read_run(tmp_path).manifest.plan[0].params["energy"]["count"] > 0
    assert set(metered["energy_source"]) == {"simulated"}
    assert table.drop(metered.index)["microjoules_per_message"].isna().all()
    assert "energy" not in study
    idle = windows[windows["subject"] == ""]
    for row in metered.itertuples():
        own = windows[
            (windows["subject"] == row.subject) & (windows["size_bytes"] == row.size_bytes)
        ]
        joules = own["joules"] - own["seconds"] * idle["joules"].sum() / idle["seconds"].sum()
        expected = (1e6 * joules / (own["bytes"] / row.size_bytes)).mean()
        assert row.microjoules_per_message == pytest.approx(expected, rel=0.2)
