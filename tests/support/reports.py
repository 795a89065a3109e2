"""Makes studies with chosen results, and reads reports back."""

import functools
import io
import json
import re
import shutil
import subprocess

import pandas as pd
from pypdf import PdfReader

from aeslab_report import load
from support import STORED_RUN
from support.runs import make_run


def copy_run(run, folder, **manifest_fields):
    """A field that is a dict is merged into the one it replaces."""
    shutil.copytree(run, folder, ignore=shutil.ignore_patterns("report"))
    manifest = json.loads((folder / "manifest.json").read_bytes())
    for name, value in manifest_fields.items():
        manifest[name] = {**manifest[name], **value} if isinstance(value, dict) else value
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))
    return folder


@functools.cache
def stored_study():
    """Shared, so tests must not change it."""
    return load(STORED_RUN)


def study_with(folder, tables, hosts=("test",), emulated=(), **manifest):
    """A study whose analysed tables are given as lists of rows.

    Columns that a row leaves out are those of a subject in the stored run.
    """
    runs = [
        make_run(
            folder / str(n), "none", [], label=name, host={"emulated": name in emulated}, **manifest
        )
        for n, name in enumerate(hosts)
    ]
    study = load(*runs)
    for name, rows in tables.items():
        study._tables[name] = pd.DataFrame([_usual_row(name) | row for row in rows])
    del study.findings, study.advice  # They were drawn from the tables as loaded.
    return study


@functools.cache
def _usual_row(table):
    rows = stored_study().rows(table).to_dict("records")
    return next((row for row in rows if row.get("role") == "subject"), rows[0] if rows else {})


@functools.cache
def pdf_pages(content):
    """Each page's text, with all white space as single spaces."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]


@functools.cache
def pdf_page_one(content):
    return " ".join(PdfReader(io.BytesIO(content)).pages[0].extract_text().split())


def latex_complaints(pdflatex, tables, folder, options=""):
    """What LaTeX says of boxes that overflow, and its errors. A longtable needs two passes."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,longtable}}"
    body = "\\clearpage\n".join(tables)
    (folder / "all.tex").write_text(f"{preamble}\n\\begin{{document}}\n{body}\\end{{document}}\n")
    for _ in range(2):
        subprocess.run([pdflatex, "-interaction=batchmode", "all"], cwd=folder, capture_output=True)
    log = (folder / "all.log").read_text(errors="replace")
    assert "Output written" in log
    return re.findall(r"^(?:!|Overfull|LaTeX Warning: Float too large).*\n.*", log, re.MULTILINE)
