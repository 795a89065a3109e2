"""`aeslab run --only trace --strict`, as a user runs it."""

import re
import shutil
import subprocess

import pytest

from aeslab_runs import read_run
from support import ROOT, aeslab, hardware_backends, refusal
from support.plugins import HEADERS
from support.traces import planted_profile, require_ptrace


def gate(folder, *words, status, **options):
    require_ptrace()
    words = ["run", "--only=trace", "--strict", "--out", folder / "run", *words]
    done = aeslab(*words, status=status, **options)
    assert done.stdout.splitlines()[-1] == str(folder / "run")
    return [line for line in done.stderr.splitlines() if "--strict" in line], done


@pytest.mark.parametrize(
    ("plant", "status", "said"),
    [("NONE", 0, None), ("SCHEDULE_TABLE", 1, "in large_lookup"), ("THREAD", 3, "a thread")],
)
def test_the_status_says_whether_it_leaks(tmp_path, plant, status, said):
    lines, _ = gate(tmp_path, "--profile", planted_profile(tmp_path, plant), status=status)
    assert [said in line for line in lines] == ([True] if said else [])
    aeslab("run", "--resume", "--out", tmp_path / "run", status=0)
    aeslab("run", "--resume", "--strict", "--out", tmp_path / "run", status=status)


def test_the_manuals_example(tmp_path):
    manual = (ROOT / "docs/leakage.md").read_text()
    old, new = re.findall(r"^[-+]( +b\.x = .*)$", manual, re.MULTILINE)
    source = shutil.copytree(ROOT / "examples/speck", tmp_path / "speck") / "speck.c"
    shutil.copy(HEADERS / "aeslab_plugin.h", source.parent)
    make = ["make", "-sB", "-C", source.parent, "HEADERS=."]
    words = "--profile", source.with_name("profile.toml"), "--subject=speck"
    subprocess.run(make, check=True)
    gate(tmp_path / "a", *words, status=0)
    source.write_text(source.read_text().replace(old, new))
    subprocess.run(make, check=True)
    ((line,), _) = gate(tmp_path / "b", *words, status=1)
    place = re.search(r"speck\.c:\d+", line)[0]
    assert place in manual
    assert source.read_text().splitlines()[int(place[8:]) - 1] == new


@pytest.mark.parametrize("how", ["refuse", "kill"])
def test_without_ptrace_the_suite_is_skipped_with_the_fix(tmp_path, how):
    sandbox = tmp_path / "sandbox"
    subprocess.run(["cc", "-o", sandbox, ROOT / "tests/support/without_ptrace.c"], check=True)
    words = "run", "--only=trace", "--subject=aes-128-cbc@table", "--out", tmp_path / "run"
    done = aeslab(*words, under=(sandbox, how), cwd=tmp_path, status=2)
    assert re.search("skipped trace: ptrace cannot .*ptrace_scope.*SYS_PTRACE", done.stderr)
    assert read_run(tmp_path / "run").manifest.plan == []
    aeslab(*words, "--resume", "--strict", status=3)


def test_a_command_cannot_pass_the_gate(tmp_path):
    words = "--profile", tmp_path / "p.toml"
    table = 'command = ["cat", "{key}"]\nmode = "stream"\nkey_bytes = 16\niv_bytes = 0\n'
    words[1].write_text(f'subjects = ["mine"]\n[ciphers.mine]\n{table}')
    (line,), _ = gate(tmp_path, *words, status=3)
    assert "Skipped trace of mine@custom: it is a command" in line
    words[1].write_text(f"[ciphers.mine]\n{table}")
    for_the_suite = '--set=trace.subjects=["aes-128-ecb@auto", "mine"]'
    gate(tmp_path / "b", *words, for_the_suite, status=3 if hardware_backends() else 1)


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("trace.secrets=1", "trace.secrets"),
        ("trace.sizes=[]", "trace.sizes"),
        ("trace.longer_sizes=[100000]", "trace.longer_sizes"),
        ('trace.ciphers=["aes-256-gmc"]', "did you mean aes-256-gcm"),
    ],
)
def test_bad_settings_are_refused(tmp_path, setting, said):
    require_ptrace()
    assert said in refusal("run", "--only=trace", "--set", setting, "--out", tmp_path / "run")
