"""What is stored of a shard, and when it is run a second time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from aeslab.dieharder.output import without_first_level
from aeslab.dieharder.program import Program
from aeslab.dieharder.running import Progress, Result, no_progress, run_seeded
from aeslab.dieharder.shards import Shard
from aeslab.sources import Source
from aeslab_runs import Table, TaskOutput
from aeslab_runs.schema import CellType

Role = Literal["subject", "good-control", "bad-control"]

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

# Wider than any verdict's idea of suspect, so that each suspect row has its second result.
_RETEST_BELOW = 0.005


@dataclass(frozen=True)
class Recorder:
    output: TaskOutput
    subject: str
    role: Role

    def add(self, shard: Shard, attempt: int, result: Result) -> None:
        shared = {"subject": self.subject, "role": self.role, "attempt": attempt}
        for index, cells in enumerate(row_cells(shard, result)):
            row = result.rows[index] if result.rows else None
            p_value = row.p_value if row and not math.isnan(row.p_value) else None
            self.output.add(ROWS, **shared, p_value=p_value, label=row and row.label, **cells)
        if result.stdout:
            name = f"dieharder-{shard.key.replace(':', '-')}-attempt-{attempt}.txt"
            self.output.raw[name] = without_first_level(result.stdout).encode()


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


def observe_seeded(
    program: Program,
    shard: Shard,
    source: Source,
    recorder: Recorder,
    progress: Progress = no_progress,
) -> None:
    """Runs the shard on a key of its own and, if it looks odd, again on another."""
    first = run_seeded(program, shard, source, stream_labels(shard, 1), progress)
    recorder.add(shard, 1, first)
    odd = any(looks_odd(row.first_level) for row in first.rows)
    if odd and shard.is_reliable and recorder.role != "bad-control":
        second = run_seeded(program, shard, source, stream_labels(shard, 2))
        recorder.add(shard, 2, second)


def stream_labels(shard: Shard, attempt: int) -> tuple[str | int, ...]:
    return "dieharder", shard.key, attempt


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
