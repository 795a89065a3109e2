"""Numbers the report's parts, tables and figures, as plain data for the PDF and the web page."""

import json
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aeslab_report.content import Block, Exhibit
from aeslab_report.paper.page_one import PageOne
from aeslab_report.paper.references import cited_in
from aeslab_report.phrasing import span
from aeslab_report.render.document import Part, Pointer
from aeslab_report.render.labels import Labels

Data = dict[str, Any]

TEMPLATES = Path(__file__).parents[1] / "templates"


def lay_out(
    page_one: PageOne,
    opening: Sequence[Block],
    chapters: Sequence[Part],
    appendix: Sequence[Part],
    labels: Labels,
) -> Data:
    """`parts` is flat: each has its level, number and items. The paper spells subjects out."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}
    in_paper = labels.for_paper()

    def as_data(block: Block, own: Labels) -> Data:
        data = {"kind": (kind := type(block).__name__), **block.as_data(own.fit)}
        if isinstance(block, Exhibit):
            series = f"Web {kind.lower()}" if block.place == "web" else kind
            counts[series] += 1
            data["name"] = names[block.anchor] = f"{series} {counts[series]}"
        return data

    def as_parts(numbered: Iterable[tuple[int | str, Part]], own: Labels) -> list[Data]:
        return [
            _part(part.title, number, [as_data(item, own) for item in part.items])
            for number, part in _with_numbers(numbered)
        ]

    def fitted(fields: list[tuple[str, Any]]) -> Data:
        return {name: in_paper.fit(v) if isinstance(v, str) else v for name, v in fields}

    summary = asdict(page_one, dict_factory=fitted)
    summary["abstract"] = list(map(in_paper.fit, page_one.abstract))
    summary["items"] = [as_data(block, in_paper) for block in opening]
    paper = as_parts(enumerate(chapters, start=1), in_paper)
    later = as_parts(zip(string.ascii_uppercase, appendix, strict=False), labels)
    works = cited_in(json.dumps([summary, paper, later], ensure_ascii=False))
    references = _part("References", "", [{"kind": "References", "works": works}])
    layout = {"summary": summary, "parts": [*paper, references, *later]}
    parts = {part["title"]: part for part in later}
    for item in items_of_kind(layout, Pointer.__name__):
        item["exhibits"] = [{"anchor": each, "name": names[each]} for each in item["exhibits"]]
        own = [parts[title] for title in item["details"]]
        name = f"Appendix {span(part['number'] for part in own[:1] + own[-1:])}"
        item["details"] = {"anchor": own[0]["anchor"], "name": name} if own else None
    return layout


def _part(title: str, number: str, items: list[Data]) -> Data:
    anchor = f"part-{number.replace('.', '-') or title.lower()}"
    level = number.count(".") + 1
    return {"title": title, "number": number, "level": level, "anchor": anchor, "items": items}


def items_of_kind(layout: Data, kind: str) -> list[Data]:
    parts = (layout["summary"], *layout["parts"])
    return [item for part in parts for item in part["items"] if item["kind"] == kind]


def _with_numbers(
    parts: Iterable[tuple[int | str, Part]], prefix: str = ""
) -> Iterator[tuple[str, Part]]:
    for number, part in parts:
        yield f"{prefix}{number}", part
        yield from _with_numbers(enumerate(part.parts, start=1), f"{prefix}{number}.")
