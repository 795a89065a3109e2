"""`aeslab run --host`, on hosts that are shells of this machine."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import pytest

import aeslab_report
from aeslab_report.summary.answers import answers
from aeslab_report.summary.digest import compose_digest
from aeslab_report.summary.gaps import find_gaps
from aeslab_runs import read_run
from support import AESLAB, aeslab, refusal
from support.blocks import FEISTEL, in_c, in_python, write_profile
from support.docker import wait_until
from support.hosts import probes_of
from support.plugs import plug
from support.runs import observations

SMALL = ("--profile=smoke", "--seed=9", "--set=avalanche.trials=1000", "--set=identity.bytes=99000")
LONG_LOAD = ("--only=identity,energy", "--subject=aes-128-ctr", "--set=energy.estimate_seconds=600")


def suites_of(folder):
    return {task.suite for task in read_run(folder).manifest.plan}


def answer(study, host, topic):
    return next(each for each in answers(study) if (each.host, each.topic) == (host, topic))


def test_statistics_run_once_and_hold_for_each_host_with_the_same_digest(hosts, tmp_path):
    hosts.add("pi")
    words = ("--only=avalanche,nist", "--host=pi", "--host=nowhere", "--host=local", "--label=h")
    done = aeslab("run", *SMALL, *words, "--out", tmp_path / "run", env=hosts.env, status=1)
    assert (
        "ssh://nowhere: failed: ssh: Could not resolve hostname nowhere; check that" in done.stderr
    )
    pi, local = sorted(tmp_path.glob("run/0*"))
    assert (suites_of(pi), suites_of(local)) == ({"identity"}, {"identity", "avalanche", "nist"})
    study = aeslab_report.load(tmp_path / "run")
    for topic in ("randomness", "diffusion"):
        assert answer(study, "h 1", topic).verdict == answer(study, "h 3", topic).verdict == "pass"
    assert not [gap for gap in find_gaps(study) if gap.suite == "nist" and gap.kind == "skipped"]

    alone = aeslab_report.load(pi)
    assert answer(alone, "h 1", "randomness").verdict == "skipped"
    assert [gap for gap in find_gaps(alone) if gap.suite == "nist" and "runs once" in gap.reason]


def test_a_lone_host_gets_the_statistics_that_a_local_run_gets(hosts, tmp_path):
    hosts.add("pi")
    words = (
        "run",
        *SMALL,
        "--only=identity,avalanche,distribution",
        "--set=distribution.bytes=1000000",
    )
    aeslab(*words, "--host=pi", "--out", tmp_path / "there", env=hosts.env)
    aeslab(*words, "--out", tmp_path / "here")
    suites = ("identity_hashes", "avalanche", "distribution")
    assert observations(tmp_path / "there/01-pi", *suites) == observations(
        tmp_path / "here", *suites
    )


def test_a_block_cipher_in_python_runs_here_and_its_port_on_the_host(hosts, tmp_path):
    hosts.add("pi")
    port = {"library": in_c(tmp_path, "RARELY_WRONG")["library"], "implements": "toy"}
    top = 'subjects = ["toy", "port"]\nbudget_seconds = 9999\n[identity]\nbytes = 4096'
    top += '\n[margin]\nrounds = [1]\ndieharder_tests = "12"\n[structure]\nround_trips = 1024'
    profile = write_profile(tmp_path, top, toy=in_python(tmp_path, FEISTEL), port=port)
    words = "--profile", profile, "--only=structure,margin", "--host=pi", "--host=local"
    aeslab("run", *words, "--out", tmp_path / "run", env=hosts.env)
    study = aeslab_report.load(tmp_path / "run")
    assert set(study["identity"]["verdict"]) == {"identical"}
    assert study["margin"]["host"].nunique() == 1
    page = compose_digest(study, answers(study), find_gaps(study))
    assert [(lead.label, lead.verdict) for lead in page.leads] == [("Your cipher toy", "fails")]
    assert "decryption does not give the plaintext back" in page.leads[0].sentence


def own_cipher(tmp_path, aestool):
    """A command that each host finds on its own PATH, and this computer may not."""
    profile = tmp_path / "own.toml"
    profile.write_text(
        'extends = "smoke"\nsubjects = ["own", "aes-128-ctr"]\n'
        '[ciphers.own]\ncommand = ["own", "{key}", "{iv}"]\nmode = "stream"\n'
        "key_bytes = 16\niv_bytes = 16\n"
    )
    return profile, f'exec {shlex.quote(str(aestool))} enc --mode ctr --key "$1" --iv "$2"'


def test_a_cipher_that_lives_on_one_host_streams_from_there(hosts, tmp_path, aestool):
    profile, body = own_cipher(tmp_path, aestool)
    hosts.add("pi", own=body)
    words = ("--only=distribution", "--set=distribution.bytes=1000000", "--host=local", "--host=pi")
    done = aeslab("run", "--profile", profile, *words, "--out", tmp_path / "run", env=hosts.env)
    assert "local: skipped distribution of own" in done.stderr
    tested = [
        {task.name for task in read_run(each).manifest.plan if task.params.get("role") == "subject"}
        for each in sorted(tmp_path.glob("run/0*"))
    ]
    assert [len(tested[0]), tested[1]] == [1, {"own@custom"}]
    study = aeslab_report.load(tmp_path / "run")
    assert "own@custom" in set(study["distribution"]["subject"])


def test_a_host_that_computes_another_function_is_a_finding(hosts, tmp_path, aestool):
    profile, body = own_cipher(tmp_path, aestool)
    hosts.add("a", own=body)
    hosts.add("b", own=body.replace('"$1"', '"$2"'))
    words = ("--only=distribution", "--set=distribution.bytes=1000000", "--host=a", "--host=b")
    words += ("--subject=own", "--strict", "--out", tmp_path / "run")
    done = aeslab("run", "--profile", profile, *words, env=hosts.env, status=1)
    assert "give different ciphertext" in done.stderr
    study = aeslab_report.load(tmp_path / "run")
    assert set(study["identity"]["verdict"]) == {"differs"}
    assert study.rows("distribution", subject="own@custom")["host"].nunique() == 2


def test_statistics_are_finished_though_the_host_that_took_them_on_is_lost(hosts, tmp_path):
    home = hosts.add("pi")
    words = ("--only=avalanche,energy", "--set=energy.estimate_seconds=600", "--host=pi")
    command = [*AESLAB, "run", *SMALL, *words, "--out", tmp_path / "run"]
    with subprocess.Popen(command, env=os.environ | hosts.env) as run:
        wait_until(lambda: "bench" in probes_of(home).values())
        hosts.set_login("pi", "echo Permission denied >&2; exit 255")
        os.kill(next(pid for pid, name in probes_of(home).items() if name == "serve"), 9)
    stored = read_run(tmp_path / "run/01-pi")
    assert (run.returncode, stored.failures()) == (1, [])
    assert {task.suite for task in stored.unfinished()} == {"energy"}


@pytest.fixture
def loaded(hosts, tmp_path):
    """A run whose load is at work on its host, with the host's home."""
    home = hosts.add("pi")
    command = [*AESLAB, "run", *LONG_LOAD, "--host=pi", "--out", tmp_path / "run"]
    with subprocess.Popen(
        command, env=os.environ | hosts.env, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_until(lambda: "bench" in probes_of(home).values() or run.poll() is not None)
            yield run, home
        finally:
            run.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_load_outlives_aeslab(loaded, number):
    run, home = loaded
    run.send_signal(number)
    assert ("finished tasks are kept" in run.communicate()[1]) == (number == signal.SIGINT)
    wait_until(lambda: not probes_of(home))


def test_a_dropped_link_is_made_again_and_its_task_with_it(loaded, hosts, tmp_path):
    run, home = loaded
    for _ in range(2):
        old = probes_of(home)
        os.kill(next(pid for pid, name in old.items() if name == "serve"), signal.SIGKILL)
        wait_until(lambda old=old: not old.keys() & probes_of(home).keys())
        if "denied" not in (home / ".profile").read_text():
            wait_until(lambda: "bench" in probes_of(home).values())
            hosts.set_login("pi", "echo Permission denied >&2; exit 255")
    stderr = run.communicate()[1]
    assert (run.returncode, stderr.count("connection lost; trying again")) == (1, 2)
    assert "ssh-copy-id pi`. Finished tasks are kept: `aeslab run --resume" in stderr
    assert read_run(tmp_path / "run/01-pi").failures() == []


def test_resuming_does_only_what_is_left_and_needs_no_host_that_has_finished(hosts, tmp_path):
    homes = [hosts.add(name) for name in "ab"]
    folder = tmp_path / "run"
    aeslab("run", *SMALL, "--only=identity", "--host=a", "--host=b", "--out", folder, env=hosts.env)
    lost, *kept = sorted(folder.glob("0*/tasks/*"))
    stamps = [each.stat().st_ino for each in kept]
    shutil.rmtree(lost)
    shutil.rmtree(homes[0] / ".aeslab")
    hosts.set_login("b", "exit 255")
    assert "hosts" in refusal("run", "--resume", "--host=a", "--out", folder, env=hosts.env)
    # As a release wrote it.
    order = json.loads((folder / "hosts.json").read_text()) | {"run_id": "0", "sources_digest": "0"}
    del order["request"]["profile"]["cores"], order["request"]["profile"]["energy"]["meters"]
    (folder / "hosts.json").write_text(json.dumps(order))
    aeslab("run", "--resume", "--out", folder, env=hosts.env)
    assert lost.exists()
    assert [each.stat().st_ino for each in kept] == stamps


@pytest.mark.parametrize(
    ("meters", "words"),
    [
        (["shelly:127.0.0.1:9"], "one shelly meter cannot measure 2 hosts"),
        (["a=guided"], "one host at a time"),
        (["c=rapl"], "unknown host for a meter: 'c'"),
        (["a=shely:x"], "unknown meter 'shely'"),
    ],
)
def test_meters_must_fit_the_hosts(hosts, tmp_path, meters, words):
    options = [f"--meter={each}" for each in meters]
    line = refusal(
        "run", "--host=a", "--host=b", *options, "--out", tmp_path / "run", env=hosts.env
    )
    assert words in line
    assert not (tmp_path / "run").exists()


def test_a_wrong_meter_is_told_before_any_task_and_can_be_corrected(hosts, tmp_path):
    hosts.add("pi")
    words = ("run", *SMALL, "--only=energy", "--host=local", "--host=pi", "--out", tmp_path / "run")
    with plug("shelly2", watts=lambda: [1.5, 2.5]) as server:
        first = aeslab(*words, f"--meter=pi={server.meter}", env=hosts.env, status=1).stderr
        assert first.index("end its address with one") < first.index("tasks to run")
        hosts.set_login("pi", "echo Permission denied >&2; exit 255")
        again = aeslab(*words, "--resume", f"--meter=pi={server.meter}/1", env=hosts.env, status=1)
        assert "ssh-copy-id" in again.stderr
        hosts.set_login("pi", "export AESLAB_EMULATED=1")
        options = ("--json", "--host=pi", "--cores=all", f"--meter=pi={server.meter}/1")
        found = json.loads(aeslab("doctor", "--profile=smoke", *options, env=hosts.env).stdout)
    assert "Shelly" in found["suites"][-1]["detail"]
    assert found["host"]["emulated"]


def test_a_mistyped_host_does_not_use_up_the_folder(hosts, tmp_path):
    hosts.add("pi")
    words = ("run", *SMALL, "--only=identity", "--out", tmp_path / "run")
    aeslab(*words, "--host=ip", env=hosts.env, status=1)
    aeslab(*words, "--host=pi", env=hosts.env)
    assert read_run(tmp_path / "run/01-pi").manifest.command[-2:] == ["--host", "ssh://pi"]
    assert "hunter2" not in refusal(*words, "--host=ssh://root:hunter2@pi", env=hosts.env)
