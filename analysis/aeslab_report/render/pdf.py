"""The PDF, and each figure as a PDF of its own, set by Typst."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

import typst

from aeslab_report.render.labels import FONT_FILES
from aeslab_report.render.layout import TEMPLATES, Data, items_of_kind

# Width depends on the glyphs too, so Typst measures this many of a column's longest texts.
_TEXTS_MEASURED = 4
# Longer words may be broken anywhere; theme.typ has the same limit.
_MAX_WORD_LENGTH = 34


def render_pdfs(layout: Data, figures: Mapping[str, str], created: str) -> dict[str, bytes]:
    """By file name. Text reaches Typst as JSON, which it never reads as markup."""
    with tempfile.TemporaryDirectory(prefix="aeslab-report-") as name:
        root = Path(name)
        for file in (*FONT_FILES, *TEMPLATES.glob("*.typ")):
            shutil.copyfile(file, root / file.name)
        for key, svg in figures.items():
            (root / f"{key}.svg").write_bytes(svg.encode())
        extents = {table["key"]: _extents(table) for table in items_of_kind(layout, "Table")}
        (root / "data.json").write_bytes(json.dumps({**layout, "extents": extents}).encode())
        fonts = typst.Fonts(include_system_fonts=False, font_paths=[root])

        def compile_pdf(template: str, **inputs: str) -> bytes:
            return typst.compile(
                root / template,
                root=root,
                font_paths=fonts,
                ignore_system_fonts=True,
                sys_inputs=inputs,
                timestamp=_timestamp(created),
                pdf_tags=False,  # A tag for every table cell would double the size.
            )

        files = {f"figures/{key}.pdf": compile_pdf("figure.typ", key=key) for key in figures}
        return {"report.pdf": compile_pdf("report.typ"), **files}


def _timestamp(created: str) -> int:
    try:
        moment = datetime.fromisoformat(created)
    except ValueError:
        return 0
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))


def _extents(table: Data) -> list[Data]:
    """Each column's longest cells and words, so that Typst need not measure them all."""
    extents = []
    for index in range(len(table["header"])):
        cells = [row[index] for row in table["rows"]]
        words = [word[:_MAX_WORD_LENGTH] for cell in cells for word in cell.split()]
        extents.append({"cells": _longest(cells), "words": _longest(words)})
    return extents


def _longest(texts: Iterable[str]) -> list[str]:
    return sorted(dict.fromkeys(texts), key=len, reverse=True)[:_TEXTS_MEASURED]
