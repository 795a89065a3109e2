"""Installs aeslab outside the checkout. The dependencies are borrowed, so no network is needed."""

import os
import shlex
import subprocess
import sys
import sysconfig

import pytest

import aeslab_report
from aeslab.commit import commit_of
from support import ROOT, missing
from support.hosts import Hosts
from support.traces import require_ptrace

pytestmark = pytest.mark.slow

OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def install(tmp_path):
    def install_from(source):
        environment = tmp_path / "environment"
        call(sys.executable, "-m", "venv", "--without-pip", environment)
        packages = next(environment.glob("lib/*/site-packages"))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        python = environment / "bin/python"
        call(python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, source)
        where = call(python, "-c", "import aeslab; print(aeslab.__file__)", cwd=tmp_path)
        assert where.startswith(str(environment))
        return environment / "bin"

    return install_from


def run_and_report(programs, folder, *options):
    """Here and on a remote host, which is a shell that builds the probe with a real compiler."""
    require_ptrace()
    hosts = Hosts(folder / "hosts")
    hosts.add("pi", login=f"PATH={shlex.quote(os.defpath)}", cc=None)
    words = "--profile=smoke", "--host=local", "--host=ssh://pi", "--out=run"
    traced = '--set=trace.ciphers=["aes-256-gcm"]'
    call(programs / "aestool", "selftest")
    call(
        programs / "aeslab", "run", *words, traced, *options, cwd=folder, env=os.environ | hosts.env
    )
    call(programs / "aeslab", "report", "run", "--out=report", cwd=folder)
    assert (folder / "report/report.pdf").read_bytes().startswith(b"%PDF")
    study = aeslab_report.load(folder / "run")
    assert (len(study.hosts), study.problems) == (2, [])
    for name in study.hosts:
        assert "aes-256-gcm@openssl" in set(study.rows("packets", host=name)["subject"])
        leaks = study.rows("trace", host=name, verdict="leak")["subject"]
        assert "aes-256-cbc@table" in set(leaks)
        assert len(study.rows("trace", host=name, subject="aes-256-gcm@openssl"))
    return study


def commits(study):
    return {host.run.manifest.build["commit"] for host in study.hosts.values()}


def test_the_wheel_built_from_the_sdist_holds_everything(install, tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=ROOT)
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE, *tmp_path.glob("*.tar.gz"), cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    assert "-py3-none-linux_" in wheel.name
    programs = install(wheel)
    study = run_and_report(programs, tmp_path)
    assert {"avalanche", "distribution", "nist", "speed", "energy", "leakage"} <= set(study)
    assert commits(study) == {commit_of(ROOT)}
    digest = "from aeslab.hosts.sources import sources_digest; print(sources_digest())"
    assert call(programs / "python", "-c", digest) == call(sys.executable, "-c", digest)


def test_a_git_url(install, tmp_path, require_tool):
    require_tool("git")
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    programs = install(f"git+{ROOT.as_uri()}")
    study = run_and_report(programs, tmp_path, "--only=identity,packets,trace")
    assert commits(study) == {call("git", "rev-parse", "HEAD", cwd=ROOT).strip()}
