"""The whole report as content: chapters of sections, then the appendix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from aeslab_report.content import Block, Caution, Figure, Method, Table
from aeslab_report.gaps import KIND_NAMES, Gap, as_sentence, grouped, on_hosts
from aeslab_report.phrasing import listed
from aeslab_report.sections import all_sections
from aeslab_report.sections.base import Chapter, Section
from aeslab_report.study import Study

_MOST_GAPS_IN_A_SECTION = 4
_APPENDIX_TABLES = ("gaps", "provenance", "settings")


@dataclass(frozen=True)
class Alert:
    """Like a Caution, for what went wrong."""

    text: str


@dataclass(frozen=True)
class Pointer:
    """Leads to tables and figures in the appendix, by their keys."""

    keys: Sequence[str]


@dataclass(frozen=True)
class Listing:
    """Text that is shown exactly, such as a command."""

    text: str


@dataclass(frozen=True)
class References:
    works: Sequence[str]


Item = Block | Alert | Pointer | Listing | References


@dataclass
class Part:
    """A chapter, or a section within one."""

    title: str
    items: list[Item] = field(default_factory=list)
    parts: list["Part"] = field(default_factory=list)


class Keys:
    """Hands out names that are unique, and safe for files and links."""

    def __init__(self) -> None:
        self._taken: set[tuple[type, str]] = {(Table, key) for key in _APPENDIX_TABLES}

    def assign(self, block: Table | Figure) -> Table | Figure:
        stem = key = re.sub(r"[^a-z0-9_]+", "-", block.key.lower())[:60].strip("-") or "unnamed"
        count = 1
        while (type(block), key) in self._taken:
            count += 1
            key = f"{stem}-{count}"
        self._taken.add((type(block), key))
        return replace(block, key=key)


def anchor_of(block: Table | Figure) -> str:
    return f"{type(block).__name__.lower()}-{block.key}"


def compose_sections(study: Study, keys: Keys) -> dict[str, list[Block]]:
    """Each section's blocks by its title; one that raises keeps the blocks it got to."""
    composed: dict[str, list[Block]] = {}
    for section in all_sections():
        blocks = composed[section.title] = []
        if section.has_data(study):
            with study.guarding(section.title):
                for block in section.compose(study):
                    if isinstance(block, Table):
                        _check_shape(block)
                    blocks.append(
                        keys.assign(block) if isinstance(block, Table | Figure) else block
                    )
    return composed


def _check_shape(table: Table) -> None:
    if {len(table.align), *map(len, table.rows)} != {len(table.header)}:
        raise ValueError(f"the header, alignment and rows of table {table.key} differ in length")


def arrange(
    study: Study, composed: dict[str, list[Block]], gaps: Sequence[Gap]
) -> tuple[list[Part], list[Part]]:
    """The chapters, and the appendix's sections of full results."""
    chapters = {title: Part(title) for title in get_args(Chapter)}
    full_results = []
    for section in all_sections():
        blocks = composed[section.title]
        later = [b for b in blocks if isinstance(b, Table | Figure) and b.appendix]
        items: list[Item] = [b for b in blocks if not any(b is moved for moved in later)]
        after_method = int(bool(items) and isinstance(items[0], Method))
        items[after_method:after_method] = _notes(study, section, gaps)
        if later:
            items.append(Pointer([anchor_of(block) for block in later]))
            full_results.append(Part(section.title, list(later)))
        if items:
            chapters[section.chapter].parts.append(Part(section.title, items))
    return [_folded(chapter) for chapter in chapters.values() if chapter.parts], full_results


def _folded(chapter: Part) -> Part:
    """A first section that only repeats its chapter's title needs no heading."""
    first, *others = chapter.parts
    return Part(chapter.title, first.items, others) if first.title == chapter.title else chapter


def _notes(study: Study, section: Section, gaps: Sequence[Gap]) -> Iterator[Alert | Caution]:
    for gap in gaps:
        if gap.kind == "problem" and gap.item == section.title:
            yield Alert(f"This section is incomplete: an error arose on these data. {gap.reason}")
    own = [gap for gap in gaps if gap.suite in section.suites]
    if section.suites and _first_section_of(section.suites[0]) is not section:
        # A warning is told once, in the suite's own section; what is missing is told everywhere.
        own = [gap for gap in own if gap.kind != "warning" and section.has_data(study)]
    faults = [gap for gap in own if gap.status == "bad"]
    doubts = [gap for gap in own if gap.status != "bad"]
    if faults:
        yield Alert(_describe(study, faults))
    if doubts:
        yield Caution(_describe(study, doubts))


def _first_section_of(suite: str) -> Section:
    return next(section for section in all_sections() if suite in section.suites)


def _describe(study: Study, gaps: Sequence[Gap]) -> str:
    groups = grouped((gap for gap in gaps if gap.kind != "warning"), "kind", "reason")
    # A warning's wording may hold each host's own figures, so one host stands for the rest.
    groups += grouped((gap for gap in gaps if gap.kind == "warning"), "item")
    sentences = []
    for alike in groups[:_MOST_GAPS_IN_A_SECTION]:
        first = alike[0]
        items = listed((gap.item for gap in alike if gap.item), most=3)
        where = on_hosts(study, (gap.host for gap in alike))
        if first.kind == "warning":
            where += ", among others like it" * (len({gap.reason for gap in alike}) > 1)
            sentences.append(f"{first.reason.rstrip('.')} [{items}{where}].")
            continue
        lead = KIND_NAMES[first.kind] + where + (f" ({items})" if items else "")
        sentences.append(as_sentence(f"{lead}: {first.reason}"))
        if first.kind == "skipped" and not first.item and first.remedy:
            sentences.append(as_sentence(f"Remedy: {first.remedy}"))
    if len(groups) > _MOST_GAPS_IN_A_SECTION:
        sentences.append(f"The appendix lists {len(groups) - _MOST_GAPS_IN_A_SECTION} more.")
    return " ".join(sentences)
