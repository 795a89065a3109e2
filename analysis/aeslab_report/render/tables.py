"""Tables as CSV, LaTeX and Markdown."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.render.labels import printable

# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_MAX_TABULAR_ROWS = 40
_MAX_UNWRAPPED_LENGTH = 45
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # After a row's \\, these would be read as its options.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "\n": " ",
        "−": "$-$",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "→": r"$\rightarrow$",
        "α": r"$\alpha$",
        "σ": r"$\sigma$",
        "χ": r"$\chi$",
    }
)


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


def as_latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    caption = rf"\caption{{{_latex(table.caption)}}}\label{{tab:{table.key}}}"
    head = [r"\toprule", line(table.header), r"\midrule"]
    body = [*map(line, table.rows), r"\bottomrule"]
    # Columns of prose share a little over half the line, and wrap.
    cells = (pair for row in table.rows for pair in enumerate(row))
    prose = {index for index, cell in cells if len(str(cell)) > _MAX_UNWRAPPED_LENGTH}
    wrapped = rf"p{{{0.55 / max(1, len(prose)):.2f}\linewidth}}"
    columns = "".join(wrapped if at in prose else side for at, side in enumerate(table.align))
    if len(table.rows) > _MAX_TABULAR_ROWS:
        lines = [r"% \usepackage{booktabs,longtable}", rf"\begin{{longtable}}{{{columns}}}"]
        lines += [rf"{caption} \\", *head, r"\endfirsthead", *head, r"\endhead"]
        lines += [*body, r"\end{longtable}"]
    else:
        lines = [r"% \usepackage{booktabs}", r"\begin{table}", r"\centering\small", caption]
        lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *body]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*lines, ""])


def _latex(text: str) -> str:
    # TeX would join two hyphens into a dash, which breaks a command's options.
    return re.sub("-(?=-)", "-{}", printable(str(text)).translate(_LATEX))
