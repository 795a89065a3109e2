"""Makes every file of a study's report."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from aeslab_report import DEFAULT_TITLE
from aeslab_report.content import Block, Figure, Table
from aeslab_report.phrasing import listed
from aeslab_report.render.appendix import compose_appendix
from aeslab_report.render.document import PAGE_ONE, arrange, compose
from aeslab_report.render.figures import draw_all
from aeslab_report.render.html import render_html
from aeslab_report.render.labels import Labels, missing_glyphs, printable
from aeslab_report.render.layout import Data, lay_out
from aeslab_report.render.pdf import render_pdfs
from aeslab_report.render.summary import render_summary
from aeslab_report.render.tables import as_csv, as_latex, as_markdown
from aeslab_report.study import Problem, Study
from aeslab_report.summary.answers import answers
from aeslab_report.summary.gaps import Gap, find_gaps, most_serious_first
from aeslab_report.summary.page_one import compose_page_one


@dataclass(frozen=True)
class Report:
    """`files` are by their path within the report's folder."""

    files: dict[str, bytes]
    gaps: list[Gap]


def make_report(study: Study, title: str = DEFAULT_TITLE, author: str = "") -> Report:
    labels = Labels(study.hosts)
    found = answers(study)
    composed = compose(study)
    figures = _draw(study, composed, labels)
    versions = listed(host.run.manifest.aeslab_version for host in study.hosts.values())
    cover = {
        "title": printable(title),
        "author": printable(author),
        "footer": printable(f"Measured with aeslab {versions}. Intervals are 95% unless stated."),
    }

    def layout_with(gaps: Sequence[Gap]) -> tuple[Data, list[Table]]:
        chapters, full_results = arrange(study, composed, gaps)
        appendix = compose_appendix(study, found, gaps, full_results)
        page_one = compose_page_one(study, found, gaps)
        return lay_out(page_one, composed[PAGE_ONE], chapters, appendix, labels)

    gaps = find_gaps(study)
    layout, tables = layout_with(gaps)
    if missing := missing_glyphs([json.dumps([cover, layout], ensure_ascii=False), *study.hosts]):
        gaps = most_serious_first([*gaps, _glyph_warning(missing)])
        layout, tables = layout_with(gaps)
    layout |= cover

    def text_files() -> dict[str, bytes]:
        texts = {
            "report.html": render_html(layout, figures),
            "summary.json": render_summary(study, title, author, found, gaps),
            **{f"tables/{name}.csv": as_csv(table) for name, table in study.items()},
            **{f"tables/{table.key}.tex": as_latex(table) for table in tables},
            **{f"tables/{table.key}.md": as_markdown(table) for table in tables},
            **{f"figures/{key}.svg": svg for key, svg in figures.items()},
        }
        return {name: text.encode(errors="replace") for name, text in texts.items()}

    created = max(host.run.manifest.created for host in study.hosts.values())
    return Report(render_pdfs(layout, figures, created, meanwhile=text_files), gaps)


def _draw(study: Study, composed: dict[str, list[Block]], labels: Labels) -> dict[str, str]:
    """The SVG by key. A figure that cannot be drawn leaves `composed` and becomes a problem."""
    jobs = [(part, b) for part, blocks in composed.items() for b in blocks if isinstance(b, Figure)]
    figures = {}
    for (part, figure), drawn in zip(jobs, draw_all(jobs, labels), strict=True):
        if isinstance(drawn, Problem):
            study.problems.append(drawn)
            composed[part].remove(figure)
        else:
            figures[figure.key] = drawn
    return figures


def _glyph_warning(characters: Sequence[str]) -> Gap:
    codes = listed((f"U+{ord(character):04X}" for character in characters), limit=6)
    reason = f"The PDF shows a box for {codes}, which its fonts cannot draw."
    remedy = "read report.html, which has the text, or choose a label or title without them"
    return Gap("warning", "", "", "missing-glyph", reason, remedy)
