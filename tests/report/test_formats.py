"""Every format says the same, and users' text stays text in each."""

import csv
import html
import io
import json
import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from pypdf import PdfReader

from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.content import Figure, Table
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from aeslab_report.render.latex import as_latex
from aeslab_report.render.tables import as_csv, as_markdown
from support.reports import copy_run, pdf_pages
from support.runs import observations

LABELS = ["=1+1", "<script>", '#read("x")', "$a_b$", "Büro 東京", r"a|b & 5% \x"]


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


@pytest.fixture(scope="module")
def awkward(tiny_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    runs = [copy_run(tiny_run, folder / str(n), label=label) for n, label in enumerate(LABELS)]
    return make_report(load(*runs), "<b>*Title*</b>", "#author")


def test_the_pdf_has_metadata_contents_bookmarks_and_page_numbers(small_report):
    content = small_report.files["report.pdf"]
    reader, pages = PdfReader(io.BytesIO(content)), pdf_pages(content)
    assert (reader.metadata.title, reader.metadata.author) == ("A title", "An author")
    bookmarks = " ".join(entry.title for entry in reader.outline if not isinstance(entry, list))
    assert re.search("Summary.*Set-up.*What to ship.*Conclusion.*References.*Provenance", bookmarks)
    assert pages[1].startswith("Contents")
    assert all(f"{n} of {len(pages)}" in page for n, page in enumerate(pages, start=1))
    assert "aeslab run" in " ".join(pages)


def test_figures_are_vectors_with_text_and_have_files(small_report):
    assert "Bits changed (%)" in " ".join(pdf_pages(small_report.files["report.pdf"]))
    assert "Bits changed (%)" in pdf_pages(small_report.files["figures/avalanche.pdf"])[0]
    assert b">Bits changed (%)</text>" in small_report.files["figures/avalanche.svg"]


def test_numbers_match_the_raw_counts_in_every_format(small_run, small_report):
    raw = observations(small_run)["avalanche_counts"]
    rows = [dict(zip(raw, cells, strict=True)) for cells in zip(*raw.values(), strict=True)]
    own = [r for r in rows if (r["subject"], r["flip"]) == ("aes-256-cbc@table", "anywhere")]
    bits = sum(r["changed_bits"] * r["trials"] for r in own) / sum(r["trials"] for r in own)
    percent = 100 * bits / 8192
    files = small_report.files
    (tidy,) = [
        row
        for row in csv_rows(files["tables/avalanche.csv"])
        if (row["subject"], row["flip"]) == ("aes-256-cbc@table", "anywhere")
    ]
    assert float(tidy["mean_percent"]) == pytest.approx(percent)
    # Of 64 blocks, 32.5 are renewed on average, and half of their bits change.
    assert float(tidy["expected_percent"]) == pytest.approx(100 * 32.5 / 64 / 2)
    texts = [
        files[n].decode() for n in ("report.html", "tables/avalanche.md", "tables/avalanche.tex")
    ]
    for text in [*texts, " ".join(pdf_pages(files["report.pdf"]))]:
        assert f"{percent:.1f} (" in text


def test_summary_json_has_the_papers_sentences(small_report):
    summary = json.loads(small_report.files["summary.json"])
    pages = [page.replace(" ", "") for page in pdf_pages(small_report.files["report.pdf"])]
    assert [host["host"] for host in summary["hosts"]] == ["bench"]
    assert {"speed", "energy", "leakage", "diffusion"} <= {f["topic"] for f in summary["findings"]}
    assert summary["abstract"].replace(" ", "") in pages[0]
    assert all(each.replace(" ", "") in "".join(pages) for each in summary["conclusion"].split("."))
    web = html.unescape(small_report.files["report.html"].decode())
    assert all(finding["sentence"] in web for finding in summary["findings"])
    assert set(summary["tables"].values()) <= set(small_report.files)


def test_the_web_page_needs_nothing_else_and_its_links_lead_somewhere(small_report):
    page = small_report.files["report.html"].decode()
    targets = re.findall(r'(?:src|href)="([^"]*)"', page)
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}
    assert targets
    assert all(target.startswith("data:") or target in anchors for target in targets)
    assert not re.search(r"<script|<link|url\(|@import", page)


@pytest.mark.parametrize("label", LABELS)
def test_a_label_stays_text(awkward, label):
    assert label.removesuffix(" 東京") in pdf_pages(awkward.files["report.pdf"])[1]
    page = awkward.files["report.html"].decode()
    assert label in html.unescape(page)
    assert "<script" not in page
    assert "<b>*Title" not in page
    hosts = {row["host"] for row in csv_rows(awkward.files["tables/identity.csv"])}
    assert ("'=1+1" if label == "=1+1" else label) in hosts
    svg = draw(Figure("key", "", lambda canvas: canvas.suptitle(label)), Labels([label]))
    assert label in ElementTree.fromstring(svg).itertext()


def test_a_glyph_that_cannot_be_drawn_gives_a_warning(awkward, small_report):
    (warning,) = [gap for gap in awkward.gaps if gap.item == "missing-glyph"]
    assert re.findall(r"U\+(\w+)", warning.reason) == ["4EAC", "6771"]
    assert "U+6771" in " ".join(pdf_pages(awkward.files["report.pdf"]))
    assert "missing-glyph" not in [gap.item for gap in small_report.gaps]


def test_latex_and_markdown_escape_cells():
    table = Table("k", "5%", ["a", "b"], [["$a_b$", r"\input{x}"], ["[x]|<i>", "--y −1"]], "lr")
    latex = as_latex(table).splitlines()
    assert r"\$a\_b\$ & \textbackslash{}input\{x\} \\" in latex
    assert r"{[}x{]}\textbar{}\textless{}i\textgreater{} & -{}-y $-$1 \\" in latex
    assert r"\caption{5\%}\label{tab:k}" in latex
    assert as_markdown(table).splitlines()[3:] == [
        "| :--- | ---: |",
        r"| \$a\_b\$ | \\input{x} |",
        r"| \[x\]\|\<i\> | --y −1 |",
    ]


def test_csv_guards_formulas_and_leaves_numbers():
    table = pd.DataFrame({"host": ["@x", "-y", None], "z": [-1.5, 2, 3]})
    assert as_csv(table) == "host,z\n'@x,-1.5\n'-y,2.0\n,3.0\n"


def test_long_labels_are_shortened_and_stay_distinct():
    hosts = ["x" * 90 + middle + "x" * 90 for middle in "ab"]
    figure = Figure("key", "", lambda canvas: canvas.subplots().barh(hosts, [1, 2]))
    texts = ElementTree.fromstring(draw(figure, Labels(hosts))).itertext()
    shown = {text for text in texts if "xxx" in text}
    assert len(shown) == 2
    assert max(map(len, shown)) <= 30
