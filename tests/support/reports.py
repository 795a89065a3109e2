"""Makes studies with chosen results, and reads reports back."""

import io
import json
import shutil

import pandas as pd
from pypdf import PdfReader

from aeslab_report import load
from support.runs import make_run


def copy_run(run, folder, **manifest_fields):
    """A field that is a dict is merged into the one it replaces."""
    shutil.copytree(run, folder, ignore=shutil.ignore_patterns("report"))
    manifest = json.loads((folder / "manifest.json").read_bytes())
    for name, value in manifest_fields.items():
        manifest[name] = {**manifest[name], **value} if isinstance(value, dict) else value
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))
    return folder


def study_with(folder, tables, hosts=("test",), emulated=()):
    """A study whose analysed tables are given as lists of rows, and whose sections are silent."""
    runs = [
        make_run(folder / str(n), "none", [], label=name, host={"emulated": name in emulated})
        for n, name in enumerate(hosts)
    ]
    study = load(*runs)
    study.findings = []
    study._tables = {name: pd.DataFrame(rows) for name, rows in tables.items()}
    return study


def pdf_pages(content):
    """Each page's text, with all white space as single spaces."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]
