"""What a battery's checks of all its data together add to its rows."""

from collections.abc import Iterator

from aeslab_report.content import Table
from aeslab_report.dataset import Dataset, Record, matching, records
from aeslab_report.phrasing import UNKNOWN, p_value
from aeslab_report.sections.printing import host_table


def pooled_evidence(study: Dataset, suite: str, source: Record) -> str:
    """What gave the source its verdict, if a pooled check did."""
    checks = matching(study.rows(f"{suite}_pooled"), source, "host", "subject", "role")
    alike = [row for row in records(checks) if row["outcome"] == source["verdict"] != "pass"]
    return str(min(alike, key=lambda row: row["combined_chance"])["evidence"]) if alike else ""


def pooled_table(study: Dataset, suite: str) -> Iterator[Table]:
    checks = records(study.rows(f"{suite}_pooled", role="subject"))
    rows = [
        [row["host"], row["subject"], row["evidence"], _chance(row), row["outcome"]]
        for row in checks
        if row["outcome"] in ("fail", "suspect", "cleared")
    ]
    if rows:
        caption = (
            "What the data show when they are taken together. “Chance” bounds how often a perfect"
            " source does as badly, over both samples where there are two."
        )
        header = ["Source", "Evidence", "Chance", "Outcome"]
        yield host_table(study, f"{suite}-pooled", caption, header, rows, "llrl")


def _chance(row: Record) -> str:
    return UNKNOWN if row["check"] == "repeats" else p_value(row["combined_chance"])
