"""What the speeds say, in sentences."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

import pandas as pd

from aeslab_report.content import Answer, Finding
from aeslab_report.dataset import Dataset, Row, by_host, matching, records, where
from aeslab_report.facts import Timing
from aeslab_report.phrasing import byte_size, rounded, with_interval
from aeslab_report.plain import on_real_hosts
from aeslab_report.sections.printing import like_calls, value_text
from aeslab_report.sections.speed.analysis import WORK
from aeslab_report.stats.intervals import interval_of


def with_extreme(table: pd.DataFrame, column: str, extreme: Literal["min", "max"]) -> pd.DataFrame:
    """Each host's rows with its least or greatest value of a column."""
    return table[table[column] == table.groupby("host")[column].transform(extreme)]


def headline_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Each host's rows with the fewest threads, at the largest size."""
    return with_extreme(with_extreme(table, "threads", "min"), "size_bytes", "max")


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study["speed"]):
        first, *others = host_findings(study, host)
        yield replace(first, timings=tuple(_timings(rows)))
        yield from others


def _timings(rows: pd.DataFrame) -> Iterator[Timing]:
    for row in records(where(rows, emulated=False).dropna(subset="mb_per_s")):
        point = row["subject"], row["direction"], row["size_bytes"], row["threads"]
        yield Timing(*point, interval_of(row, "mb_per_s"))


def host_findings(study: Dataset, host: str) -> Iterator[Finding]:
    if study.hosts[host].emulated:
        sentence = "This host is emulated, so its timings are listed and not ranked."
        yield Finding(host, "speed", "Speed", "doubtful", "emulated", sentence)
        return
    rows = headline_rows(study.rows("speed", host=host))
    for direction in rows["direction"].unique():
        yield _finding(study, where(rows, direction=direction))


def _finding(study: Dataset, rows: pd.DataFrame) -> Finding:
    work = rows.iloc[0]
    ratios = matching(study.rows("speed_ratio"), work, "host", *WORK)
    finding = partial(Finding, work["host"], "speed", f"{work['direction'].capitalize()}ion speed")
    if ratios.empty:
        fastest = like_calls(study, rows).sort_values("mb_per_s").iloc[-1]
        verdict = f"{value_text(fastest, 'mb_per_s')} MB/s"
        lack = "no other subject was" if len(rows) == 1 else "no table implementation was"
        return finding("neutral", verdict, f"{_speed(fastest)}; {lack} timed alike beside it.")
    best = _best_ratio(rows, ratios)
    ratio = interval_of(best, "ratio")
    sentence = (
        f"{_speed(where(rows, subject=best['subject']).iloc[0])},"
        f" {with_interval(*ratio, '×')} the speed of {best['baseline']}"
    )
    if ratio.low <= 1 <= ratio.high:
        sentence += ", which is no clear difference"
    return finding("good" if ratio.low > 1 else "neutral", f"{rounded(*ratio)}×", f"{sentence}.")


def _best_ratio(rows: pd.DataFrame, ratios: pd.DataFrame) -> Row:
    """The best of AES instructions against tables or, if the run has none, of any subject."""
    hardware = ratios[ratios["subject"].isin(where(rows, role="hardware")["subject"])]
    candidates = ratios if hardware.empty else hardware
    first_baseline = where(candidates, baseline=candidates["baseline"].iloc[0])
    return first_baseline.sort_values("ratio").iloc[-1]


def answer(study: Dataset) -> Answer:
    """The highest speed, unless the gain from AES instructions is known."""
    if "gain" in study or (real := study.rows("speed", emulated=False)).empty:
        return Answer()
    rows = like_calls(study, headline_rows(real))
    row = where(rows, direction=rows["direction"].iloc[0]).sort_values("mb_per_s").iloc[-1]
    said = (
        f"Of the code that we timed by message size, the fastest is {row['subject']}"
        f"{on_real_hosts(study, [row['host']])}, which"
        f" {row['direction']}s messages of {row['size_bytes']:,} bytes at"
        f" {value_text(row, 'mb_per_s')} megabytes a second."
    )
    lack = "No code was timed both with and without AES instructions, so their gain is not known."
    return Answer([f"{lack} {said}"], said, said)


def _speed(row: Row) -> str:
    threads = f" on {row['threads']} threads" if row["threads"] > 1 else ""
    return (
        f"{row['subject']} {row['direction']}s {byte_size(row['size_bytes'])} messages{threads} at"
        f" {value_text(row, 'mb_per_s')} MB/s"
    )
