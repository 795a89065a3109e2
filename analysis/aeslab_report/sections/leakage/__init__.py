"""Whether the time of one call depends on its key and text."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Caution, Method, Paragraph, Table
from aeslab_report.dataset import Dataset, Row, by_host, records
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, significant
from aeslab_report.sections.base import LEAKS, Section
from aeslab_report.sections.leakage.analysis import TYPICAL_CROP, analyse
from aeslab_report.sections.leakage.figures import figures, with_controls
from aeslab_report.sections.leakage.sentences import by_subject, summary, t_text
from aeslab_report.sections.printing import (
    MAX_HOSTS_IN_FULL,
    host_table,
    interval_text,
    listing_place,
    on_host,
)
from aeslab_report.stats.leakage import LEAK_LIMIT, QUIET_LIMIT

_MAX_ROWS_IN_TEXT = 20


def compose(study: Dataset) -> Iterator[Block]:
    table = study["leakage"]
    settings = [study.hosts[host].settings("leakage") for host in table["host"].unique()]
    trials = listed(str(each["trials"]) for each in settings if "trials" in each) or "several"
    yield Method(
        f"{_what_was_timed(study)} Inputs are prepared beforehand and shuffled. With a cold cache,"
        f" the cipher's static data is flushed before each call. This is repeated for {trials}"
        " fixed inputs; for AES the first is one repeated byte, and the rest are drawn at random."
        " The figure given is the largest |t| of Welch's test over those, on all timings and on the"
        f" fastest 50% to 99.9% of them. Above {LEAK_LIMIT:g} it is a leak. Below {QUIET_LIMIT:g}"
        " it is no evidence, provided that the same harness found a planted leak (about 32 cycles"
        " warm; 256, like one cache miss, cold). Either verdict needs fixed against fixed to stay"
        " quiet."
    )
    yield Paragraph(
        "Implementations of one cipher give the same ciphertext, so no test of the output can tell"
        " them apart; their timing can. A leak means that the time depends on the data, not that a"
        " key was recovered. No evidence holds for this CPU and this many samples, and is not a"
        " proof of constant time."
    )
    for reason, rows in table[table["verdict"] == "inconclusive"].groupby("reason", sort=False):
        what = f"{listed(rows['subject'])} with a {listed(rows['cache'])} cache"
        yield Caution(f"Inconclusive for {what}{on_host(study, listed(rows['host']))}: {reason}.")
    if len(real := table[~table["emulated"]]):
        yield from figures(study, real)
    yield from _tables(study, table)


def _what_was_timed(study: Dataset) -> str:
    rows = study["leakage_operations"]
    varied = set(rows.loc[rows["operation"] == "key-setup", "host"])
    text = (
        "Single key set-ups, encryptions and decryptions are timed, of a short message and a long"
        " one: half with a fixed key and text, and half with random ones."
    )
    if not (older := listed(host for host in rows["host"] if host not in varied)):
        return text
    only = "under one key: half with a fixed IV and message, and half with random ones."
    if not varied:
        return f"Single encryptions are timed {only}"
    return f"{text} On {older}, only encryptions were timed, {only}"


def _tables(study: Dataset, table: pd.DataFrame) -> Iterator[Table]:
    rows = [
        _cells(row)
        for _, of_host in by_host(with_controls(study, table))
        for _, of_label in of_host.groupby("label", sort=False)
        for row in records(of_label)
    ]
    is_long = len(rows) > _MAX_ROWS_IN_TEXT
    if is_long and table["host"].nunique() > 1:
        yield _table_by_host(table)
    if is_long and table["host"].nunique() > MAX_HOSTS_IN_FULL:
        return
    header = ["Subject", "Cache", "Worst call", "Samples", "Call, ns", "Fixed less random, ns"]
    header += ["|t|", "Verdict"]
    caption = (
        f"{summary(table)} Times are means of the fastest {TYPICAL_CROP}% of calls in the trial"
        f" with the largest |t|, timer included. Intervals are ±{QUIET_LIMIT:g} standard errors."
    )
    yield host_table(study, "leakage", caption, header, rows, "lllrrrrl", listing_place(is_long))


def _cells(row: Row) -> list[str]:
    verdict = row["verdict"].replace("-", " ")
    if verdict == "inconclusive" and row["suspected"]:
        verdict = "suspected"
    if verdict == "control":
        verdict = "as expected" if row["as_expected"] else "control failed"
    call = row["operation"] + (f" {byte_size(row['size_bytes'])}" if row["size_bytes"] else "")
    if isinstance(code := row["code"], str) and code:
        call += f" ({code.replace(' instructions', '')})"
    names = [row["host"], row["label"], row["cache"], call, f"{row['samples']:,}"]
    times = [significant(row["mean_ns"], 2), interval_text(row, "difference_ns")]
    return [*names, *times, t_text(row["max_t"]), verdict]


def _table_by_host(table: pd.DataFrame) -> Table:
    verdicts = ("leak", "no-evidence", "inconclusive")
    rows = []
    for host, own in by_host(table):
        overall = by_subject(own)
        rows.append([host, *(listed(overall[each]["subject"], 3) or UNKNOWN for each in verdicts)])
    caption = "Each subject's worst verdict over both cache states; leakage.csv has each."
    caption += f" {summary(table)}"
    header = ["Host", "Leak", "No evidence", "Inconclusive"]
    return Table("leakage-hosts", caption, header, rows, "llll")


SECTION = Section(
    LEAKS,
    "Timing leakage",
    "leakage",
    analyse,
    compose,
    answers="leakage",
    measures="leaks (by timing)",
    method="The timing test compares the time of many calls with one fixed input to that"
    " of calls with random ones (Reparaz et al. 2017). It counts only if it finds a leak"
    " that we planted.",
)
