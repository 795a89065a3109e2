import json
import os
import shutil
import subprocess
import time
from datetime import datetime
from itertools import pairwise

import pytest

import aeslab_report
from aeslab.machine.locks import machine_lock
from aeslab.suites import all_suites
from aeslab_runs import read_run
from support import ROOT, aeslab, missing
from support.docker import docker, script, wait_until
from support.runs import observations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("image")]

SEEDED = ("identity", "structure", "avalanche", "distribution", "dieharder", "nist", "margin")
MEASURING = ("energy", "packets", "speed", "cycles", "filejob", "leakage")
USER = 4321


@pytest.fixture
def as_root():
    if os.getuid() != 0:
        missing("only root can make files for another user")


def inspect(container):
    return json.loads(docker("inspect", container))[0]


def test_a_bare_compose_up_gives_a_pdf_and_the_native_results(compose, tmp_path, as_root):
    os.chown(tmp_path, USER, USER)
    output = compose("up", AESLAB_OPTIONS="--seed 11").communicate()[0]
    folder = tmp_path / "run"
    assert (folder / "report/report.pdf").read_bytes().startswith(b"%PDF"), output
    assert {path.stat().st_uid for path in folder.rglob("*")} == {USER}

    states = {name: inspect(*compose.containers(name)) for name in [*all_suites(), "report"]}
    for name, state in states.items():
        limits = state["HostConfig"]
        assert state["State"]["ExitCode"] == 0, (name, output)
        assert (limits["NetworkMode"], limits["CapDrop"]) == ("none", ["ALL"])
        assert limits["ReadonlyRootfs"]
        assert not limits["Privileged"]
    spans = sorted(
        (
            *(datetime.fromisoformat(state["State"][key]) for key in ("StartedAt", "FinishedAt")),
            name,
        )
        for name, state in states.items()
    )
    assert {name for _, _, name in spans[: len(MEASURING)]} == set(MEASURING)
    for earlier, later in pairwise(spans[: len(MEASURING) + 1]):
        assert earlier[1] <= later[0]

    traced = aeslab_report.load(folder)["trace"]
    assert set(traced["verdict"]) == {"leak", "no-evidence"}

    native = tmp_path / "native"
    aeslab("run", "--profile=smoke", "--seed=11", f"--only={','.join(SEEDED)}", "--out", native)
    assert observations(folder, *SEEDED) == observations(native, *SEEDED)


def test_make_experiments_records_the_image_and_the_real_host(image, tmp_path):
    folder = tmp_path / "a folder" / "run"
    words = ["PROFILE=smoke", "OPTIONS=--only identity", f"RUN={folder}", f"AESLAB_IMAGE={image}"]
    done = subprocess.run(
        ["make", "experiments", *words], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert "Running in containers" in done.stderr
    assert done.stdout.splitlines()[-1] == str(folder / "report/report.pdf")
    host = read_run(folder).manifest.host
    here = json.loads(aeslab("doctor", "--json", "--profile", "smoke").stdout)["host"]
    assert (host["name"], host["cpu"], host["container"]) == (here["name"], here["cpu"], True)
    assert host["image"] == inspect(image)["Id"]


@pytest.mark.alone
def test_the_energy_service_reads_a_root_only_counter_and_writes_as_the_user(
    compose, tmp_path, as_root
):
    os.chown(tmp_path, USER, USER)
    zone = tmp_path / "powercap/intel-rapl/intel-rapl:0"
    zone.mkdir(parents=True)
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text("262143328850\n")
    (zone / "energy_uj").write_text(f"{0:012}\n")
    (zone / "energy_uj").chmod(0o400)
    start = time.monotonic()
    service = compose("run", "--rm", "energy", AESLAB_POWERCAP=str(tmp_path / "powercap"))
    with (zone / "energy_uj").open("r+b", buffering=0) as counter:
        while service.poll() is None:
            os.pwrite(counter.fileno(), b"%012d" % (7e6 * (time.monotonic() - start)), 0)
            time.sleep(0.002)
    assert service.returncode == 0, service.communicate()[0]
    assert {path.stat().st_uid for path in (tmp_path / "run").rglob("*")} == {USER}
    energy = aeslab_report.load(tmp_path / "run")["energy"]
    assert set(energy["source"]) == {"measured"}
    assert energy["idle_watts"].median() == pytest.approx(7, rel=0.1)


def test_a_campaign_that_loses_a_worker_equals_a_local_run(compose, tmp_path, monkeypatch):
    options, folder = ["--seed=3", "--only=margin,nist,avalanche"], tmp_path / "run"

    def has_joined(worker):
        log = subprocess.run(["docker", "logs", worker], capture_output=True, text=True)
        return "Registered to" in log.stderr

    # No task starts while we hold the lock, and a paused worker finishes none that it is given.
    with monkeypatch.context() as patch:
        patch.setenv("AESLAB_LOCK_FOLDER", str(tmp_path))
        with machine_lock(exclusive=True, say=pytest.fail):
            words = ("--profile=cluster", "run", "campaign")
            campaign = compose(*words, AESLAB_OPTIONS=" ".join(options))
            wait_until(lambda: campaign.poll() is not None or (folder / "manifest.json").exists())
            workers = compose.containers("worker")
            assert len(workers) == 2
            wait_until(lambda: all(map(has_joined, workers)))
            docker("pause", workers[0])
    wait_until(lambda: campaign.poll() is not None or any(folder.glob("tasks/*")))
    assert read_run(folder).unfinished()
    docker("kill", workers[0])
    output = campaign.communicate()[0]
    assert campaign.returncode == 0, output

    scheduler = inspect(*compose.containers("scheduler"))
    assert not scheduler["HostConfig"]["PortBindings"]
    assert all(inspect(name)["Internal"] for name in scheduler["NetworkSettings"]["Networks"])
    assert len(list(folder.glob("tasks/*/raw/worker.txt"))) == len(read_run(folder).manifest.plan)
    aeslab("run", "--profile=smoke", *options, "--out", tmp_path / "local")
    assert observations(folder) == observations(tmp_path / "local")


def test_the_image_is_small_and_keeps_nothing_of_the_build_machine(image):
    assert inspect(image)["Size"] < 800_000_000
    history = docker("history", "--no-trunc", "--format={{.CreatedBy}}", image).splitlines()
    assert all(
        "(nop)" in step or step.startswith(("COPY", "ENV", "WORKDIR", "CMD")) for step in history
    )
    leftovers = "ls -d /etc/apt /var/lib/apt /requirements /etc/pip.conf 2>/dev/null; true"
    assert docker("run", "--rm", "--network=none", image, "sh", "-c", leftovers) == ""
    tools = "aestool selftest && openssl version && command -v dieharder powerstat"
    assert "OpenSSL" in docker("run", "--rm", "--network=none", image, "sh", "-c", tools)


def test_a_source_change_installs_no_dependency_again(image, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*_cache", ".venv", ".git", "build", "reports")
    )
    with (copy / "experiments/aeslab/errors.py").open("a") as source:
        source.write("# changed\n")
    script("build-image", image=f"{image}-changed", root=copy)
    before, after = (inspect(name)["RootFS"]["Layers"] for name in (image, f"{image}-changed"))
    docker("rmi", f"{image}-changed")
    assert before[:-1] == after[:-1]
    assert before[-1] != after[-1]
