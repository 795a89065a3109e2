"""Writes a study's report."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typst
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Block, Figure
from aeslab_report.sections import all_sections
from aeslab_report.study import Study
from aeslab_report.style import WIDTH_INCHES, theme, use_plain_log_labels

TEMPLATE = Path(__file__).parent / "templates" / "report.typ"


def write_report(study: Study, folder: Path) -> Path:
    """Return the PDF's path."""
    for name in ("tables", "figures"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, table in study.items():
        table.to_csv(folder / "tables" / f"{name}.csv", index=False)
    sections = [
        {"title": section.title, "blocks": [_render(b, folder) for b in section.compose(study)]}
        for section in all_sections()
        if section.has_data(study)
    ]
    data = {"findings": [asdict(finding) for finding in study.findings], "sections": sections}
    pdf = folder / "report.pdf"
    typst.compile(
        TEMPLATE.read_bytes(),  # type: ignore[type-var]
        output=str(pdf),
        root=str(folder),
        sys_inputs={"data": json.dumps(data)},
        ignore_system_fonts=True,
    )
    return pdf


def _render(block: Block, folder: Path) -> dict[str, Any]:
    if not isinstance(block, Figure):
        return {"kind": type(block).__name__, **asdict(block)}
    file = f"figures/{block.key}.svg"
    with theme():
        canvas = Canvas(figsize=(WIDTH_INCHES, block.height_inches), layout="constrained")
        block.draw(canvas)
        use_plain_log_labels(canvas)
        canvas.savefig(folder / file, metadata={"Date": None}, dpi=150)
    return {"kind": "Figure", "caption": block.caption, "file": file}
