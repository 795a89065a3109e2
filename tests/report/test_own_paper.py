"""What a user needs for a paper of their own: a style, names, LaTeX and the raw tables."""

import importlib
import re
import sys
from pathlib import Path

import matplotlib.style
import pytest

from aeslab.suites import all_suites
from aeslab.suites.energy.tables import table_for
from aeslab.timing.disturbances import conditions_table
from aeslab_report import load
from aeslab_report.build import make_report
from aeslab_report.content import Table
from aeslab_report.render.latex import as_latex
from aeslab_report.render.theme import parse_style
from aeslab_runs import Table as RawTable
from aeslab_runs.raw_tables import RAW_TABLES
from support.in_process import call, refused
from support.packets import packets_run
from support.reports import latex_complaints, stored_study

STYLE = """\
# A journal's.
font.family: serif
axes.prop_cycle: cycler(color=["123456"])  # one ink
axes.facecolor: "#fedcba"
text.usetex: True
figure.figsize: 3, 2
"""
TIMES = {"aes-256-gcm@openssl": 200, "aes-256-gcm@nettle": 100, "toy@custom": 300}
AWKWARD = r"<b>$x_1$ #read & 5% \y"


def test_a_style_reaches_every_format(tmp_path):
    run = packets_run(tmp_path / "run", TIMES)
    (tmp_path / "my.mplstyle").write_bytes(STYLE.replace("\n", "\r\n").encode("utf-16"))
    done = call("report", run, "--out", tmp_path / "out", "--style", tmp_path / "my.mplstyle")
    assert "ignoring text.usetex, figure.figsize" in done.stderr
    svg = (tmp_path / "out/figures/summary.svg").read_text()
    assert all(part in svg for part in ("#123456", "#fedcba", "DejaVu Serif"))
    assert "#009e73" not in svg
    assert b"DejaVuSerif" in (tmp_path / "out/figures/summary.pdf").read_bytes()
    assert b"DejaVuSerif" in (tmp_path / "out/report.pdf").read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("font.size 9", "expected KEY: VALUE"),
        ("font.sise: 9", "matplotlib has no setting 'font.sise'"),
        ("lines.linewidth: thick", "lines.linewidth: Could not convert 'thick'"),
        ("axes.facecolor: #eee", "axes.facecolor: '' does not look like a color"),
        ("axes.prop_cycle: __import__('os')", "axes.prop_cycle:"),
        ("font.size: 900", "font.size must be from 1 to 24 points"),
        ("font.family: No Such Face", "font.family: no such font is installed"),
        ("axes.titlepad: inf", "axes.titlepad must be a finite number"),
        ("lines.dashed_pattern: 0, 0", "lines.dashed_pattern: no figure can be drawn"),
        ("axes.grid.which: sideways", "axes.grid.which:"),
        ("lines.linewidth: 2\nlegend.numpoints: 0", "legend.numpoints: no figure can be drawn"),
    ],
)
def test_a_bad_style_is_refused_with_its_line(tiny_run, tmp_path, line, cause):
    (tmp_path / "bad").write_text(f"# mine\n\naxes.grid: False\n{line}\n")
    said = refused("report", tiny_run, "--out", tmp_path / "out", "--style", tmp_path / "bad")
    assert f"bad, line {4 + line.count(chr(10))}: {cause}" in said
    assert not (tmp_path / "out").exists()


def test_matplotlibs_own_styles_are_read_as_it_reads_them():
    folder = Path(matplotlib.get_data_path(), "stylelib")
    for name in ("ggplot", "grayscale", "bmh", "seaborn-v0_8-paper", "tableau-colorblind10"):
        style = parse_style((folder / f"{name}.mplstyle").read_text())
        theirs = dict(matplotlib.style.library[name])
        assert style.settings == {k: v for k, v in theirs.items() if k not in style.ignored}


@pytest.mark.usefixtures("without_pdf")
def test_names_are_text_everywhere_but_in_the_data(tmp_path):
    study = load(packets_run(tmp_path / "run", TIMES))
    files = make_report(study, names={"toy@custom": AWKWARD, "@nettle": "Our fork"}).files
    texts = {name: data.decode() for name, data in files.items()}
    assert "&lt;b&gt;$x_1$ #read &amp; 5% \\y" in texts["figures/summary.svg"]
    assert ">Our fork<" in texts["figures/summary.svg"]
    assert r"\$x\_1\$" in texts["tables/standings.tex"]
    assert "we advise aes-256-gcm in our fork" in texts["report.html"].lower()
    assert "<b>$x" not in texts["report.html"]
    shown = (text for name, text in texts.items() if name.endswith((".svg", ".md", ".tex")))
    assert not any("toy@custom" in text for text in shown)
    assert "toy@custom" in texts["tables/packets.csv"]


def test_a_name_neither_takes_anothers_nor_rewrites_a_paper(tmp_path):
    run = packets_run(
        tmp_path / "run", TIMES, facts={"aes-256-gcm@openssl": {"version": "OpenSSL 3"}}
    )
    options = ("report", run, "--out", tmp_path / "out", "--name")
    assert "two subjects would be called 'OpenSSL'" in refused(*options, "@nettle=OpenSSL")
    for name in ("aes-256-gcm@openssl=OpenSSL", "@openssl=Our fork"):
        call(*options, name)
    page = (tmp_path / "out/report.html").read_text()
    assert "as fast as Our fork" in page
    assert not re.search(r"AbdAllah et al\. 2020[^.]*Our fork", page)


def test_a_dark_style_gets_light_ink():
    assert parse_style("text.color: white").recoloured("stroke: #222222") == "stroke: #ffffff"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("aes-256-cbc@tabel=x", "no subject 'aes-256-cbc@tabel'; did you mean aes-256-cbc@table"),
        ("aes-256-cbc@table", "expected SUBJECT=TEXT"),
        ("aes-256-cbc@table=a\nb", "a name is 1 to"),
        ("aes-256-cbc@table=" + "x" * 41, "up to 40 characters"),
    ],
)
def test_a_bad_name_is_refused(tiny_run, tmp_path, name, cause):
    assert cause in refused("report", tiny_run, "--out", tmp_path / "out", "--name", name)


@pytest.mark.slow
def test_hard_tables_fit_an_article(tmp_path, require_tool):
    words = [
        "W" * 200,
        "0123456789abcdef" * 4,
        AWKWARD,
        "a-b@c/" * 20,
        "word " * 90,
        "",
        "±µ°⁻⁶∞…“”",
    ]
    tables = [
        Table(
            f"t{n}",
            " ".join(words),
            ["Head"] * n,
            [(words * 3)[k : k + n] for k in range(7)],
            "l" * n,
        )
        for n in (1, 2, 3, 6)
    ]
    tables.append(
        Table("wide", "Wide.", ["Cycles/byte"] * 12, [["1,234 (1,200 to 1,300)"] * 12], "r" * 12)
    )
    assert latex_complaints(require_tool("pdflatex"), map(as_latex, tables), tmp_path) == []


def test_raw_tables_are_listed_and_an_unknown_name_gets_the_nearest():
    study = stored_study()
    assert "speed_repeats" in study.raw_tables()
    assert all(len(study.observations(name).columns) for name in study.raw_tables())
    assert study.observations("packets_repeats").empty
    for name in ("speed", "speed_repeat"):
        with pytest.raises(KeyError, match=f"no raw table '{name}'; did you mean .*speed_repeats"):
            study.observations(name)
    with pytest.raises(KeyError, match="no table 'sped'; did you mean speed"):
        study["sped"]
    assert study.get("sped") is None


def test_every_table_of_every_suite_is_known():
    all_suites()
    importlib.import_module("aeslab.cli.nist")
    modules = [module for name, module in sys.modules.items() if name.startswith("aeslab.")]
    ours = [each for module in modules for each in vars(module).values() if type(each) is RawTable]
    derived = [table_for("packets", each) for each in ours if re.match("energy_", each.name)]
    derived += map(conditions_table, ("speed", "cycles", "filejob", "packets"))
    assert {each.name for each in (*ours, *derived)} == RAW_TABLES
