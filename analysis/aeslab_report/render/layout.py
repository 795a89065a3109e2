"""Numbers the report's parts, tables and figures, as plain data for the PDF and the web page."""

import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aeslab_report.answers import STATUS_MARKS
from aeslab_report.content import Figure, Table
from aeslab_report.document import Item, Listing, Part, Pointer, anchor_of
from aeslab_report.page_one import PageOne
from aeslab_report.render.labels import Labels, printable

Data = dict[str, Any]

TEMPLATES = Path(__file__).parents[1] / "templates"
_STRUCTURE = ("kind", "key", "anchor", "status", "align")


def lay_out(
    page_one: PageOne,
    figure: Figure | None,
    chapters: Sequence[Part],
    appendix: Sequence[Part],
    labels: Labels,
) -> Data:
    """`parts` is flat: each has its level, number and items."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}

    def as_data(item: Item) -> Data:
        kind = type(item).__name__
        if not isinstance(item, Table | Figure):
            return {"kind": kind, **asdict(item)}
        counts[kind] += 1
        anchor = anchor_of(item)
        names[anchor] = f"{kind} {counts[kind]}"
        data = {"kind": kind, "key": item.key, "anchor": anchor, "name": names[anchor]}
        return {
            **data,
            "caption": item.caption,
            **(_cells(item) if isinstance(item, Table) else {}),
        }

    summary = {**asdict(page_one), "figure": as_data(figure) if figure else None}
    numbered = [
        *((str(number), part) for number, part in enumerate(chapters, start=1)),
        *zip(string.ascii_uppercase, appendix, strict=False),
    ]
    parts = [
        {
            "title": part.title,
            "number": number,
            "level": number.count(".") + 1,
            "anchor": f"part-{number.replace('.', '-')}",
            "items": [as_data(item) for item in part.items],
        }
        for top_number, top in numbered
        for number, part in _with_numbers(top_number, top)
    ]
    for item in items_of_kind({"parts": parts}, Pointer.__name__):
        item["targets"] = [{"anchor": a, "name": names[a]} for a in item.pop("keys") if a in names]
    fitted: Data = _fitted({"summary": summary, "parts": parts}, labels)
    return {**fitted, "marks": STATUS_MARKS}


def items_of_kind(layout: Data, kind: str) -> list[Data]:
    return [item for part in layout["parts"] for item in part["items"] if item["kind"] == kind]


def _with_numbers(number: str, part: Part) -> Iterator[tuple[str, Part]]:
    yield number, part
    for index, inner in enumerate(part.parts, start=1):
        yield from _with_numbers(f"{number}.{index}", inner)


def _cells(table: Table) -> Data:
    return {
        "header": list(map(str, table.header)),
        "rows": [list(map(str, row)) for row in table.rows],
        "align": table.align,
    }


def _fitted(value: Any, labels: Labels) -> Any:
    if isinstance(value, dict) and value.get("kind") == Listing.__name__:
        return {**value, "text": printable(value["text"])}
    if isinstance(value, dict):
        return {k: v if k in _STRUCTURE else _fitted(v, labels) for k, v in value.items()}
    if isinstance(value, list):
        return [_fitted(item, labels) for item in value]
    return labels.fit(value) if isinstance(value, str) else value
