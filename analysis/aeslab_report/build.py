"""Makes every file of a study's report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from aeslab_report import DEFAULT_TITLE
from aeslab_report.content import Block, Figure, Table
from aeslab_report.paper import scope, write_paper
from aeslab_report.paper.page_one import compose_page_one
from aeslab_report.phrasing import listed
from aeslab_report.render.appendix import compose_appendix
from aeslab_report.render.document import PAGE_ONE, Part, arrange, compose
from aeslab_report.render.figures import draw_all
from aeslab_report.render.html import render_html
from aeslab_report.render.labels import Labels, missing_glyphs, printable
from aeslab_report.render.latex import as_latex
from aeslab_report.render.layout import Data, lay_out
from aeslab_report.render.naming import labels_for
from aeslab_report.render.pdf import render_pdfs
from aeslab_report.render.summary import render_summary
from aeslab_report.render.tables import as_csv, as_markdown
from aeslab_report.render.theme import Style
from aeslab_report.study import Problem, Study
from aeslab_report.summary.answers import answers
from aeslab_report.summary.gaps import Gap, find_gaps, most_serious_first


@dataclass(frozen=True)
class Report:
    """`files` are by their path within the report's folder."""

    files: dict[str, bytes]
    gaps: list[Gap]


def make_report(
    study: Study,
    title: str = DEFAULT_TITLE,
    author: str = "",
    names: Mapping[str, str] | None = None,
    style: Style | None = None,
) -> Report:
    labels, style = labels_for(study, names or {}), style or Style()
    found = answers(study)
    paper = write_paper(study)
    title = scope.title(study) if title == DEFAULT_TITLE else title
    composed = compose(paper)
    figures = _draw(study, composed, labels, style)
    versions = listed(host.run.manifest.aeslab_version for host in study.hosts.values())
    cover = {
        "title": printable(title),
        "author": printable(author),
        "footer": printable(f"Measured with aeslab {versions}"),
    }

    def layout_with(gaps: Sequence[Gap]) -> tuple[Data, list[Table]]:
        chapters, full_results = arrange(paper, composed, gaps)
        appendix = compose_appendix(study, found, gaps, full_results)
        page_one = compose_page_one(paper, found, gaps)
        layout = lay_out(page_one, composed[PAGE_ONE], chapters, appendix, labels)
        front = Part(PAGE_ONE, composed[PAGE_ONE], chapters)
        return layout, [*_tables([front], labels.for_paper()), *_tables(appendix, labels)]

    gaps = find_gaps(study)
    layout, tables = layout_with(gaps)
    if missing := missing_glyphs([json.dumps([cover, layout], ensure_ascii=False), *study.hosts]):
        gaps = most_serious_first([*gaps, _glyph_warning(missing)])
        layout, tables = layout_with(gaps)
    layout |= cover

    def text_files() -> dict[str, bytes]:
        plainly = labels.for_paper().for_files().fit
        written = {"abstract": paper.abstract(gaps), "conclusion": paper.conclusion(gaps)}
        prose = {"title": title, "author": author}
        prose |= {name: plainly(" ".join(paragraphs)) for name, paragraphs in written.items()}
        texts = {
            "report.html": render_html(layout, figures),
            "summary.json": render_summary(study, prose, found, gaps),
            **{f"tables/{name}.csv": as_csv(table) for name, table in study.items()},
            **{f"tables/{table.key}.tex": as_latex(table) for table in tables},
            **{f"tables/{table.key}.md": as_markdown(table) for table in tables},
            **{f"figures/{key}.svg": svg for key, svg in figures.items()},
        }
        return {name: text.encode(errors="replace") for name, text in texts.items()}

    created = max(host.run.manifest.created for host in study.hosts.values())
    files = render_pdfs(layout, figures, created, style.font_files(), meanwhile=text_files)
    return Report(files, gaps)


def _tables(parts: Sequence[Part], labels: Labels) -> Iterator[Table]:
    fit = labels.for_files().fit
    for part in parts:
        for table in (item for item in part.items if isinstance(item, Table)):
            data = table.as_data(fit)
            yield replace(table, caption=data["caption"], header=data["header"], rows=data["rows"])
        yield from _tables(part.parts, labels)


def _draw(
    study: Study, composed: dict[str, list[Block]], labels: Labels, style: Style
) -> dict[str, str]:
    """The SVG by key. A figure that cannot be drawn leaves `composed` and becomes a problem."""
    in_paper = labels.for_paper()
    jobs = [
        (part, block, in_paper if block.place == "paper" else labels)
        for part, blocks in composed.items()
        for block in blocks
        if isinstance(block, Figure)
    ]
    figures = {}
    for (part, figure, _), drawn in zip(jobs, draw_all(jobs, style), strict=True):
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
