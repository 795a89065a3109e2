"""The paper's shape, and that each sentence follows from what the runs hold."""

import hashlib
import html
import json
import re
import shutil

import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.paper import write_paper
from aeslab_report.paper.references import WORKS
from aeslab_report.sections import architectures
from aeslab_report.sections.base import CHAPTERS
from aeslab_runs import read_run
from support import ROOT, STORED_RUN
from support.in_process import call
from support.leaks import trace_tables
from support.packets import packets_run
from support.reports import copy_run, latex_complaints, pdf_pages
from support.timings import OPENSSL, OPENSSL_TABLE, metered_run, speed_run

EXAMPLE = [ROOT / "reports/example" / name for name in ("run", "board")]
JARGON = (
    r"@|\|t\||p-value|starred|WEAK|\baesni\b|vaes\d|armv8|openssl-|\w+/\w+|\w_\w|\bsubject|\bnan\b"
)
GCM = {name: f"aes-256-gcm@{name}" for name in ("openssl", "nettle", "wolfssl")}


def paper_of(*runs):
    """The text of page one and of each chapter, by title."""
    report = make_report(load(*runs))
    assert [gap for gap in report.gaps if gap.kind == "problem"] == []
    page = report.files["report.html"].decode().partition("<body>")[2]
    page = re.sub(r"<nav.*?</nav>", "", page, flags=re.DOTALL)
    first, *rest = re.split(r"<h2[^>]*>(?:[^<]*&ensp;)?([^<]*)</h2>", page)
    parts = {"Page one": first, **dict(zip(rest[::2], rest[1::2], strict=True))}
    bare = {title: re.sub(r"<[^>]*>", " ", text) for title, text in parts.items()}
    return {title: " ".join(html.unescape(text).split()) for title, text in bare.items()}


@pytest.mark.slow
@pytest.mark.parametrize("runs", [EXAMPLE[:1], EXAMPLE, EXAMPLE[:1] * 2, [STORED_RUN]])
def test_the_conclusion_comes_by_page_12_and_the_tables_fit(runs, tmp_path, require_tool):
    files = make_report(load(*runs)).files
    pages = pdf_pages(files["report.pdf"])
    assert all(part in pages[0] for part in ("Abstract.", "Figure 1.", "Not measured."))
    assert not re.search(JARGON, pages[0])
    assert any("All of this holds only" in page for page in pages[:12])
    tables = [data.decode() for name, data in files.items() if name.endswith(".tex")]
    for options in ("", "12pt,a4paper"):
        assert latex_complaints(require_tool("pdflatex"), tables, tmp_path, options) == []


@pytest.mark.slow
def test_the_examples_pdf_is_what_this_code_makes():
    made = make_report(load(*EXAMPLE)).files["report.pdf"]
    stored = (ROOT / "reports/example/report.pdf").read_bytes()
    assert pdf_pages(made) == pdf_pages(stored)
    assert hashlib.sha256(made).hexdigest() == hashlib.sha256(stored).hexdigest()


@pytest.mark.usefixtures("text_only")
class TestText:
    def test_the_order_and_the_references(self):
        paper = paper_of(STORED_RUN)
        closing = ["Limitations", "Conclusion", "References"]
        assert list(paper)[:11] == ["Page one", "Set-up and method", *CHAPTERS, *closing]
        references, text = paper.pop("References"), " ".join(paper.values())
        assert {name for name in WORKS if name in references} == {n for n in WORKS if n in text}
        assert "FIPS 197" in references
        assert "RFC 8439" not in references
        assert "no results on the choice of library" in paper["Page one"]
        assert "sensor was simulated" in paper["Page one"]
        assert "not recorded" in paper["Provenance"]
        assert "Avoid" not in paper["Conclusion"]
        assert "only for comparison, secrets leak in aeslab (lookup tables)" in paper["Conclusion"]
        assert "Joules with tables" not in paper["What AES instructions buy"]

    def test_a_single_suite_concludes_nothing_else(self, tiny_run):
        paper = paper_of(tiny_run)
        assert all(re.match("This study|No result", paper[chapter]) for chapter in CHAPTERS)
        assert paper["Conclusion"] == "The results support no conclusion."
        lacking = "no results on the choice of library, speed, energy, leaks and randomness"
        assert lacking in paper["Page one"]

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "suite", sorted({task.suite for task in read_run(EXAMPLE[0]).manifest.plan})
    )
    @pytest.mark.parametrize("is_kept", [True, False], ids=["alone", "lost"])
    def test_any_suite_may_be_the_only_one_or_be_lost(self, suite, is_kept, tmp_path):
        run = read_run(copy_run(EXAMPLE[0], tmp_path / "run"))
        for task in run.manifest.plan:
            if (task.suite == suite) != is_kept:
                shutil.rmtree(run.task_folder(task))
        paper = paper_of(run.path)
        assert "these results are incomplete" in paper["Page one"]
        assert "these results are incomplete" in paper["Conclusion"]
        assert not re.search(JARGON, paper["Page one"])
        assert all(len(paper[chapter]) > 40 for chapter in CHAPTERS)
        assert ("We advise" in paper["Page one"]) == ((suite == "packets") == is_kept)
        has_leaks = (suite in ("trace", "leakage")) or not is_kept
        assert ("We found" in paper["Page one"]) == has_leaks

    def test_a_leak_is_told_by_library_and_host(self, tmp_path):
        def run(label, **leaks):
            outcomes = {subject: leaks.get(name, {}) for name, subject in GCM.items()}
            times, tables = dict.fromkeys(outcomes, 100), trace_tables(outcomes)
            return packets_run(tmp_path / label, times, label=label, tables=tables)

        leak = {"encrypt": "leak"}
        x86 = run("desk", wolfssl=leak, nettle={"key-setup": "leak"})
        first = paper_of(x86, run("pi", wolfssl=leak))["Page one"]
        assert "a leak with every message in wolfssl." in first
        assert "In nettle (on desk) we found a leak when a key is set" in first
        assert "no leak in nettle (on pi) and openssl." in first
        assert "provisional" not in first

    @pytest.mark.parametrize(
        ("traced", "said"),
        [
            ({"chacha20-poly1305": ""}, "no leak in nettle’s ChaCha20."),
            ({"aes-128-gcm": "leak", "aes-256-gcm": ""}, "message in nettle’s AES-128-GCM."),
            ({"aes-256-xts": "leak"}, "message in nettle’s AES-XTS."),
            ({"aes-256-xts": "leak"}, "No library is fit to advise for disks."),
        ],
    )
    def test_a_leak_test_speaks_only_for_its_own_ciphers(self, tmp_path, traced, said):
        outcomes = {f"{cipher}@nettle": {"encrypt": each} for cipher, each in traced.items()}
        times = dict.fromkeys([GCM["nettle"], *outcomes], 100)
        run = packets_run(tmp_path / "run", times, tables=trace_tables(outcomes))
        assert said in paper_of(run)["Page one"]

    def test_a_leak_test_speaks_only_for_its_own_host(self, tmp_path):
        times, tables = {GCM["nettle"]: 100}, trace_tables({GCM["nettle"]: {}})
        desk = packets_run(tmp_path / "desk", times, label="desk", tables=tables)
        first = paper_of(desk, packets_run(tmp_path / "pi", times, label="pi"))["Page one"]
        assert "no leak in nettle (on desk)." in first
        assert "On pi, the advice is provisional" in first

    def test_a_timing_is_never_said_of_an_emulated_host(self, tmp_path):
        speeds = {OPENSSL: [800] * 3, OPENSSL_TABLE: [100] * 3}
        runs = (speed_run(tmp_path / n, speeds, label=n, emulated=n == "e") for n in "abcde")
        chapter = paper_of(*runs, STORED_RUN)["What AES instructions buy"]
        assert "On every real host but sample, the processor" in chapter

    def test_hosts_that_differ_in_reach_are_named(self):
        chapter = paper_of(EXAMPLE[0], STORED_RUN)["Does it look random?"]
        assert "no higher count that was tried (on epyc-zen5)." in chapter
        assert "the counts between were not tried (on sample)." in chapter

    def test_a_ratio_within_the_noise_is_not_stated_as_a_fact(self, tmp_path):
        times = {GCM["openssl"]: [100, 130, 80, 120, 90], GCM["nettle"]: [120, 80, 110, 85, 100]}
        assert "too uncertain" in paper_of(packets_run(tmp_path / "a", times))["Page one"]
        speeds = {OPENSSL: [800, 50, 400], OPENSSL_TABLE: [100, 300, 90]}
        paper = paper_of(speed_run(tmp_path / "b", speeds))
        assert all("too uncertain" in paper[part] for part in ("Page one", "Conclusion"))

    def test_a_negative_saving_is_a_cost(self, tmp_path):
        run = metered_run(tmp_path / "run", {OPENSSL: {1024: 100}, OPENSSL_TABLE: {1024: 200}})
        assert "AES instructions add 100% to the energy" in paper_of(run)["Conclusion"]

    def test_a_file_of_bits_is_no_cipher(self, tmp_path):
        (bits := tmp_path / "zeros.bin").write_bytes(bytes(250_000))
        call("nist", bits, "--out", tmp_path / "run", status=1)
        first = paper_of(tmp_path / "run")["Page one"]
        assert first.startswith("A test of randomness")
        assert "Tests of the data found a flaw in zeros.bin." in first

    def test_untested_advice_and_estimates_say_so(self, tmp_path):
        first = paper_of(packets_run(tmp_path / "run", dict.fromkeys(GCM.values(), 100)))[
            "Page one"
        ]
        assert re.search("Estimated energy.*0.12 to 0.64 µJ.*not tested", first)
        assert "No meter measured energy" in first
        assert "The advice is provisional" in first

    def test_a_study_without_aes_is_not_named_for_it(self, tmp_path):
        paper = paper_of(packets_run(tmp_path / "run", {"toy@custom": 100}))
        assert paper["Page one"].startswith("A new cipher: security, speed and energy")

    def test_provenance_has_each_version_hash_and_mask(self):
        provenance = paper_of(*EXAMPLE)["Provenance"]
        for run in map(read_run, EXAMPLE):
            assert re.fullmatch("[0-9a-f]{40}", run.manifest.build["commit"])
            assert run.manifest.build["commit"] in provenance
            for subject in run.manifest.subjects.values():
                facts = (subject.get(key) for key in ("version", "library_sha256", "mask"))
                assert all(fact in provenance for fact in filter(None, facts))

    def test_every_released_table_and_figure_remains(self):
        released = (ROOT / "tests/compatibility/report-files-v1.txt").read_text().split()
        files = make_report(load(STORED_RUN)).files
        assert [name for name in released if name not in files] == []
        assert json.loads(files["summary.json"])["format_version"] == 1


SPEEDS = {OPENSSL: {1024: 800}, OPENSSL_TABLE: {1024: 100}}
HALF = {OPENSSL: {1024: 400}, OPENSSL_TABLE: {1024: 50}}


def x86_and_arm(folder, **arm):
    laptop = metered_run(folder / "a", SPEEDS, label="laptop", watts=8)
    arm = {"label": "pi", "hertz": 1e9, "watts": 1, "architecture": "aarch64", **arm}
    return load(metered_run(folder / "b", HALF, **arm), laptop)


def test_arm_is_set_against_x86_for_each_core_cycle_and_joule(tmp_path):
    study = x86_and_arm(tmp_path)
    (row,) = study.rows("architectures_work", host="pi", subject=OPENSSL).to_dict("records")
    ratios = [row[f"{kind}_ratio"] for kind in ("core", "cycle", "joule")]
    assert (row["baseline_host"], ratios) == ("laptop", pytest.approx([0.5, 1.5, 4], rel=1e-4))
    assert "for each joule on pi (ARM) is 4.0 times" in architectures.answer(study).abstract


def test_joules_of_unlike_scopes_are_not_compared(tmp_path):
    study = x86_and_arm(tmp_path, scope="board")
    assert study["architectures_work"]["joule_ratio"].isna().all()
    said = architectures.answer(study)
    assert "joule" not in said.abstract + next(architectures.compose(study)).caption.lower()
    assert "they cover board on pi and package on laptop" in said.opening[0]


def test_an_emulated_host_is_compared_in_nothing_that_is_timed(tmp_path):
    study = x86_and_arm(tmp_path, emulated=True)
    assert "architectures_work" not in study
    assert set(study["gain"]["host"]) == set(study["gain_energy"]["host"]) == {"laptop"}
    assert "no real ARM processor took part" in " ".join(write_paper(study).abstract([]))
