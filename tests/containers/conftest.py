"""Real containers, on networks that the tests make. Nothing is pulled from a registry."""

import os
import secrets
import subprocess

import pytest

from aeslab_runs.files import file_lock
from support import ROOT, missing
from support.docker import IMAGE, docker, has_image, script


@pytest.fixture(scope="session")
def base_image(require_tool):
    if subprocess.run([require_tool("docker"), "info"], capture_output=True).returncode:
        missing("no Docker engine answers")
    if not (os.environ.get("BASE_IMAGE") or has_image("aeslab-base", "debian:bookworm-slim")):
        missing("there is no base image: pull debian:bookworm-slim, or `sudo make base-image`")


@pytest.fixture(scope="session")
def toolchain(base_image, tmp_path_factory):
    """What the README asks a user to install. One worker builds it, and the other waits."""
    with file_lock(tmp_path_factory.getbasetemp().parent / "toolchain.lock"):
        script("build-image", "--target=toolchain", image=f"{IMAGE}-toolchain")
    return f"{IMAGE}-toolchain"


@pytest.fixture(scope="session")
def image(toolchain):
    script("build-image")
    return IMAGE


@pytest.fixture
def compose(image, require_tool, tmp_path):
    """Runs Compose on a project of its own, with its results under tmp_path."""
    has_plugin = subprocess.run(["docker", "compose", "version"], capture_output=True)
    program = (
        ["docker", "compose"] if has_plugin.returncode == 0 else [require_tool("docker-compose")]
    )
    project = f"aeslab-test-{secrets.token_hex(4)}"
    settings = {"AESLAB_IMAGE": image, "AESLAB_REPORTS": str(tmp_path), "AESLAB_RUN": "run"}

    def start(*words, **variables):
        return subprocess.Popen(
            [*program, "--project-name", project, *words],
            cwd=ROOT,
            env={**os.environ, **settings, "AESLAB_PROFILE": "smoke", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def containers(service):
        labels = {"project": project, "service": service}
        filters = [f"--filter=label=com.docker.compose.{k}={v}" for k, v in labels.items()]
        return docker("ps", "--all", "--quiet", *filters).split()

    start.containers = containers
    yield start
    start("--profile", "cluster", "down", "--timeout", "1").communicate()
