"""The claims beside our values. A value that was scaled says so."""

import math
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.dataset import Dataset, Row, records
from aeslab_report.phrasing import UNKNOWN, significant, with_interval
from aeslab_report.sections.claims.headlines import JUDGED, VERDICTS
from aeslab_report.sections.printing import host_table
from aeslab_report.stats.intervals import interval_of

_MAX_HOSTS_IN_COLUMNS = 2


def _published(row: Row) -> str:
    space = "" if row["unit"] in ("×", "%") else " "
    return f"{row['published']:.4g}{space}{row['unit']}"


def _ours(row: Row) -> str:
    value, low, high = interval_of(row, "value")
    if math.isnan(value):
        return UNKNOWN
    if math.isnan(low):
        text = f"{value:.0f}" if row["unit"] == "tests" else significant(value)
    else:
        text = with_interval(value, low, high, few=row["unit"] != "%")
    return f"{text}, scaled" if row["basis"] == "scaled" else text


def judged(study: Dataset) -> Iterator[Table]:
    """The claims that some host could judge."""
    table = study["claims"]
    some = table[table["verdict"].isin(JUDGED)]
    table = table[table["claim"].isin(some["claim"]) & table["host"].isin(some["host"])]
    hosts = list(table["host"].unique())
    if len(study.hosts) > 1:
        yield _by_verdict(study["claims"], in_paper=len(hosts) > _MAX_HOSTS_IN_COLUMNS)
    if not 0 < len(hosts) <= _MAX_HOSTS_IN_COLUMNS:
        return
    rows, above = [], ""
    for _, own in table.groupby("claim", sort=False):
        first = own.iloc[0]
        results = [cell for row in records(own) for cell in (_ours(row), row["verdict"])]
        source, above = first["source"] * (first["source"] != above), first["source"]
        accepted = first["rule"].removeprefix("the battery ")
        rows.append([source, first["claim"], _published(first), accepted, *results])
    ours = [f"On {host}" if len(study.hosts) > 1 else "Here" for host in hosts]
    header = ["Study", "Claim", "Published", "Accepted"]
    header += [title for name in ours for title in (name, "Verdict")]
    caption = "The published claims that this study could test; brackets give 95% intervals."
    notes = {
        "passes": "A battery is judged by its verdict, since its count of passes varies by chance.",
        "IV": "The IV is the starting value of the mode.",
        "VAES": "VAES is the form of the AES instructions for wider vectors.",
        "POLYVAL": "POLYVAL is a hash that detects forgery.",
    }
    caption += "".join(f" {note}" for term, note in notes.items() if term in " ".join(table.claim))
    if table["basis"].eq("scaled").any():
        caption += " A scaled value was measured on narrower vectors, and converted."
    yield Table("claims", caption, header, rows, "llrr" + "rl" * len(hosts), place="paper")


def _by_verdict(table: pd.DataFrame, in_paper: bool) -> Table:
    rows = []
    for _, own in table.groupby("claim", sort=False):
        tally = Counter(own["verdict"])
        counts = (str(tally[verdict]) for verdict in VERDICTS)
        rows.append([own["claim"].iloc[0], _published(own.iloc[0]), *counts])
    header = ["Claim", "Published", *(verdict.capitalize() for verdict in VERDICTS)]
    caption, align = "How many hosts gave each verdict.", "lr" + "r" * len(VERDICTS)
    return Table("claims-hosts", caption, header, rows, align, place="paper" if in_paper else "web")


def with_reasons(study: Dataset) -> Iterator[Table]:
    for index, (source, rows) in enumerate(study["claims"].groupby("source", sort=False), start=1):
        cells = [
            [row["host"], row["claim"], _published(row), _ours(row), row["verdict"], row["reason"]]
            for row in records(rows)
        ]
        header = ["Claim", "Published", "Ours (95% interval)", "Verdict", "Reason"]
        caption = f"Every claim of {source}, with the reason for its verdict."
        yield host_table(study, f"claims-{index}", caption, header, cells, "lrrll", "web")
