"""The set-up script, with a stand-in for apt, so that no test needs a network."""

import shutil
import subprocess

import pytest

from support import ROOT

LAUNCHER = "experiments/aeslab/_native/bin/dieharder"


@pytest.fixture
def tools(tmp_path):
    """The only folder on the script's PATH."""
    (folder := tmp_path / "tools").mkdir()
    for name in ("rm", "mkdir", "cat", "chmod", "id", "cp", "touch"):
        (folder / name).symlink_to(shutil.which(name))
    (tmp_path / "a project").mkdir()
    return folder


def add_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def get_dieharder(tools):
    done = subprocess.run(
        ["/bin/sh", ROOT / "scripts/get-dieharder"],
        cwd=tools.with_name("a project"),
        env={"PATH": str(tools)},
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stderr.splitlines()


def test_it_does_nothing_if_dieharder_is_installed(tools):
    add_script(tools / "dieharder", "")
    assert get_dieharder(tools) == []
    assert not list(tools.with_name("a project").iterdir())


def test_failure_is_one_line(tools):
    (line,) = get_dieharder(tools)
    assert "has no apt-get" in line
    add_script(tools / "apt-get", "echo noise >&2; exit 100")
    add_script(tools / "dpkg-deb", "")
    (line,) = get_dieharder(tools)
    assert "could not download" in line
    assert "sudo apt-get install dieharder" in line


def test_the_launcher_survives_a_move(tools):
    add_script(tools / "packaged", 'echo "$@"')
    add_script(tools / "apt-get", "touch build/dieharder/apt/cache/archives/dieharder.deb")
    add_script(
        tools / "dpkg-deb", 'mkdir -p "$3/usr/bin"; cp "$PATH/packaged" "$3/usr/bin/dieharder"'
    )
    assert len(get_dieharder(tools)) == 1
    assert get_dieharder(tools) == []
    moved = tools.with_name("a project").rename(tools.with_name("moved"))
    assert subprocess.check_output([moved / LAUNCHER, "-d", "0"]) == b"-d 0\n"
