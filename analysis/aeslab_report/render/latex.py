"""Tables as LaTeX that fits the narrowest page of the class `article`, with no package to wrap."""

import itertools
import math
import re
from collections.abc import Sequence

from aeslab_report.content import Table
from aeslab_report.render.labels import printable

# In points. The line is that of the class at 10 pt; its other sizes have longer lines.
_LINE, _PADDING = 345, 3
_SIZES = (9, 8, 7)
_MAX_LINES_IN_A_FLOAT = 40
# In ems: longer words may break, and shorter cells wrap only if they must.
_LONG_WORD, _SHORT_CELL = 9, 11
_BREAK = r"\allowbreak{}"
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
        "∞": r"$\infty$",
        "\ufffd": "?",
        **{
            mark: rf"\textsuperscript{{{sign}}}"
            for mark, sign in zip("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", strict=True)
        },
    }
)


def as_latex(table: Table) -> str:
    cells = [
        [" ".join(printable(str(c)).split()) for c in row] for row in (table.header, *table.rows)
    ]
    size, widths = _fit(list(zip(*cells, strict=True)))
    if widths is None:
        columns, height = table.align, len(cells)
        header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in cells)
    else:
        columns = "".join(
            rf"p{{{math.floor(1000 * w * size / _LINE) / 1000}\linewidth}}" for w in widths
        )
        header, *rows = (_wrapped_row(row, widths, table.align) for row in cells)
        height = sum(max(map(_line_count, row, widths)) for row in cells)
    height += _line_count(table.caption, _LINE / 12)
    words = _breakable(printable(table.caption), 2 * _LONG_WORD)
    caption = rf"\caption{{{words}}}\label{{tab:{table.key}}}"
    setting = rf"\sloppy\fontsize{{{size}}}{{{size + 2}}}\selectfont"
    setting += rf"\setlength{{\tabcolsep}}{{{_PADDING}pt}}"
    head, body = [r"\toprule", header, r"\midrule"], [*rows, r"\bottomrule"]
    if height > _MAX_LINES_IN_A_FLOAT:
        lines = [r"% \usepackage{booktabs,longtable}", rf"\begingroup{setting}"]
        lines += [rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}", rf"{caption} \\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}\endgroup"]
    else:
        lines = [r"% \usepackage{booktabs}", r"\begin{table}", rf"\centering{setting}", caption]
        lines += [rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", *head, *body]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*lines, ""])


def _ems(text: str) -> float:
    """No less than its width in Computer Modern, whose small sizes are the widest."""
    return sum(map(_em_width, text))


def _em_width(character: str) -> float:
    for characters, width in ((".,:;'’!il[]|", 0.34), (" -()fjtrs", 0.46), ("0123456789", 0.57)):
        if character in characters:
            return width
    if character.isascii() and character.islower() and character not in "mw":
        return 0.63
    return 0.9 if character.isascii() and character not in "MWm%#+" else 1.17


def _fit(columns: Sequence[Sequence[str]]) -> tuple[int, list[float] | None]:
    """The size of type, and each column's width in ems unless none needs to wrap."""
    room = _LINE - 2 * _PADDING * (len(columns) - 1)
    whole = [max(map(_ems, column)) for column in columns]
    if size := next((each for each in _SIZES[:2] if sum(whole) * each <= room), None):
        return size, None
    words = [max(_ems(w) for cell in column for w in cell.split() or " ") for column in columns]
    least = [min(width, _LONG_WORD) for width in words]
    bodies = [
        max(low, *map(_ems, column[1:] or " ")) for low, column in zip(least, columns, strict=True)
    ]
    short = [max(low, min(body, _SHORT_CELL)) for low, body in zip(least, bodies, strict=True)]
    size = _SIZES[1] if sum(short) * _SIZES[1] <= room else _SIZES[2]
    ems, steps = room / size, [[0.0] * len(columns), least, short, bodies, whole]
    for low, high in itertools.pairwise(steps):
        if sum(high) >= ems:
            share = (ems - sum(low)) / (sum(high) - sum(low))
            return size, [a + share * (b - a) for a, b in zip(low, high, strict=True)]
    return size, [max(pair) for pair in zip(whole, least, strict=True)]


def _line_count(text: str, width: float) -> int:
    return math.ceil(_ems(text) / width) or 1


def _wrapped_row(cells: Sequence[str], widths: Sequence[float], align: str) -> str:
    sides = {"l": r"\raggedright", "r": r"\raggedleft"}
    texts = (f"{sides[s]} {_breakable(c, w)}" for c, w, s in zip(cells, widths, align, strict=True))
    return " & ".join(texts) + r" \tabularnewline"


def _breakable(text: str, width: float) -> str:
    """A word that is too wide may break after its punctuation or, failing that, anywhere."""

    def broken(word: str) -> str:
        if _ems(word) <= width:
            return _escaped(word)
        pieces = re.findall(r"[^@_/:=.+-]*[@_/:=.+-]?", word)[:-1]
        parts = (part for piece in pieces for part in (piece if _ems(piece) > width else [piece]))
        return _BREAK.join(map(_escaped, parts))

    return " ".join(map(broken, text.split()))


def _escaped(text: str) -> str:
    # TeX would join two hyphens into a dash, which breaks a command's options.
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))
