"""`make experiments` against stand-ins for docker and for the native run."""

import shutil
import subprocess

import pytest

from support import ROOT


@pytest.fixture
def experiments(tmp_path):
    checkout, programs = tmp_path / "a checkout", tmp_path / "programs"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    (checkout / ".venv/bin").mkdir(parents=True)
    programs.mkdir()
    for name in ("sh", "tr", "tail", "dirname", "timeout"):
        (programs / name).symlink_to(shutil.which(name))

    def install(path, body):
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def run(docker=None, **variables):
        install(checkout / ".venv/bin/aeslab", 'printf "%s\\n" "$@"')
        install(programs / "make", "true")
        if docker:
            install(programs / "docker", docker)
        return subprocess.run(
            [programs / "sh", "scripts/run-experiments"],
            cwd=checkout,
            env={"PATH": str(programs), **variables},
            capture_output=True,
            text=True,
        )

    return run


@pytest.mark.parametrize(
    ("docker", "reason"),
    [
        (None, "Docker is not installed"),
        ("echo Cannot connect to the Docker daemon >&2; exit 1", "no Docker engine answers; start"),
        ("echo permission denied on the socket >&2; exit 1", "usermod -aG docker"),
        ('[ "$1" = info ]', "cannot be pulled; `sudo make base-image`"),
    ],
)
def test_without_containers_it_says_why(experiments, docker, reason):
    done = experiments(docker)
    assert "Running natively" in done.stderr
    assert reason in done.stderr
    assert done.stdout.split() == ["run", "--profile=quick", "--report"]
    forced = experiments(docker, RUNTIME="docker")
    assert (forced.returncode, forced.stdout) == (2, "")
    assert reason in forced.stderr.splitlines()[-1]


def test_variables_arrive_as_text(experiments):
    done = experiments(RUNTIME="native", LABEL="a `b` $c *", HOSTS="ssh://pi,local", SEED="4")
    assert done.stdout.splitlines()[3:] == [
        "--label=a `b` $c *",
        "--seed=4",
        "--host=ssh://pi",
        "--host=local",
    ]
