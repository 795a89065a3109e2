"""What the energy tables show, in words. An estimate or a simulation always says that it is one."""

import math
from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Answer, Finding, Status
from aeslab_report.dataset import Dataset, Row, by_host, matching
from aeslab_report.phrasing import (
    UNKNOWN,
    byte_size,
    counted,
    fixed,
    rounded,
    significant,
    with_interval,
)
from aeslab_report.plain import on_real_hosts
from aeslab_report.sections.energy.series import LOAD
from aeslab_report.sections.printing import interval_text, like_calls, value_text
from aeslab_report.stats.energy import ABOVE_IDLE, LIKE_IDLE, NO_INTERVAL, NOT_MEASURED
from aeslab_report.stats.intervals import interval_of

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


def estimated_saving(saving: Row) -> str:
    """Rounded outwards, to the first digit of the share that is left: "60 to 91"."""
    net = interval_of(saving, "net_saving_percent")
    if not net.high < 100:
        return UNKNOWN
    ends = []
    for left, outwards in ((100 - net.low, math.ceil), (100 - net.high, math.floor)):
        decimals = -math.floor(math.log10(left))
        ends.append(fixed(100 - outwards(left * 10**decimals) / 10**decimals, decimals))
    return " to ".join(ends)


def first_workload(rows: pd.DataFrame) -> pd.DataFrame:
    return matching(rows, rows.iloc[0], "host", "meter", *WORKLOAD)


def host_prefix(rows: pd.DataFrame) -> str:
    """Names the first host, if the rows are of several."""
    return f"On {rows['host'].iloc[0]}: " if rows["host"].nunique() > 1 else ""


def saving_of(study: Dataset, row: Row) -> "Row | None":
    own = matching(study.rows("energy_saving"), row, "host", "meter", *LOAD)
    return own.iloc[0] if len(own) else None


def headline_row(study: Dataset, rows: pd.DataFrame) -> Row:
    """The first host's fastest subject with AES instructions, or else its fastest of all."""
    rows = like_calls(study, first_workload(rows))
    host = study.hosts[rows.iloc[0]["host"]]
    hardware = rows[[host.role(name) == "hardware" for name in rows["subject"]]]
    candidates = rows if hardware.empty else hardware
    return candidates.sort_values("mb_per_s", ascending=False, kind="stable").iloc[0]


def headline(study: Dataset, rows: pd.DataFrame) -> str:
    return host_prefix(rows) + _cost_sentence(headline_row(study, rows))


def _cost_sentence(row: Row) -> str:
    subject, net = row["subject"], interval_text(row, "net_j_per_gb", " J/GB")
    if row["source"] == "estimate":
        emulated = " under emulation" if row["emulated"] else ""
        return (
            f"Energy was not measured; from CPU time, {subject} is estimated at"
            f" {estimated_range(row)} J/GB above idle{emulated}."
        )
    if row["verdict"] == NOT_MEASURED:
        return f"Energy was not measured for {subject}: every trial was spoiled ({basis(row)})."
    if row["verdict"] in (ABOVE_IDLE, NO_INTERVAL):
        return f"{subject} uses {net} above idle ({basis(row)})."
    outcome = LIKE_IDLE if row["verdict"] == LIKE_IDLE else f"is {row['verdict']}"
    return f"{subject} {outcome}, at {net} ({basis(row)})."


def saving_sentence(saving: Row) -> str:
    subject, baseline = saving["subject"], saving["baseline"]
    net = interval_of(saving, "net_saving_percent")
    if math.isnan(net.value):
        return f"The saving of {subject} is unknown, since {baseline} gave no figure clear of zero."
    if saving["source"] == "estimate":
        return (
            f"Against {baseline}, {subject} saves an estimated {estimated_saving(saving)}% of the"
            " energy above idle, judged by CPU time alone."
        )
    watts = interval_of(saving, "watts_saving_percent")
    unclear = ", which cannot be told from no saving," if net.low <= 0 <= net.high else ""
    simulated = " (simulated sensor)" if saving["simulated"] else ""
    return (
        f"Against {baseline}, {subject} saves {with_interval(*net, '%')} of the energy above"
        f" idle{unclear} and {with_interval(*watts, '%')} of total watts{simulated}."
    )


def findings(study: Dataset) -> Iterator[Finding]:
    # Page one sets the hosts' figures in one column.
    scopes_differ = len(set(study.rows("energy", source="measured").get("scope", ()))) > 1
    for host, rows in by_host(study["energy"]):
        row = headline_row(study, rows)
        trusted = row["verdict"] == ABOVE_IDLE and not (row["simulated"] or row["emulated"])
        status: Status = "neutral" if trusted and not row["flags"] else "doubtful"
        mark = " (simulated)" if row["simulated"] else ""
        verdict = row["verdict"]
        if verdict in (ABOVE_IDLE, NO_INTERVAL):
            scope = f" ({row['scope']})" if scopes_differ else ""
            verdict = f"{value_text(row, 'net_j_per_gb')} J/GB{scope}{mark}"
        sentence = _cost_sentence(row) + _flagged(row)
        yield Finding(host, "energy", "Energy", status, verdict, sentence)
        saving = saving_of(study, row)
        if saving is None or row["emulated"] or math.isnan(saving["net_saving_percent"]):
            continue
        net = interval_of(saving, "net_saving_percent")
        if saving["flags"]:
            status = "doubtful"
        elif status == "neutral" and net.low > 0:
            status = "good"
        verdict = f"{rounded(*net)}%{mark}"
        if row["source"] == "estimate":
            verdict = f"{estimated_saving(saving)}%{mark} (estimate)"
        sentence = saving_sentence(saving) + _flagged(saving)
        yield Finding(host, "energy", "Energy saving", status, verdict, sentence)


def answer(study: Dataset) -> Answer:
    """One host's cost, unless the saving is known."""
    real = study.rows("energy", emulated=False, simulated=False)
    if "gain_energy" in study or real.empty:
        return Answer()
    row = headline_row(study, real)
    cost = f"{value_text(row, 'net_j_per_gb')} joules above idle"
    if row["source"] == "estimate":
        cost = f"an estimated {estimated_range(row)} joules"
    elif row["verdict"] not in (ABOVE_IDLE, NO_INTERVAL):
        return Answer(
            [f"The meter{on_real_hosts(study, [row['host']])} gave no figure above idle."]
        )
    said = (
        f"To {row['direction']} a gigabyte{on_real_hosts(study, [row['host']])}, {row['subject']}"
    )
    said += f" uses {cost}."
    return Answer([f"{said} No saving is known: no code was run both ways."], said)


def _flagged(row: Row) -> str:
    return f" Flagged: {row['flags'].replace(' ', ', ')}." if row["flags"] else ""
