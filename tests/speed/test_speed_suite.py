"""The speed suite: what it plans, what it refuses, and how it reads `openssl speed`."""

from types import SimpleNamespace

import pytest

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab.suites.speed.points import SpeedPoint, workloads
from aeslab.suites.speed.program import mask_warnings, parse_rate
from aeslab.suites.speed.settings import SpeedSettings
from aeslab_report import load
from aeslab_runs import read_run
from support import refusal
from support.runs import run_suites

SIX_SIZES = {16, 64, 256, 1024, 8192, 16384}
PATHS = {f"aes-256-cbc@{name}" for name in ("openssl", "openssl-simd", "openssl-table")}


def planned(profile, **overrides):
    plan = plan_run(Lab(load_profile(profile, overrides), 1), ["speed"])
    assert all(task.exclusive for task in plan.tasks)
    return {t.name: [SpeedPoint(*fields) for fields in t.params["points"]] for t in plan.tasks}


def test_a_run_gives_one_row_with_an_interval_for_each_point(tmp_path):
    settings = {"sizes": [16, 1024], "repeat_seconds": 0.001, "scaling": False}
    run = run_suites(tmp_path / "run", "speed", subjects=["aes-128-ctr@table"], speed=settings)
    table = load(run)["speed"]
    assert sorted(zip(table["direction"], table["size_bytes"], strict=True)) == [
        (direction, size) for direction in ("decrypt", "encrypt") for size in (16, 1024)
    ]
    assert (table["repeats"] == 5).all()
    assert (table["mb_per_s_low"] < table["mb_per_s"]).all()
    assert (table["mb_per_s"] < table["mb_per_s_high"]).all()
    assert (table["cycles_per_byte"] > 0).all()


def test_quick_adds_openssl_and_paper_runs_the_program_at_every_size(require_tool):
    require_tool("openssl")
    quick, paper = planned("quick"), planned("paper")
    assert {point.subject for point in quick["loops"]} >= PATHS
    assert {point.size_bytes for point in quick["loops"]} == SIX_SIZES
    assert {p.subject for p in quick["openssl-speed"]} == PATHS - {"aes-256-cbc@openssl-simd"}
    assert {(p.subject, p.size_bytes) for p in paper["openssl-speed"]} == {
        (subject, size) for subject in PATHS for size in SIX_SIZES
    }


def test_chosen_subjects_get_no_company():
    plan = planned("quick", subjects=["aes-128-ctr@table"])
    assert {point.subject for points in plan.values() for point in points} == {"aes-128-ctr@table"}


def test_threads_double_up_to_the_cpus_at_the_largest_size():
    settings = SpeedSettings(sizes=(64, 16), directions=("encrypt",), threads=(1, 12))
    shapes = [(load.threads, load.size_bytes) for load in workloads(settings, cpus=6)]
    assert shapes == [(1, 16), (1, 64), (2, 64), (4, 64), (6, 64)]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("sizes=[16, 17]", "cannot take 17 bytes"),
        ("sizes=[1000000000]", "speed.sizes"),
        ("repeats=4", "speed.repeats"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, setting, words):
    options = ["--only", "speed", "--subject", "aes-256-cbc@table", "--set", f"speed.{setting}"]
    assert words in refusal("run", *options, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_counter_mode_takes_any_size():
    plan = planned("smoke", subjects=["aes-128-ctr@table"], speed={"sizes": [17]})
    assert {point.size_bytes for point in plan["loops"]} == {17}


@pytest.mark.parametrize(
    ("version", "rate"),
    [("1.1.1w", 6341683200.0), ("3.0.22", 5128845784.62), ("4.0.1", 6570048000.0)],
)
def test_the_output_of_each_version_is_read_and_its_errors_are_noticed(shared, version, rate):
    def output(case):
        folder = shared / "study/openssl-speed"
        return [(folder / f"{version}-{case}.{end}").read_text() for end in ("stdout", "stderr")]

    assert parse_rate(*output("evp-cbc-decrypt-1024-mr"), 1024) == rate
    assert parse_rate(*output("evp-cbc-mr"), 16) < parse_rate(*output("evp-cbc-mr"), 16384)
    with pytest.raises(AeslabError, match="no speed for 64 bytes"):
        parse_rate(*output("evp-cbc-decrypt-1024-mr"), 64)
    with pytest.raises(AeslabError):
        parse_rate(*output("evp-cbc-17-human"), 17)


def test_a_printed_speed_is_not_believed_after_an_error():
    with pytest.raises(AeslabError, match="wrong final block length"):
        parse_rate("+H:17\n+F:25:AES:1000.0\n", "4007:error:1C80:wrong final block length\n", 17)


@pytest.mark.parametrize(("masked_rate", "warnings"), [(250, 0), (880, 1)])
def test_a_masked_run_as_fast_as_the_unmasked_one_is_warned_of(masked_rate, warnings):
    rates = {"aes-256-cbc@openssl": 900, "aes-256-cbc@openssl-table": masked_rate}
    results = {
        SpeedPoint(subject, "encrypt", size): [SimpleNamespace(rate=rate if size > 16 else 50)] * 3
        for subject, rate in rates.items()
        for size in (16, 1024)
    }
    assert [each.code for each in mask_warnings(results)] == ["openssl-mask-no-effect"] * warnings


@pytest.mark.slow
def test_the_real_program_runs_three_times_and_its_output_is_kept(tmp_path, require_tool):
    require_tool("openssl")
    settings = {"sizes": [1024], "program_sizes": [1024], "scaling": False}
    run = run_suites(tmp_path / "run", "speed", subjects=["aes-256-cbc@openssl"], speed=settings)
    assert not read_run(run).failures()
    (row,) = load(run)["speed_openssl"].to_dict("records")
    assert (row["repeats"], row["size_bytes"]) == (3, 1024)
    assert [file.read_text().count("+F:") for file in run.rglob("openssl-speed.txt")] == [1] * 3
