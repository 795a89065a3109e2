"""Reads what dieharder prints. Its exit status says nothing: it is 0 after most errors."""

import math
from dataclasses import dataclass, field

from aeslab.errors import AeslabError

# Name, ntuple, sample counts, p-value and label; every first-level p-value; names uncut. Asking
# for the generator's speed as well would discard input, and so change every p-value.
FORMAT_ARGUMENTS = ("-D", "504", "-D", "65536", "-D", "no_whitespace")
_LABELS = ("PASSED", "WEAK", "FAILED")


@dataclass(frozen=True)
class Row:
    """One line of dieharder's table. A p-value is in [0, 1], or NaN where it printed none."""

    ntuple: int
    psamples: int
    p_value: float
    label: str
    first_level: list[float] = field(default_factory=list)


def parse_rows(stdout: str) -> list[Row]:
    rows: list[Row] = []
    for line in stdout.splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        try:
            if len(cells) == 6 and cells[5] in _LABELS:
                rows.append(Row(int(cells[1]), int(cells[3]), _probability(cells[4]), cells[5]))
            elif len(cells) == 3 and line.startswith("|"):
                rows[-1].first_level.append(_probability(cells[1]))
        except (ValueError, IndexError):
            raise AeslabError(f"cannot read this line from dieharder: {line[:100]!r}") from None
    return rows


def without_first_level(stdout: str) -> str:
    """The table alone; the first-level p-values are stored in a table of ours."""
    return "".join(line for line in stdout.splitlines(keepends=True) if line[0] not in "#|\n")


def _probability(text: str) -> float:
    value = float(text)
    # The minimum-distance formula is a series, which can step just outside the range.
    return min(1.0, max(0.0, value)) if math.isfinite(value) else math.nan
