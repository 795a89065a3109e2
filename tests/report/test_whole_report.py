"""Every section together, on a real smoke run."""

import csv
import html
import io
import json
import math
import re
import statistics
import subprocess

import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.paper.overview import overview
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from support import aeslab
from support.reports import copy_run, latex_complaints, pdf_pages
from support.runs import observations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("report")]

# The report runs no script, so the measuring is done from a page around it.
FRAME = """<iframe id="frame" src="report.html" style="width: {width}px; border: 0"></iframe>
<script>onload = () => {{
  const page = frame.contentDocument;
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
  }});
}}</script>"""


@pytest.fixture(scope="module")
def smoke_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke") / "run"
    aeslab("run", "--profile", "smoke", "--seed", 1, "--label", "bench", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def one_host(smoke_run):
    return make_report(load(smoke_run))


@pytest.fixture(scope="module")
def twelve_hosts(smoke_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    labels = ["=1+1", "<script>", '#read("x")', "$a_b$", "Büro 東京", "long " * 40, *"aabcd"]
    runs = [copy_run(smoke_run, folder / str(n), label=label) for n, label in enumerate(labels)]
    runs.append(copy_run(smoke_run, folder / "arm", label="arm", host={"emulated": True}))
    return make_report(load(*runs))


@pytest.fixture(params=["one_host", "twelve_hosts"])
def report(request):
    return request.getfixturevalue(request.param)


def test_no_section_has_a_problem_and_page_one_is_one_page(report):
    assert [gap for gap in report.gaps if gap.status == "bad"] == []
    pages = pdf_pages(report.files["report.pdf"])
    assert "Figure 1." in pages[0]
    assert pages[1].startswith("Contents")
    assert len(report.files["report.pdf"]) < 3e6


def test_every_latex_table_fits_an_article(report, tmp_path, require_tool):
    tables = {name: data for name, data in report.files.items() if name.endswith(".tex")}
    assert len(tables) > 30
    # pdfLaTeX has no font for these.
    texts = [data.decode().replace("東京", "Tokyo") for data in tables.values()]
    assert latex_complaints(require_tool("pdflatex"), texts, tmp_path) == []


def test_no_path_of_this_machine_is_in_the_report(report, tmp_path_factory, request):
    for path in (tmp_path_factory.getbasetemp(), request.config.rootpath):
        assert [name for name, data in report.files.items() if f"{path}/".encode() in data] == []


def test_page_one_marks_an_emulated_host(twelve_hosts):
    assert "On arm, the processor is emulated" in pdf_pages(twelve_hosts.files["report.pdf"])[0]


def test_speeds_match_the_raw_repeats(smoke_run, one_host):
    raw = observations(smoke_run, "speed")["speed_repeats"]
    rows = [dict(zip(raw, cells, strict=True)) for cells in zip(*raw.values(), strict=True)]
    point = {"subject": "aes-256-cbc@table", "direction": "encrypt", "size_bytes": 16384}

    def at_point(table):
        wanted = {**point, "threads": 1}
        return [row for row in table if all(str(row[k]) == str(v) for k, v in wanted.items())]

    rate = statistics.geometric_mean(r["bytes"] / r["seconds"] / 1e6 for r in at_point(rows))
    (tidy,) = at_point(csv.DictReader(io.StringIO(one_host.files["tables/speed.csv"].decode())))
    assert float(tidy["mb_per_s"]) == pytest.approx(rate)
    labels = re.findall(r">([\d,.]+)</text>", draw(overview(load(smoke_run)), Labels({})))
    half_width = (float(tidy["mb_per_s_high"]) - float(tidy["mb_per_s_low"])) / 2
    drawn = [float(label.replace(",", "")) for label in labels]
    assert any(math.isclose(value, rate, abs_tol=half_width) for value in drawn)


@pytest.mark.parametrize("width", [360, 1500])
def test_the_web_page_fits_a_browser(report, width, tmp_path, require_tool):
    (tmp_path / "report.html").write_bytes(report.files["report.html"])
    (tmp_path / "frame.html").write_text(FRAME.format(width=width))
    command = [require_tool("chromium"), "--headless", "--no-sandbox", "--disable-gpu"]
    command += ["--allow-file-access-from-files", "--disable-background-networking"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--dump-dom", (tmp_path / "frame.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    measured = json.loads(html.unescape(re.search(r"<body>(\{.*?\})", page)[1]))
    assert measured["overflow"] == 0
    assert len(measured["images"]) > 3
    assert all(measured["images"])
