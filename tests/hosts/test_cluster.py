"""Dask on this machine's loopback address."""

import os
import socket
import subprocess
import sys

import pytest

from aeslab.errors import InputError
from aeslab.run import cluster
from support import aeslab, refusal
from support.runs import observations

STUDY = ("run", "--profile=smoke", "--seed=2", "--only=identity,distribution")


@pytest.fixture
def scheduler(tmp_path):
    """A function that adds a worker, optionally with another aeslab, and returns the address."""
    from distributed import Client, LocalCluster

    workers = []
    local = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)

    def add_worker(version=None):
        env = dict(os.environ)
        if version:
            (tmp_path / "aeslab.py").write_text(f"__version__ = {version!r}\n")
            env["PYTHONPATH"] = str(tmp_path)
        words = ["worker", local.scheduler_address, "--no-nanny", "--no-dashboard", "--nthreads=1"]
        command = [sys.executable, "-m", "dask", *words, "--host=127.0.0.1"]
        workers.append(subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL))
        with Client(local) as client:
            client.wait_for_workers(len(workers), timeout=120)
        return local.scheduler_address

    with local:
        yield add_worker
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.mark.slow
def test_a_worker_on_another_version_is_named_and_left_out(scheduler, tmp_path):
    address = scheduler(version="0.0.1")
    line = refusal(*STUDY, "--scheduler", address, "--out", tmp_path / "refused")
    assert "aeslab is 0.0.1" in line
    assert not (tmp_path / "refused").exists()

    done = aeslab(*STUDY, "--scheduler", scheduler(), "--out", tmp_path / "cluster")
    assert "left out: on worker" in done.stderr
    aeslab(*STUDY, "--out", tmp_path / "local")
    assert observations(tmp_path / "cluster") == observations(tmp_path / "local")


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            cluster.cluster_pool(address, print).__enter__()
