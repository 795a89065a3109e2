"""Which instructions depend on a secret, by single-stepping."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Caution, Method, Paragraph, Table
from aeslab_report.dataset import Dataset, Row, records
from aeslab_report.phrasing import UNKNOWN, counted, listed, span
from aeslab_report.sections.base import LEAKS, Section
from aeslab_report.sections.printing import MAX_HOSTS_IN_FULL, host_table, on_host
from aeslab_report.sections.trace import sentences
from aeslab_report.sections.trace.analysis import OPERATIONS, analyse

_MAX_CAUTIONS = 4


def compose(study: Dataset) -> Iterator[Block]:
    table, controls = study["trace"], study.rows("trace_controls")
    finished = table.loc[table["reason"] == "", "secrets"].tolist() or ["several"]
    secrets = span(map(str, (min(finished), max(finished))))
    yield Method(
        "Key set-up, encryption, decryption and the rejection of a forged tag are single-stepped in"
        f" the real binary, with {secrets} secrets (keys and plaintexts: random, all zeros and all"
        " ones) and the same nonce, associated data and length. A site is an instruction at which"
        " two runs part, or touch other addresses. A short message is traced first. Longer ones,"
        " and further secrets, are traced if they reach code that has not run yet."
    )
    good = len(study.rows("trace_controls", as_expected=True))
    yield Paragraph(
        "As controls, each operation must do the same twice for one secret, and a planted branch"
        f" and a planted lookup must be found for each subject: {good:,} of {len(controls):,}"
        " behaved."
        + (" Emulation does not change a trace, so it counts." if table["emulated"].any() else "")
    )
    yield from _cautions(study, table[table["reason"] != ""])
    if "trace_sites" in study:
        yield _functions(study, study["trace_sites"])
    if table["host"].nunique() <= MAX_HOSTS_IN_FULL:
        yield _subjects(study, table)
    else:
        yield Paragraph("trace.csv has each subject's counts of sites, on each host.")


def _cautions(study: Dataset, unfinished: pd.DataFrame) -> Iterator[Caution]:
    groups = list(unfinished.groupby("reason", sort=False))
    for reason, rows in groups[:_MAX_CAUTIONS]:
        what = (
            f"{listed(OPERATIONS[each] for each in rows['operation'])} in {listed(rows['subject'])}"
        )
        yield Caution(
            f"The trace of {what}{on_host(study, listed(rows['host']))} stopped: {reason}."
        )
    if len(groups) > _MAX_CAUTIONS:
        yield Caution(f"trace.csv has {counted(len(groups) - _MAX_CAUTIONS, 'more reason')}.")


def _functions(study: Dataset, sites: pd.DataFrame) -> Table:
    rows = []
    for _, own in sites.groupby(["host", "object", "function"], sort=False):
        first, counts = own.iloc[0], sentences.site_counts(own)
        libraries = listed((study.hosts[first["host"]].library(s) for s in own["subject"]), 2)
        rows.append(
            [
                first["host"],
                libraries,
                sentences.function_text(first),
                ", ".join(name for name in OPERATIONS if name in set(own["operation"])),
                ", ".join(filter(None, (counts, sentences.reach_text(own)))),
                f"{sentences.place_text(first)}: {first['instruction']}",
            ]
        )
    caption = (
        "The functions in which a secret decides a branch or an address. One that is stripped of"
        " its name is called after its offset. trace_sites.csv has every site."
    )
    header = ["Library", "Function", "Operations", "Sites", "First site"]
    return host_table(study, "trace-functions", caption, header, rows, "lllll")


def _subjects(study: Dataset, table: pd.DataFrame) -> Table:
    rows = []
    for (host, subject), own in table.groupby(["host", "subject"], sort=False):
        cells = {row["operation"]: _cell(row) for row in records(own)}
        sizes = sorted({int(size) for each in own["sizes"] for size in each.split()})
        lengths = ", ".join(map(str, sizes)) or UNKNOWN
        rows.append(
            [str(host), str(subject), *(cells.get(o, UNKNOWN) for o in OPERATIONS), lengths]
        )
    caption = (
        "The sites of each subject that depend on a secret, and the lengths that were traced. A"
        " dash is an operation that it does not have."
    )
    header = ["Subject", "Key set-up", "Encrypt", "Decrypt", "Reject", "Lengths, bytes"]
    return host_table(study, "trace", caption, header, rows, "llllll", place="web")


def _cell(row: Row) -> str:
    sites = sentences.count_text(row["secret_branches"], row["secret_addresses"])
    return sites or ("none" if row["verdict"] == "no-evidence" else "inconclusive")


SECTION = Section(
    LEAKS,
    "Instruction trace",
    "trace",
    analyse,
    compose,
    answers="leakage",
    measures="leaks (by tracing)",
    method="The trace follows a library one instruction at a time, with different keys and"
    " messages, and reports each branch or memory address that depends on them.",
)
