"""What is missing, damaged or not comparable is told, and the rest is still reported."""

import json
import shutil
from dataclasses import replace

import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.content import Figure, Table
from aeslab_report.sections.identity import SECTION as IDENTITY
from aeslab_report.summary.answers import answers
from aeslab_report.summary.gaps import Gap, find_gaps, in_brief, without_paths
from aeslab_runs import Failure, RunWriter, Task, TaskOutput, read_run
from aeslab_runs import Table as RawTable
from support.reports import copy_run, pdf_page_one, study_with
from support.runs import STARTED, make_run


def of_kind(study, kind):
    return [gap for gap in find_gaps(study) if gap.kind == kind]


@pytest.mark.usefixtures("blank_figures")
def test_gaps_reach_page_one_their_section_and_the_appendix(small_run, tmp_path):
    run = read_run(copy_run(small_run, tmp_path / "run"))
    hashed, unfinished = [task for task in run.manifest.plan if task.suite == "identity"][:2]
    shutil.rmtree(run.task_folder(unfinished))
    with RunWriter(run.path) as writer:
        writer.claim(["identity"])
        failure = Failure(f"{tmp_path}/tool crashed\x1b")
        writer.store(hashed, TaskOutput(failures=[failure]), STARTED, 1)
    file = sorted(run.path.glob("tasks/avalanche*/*.csv"))[-1]
    lines = file.read_text().splitlines()
    file.write_text("\n".join([*lines[:4], "oops", *lines[5:]]))

    report = make_report(load(run.path))
    first = pdf_page_one(report.files["report.pdf"])
    main = report.files["report.html"].decode().partition("<main>")[2]
    body, appendix = main.rsplit("Gaps and warnings", 1)
    for text in (first, body, appendix):
        assert "avalanche_counts.csv,line5" in text.replace(" ", "")
        assert "tool crashed" in text
    assert all("The run stopped before it had finished" in text for text in (first, body))
    assert "these results are incomplete" in first
    assert "we chose not to measure" in body.lower()
    assert all(kind in appendix for kind in ("Not finished", "Skipped"))
    assert b"first-block" in report.files["tables/avalanche.csv"]
    assert not any(str(tmp_path).encode() in content for content in report.files.values())


def test_damage_is_found_in_a_table_that_no_section_reads(tmp_path):
    run = make_run(tmp_path / "run", "future", [(RawTable("future_rows", {"n": int}), [{"n": 1}])])
    next(run.glob("tasks/*/*.csv")).write_text("n\none\n")
    (gap,) = of_kind(load(run), "damaged")
    assert "future_rows.csv, line 2" in gap.reason


def test_a_damaged_manifest_costs_only_its_own_run(tiny_run, tmp_path):
    broken = copy_run(tiny_run, tmp_path / "broken")
    (broken / "manifest.json").write_text('{\n"a": 1,\n?')
    study = load(tiny_run, broken)
    assert list(study.hosts) == ["bench"]
    assert of_kind(study, "damaged")[0].reason.startswith("broken/manifest.json, line 3")


def test_a_host_that_delivered_nothing_is_told(tiny_run, tmp_path):
    copy_run(tiny_run, tmp_path / "01-local")
    (tmp_path / "hosts.json").write_text(json.dumps({"hosts": ["local", "ssh://pi"]}))
    (gap,) = of_kind(load(tmp_path), "failed")
    assert "host 2 of the run's 2" in gap.reason


def test_a_run_with_no_results_is_reported(tmp_path):
    run = make_run(tmp_path / "run", "none", [], plan=[Task("speed", "all", 1)])
    study = load(run)
    speed = next(each for each in answers(study) if each.topic == "speed")
    assert (speed.status, speed.verdict) == ("doubtful", "not finished")
    page = pdf_page_one(make_report(study).files["report.pdf"])
    assert "0 of 1 planned task finished" in page


def explode(*_):
    raise ZeroDivisionError("odd data")


@pytest.mark.parametrize(
    "breakage",
    [
        {"analyse": explode},
        {"findings": explode},
        {"compose": explode},
        {"compose": lambda _: [Figure("key", "Caption.", explode)]},
        {"compose": lambda _: [Table("key", "Caption.", ["a", "b"], [["1"]], "ll")]},
    ],
)
@pytest.mark.usefixtures("without_pdf")
def test_a_section_that_raises_is_shown_as_a_problem(tiny_run, monkeypatch, breakage):
    both = (replace(IDENTITY, title="Brittle", **breakage), IDENTITY)
    monkeypatch.setattr("aeslab_report.study.all_sections", lambda: both)
    monkeypatch.setattr("aeslab_report.render.document.overview", lambda _: None)  # Slow to draw.
    report = make_report(load(tiny_run))
    assert [gap.item for gap in report.gaps if gap.kind == "problem"] == ["Brittle"]
    page_one, _, body = report.files["report.html"].decode().partition("</header>")
    assert "An error in making this report left “Brittle” incomplete" in page_one
    assert "“Brittle” incomplete" in body.partition("The published studies</h2>")[0]
    assert "tables/identity.md" in report.files


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"profile": {"name": "paper"}}, "profile-differs", "paper on bench (2)"),
        ({"profile": {"identity": {"bytes": 16}}}, "profile-differs", "identity.bytes"),
        ({"tools": {"numpy": "1.0"}}, "tool-version-differs", "1.0 on bench (2)"),
        ({"aeslab_version": "9.9"}, "tool-version-differs", "9.9 on bench (2)"),
    ],
)
def test_runs_that_differ_are_warned_of(tiny_run, tmp_path, change, code, words):
    (gap,) = of_kind(load(tiny_run, copy_run(tiny_run, tmp_path / "b", **change)), "mismatch")
    assert gap.item == code
    assert words in gap.reason


def test_runs_from_two_commits_are_warned_of(tiny_run, tmp_path):
    runs = (copy_run(tiny_run, tmp_path / each, build={"commit": each * 40}) for each in "ab")
    (gap,) = of_kind(load(*runs), "mismatch")
    assert f"{'b' * 40} on bench (2)" in gap.reason


def test_equal_runs_of_one_name_are_kept_apart_without_a_warning(tiny_run, tmp_path):
    study = load(tiny_run, copy_run(tiny_run, tmp_path / "b", seed=2))
    assert set(study["identity"]["host"]) == {"bench", "bench (2)"}
    assert not of_kind(study, "mismatch")


def test_meters_of_different_scope_are_warned_of(tmp_path):
    scopes = {"a": "package", "b": "board"}
    energy = [{"host": host, "source": "measured", "scope": scopes[host]} for host in scopes]
    (gap,) = of_kind(study_with(tmp_path, {"energy": energy}, hosts=scopes), "mismatch")
    assert gap.reason == "The energy meter covers package on a; board on b."


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot open /home/ann/x.bin: gone", "cannot open x.bin: gone"),
        ("--profile=/srv/a/p.toml", "--profile=p.toml"),
        ("chmod a+r /sys/class/powercap/x", "chmod a+r /sys/class/powercap/x"),
        ("ssh://pi/x in MB/s, J/GB/s", "ssh://pi/x in MB/s, J/GB/s"),
    ],
)
def test_private_paths_are_cut(text, shown):
    assert without_paths(text) == shown


def test_a_suite_is_never_called_skipped_where_it_ran(tmp_path):
    study = study_with(tmp_path, {}, hosts=("a", "b"))
    pairs = [("a", "nist"), ("b", "speed"), ("a", "margin"), ("b", "margin")]
    skips = [Gap("skipped", host, suite, "", "not chosen", "") for host, suite in pairs]
    assert (
        in_brief(study, skips)
        == "nist on a, and speed on b, and margin on every host (not chosen)."
    )
