"""The energy section's printed tables. Measurements and estimates never share one."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.phrasing import significant, supported, with_interval
from aeslab_report.sections.energy.analysis import interval_of
from aeslab_report.sections.energy.sentences import (
    WORKLOAD,
    Row,
    basis,
    cost_sentence,
    estimated_range,
    headline_row,
    saving_of,
    saving_sentence,
    workload_name,
)
from aeslab_report.study import Study
from aeslab_report.verdicts.energy import ABOVE_IDLE, NO_INTERVAL, NOT_MEASURED

_MOST_ROWS_IN_TEXT = 24

Column = tuple[str, Callable[[Row], str]]


def _alone(name: str) -> Callable[[Row], str]:
    return lambda row: supported(*interval_of(row, name))


def _with_interval(name: str) -> Callable[[Row], str]:
    return lambda row: with_interval(*interval_of(row, name))


def _net(row: Row) -> str:
    if row["verdict"] == NOT_MEASURED:
        return NOT_MEASURED
    figure = with_interval(*interval_of(row, "net_j_per_gb"))
    return figure if row["verdict"] in (ABOVE_IDLE, NO_INTERVAL) else f"{figure}: {row['verdict']}"


_MEASURED: list[Column] = [
    ("Idle, W", _alone("idle_watts")),
    ("Active, W", _alone("active_watts")),
    ("MB/s", _alone("mb_per_s")),
    ("J/GB above idle", _net),
    ("Gross J/GB", _alone("gross_j_per_gb")),
    ("GB/Wh", _alone("gb_per_wh")),
]
_DRAM: Column = ("DRAM, W", lambda row: significant(row["dram_watts"]))
_ESTIMATED: list[Column] = [
    ("MB/s", _alone("mb_per_s")),
    ("CPU s/GB", _with_interval("cpu_seconds_per_gb")),
    ("Estimated J/GB", lambda row: significant(row["net_j_per_gb"], 2)),
    ("Estimated range", estimated_range),
]
_SAVINGS: dict[str, list[Column]] = {
    "measured": [
        ("Energy above idle, %", _with_interval("net_saving_percent")),
        ("Gross energy, %", _with_interval("gross_saving_percent")),
        ("Total watts, %", _with_interval("watts_saving_percent")),
    ],
    "estimate": [("Estimated saving above idle, %", _with_interval("net_saving_percent"))],
}


def tables(study: Study, source: str) -> Iterator[Table]:
    rows = study["energy"][study["energy"]["source"] == source]
    if rows.empty:
        return
    headline = headline_row(study, rows[rows["host"] == rows.iloc[0]["host"]])
    where = f"On {headline['host']}: " * (rows["host"].nunique() > 1)
    if source == "measured":
        title = "Measured power and energy, with 95% intervals"
        columns = _MEASURED + [_DRAM] * bool(rows["dram_watts"].notna().any())
    else:
        title, columns = "Estimated energy above idle", _ESTIMATED
    yield _table(f"energy-{source}", title, where + cost_sentence(headline), rows, columns)
    if "energy_saving" not in study:
        return
    savings = study["energy_saving"]
    savings = savings[(savings["source"] == source) & ~savings["emulated"]]
    if savings.empty:
        return
    saving = saving_of(study, headline)
    finding = "" if saving is None or saving["emulated"] else where + saving_sentence(saving)
    columns = _SAVINGS[source]
    against = savings.iloc[0]["baseline"]
    if savings["baseline"].nunique() > 1:
        against, columns = "the table path", [("Against", lambda row: row["baseline"]), *columns]
    title = f"Saving against {against}, with 95% intervals; a negative one is a cost"
    yield _table(f"energy-saving-{source}", title, finding, savings, columns)


def _table(
    key: str, title: str, finding: str, rows: pd.DataFrame, columns: Sequence[Column]
) -> Table:
    """What all rows have in common goes into the caption, and the rest into columns."""
    labels: list[Column] = []
    common = []
    if rows["host"].nunique() > 1:
        labels.append(("Host", lambda row: row["host"]))
    labels.append(("Subject", lambda row: row["subject"]))
    varying: tuple[tuple[Column, list[str]], ...] = (
        (("Work", workload_name), WORKLOAD),
        (("Basis", basis), ["meter", "scope", "simulated", "emulated"]),
    )
    for column, keys in varying:
        if len(rows[keys].drop_duplicates()) > 1:
            labels.append(column)
        else:
            common.append(column[1](rows.iloc[0]))
    note = f" ({'; '.join(common)})" * bool(common)
    return Table(
        key,
        f"{title}{note}. {finding}".strip(),
        [name for name, _ in (*labels, *columns)],
        [[cell(row) for _, cell in (*labels, *columns)] for _, row in rows.iterrows()],
        "l" * len(labels) + "r" * len(columns),
        appendix=len(rows) > _MOST_ROWS_IN_TEXT,
    )
