"""What the energy tables show, in words. An estimate or a simulation always says that it is one."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import pandas as pd

from aeslab_report.content import Finding, Status
from aeslab_report.phrasing import byte_size, counted, significant, supported, with_interval
from aeslab_report.sections.energy.analysis import interval_of
from aeslab_report.sections.energy.series import LOAD
from aeslab_report.study import Study
from aeslab_report.verdicts.energy import ABOVE_IDLE, NO_INTERVAL, NOT_MEASURED

Row: TypeAlias = "pd.Series[Any]"
WORKLOAD = LOAD[1:]


def workload_name(row: Row) -> str:
    threads = counted(row["threads"], "thread")
    return f"{row['direction']}, {byte_size(row['size_bytes'])}, {threads}"


def basis(row: Row) -> str:
    """What produced a row's figures, such as "rapl, package, simulated"."""
    words = ["estimate"] if row["source"] == "estimate" else [row["meter"], row["scope"]]
    return ", ".join(words + [mark for mark in ("simulated", "emulated") if row[mark]])


def estimated_range(row: Row) -> str:
    _, low, high = interval_of(row, "net_j_per_gb")
    return f"{significant(low, 2)} to {significant(high, 2)}"


def first_workload(rows: pd.DataFrame) -> pd.DataFrame:
    keys = ["meter", *WORKLOAD]
    return rows[(rows[keys] == rows.iloc[0][keys]).all(axis=1)]


def saving_of(study: Study, row: Row) -> "Row | None":
    if "energy_saving" not in study:
        return None
    savings, keys = study["energy_saving"], ["host", "meter", *LOAD]
    own = savings[(savings[keys] == row[keys]).all(axis=1)]
    return own.iloc[0] if len(own) else None


def headline_row(study: Study, rows: pd.DataFrame) -> Row:
    """The fastest subject with AES instructions, or else of all: what page one points to."""
    rows = first_workload(rows)
    host = study.hosts[rows.iloc[0]["host"]]
    hardware = rows[[host.subject(name).get("role") == "hardware" for name in rows["subject"]]]
    field = rows if hardware.empty else hardware
    return field.sort_values("mb_per_s", ascending=False, kind="stable").iloc[0]


def cost_sentence(row: Row) -> str:
    subject, net = row["subject"], with_interval(*interval_of(row, "net_j_per_gb"), " J/GB")
    if row["source"] == "estimate":
        return (
            f"Energy was not measured; from CPU time, {subject} is estimated at"
            f" {estimated_range(row)} J/GB above idle"
            + " under emulation" * bool(row["emulated"])
            + "."
        )
    if row["verdict"] == NOT_MEASURED:
        return f"Energy was not measured for {subject}: every trial was spoiled ({basis(row)})."
    if row["verdict"] in (ABOVE_IDLE, NO_INTERVAL):
        return f"{subject} uses {net} above idle ({basis(row)})."
    linking = "is " * (not row["verdict"].startswith("cannot"))
    return f"{subject} {linking}{row['verdict']}, at {net} ({basis(row)})."


def saving_sentence(saving: Row) -> str:
    subject, baseline = saving["subject"], saving["baseline"]
    net = interval_of(saving, "net_saving_percent")
    if math.isnan(net.value):
        return f"The saving of {subject} is unknown, since {baseline} gave no figure clear of zero."
    if saving["source"] == "estimate":
        return (
            f"Against {baseline}, {subject} saves an estimated {with_interval(*net, '%')} of the"
            " energy above idle, judged by CPU time alone."
        )
    watts = interval_of(saving, "watts_saving_percent")
    unclear = ", which cannot be told from no saving," if net.low <= 0 <= net.high else ""
    return (
        f"Against {baseline}, {subject} saves {with_interval(*net, '%')} of the energy above"
        f" idle{unclear} and {with_interval(*watts, '%')} of total watts"
        + " (simulated sensor)" * bool(saving["simulated"])
        + "."
    )


def findings(study: Study) -> Iterator[Finding]:
    for host, rows in study["energy"].groupby("host", sort=False):
        row = headline_row(study, rows)
        trusted = row["verdict"] == ABOVE_IDLE and not (row["simulated"] or row["emulated"])
        status: Status = "neutral" if trusted and not row["flags"] else "doubtful"
        mark = " (simulated)" * bool(row["simulated"])
        verdict = row["verdict"]
        if verdict in (ABOVE_IDLE, NO_INTERVAL):
            verdict = f"{supported(*interval_of(row, 'net_j_per_gb'))} J/GB{mark}"
        sentence = cost_sentence(row) + _flagged(row)
        yield Finding(str(host), "energy", "Energy", status, verdict, sentence)
        saving = saving_of(study, row)
        if saving is None or row["emulated"] or math.isnan(saving["net_saving_percent"]):
            continue
        net = interval_of(saving, "net_saving_percent")
        mark += " (estimate)" * (row["source"] == "estimate")
        if saving["flags"]:
            status = "doubtful"
        elif status == "neutral" and net.low > 0:
            status = "good"
        verdict = f"{supported(*net)}%{mark}"
        sentence = saving_sentence(saving) + _flagged(saving)
        yield Finding(str(host), "energy", "Energy saving", status, verdict, sentence)


def _flagged(row: Row) -> str:
    return f" Flagged: {row['flags'].replace(' ', ', ')}." * bool(row["flags"])
