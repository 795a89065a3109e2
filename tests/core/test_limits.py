"""Each limit in docs/commands.md gives one line that names it, under a cap on memory and time."""

import os
import resource
import shutil
import subprocess

import pytest

from aeslab.errors import InputError
from aeslab.run.profile import load_profile, parse_assignment, profile_to_json
from aeslab_report.mismatches import flattened
from support import STORED_RUN, refusal

HUGE = 10**18
CAPS = ((resource.RLIMIT_DATA, 800_000_000), (resource.RLIMIT_CPU, 20))


def capped():
    for kind, limit in CAPS:
        resource.setrlimit(kind, (limit, limit))


@pytest.fixture
def refused(tmp_path, tmp_path_factory):
    # Should the limit on hosts ever fail, this ssh reaches nothing.
    programs = tmp_path_factory.mktemp("programs")
    (programs / "ssh").symlink_to(shutil.which("false"))
    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    def run(*words):
        line = refusal(*words, cwd=tmp_path, env=env, limits=CAPS)
        assert list(tmp_path.iterdir()) == []
        return line

    return run


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (("run", "--profile", "/dev/zero"), "1,000,000 bytes"),
        (("run", "--jobs", HUGE), "1,024"),
        (("run", "--seed", 2**63), "9,223,372,036,854,775,807"),
        (("run", "--label", "x" * 201), "200"),
        (("run", *[f"--subject=aes-256-ctr@table/rounds={n}" for n in range(257)]), "256"),
        (("run", *[f"--host=ssh://host{n}.invalid" for n in range(65)]), "64"),
        (("nist", "/dev/zero", "--bits", HUGE), "16,777,216"),
        (("nist", "/dev/zero", "--sequences", HUGE), "10,000,000"),
        (("meter-log", "/dev/zero"), "250,000,000 bytes"),
        (("report", *[STORED_RUN] * 65, "--out", "report"), "64 runs"),
        (("energy", "--runs", HUGE, "--", "true"), "--runs"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_an_option_or_file_past_its_limit(refused, words, limit):
    assert limit in refused(*words)


def numeric_settings():
    for name, value in flattened(profile_to_json(load_profile("paper"))):
        if type(value) in (int, float):
            yield name, HUGE
        elif isinstance(value, list) and value and type(value[0]) is int:
            yield name, [HUGE]
            yield name, [value[0]] * 1000


def test_every_numeric_setting_has_a_limit():
    cases = list(numeric_settings())
    assert len(cases) > 50
    for name, value in cases:
        with pytest.raises(InputError, match=name.rpartition(".")[2]):
            load_profile("paper", parse_assignment(f"{name}={value}"))


@pytest.mark.parametrize("option", ["--size", "--streams", "--threads", "--misalign"])
def test_a_benchmark_past_its_limit(aestool, option):
    words = [aestool, "bench", "--mode=cbc", option, str(HUGE)]
    done = subprocess.run(words, capture_output=True, text=True, preexec_fn=capped)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert option in done.stderr
