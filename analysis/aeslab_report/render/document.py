"""The whole report as content: the paper's chapters, and each section's part of the appendix."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from aeslab_report.content import (
    Block,
    Caution,
    Exhibit,
    Fit,
    Heading,
    Method,
    Paragraph,
    Prose,
    Table,
)
from aeslab_report.paper import Paper
from aeslab_report.paper.absences import losses, skips
from aeslab_report.paper.limitations import limitations
from aeslab_report.paper.overview import overview
from aeslab_report.paper.setup import set_up
from aeslab_report.paper.shipping import advice_table
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import on_hosts
from aeslab_report.render.labels import printable
from aeslab_report.sections.base import CHAPTERS, RANDOM, Chapter, Section
from aeslab_report.study import Study
from aeslab_report.summary.gaps import KIND_NAMES, Gap, as_sentence, grouped

PAGE_ONE, SET_UP = "Summary", "Set-up and method"
_MAX_GAPS_PER_SECTION = 4
_MAX_ROWS_IN_PAPER, _MAX_ROWS_IN_APPENDIX = 36, 60
_APPENDIX_TABLES = ("gaps", "provenance", "builds", "settings")


class Alert(Prose):
    """Like a Caution, for what went wrong."""


class Listing(Prose):
    """Text that is shown exactly, such as a command: long names in it are not shortened."""

    def as_data(self, fit: Fit) -> dict[str, Any]:
        return super().as_data(printable)


@dataclass(frozen=True)
class Pointer(Block):
    """Leads to a chapter's exhibits, by their anchors, and to the appendix's parts, by title."""

    exhibits: Sequence[str]
    details: Sequence[str]


@dataclass
class Part:
    """A chapter, or a section within one."""

    title: str
    items: list[Block] = field(default_factory=list)
    parts: list["Part"] = field(default_factory=list)


def compose(paper: Paper) -> dict[str, list[Block]]:
    """The blocks of each part by its title; one that raises keeps its blocks up to the error."""
    study = paper.study
    taken: set[tuple[type, str]] = {(Table, key) for key in _APPENDIX_TABLES}
    composed: dict[str, list[Block]] = {}

    def add(title: str, blocks: Iterator[Block], is_timed: bool = True) -> None:
        own = composed.setdefault(title, [])
        with study.guarding(title):
            for block in blocks:
                marked = _with_cores(study, block) if is_timed else block
                own.append(_with_unique_key(_placed(marked), taken))

    add(PAGE_ONE, _page_one(study))
    add(SET_UP, set_up(study), is_timed=False)
    for chapter, answers in paper.answers.items():
        add(chapter, (table for each in answers for table in each.tables), chapter != RANDOM)
    for section in study.sections:
        add(section.title, _blocks(study, section), section.chapter != RANDOM)
    return composed


def _blocks(study: Study, section: Section) -> Iterator[Block]:
    if section.name in study:
        yield from section.compose(study)


def _page_one(study: Study) -> Iterator[Block]:
    if table := advice_table(study):
        yield table
    leads = (each.lead_figure(study) for each in study.sections if each.name in study)
    if figure := next(filter(None, leads), None) or overview(study):
        yield replace(figure, place="paper")


def _placed(block: Block) -> Block:
    """A long table moves back."""
    if isinstance(block, Table) and block.key not in ("advice", "hosts"):
        if len(block.rows) > _MAX_ROWS_IN_APPENDIX:
            return replace(block, place="web")
        if len(block.rows) > _MAX_ROWS_IN_PAPER and block.place == "paper":
            return replace(block, place="appendix")
    return block


def _with_cores(study: Study, block: Block) -> Block:
    """Among several hosts, each one's name gives its kind of core. A lone host goes unnamed."""
    first, *others = study.hosts.values()
    if others or not isinstance(block, Exhibit) or not first.core_kind:
        return block
    return replace(block, caption=f"{block.caption} Kind of core: {first.core_kind}.")


def _with_unique_key(block: Block, taken: set[tuple[type, str]]) -> Block:
    """The key is also made safe for files and links."""
    if not isinstance(block, Exhibit):
        return block
    stem = re.sub(r"[^a-z0-9_]+", "-", block.key.lower())[:60].strip("-") or "unnamed"
    keys = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    key = next(key for key in keys if (type(block), key) not in taken)
    taken.add((type(block), key))
    return replace(block, key=key)


def arrange(
    paper: Paper, composed: dict[str, list[Block]], gaps: Sequence[Gap]
) -> tuple[list[Part], list[Part]]:
    """The paper's chapters, and the appendix's sections of methods and full results."""
    chapters, full_results = [Part(SET_UP, composed[SET_UP])], []
    for title in CHAPTERS:
        chapter, details = _chapter(paper, title, composed, gaps)
        chapters.append(chapter)
        full_results += details
    closing = {"Limitations": limitations(paper.study, gaps), "Conclusion": paper.conclusion(gaps)}
    chapters += [Part(title, list(map(Paragraph, texts))) for title, texts in closing.items()]
    return chapters, full_results


def _is_in_paper(block: Block) -> bool:
    return isinstance(block, Exhibit) and block.place == "paper"


def _chapter(
    paper: Paper, title: Chapter, composed: dict[str, list[Block]], gaps: Sequence[Gap]
) -> tuple[Part, list[Part]]:
    study = paper.study
    sections = [section for section in study.sections if section.chapter == title]
    details = [Part(title, [b for b in composed[title] if not _is_in_paper(b)])]
    for section in sections:
        items = [block for block in composed[section.title] if not _is_in_paper(block)]
        after_method = int(bool(items) and isinstance(items[0], Method))
        items[after_method:after_method] = _notes(study, section, gaps) if items else ()
        details.append(Part(section.title, _without_bare_headings(items)))
    details = [part for part in details if part.items]

    names = {name for section in sections for name in (section.name, section.title)} | {title}
    own = [
        gap for gap in gaps if gap.suite in names or (gap.kind == "problem" and gap.item in names)
    ]
    opening: list[Block] = [Paragraph(text) for text in paper.opening(title, gaps)]
    if lost := joined(losses(study, own)):
        opening.insert(1, Alert(lost))
    if not any(each.opening for each in paper.answers[title]) and (
        why := joined(skips(study, own))
    ):
        opening.append(Paragraph(why))
    blocks = (block for name in (title, *(s.title for s in sections)) for block in composed[name])
    shown = [block for block in blocks if isinstance(block, Exhibit) and block.place == "paper"]
    if shown or details:
        opening.append(Pointer([block.anchor for block in shown], [part.title for part in details]))
    return Part(title, [*opening, *shown]), details


def _without_bare_headings(blocks: Sequence[Block]) -> list[Block]:
    """Exhibits that are only on the web page go last, under no heading."""
    is_web = [isinstance(block, Exhibit) and block.place == "web" for block in blocks]
    printed = list(itertools.compress(blocks, (not each for each in is_web)))
    kept = [
        block
        for block, following in zip(printed, [*printed[1:], Heading("")], strict=False)
        if not (isinstance(block, Heading) and isinstance(following, Heading))
    ]
    return [*kept, *itertools.compress(blocks, is_web)]


def _notes(study: Study, section: Section, gaps: Sequence[Gap]) -> Iterator[Alert | Caution]:
    for gap in gaps:
        if gap.kind == "problem" and gap.item == section.title:
            yield Alert(f"This section is incomplete: an error arose on these data. {gap.reason}")
    own = [gap for gap in gaps if gap.suite == section.name and not gap.is_chosen]
    if faults := [gap for gap in own if gap.status == "bad"]:
        yield Alert(_describe(study, faults))
    if doubts := [gap for gap in own if gap.status != "bad"]:
        yield Caution(_describe(study, doubts))


def _describe(study: Study, gaps: Sequence[Gap]) -> str:
    groups = grouped((gap for gap in gaps if gap.kind != "warning"), "kind", "reason")
    # A warning's wording may hold each host's own figures, so one host stands for the rest.
    groups += grouped((gap for gap in gaps if gap.kind == "warning"), "item")
    sentences = []
    for alike in groups[:_MAX_GAPS_PER_SECTION]:
        first = alike[0]
        items = listed((gap.item for gap in alike if gap.item), limit=3)
        where = on_hosts(study, (gap.host for gap in alike))
        if first.kind == "warning":
            if len({gap.reason for gap in alike}) > 1:
                where += ", among others like it"
            sentences.append(f"{first.reason.rstrip('.')} [{items}{where}].")
            continue
        lead = KIND_NAMES[first.kind] + where + (f" ({items})" if items else "")
        sentences.append(as_sentence(f"{lead}: {first.reason}"))
        if first.kind == "skipped" and not first.item and first.remedy:
            sentences.append(as_sentence(f"Remedy: {first.remedy}"))
    if len(groups) > _MAX_GAPS_PER_SECTION:
        sentences.append(f"The appendix lists {len(groups) - _MAX_GAPS_PER_SECTION} more.")
    return " ".join(sentences)
