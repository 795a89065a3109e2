"""Makes every file of a study's report."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeslab_report import DEFAULT_TITLE
from aeslab_report.answers import answers
from aeslab_report.appendix import compose_appendix
from aeslab_report.content import Block, Figure, Finding, Table
from aeslab_report.document import Keys, Part, arrange, compose_sections
from aeslab_report.gaps import Gap, find_gaps, in_order
from aeslab_report.overview import overview
from aeslab_report.page_one import compose_page_one
from aeslab_report.phrasing import listed
from aeslab_report.render.figures import draw_all
from aeslab_report.render.html import render_html
from aeslab_report.render.labels import Labels, printable, undrawable
from aeslab_report.render.layout import Data, lay_out
from aeslab_report.render.pdf import render_pdfs
from aeslab_report.render.summary import render_summary
from aeslab_report.render.tables import as_csv, as_latex, as_markdown
from aeslab_report.study import Problem, Study

_PAGE_ONE = "Summary"


@dataclass(frozen=True)
class Report:
    """`files` are by their path within the report's folder."""

    files: dict[str, bytes]
    gaps: list[Gap]


def make_report(study: Study, title: str = DEFAULT_TITLE, author: str = "") -> Report:
    labels = Labels(study.hosts)
    found = answers(study)
    composed = _compose(study)
    figures = _draw(study, composed, labels)
    versions = listed(host.run.manifest.aeslab_version for host in study.hosts.values())
    cover = {
        "title": printable(title),
        "author": printable(author),
        "footer": printable(f"Measured with aeslab {versions}. Intervals are 95% unless stated."),
    }
    gaps = find_gaps(study)
    layout, tables = _lay_out(study, found, gaps, composed, labels)
    if boxes := undrawable([json.dumps([cover, layout], ensure_ascii=False), *study.hosts]):
        gaps = in_order([*gaps, _missing_glyphs(boxes)])
        layout, tables = _lay_out(study, found, gaps, composed, labels)
    layout |= cover

    texts = {
        "report.html": render_html(layout, figures),
        "summary.json": render_summary(study, title, author, found, gaps),
        **{f"tables/{name}.csv": as_csv(table) for name, table in study.items()},
        **{f"tables/{table.key}.tex": as_latex(table) for table in tables},
        **{f"tables/{table.key}.md": as_markdown(table) for table in tables},
        **{f"figures/{key}.svg": svg for key, svg in figures.items()},
    }
    created = max(host.run.manifest.created for host in study.hosts.values())
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    return Report(files | render_pdfs(layout, figures, created), gaps)


def _compose(study: Study) -> dict[str, list[Block]]:
    keys = Keys()
    opening: list[Block] = []
    with study.guarding(_PAGE_ONE):
        if figure := overview(study):
            opening.append(keys.assign(figure))
    return {_PAGE_ONE: opening, **compose_sections(study, keys)}


def _draw(study: Study, composed: dict[str, list[Block]], labels: Labels) -> dict[str, str]:
    """The SVG by key. A figure that cannot be drawn leaves `composed` and becomes a problem."""
    jobs = [
        (part, block)
        for part, blocks in composed.items()
        for block in blocks
        if isinstance(block, Figure)
    ]
    figures = {}
    for (part, figure), drawn in zip(jobs, draw_all(jobs, labels), strict=True):
        if isinstance(drawn, Problem):
            study.problems.append(drawn)
            composed[part].remove(figure)
        else:
            figures[figure.key] = drawn
    return figures


def _lay_out(
    study: Study,
    found: Sequence[Finding],
    gaps: Sequence[Gap],
    composed: dict[str, list[Block]],
    labels: Labels,
) -> tuple[Data, list[Table]]:
    chapters, full_results = arrange(study, composed, gaps)
    appendix = compose_appendix(study, found, gaps, full_results)
    figure = next((block for block in composed[_PAGE_ONE] if isinstance(block, Figure)), None)
    layout = lay_out(compose_page_one(study, found, gaps), figure, chapters, appendix, labels)
    return layout, list(_tables([*chapters, *appendix]))


def _tables(parts: Sequence[Part]) -> Iterator[Table]:
    for part in parts:
        yield from (item for item in part.items if isinstance(item, Table))
        yield from _tables(part.parts)


def _missing_glyphs(characters: Sequence[str]) -> Gap:
    codes = listed((f"U+{ord(character):04X}" for character in characters), most=6)
    reason = f"The PDF shows a box for {codes}, which its fonts cannot draw."
    remedy = "read report.html, which has the text, or choose a label or title without them"
    return Gap("warning", "", "", "missing-glyph", reason, remedy)
