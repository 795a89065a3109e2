"""Tables as CSV and Markdown."""

import re
from collections.abc import Iterable

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.render.labels import printable

# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    guarded = table.assign(**{column: table[column].map(_not_a_formula) for column in texts})
    return guarded.to_csv(index=False, lineterminator="\n")


def _not_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def as_markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = line("---:" if side == "r" else ":---" for side in table.align)
    header, *rows = (line(map(_markdown, row)) for row in (table.header, *table.rows))
    return "\n".join([f"Table: {_markdown(table.caption)}", "", header, rule, *rows, ""])


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", " ".join(printable(str(text)).split()))
