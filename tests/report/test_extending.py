"""A new battery, mode or back end needs no edit in the rest of the analysis."""

import json
import math
import sys
from types import SimpleNamespace

import pytest

from aeslab_report import load, sections
from aeslab_report.build import make_report
from aeslab_report.content import Figure, Finding, Paragraph
from aeslab_report.dataset import by_host
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from aeslab_report.render.terminal import print_summary
from aeslab_report.sections import avalanche
from aeslab_report.sections.base import STATUSES, battery_section, failed_ciphers
from aeslab_report.summary.answers import answers
from aeslab_runs import Failure, RunWriter, Table, Task, TaskOutput
from aeslab_runs.raw_tables import RAW_TABLES
from support import STORED_RUN
from support.reports import copy_run, stored_study
from support.runs import STARTED
from support.timings import AESNI, TABLE, speed_run

TOY_ROWS = Table("toy_rows", {"subject": str, "verdict": str})
TOY_TASK = {"suite": "toy", "name": "all", "expected_seconds": 1}


def toy_findings(study):
    for host, rows in by_host(study["toy"]):
        verdict, failed = rows["verdict"].iloc[0], failed_ciphers(rows, "failed the toy battery")
        yield Finding(host, "randomness", "Toy", STATUSES[verdict], verdict, "A toy.", failed)


TOY = battery_section(
    "Toy battery",
    "toy",
    analyse=lambda study: {"toy": study.observations("toy_rows")},
    compose=lambda study: [Paragraph("What the toy saw.")],
    findings=toy_findings,
)


@pytest.fixture
def toy_study(tmp_path, monkeypatch):
    """Registers the toy section, and makes a study with speeds and the toy's output."""
    monkeypatch.setitem(sys.modules, f"{sections.__name__}.toy", SimpleNamespace(SECTION=TOY))
    monkeypatch.setattr("aeslab_report.dataset.RAW_TABLES", {*RAW_TABLES, "toy_rows"})
    monkeypatch.setattr(sections, "SECTION_MODULES", (*sections.SECTION_MODULES, "toy"))

    def make(output):
        run = speed_run(tmp_path / "speed", {TABLE: [100, 101] * 3, AESNI: [800, 801] * 3})
        plan = json.loads((run / "manifest.json").read_text())["plan"]
        run = copy_run(run, tmp_path / "run", plan=[*plan, TOY_TASK])
        with RunWriter(run) as writer:
            writer.store(Task(**TOY_TASK), output, STARTED, 1)
        return load(run)

    return make


@pytest.mark.usefixtures("text_only")
def test_a_new_battery_is_reported_and_rules_a_cipher_out(toy_study, capsys):
    output = TaskOutput()
    output.add(TOY_ROWS, subject=TABLE, verdict="fail")
    study = toy_study(output)
    files = make_report(study).files
    choice = json.loads(files["summary.json"])["findings"][0]
    assert list(choice) == ["host", "topic", "label", "status", "verdict", "sentence", "subject"]
    assert choice["verdict"] == "nothing fit to advise"
    assert "aes-256-cbc@aesni (failed the toy battery)" in choice["sentence"]
    page_one, _, body = files["report.html"].decode().partition("</header>")
    assert "found a flaw in AES-256-CBC" in page_one
    assert "A toy." in body.partition("Limitations</h2>")[0]
    assert "What the toy saw." in body
    assert files["tables/toy.csv"].decode() == f"host,subject,verdict\ntest,{TABLE},fail\n"
    print_summary(study)
    assert "A toy." in capsys.readouterr().out


def test_the_digest_says_why_a_new_battery_has_no_answer(toy_study):
    study = toy_study(TaskOutput(failures=[Failure("the toy broke")]))
    (answer,) = [each for each in answers(study) if each.topic == "randomness"]
    assert (answer.status, answer.sentence) == ("bad", "Failed: the toy broke.")


def stored_run_with(folder, *suites, **fields):
    plan = json.loads((STORED_RUN / "manifest.json").read_text())["plan"]
    kept = [task for task in plan if task["suite"] in suites]
    return load(copy_run(STORED_RUN, folder / "run", plan=kept, **fields))


@pytest.mark.usefixtures("text_only")
def test_an_unknown_mode_gets_no_expectation_and_no_verdict(tmp_path):
    (host,) = stored_study().hosts.values()
    known = host.run.manifest.subjects
    toys = {name: own | {"mode": "toy"} for name, own in known.items() if own["mode"] == "cbc"}
    study = stored_run_with(tmp_path, "avalanche", "distribution", subjects=toys)
    words = study.rows("distribution", role="subject")
    assert {*study["avalanche"]["verdict"], *words["verdict"]} == {"no-expectation"}
    assert all(
        map(math.isnan, [*study["avalanche"]["expected_percent"], *words["ideal_entropy_bits"]])
    )
    assert [(each.verdict, each.rules_out) for each in study.findings[:2]] == [
        ("not judged", ())
    ] * 2
    page = make_report(study).files["report.html"].decode()
    assert study.problems == []
    assert "In ECB" not in page
    (figure,) = [block for block in avalanche.compose(study) if isinstance(block, Figure)]
    assert "Bits changed" in draw(figure, Labels([]))


def test_the_back_ends_of_an_earlier_release_get_their_role_and_lanes():
    (host,) = stored_study().hosts.values()
    assert all("role" not in entry for entry in host.run.manifest.build["backends"])
    assert [(each.name, each.role, each.lanes) for each in host.backends] == [
        ("table", "table", 1),
        ("aesni", "hardware", 1),
        ("vaes256", "hardware", 2),
        ("vaes512", "hardware", 4),
        ("armv8", "hardware", 1),
    ]


@pytest.mark.parametrize(
    ("facts", "lacking"),
    [
        ({}, {"AES instructions", "VAES"}),
        ({"role": "table", "lanes": 4}, {"AES instructions", "VAES"}),
        ({"role": "hardware", "lanes": 1}, {"VAES"}),
        ({"role": "hardware", "lanes": 2}, set()),
    ],
)
def test_the_manifest_says_what_a_back_end_is(tmp_path, facts, lacking):
    build = {"backends": [{"name": "toy", "available": True, "architecture": "any", **facts}]}
    speeds = {TABLE: [100] * 5}
    timed = speed_run(tmp_path / "run", speeds, build=build)
    reasons = set(load(timed)["claims"]["reason"])
    assert {
        name for name in ("AES instructions", "VAES") if f"the CPU lacks {name}" in reasons
    } == lacking
