"""The README's commands on bare Debian: an ordinary user, a path with spaces, no ../shared."""

import io
import os
import subprocess
import tarfile

import pytest

from support import ROOT, missing
from support.docker import docker

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800), pytest.mark.xdist_group("bare")]

FOLDER = "/home/guest/my projects/aes lab"
PASSED_ON = ("PIP_INDEX_URL", "http_proxy", "https_proxy", "no_proxy")
PASSED_ON += ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def checkout_as_tar():
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in filter(lambda name: (ROOT / name).is_file(), names):
            tar.add(ROOT / name, name)
    return archive.getvalue()


@pytest.fixture(scope="module")
def bare(toolchain):
    """Runs a command in the checkout. The host's network is for its package mirror."""
    options = [f"--env={name}" for name in PASSED_ON if name in os.environ]
    if (certificates := ROOT / "build/docker/ca.crt").stat().st_size:
        options += [f"--volume={certificates}:/ca.crt:ro", "--env=PIP_CERT=/ca.crt"]
    options += ["--detach", "--rm", "--init", "--network=host"]
    options.append("--volume=/home")  # Quicker than the container's layered file system.
    container = docker("run", *options, toolchain, "sleep", 3600)
    as_guest = ("exec", "--interactive", "--user=guest")
    try:
        docker("exec", container, "useradd", "--create-home", "guest")
        docker(*as_guest, container, "mkdir", "-p", FOLDER)
        unpack = ["docker", *as_guest, container, "tar", "x", "-C", FOLDER]
        subprocess.run(unpack, input=checkout_as_tar(), check=True)
        yield lambda *words: docker(*as_guest, "--workdir", FOLDER, container, *words, input="")
    finally:
        docker("rm", "--force", "--volumes", container)


def test_make_experiments_ends_in_a_pdf(bare):
    assert bare("id", "-u") != "0"
    pdf = bare("make", "experiments", "PROFILE=smoke").splitlines()[-1]
    assert pdf.startswith(f"{FOLDER}/reports/runs/")
    assert bare("head", "-c", 4, pdf) == "%PDF"
    # Set-up fetched dieharder without root.
    assert ",pass" in bare("cat", pdf.replace("report.pdf", "tables/dieharder.csv"))


def test_make_test_passes_and_says_what_it_skipped(bare):
    assert "the reference data in ../shared is absent" in bare("make", "test")
