"""Judges one source from the rows that a run stores of its NIST samples."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from aeslab_report.stats.nist import Judgement, judge
from aeslab_runs.marks import Marks
from aeslab_runs.nist import FIRST, RETEST, ROWS, RowTally, Totals

Rows = Sequence[Mapping[Any, Any]]


def judge_stored(bits: int, tallies: Rows, totals: Rows, marks: Rows) -> Judgement:
    """Several tasks may have shared a sample."""
    sums = []
    for sample in (FIRST, RETEST):
        own = (row for row in totals if row["sample"] == sample)
        parts = [Totals(*(int(row[name]) for name in Totals._fields)) for row in own]
        if not parts:
            break
        sums.append(functools.reduce(Totals.joined, parts))
    samples = joined_tallies(tallies, FIRST), bits, joined_tallies(tallies, RETEST)
    return judge(*samples, sums, [*map(Marks.from_cells, marks)])


def joined_tallies(rows: Iterable[Mapping[Any, Any]], sample: str) -> list[RowTally]:
    """All 188, with those that were not stored empty."""
    joined = {row: RowTally.empty(row) for row in ROWS}
    for tally in (RowTally.from_cells(row) for row in rows if row["sample"] == sample):
        joined[tally.row] = joined[tally.row].joined(tally)
    return list(joined.values())
