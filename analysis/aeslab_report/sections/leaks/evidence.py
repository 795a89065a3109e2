"""What the trace and the timing test say of one subject, together."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.grouping import group_pairs
from aeslab_report.stats.leakage import QUIET_LIMIT

KEY_SETUP = ("key-setup",)
MESSAGES = ("encrypt", "decrypt", "reject")
NOT_TESTED = "not-tested"
# Worst first.
VERDICTS = ("leak", "suspected", "inconclusive", "no-evidence", NOT_TESTED)


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=VERDICTS.index, default=NOT_TESTED)


@dataclass(frozen=True)
class Evidence:
    """Rows of trace.csv and of leakage_operations.csv."""

    host: str
    subject: str
    traces: list[Record]
    timings: list[Record]

    def of(self, operations: Collection[str]) -> "Evidence":
        traces, timings = (
            [row for row in rows if row["operation"] in operations]
            for rows in (self.traces, self.timings)
        )
        return Evidence(self.host, self.subject, traces, timings)

    @property
    def trace(self) -> str:
        return worst(row["verdict"] for row in self.traces)

    @property
    def timing(self) -> str:
        return worst("suspected" if row["suspected"] else row["verdict"] for row in self.timings)

    @property
    def verdict(self) -> str:
        """A timing test that merely could not tell takes nothing from a clean trace."""
        has_hint = any(row["max_t"] >= QUIET_LIMIT and not row["emulated"] for row in self.timings)
        if self.trace == "no-evidence" and not has_hint:
            return self.trace
        return worst((self.trace, self.timing))


def gather(study: Dataset) -> Iterator[Evidence]:
    traces, timings = (
        group_pairs(((row["host"], row["subject"]), row) for row in records(study.rows(name)))
        for name in ("trace", "leakage_operations")
    )
    for key in dict.fromkeys((*traces, *timings)):
        yield Evidence(*key, traces.get(key, []), timings.get(key, []))


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    rows = [
        {
            "host": each.host,
            "subject": each.subject,
            "key_setup": each.of(KEY_SETUP).verdict,
            "messages": each.of(MESSAGES).verdict,
            "trace": each.trace,
            "timing": each.timing,
        }
        for each in gather(study)
    ]
    return {"leaks": pd.DataFrame(rows)}
