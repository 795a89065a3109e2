"""What is stored of a shard, and when it is run a second time."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from aeslab.batteries.base import Trial
from aeslab.batteries.dieharder.output import without_first_level
from aeslab.batteries.dieharder.running import Result
from aeslab.batteries.dieharder.shards import Shard
from aeslab.batteries.repeats import RepeatFinder
from aeslab_runs import Table
from aeslab_runs.marks import MARKS_COLUMNS
from aeslab_runs.schema import CellType

# `first_level` holds the row's first-level p-values, separated by spaces.
ROW_COLUMNS: dict[str, CellType] = {
    "shard": str,
    "row": int,
    "test": str,
    "ntuple": int,
    "reliability": str,
    "outcome": str,
    "first_level": str,
}
ROWS = Table(
    "dieharder_rows",
    {"subject": str, "role": str, "attempt": int, "p_value": float, "label": str, **ROW_COLUMNS},
)
MARKS = Table("dieharder_marks", {"subject": str, "role": str, **MARKS_COLUMNS})

_STORED_MARKS = 64
# Every row that the verdict can call suspect is below this, and so has been retested.
_RETEST_BELOW = 0.005


def record(
    trial: Trial[Any], shard: Shard, attempt: int, result: Result, repeats: RepeatFinder | None
) -> None:
    if repeats:
        unit = f"the {'data' if attempt == 1 else 'retest'} of {shard.name} (test {shard.key})"
        trial.output.add(MARKS, **trial.cells, **repeats.marks(unit, _STORED_MARKS)._asdict())
    for index, cells in enumerate(row_cells(shard, result)):
        row = result.rows[index] if result.rows else None
        p_value = row.p_value if row and not math.isnan(row.p_value) else None
        cells |= {"attempt": attempt, "p_value": p_value, "label": row and row.label}
        trial.output.add(ROWS, **trial.cells, **cells)
    if result.stdout:
        name = f"dieharder-{shard.key.replace(':', '-')}-attempt-{attempt}.txt"
        name = f"control-{name}" if name in trial.output.raw else name
        trial.output.raw[name] = without_first_level(result.stdout).encode()


def row_cells(shard: Shard, result: Result) -> Iterator[dict[str, Any]]:
    """ROW_COLUMNS for each row that the shard should have, whether or not it finished."""
    for index in range(shard.rows):
        row = result.rows[index] if result.rows else None
        yield {
            "shard": shard.key,
            "row": index,
            "test": shard.name,
            "ntuple": row.ntuple if row else shard.ntuple or 0,
            "reliability": shard.reliability,
            "outcome": result.outcome,
            "first_level": " ".join(map(str, row.first_level)) if row else "",
        }


def looks_odd(first_level: Sequence[float]) -> bool:
    count = len(first_level)
    if any(math.isnan(value) for value in first_level):
        return True
    if count == 1:
        return 2 * min(first_level[0], 1 - first_level[0]) <= _RETEST_BELOW
    gaps = (
        max(value - rank / count, (rank + 1) / count - value)
        for rank, value in enumerate(sorted(first_level))
    )
    # The Dvoretzky-Kiefer-Wolfowitz bound on a uniform sample's largest gap.
    return count > 0 and 2 * math.exp(-2 * count * max(gaps) ** 2) <= _RETEST_BELOW
