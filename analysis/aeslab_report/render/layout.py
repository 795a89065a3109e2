"""Numbers the report's parts, tables and figures, as plain data for the PDF and the web page."""

import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aeslab_report.content import Block, Exhibit, Table
from aeslab_report.render.document import Part, Pointer
from aeslab_report.render.labels import Labels
from aeslab_report.summary.answers import STATUS_MARKS
from aeslab_report.summary.page_one import PageOne

Data = dict[str, Any]

TEMPLATES = Path(__file__).parents[1] / "templates"


def lay_out(
    page_one: PageOne,
    opening: Sequence[Block],
    chapters: Sequence[Part],
    appendix: Sequence[Part],
    labels: Labels,
) -> tuple[Data, list[Table]]:
    """The data and all its tables. `parts` is flat: each has its level, number and items."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}

    def as_data(block: Block) -> Data:
        data = {"kind": (kind := type(block).__name__), **block.as_data(labels.fit)}
        if isinstance(block, Exhibit):
            counts[kind] += 1
            data["name"] = names[block.anchor] = f"{kind} {counts[kind]}"
        return data

    def fitted(fields: list[tuple[str, Any]]) -> Data:
        return {name: labels.fit(each) if isinstance(each, str) else each for name, each in fields}

    summary = asdict(page_one, dict_factory=fitted)
    summary["figure"] = as_data(opening[0]) if opening else None
    lettered = zip(string.ascii_uppercase, appendix, strict=False)
    numbered = list(_with_numbers([*enumerate(chapters, start=1), *lettered]))
    parts = [
        {
            "title": part.title,
            "number": number,
            "level": number.count(".") + 1,
            "anchor": f"part-{number.replace('.', '-')}",
            "items": [as_data(item) for item in part.items],
        }
        for number, part in numbered
    ]
    layout = {"summary": summary, "parts": parts, "marks": STATUS_MARKS}
    for item in items_of_kind(layout, Pointer.__name__):
        item["targets"] = [{"anchor": anchor, "name": names[anchor]} for anchor in item["anchors"]]
    return layout, [item for _, part in numbered for item in part.items if isinstance(item, Table)]


def items_of_kind(layout: Data, kind: str) -> list[Data]:
    return [item for part in layout["parts"] for item in part["items"] if item["kind"] == kind]


def _with_numbers(
    parts: Iterable[tuple[int | str, Part]], prefix: str = ""
) -> Iterator[tuple[str, Part]]:
    for number, part in parts:
        yield f"{prefix}{number}", part
        yield from _with_numbers(enumerate(part.parts, start=1), f"{prefix}{number}.")
