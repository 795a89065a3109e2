"""What the speeds say, in sentences."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from aeslab_report.content import Finding
from aeslab_report.phrasing import byte_size, supported, with_interval
from aeslab_report.repeats import Row, interval_of, optional, where
from aeslab_report.study import Study

_GERUNDS = {"encrypt": "Encryption", "decrypt": "Decryption"}


def headline_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """One host's rows with the fewest threads, at the largest size."""
    if rows.empty:
        return rows
    rows = where(rows, threads=rows["threads"].min())
    return where(rows, size_bytes=rows["size_bytes"].max())


def findings(study: Study) -> Iterator[Finding]:
    for host in study["speed"]["host"].unique():
        yield from host_findings(study, host)


def host_findings(study: Study, host: str) -> Iterator[Finding]:
    if study.hosts[host].emulated:
        sentence = "This host is emulated, so its timings are listed and not ranked."
        yield Finding(host, "speed", "Speed", "doubtful", "emulated", sentence)
        return
    rows = headline_rows(where(study["speed"], host=host))
    for direction in rows["direction"].unique():
        yield _finding(study, where(rows, direction=direction))


def _finding(study: Study, rows: pd.DataFrame) -> Finding:
    work = rows.iloc[0][["host", "direction", "size_bytes", "threads"]].to_dict()
    ratios = where(optional(study, "speed_ratio"), **{str(k): v for k, v in work.items()})
    finding = partial(Finding, work["host"], "speed", f"{_GERUNDS[work['direction']]} speed")
    if ratios.empty:
        fastest = rows.sort_values("mb_per_s").iloc[-1]
        verdict = f"{supported(*interval_of(fastest, 'mb_per_s'))} MB/s"
        lack = "no other subject was" if len(rows) == 1 else "no table implementation was"
        return finding("neutral", verdict, f"{_speed(fastest)}; {lack} timed beside it.")
    best = _best_ratio(rows, ratios)
    ratio = interval_of(best, "ratio")
    sentence = (
        f"{_speed(where(rows, subject=best['subject']).iloc[0])},"
        f" {with_interval(*ratio, '×')} the speed of {best['baseline']}"
    )
    if not (ratio.low > 1 or ratio.high < 1):
        sentence += ", which is no clear difference"
    return finding("good" if ratio.low > 1 else "neutral", f"{supported(*ratio)}×", f"{sentence}.")


def _best_ratio(rows: pd.DataFrame, ratios: pd.DataFrame) -> Row:
    """AES instructions against tables, the study's question, where the run can answer it."""
    hardware = ratios[ratios["subject"].isin(where(rows, role="hardware")["subject"])]
    candidates = ratios if hardware.empty else hardware
    first_baseline = where(candidates, baseline=candidates["baseline"].iloc[0])
    return first_baseline.sort_values("ratio").iloc[-1]


def _speed(row: Row) -> str:
    threads = f" on {row['threads']} threads" if row["threads"] > 1 else ""
    return (
        f"{row['subject']} {row['direction']}s {byte_size(row['size_bytes'])} messages{threads} at"
        f" {supported(*interval_of(row, 'mb_per_s'))} MB/s"
    )
