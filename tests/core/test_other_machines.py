"""A whole run gives the same results with a comma-decimal locale and one CPU."""

import json
import os
import subprocess

import pytest

from support import aeslab, missing
from support.runs import observations

GERMAN = {"LC_ALL": "de_DE.UTF-8"}
NOT_TIMINGS = ("identity", "avalanche", "distribution", "nist")


@pytest.mark.slow
def test_one_cpu_and_a_decimal_comma(tmp_path):
    if subprocess.check_output(["locale", "decimal_point"], env=os.environ | GERMAN) != b",\n":
        missing("the de_DE.UTF-8 locale is not installed")
    smoke = ("run", "--profile=smoke", "--seed=3", "--out")
    aeslab(*smoke, tmp_path / "usual")
    one_cpu = ("taskset", "--cpu-list", max(os.sched_getaffinity(0)))
    aeslab(*smoke, tmp_path / "other", "--report", under=one_cpu, env=GERMAN)
    assert json.loads((tmp_path / "other/manifest.json").read_bytes())["host"]["cpus"] == 1
    usual, other = (observations(tmp_path / name) for name in ("usual", "other"))
    assert usual.keys() == other.keys()
    assert usual["dieharder_rows"]["p_value"] == other["dieharder_rows"]["p_value"]
    assert all(usual[name] == other[name] for name in usual if name.startswith(NOT_TIMINGS))
