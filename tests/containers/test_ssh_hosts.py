import os
import secrets
import subprocess
from dataclasses import dataclass

import pytest

import aeslab_report
from aeslab_runs import read_run
from support import AESLAB, ROOT, aeslab
from support.docker import IMAGE, docker, script, wait_until
from support.runs import observations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hosts")]

STUDY = ("run", "--profile=smoke", "--seed=9", "--only=identity,avalanche,speed")
SEEDED = ("identity", "avalanche")


@dataclass
class Site:
    network: str
    containers: dict
    addresses: dict
    env: dict

    def sh(self, host, line):
        return docker("exec", self.containers[host], "sh", "-c", line)


@pytest.fixture(scope="module")
def host_image(toolchain):
    dockerfile = ROOT / "tests/containers/host.Dockerfile"
    words = [f"--file={dockerfile}", f"--build-arg=TOOLCHAIN={toolchain}"]
    script("build-image", *words, image=f"{IMAGE}-host")
    return f"{IMAGE}-host"


@pytest.fixture
def site(host_image, require_tool, tmp_path):
    """Hosts alpha and beta, and an `ssh` whose configuration knows them and their keys."""
    ssh, key = require_tool("ssh"), tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    network = f"aeslab-test-{secrets.token_hex(4)}"
    site = Site(network, {}, {}, {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    docker("network", "create", "--internal", network)
    try:
        config, known = [], []
        for name in ("alpha", "beta"):
            container = docker("run", "-d", "--init", "--network", network, "-h", name, host_image)
            site.containers[name] = container
            site.sh(name, f"echo '{key.with_suffix('.pub').read_text()}' >/etc/ssh/test_key")
            address = docker(
                "inspect",
                "-f",
                "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}",
                container,
            )
            site.addresses[name] = address
            known.append(f"{address} {site.sh(name, 'cat /etc/ssh/ssh_host_ed25519_key.pub')}")
            config.append(f"Host {name}\n HostName {address}\n User ada\n IdentityFile {key}")
        config.append(f"Host *\n UserKnownHostsFile {tmp_path}/known_hosts\n")
        (tmp_path / "known_hosts").write_text("\n".join(known) + "\n")
        (tmp_path / "config").write_text("\n".join(config))
        (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {ssh} -F {tmp_path}/config "$@"\n')
        (tmp_path / "ssh").chmod(0o755)
        yield site
    finally:
        docker("rm", "--force", *site.containers.values())
        docker("network", "rm", network)


def test_a_host_that_is_cut_off_goes_on_and_is_collected_later(site, tmp_path):
    folder, hosts = tmp_path / "run", ("--host=ssh://alpha", "--host=ssh://beta")
    begun = "ls /home/ada/.aeslab/runs/*/run/manifest.json 2>/dev/null; true"
    # Beta's run waits for this lock, so it cannot end before the link is cut.
    hold = "touch /held; until [ -e /released ]; do sleep 0.1; done"
    docker("exec", "--detach", site.containers["beta"], "flock", "/run/lock", "sh", "-c", hold)
    wait_until(lambda: site.sh("beta", "ls /held 2>/dev/null; true"))
    with subprocess.Popen(
        [*AESLAB, *STUDY, *hosts, "--report", "--out", folder],
        env={**os.environ, **site.env},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as first:
        wait_until(lambda: first.poll() is not None or site.sh("beta", begun), seconds=600)
        docker("network", "disconnect", site.network, site.containers["beta"])
        site.sh("beta", "touch /released")
        stdout, stderr = first.communicate()
    assert first.returncode == 1, stderr
    assert "ssh://beta: failed" in stderr
    assert "--resume" in stderr
    assert stdout.splitlines()[-1] == str(folder / "report/report.pdf")
    assert list(aeslab_report.load(folder).hosts) == ["alpha"]

    wait_until(lambda: not site.sh("beta", "ls /home/ada/.aeslab/runs/*/problem 2>/dev/null; true"))
    stamps = "stat -c '%n %y' /home/ada/.aeslab/runs/*/run/tasks/*/task.json"
    before = {name: site.sh(name, stamps) for name in site.containers}
    docker("network", "connect", site.network, site.containers["beta"])
    aeslab("run", "--resume", "--out", folder, env=site.env)
    assert {name: site.sh(name, stamps) for name in site.containers} == before
    assert list(aeslab_report.load(folder).hosts) == ["alpha", "beta"]
    alpha, beta = sorted(folder.glob("0*"))
    assert not read_run(beta).unfinished()
    assert observations(alpha, *SEEDED) == observations(beta, *SEEDED)
    assert "matplotlib" not in site.sh("beta", "/home/ada/.aeslab/python-*/bin/python -m pip list")


def test_each_fault_of_a_host_is_named_and_the_others_go_on(site, tmp_path):
    def faults(*names):
        folder = tmp_path / "-".join(names)
        hosts = [f"--host={name}" for name in (*names, "local")]
        words = ("run", "--profile=smoke", "--only=identity", *hosts, "--out", folder)
        done = aeslab(*words, status=1, env=site.env)
        assert len(aeslab_report.load(folder).hosts) == 1
        return dict(
            line.split(": failed: ") for line in done.stderr.splitlines() if ": failed: " in line
        )

    site.sh("alpha", "rm /usr/bin/cc")
    docker("stop", "--time=1", site.containers["beta"])
    found = faults("alpha", "beta")
    assert "no C compiler" in found["ssh://alpha"]
    assert "apt install gcc" in found["ssh://alpha"]
    assert "check that `ssh beta` works" in found["ssh://beta"]

    (tmp_path / "known_hosts").write_text("")
    assert "Host key verification failed" in faults("alpha")["ssh://alpha"]
