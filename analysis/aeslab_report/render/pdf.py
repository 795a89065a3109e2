"""The PDF, and each figure as a PDF of its own, set by Typst."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import typst

from aeslab_report.render.labels import FONT_FILES
from aeslab_report.render.layout import TEMPLATES, Data, items_of_kind
from aeslab_runs.futures import in_order

Files = dict[str, bytes]

# Width depends on the glyphs too, so Typst measures this many of a column's longest texts.
_TEXTS_MEASURED = 4
# Longer words may be broken anywhere; theme.typ has the same limit.
_MAX_WORD_LENGTH = 34


def render_pdfs(
    layout: Data,
    figures: Mapping[str, str],
    created: str,
    font_files: Iterable[Path] = (),
    meanwhile: Callable[[], Files] = dict,
) -> Files:
    """With the files that `meanwhile` makes. Text reaches Typst as JSON, never as markup."""
    with tempfile.TemporaryDirectory(prefix="aeslab-report-") as name:
        root = Path(name)
        for file in (*FONT_FILES, *font_files, *TEMPLATES.glob("*.typ")):
            shutil.copyfile(file, root / file.name)
        for key, svg in figures.items():
            (root / f"{key}.svg").write_bytes(svg.encode())
        printed = (table for table in items_of_kind(layout, "Table") if table["place"] != "web")
        extents = {table["key"]: _extents(table) for table in printed}
        (root / "data.json").write_bytes(json.dumps({**layout, "extents": extents}).encode())
        fonts = typst.Fonts(include_system_fonts=False, font_paths=[root])

        def compile_pdf(figure: str | None) -> Files:
            pdf = typst.compile(
                root / ("figure.typ" if figure else "report.typ"),
                root=root,
                font_paths=fonts,
                ignore_system_fonts=True,
                sys_inputs={"key": figure} if figure else {},
                timestamp=_timestamp(created),
                pdf_tags=False,  # A tag for every table cell would double the size.
            )
            return {f"figures/{figure}.pdf" if figure else "report.pdf": pdf}

        # Typst releases the GIL, and the report takes it as long as all the other jobs together.
        jobs: list[Callable[[], Files]] = [
            *(partial(compile_pdf, key) for key in (None, *figures)),
            meanwhile,
        ]
        with ThreadPoolExecutor(2) as pool:
            done = in_order(pool, lambda job: job(), jobs, ahead=len(jobs))
            return {name: content for files in done for name, content in files.items()}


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
