"""The speed section's printed tables."""

import math
from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.dataset import Dataset, by_host, records, where
from aeslab_report.dataset.throttling import throttling_states
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, significant
from aeslab_report.sections.printing import (
    cell,
    host_table,
    interval_text,
    marking_calls,
    ratio_range,
    value_text,
)
from aeslab_report.sections.speed.analysis import POINT, with_ratios
from aeslab_report.sections.speed.sentences import headline_rows, host_findings, with_extreme
from aeslab_runs.throttling import THROTTLED

_AGREEMENT_TOLERANCE = 0.10
_DIRECTIONS = ("encrypt", "decrypt")
_MAX_SIZE_COLUMNS = 6


def _sizes(rows: pd.DataFrame) -> str:
    return listed(map(byte_size, rows["size_bytes"]))


def _ratios_by_direction(rows: pd.DataFrame, *keys: str) -> list[list[str]]:
    return [
        [*map(str, names), *(cell(where(own, direction=d), "ratio", "×") for d in _DIRECTIONS)]
        for names, own in rows.groupby(["host", *keys], sort=False)
    ]


def headline(study: Dataset) -> Iterator[Table]:
    rows = with_ratios(headline_rows(study["speed"]), study.rows("speed_ratio"))
    first_host = rows["host"].iloc[0]
    finding = list(host_findings(study, first_host))[-1].sentence
    baselines = rows["baseline"].dropna()
    caption = f"Speed at {_sizes(rows)}, with 95% intervals"
    caption += f"; ratios are to {listed(baselines)}. " if len(baselines) else ". "
    caption += f"{first_host}: {finding}" if len(study.hosts) > 1 else finding
    cells = []
    for row in records(marking_calls(study, rows)):
        figures = [interval_text(row, "mb_per_s"), interval_text(row, "cycles_per_byte")]
        ratio = interval_text(row, "ratio", "×")
        if baselines.groupby(rows["host"]).nunique().max() > 1 and pd.notna(row["baseline"]):
            ratio += f" to {row['baseline']}"
        cells.append([row["host"], row["subject"], row["direction"], *figures, ratio])
    header = ["Subject", "Direction", "MB/s", "Cycles/byte", "Ratio"]
    yield host_table(study, "speed", caption, header, cells, "llrrr", "web")


def hosts(study: Dataset, table: pd.DataFrame) -> Iterator[Table]:
    rows = headline_rows(table)
    main = rows[rows["role"].isin(["table", "hardware"])]
    rows = rows if main.empty else main
    cells = _ratios_by_direction(rows, "subject", "baseline")
    caption = (
        f"At {_sizes(rows)}, the other hosts run at {ratio_range(rows)} the speed of"
        f" {rows['baseline_host'].iloc[0]}, with subjects matched by cipher and kind of code. The"
        " intervals (Welch, 95%) cover the repeats within each run, not drift between runs."
    )
    header = ["Subject", "Against", "Encrypt", "Decrypt"]
    yield host_table(study, "speed-hosts", caption, header, cells, "llrr")


def scaling(study: Dataset, table: pd.DataFrame) -> Iterator[Table]:
    rows = with_extreme(with_extreme(table, "threads", "max"), "size_bytes", "max")
    cells = _ratios_by_direction(rows, "subject", "threads")
    caption = (
        f"With one {_sizes(rows)} message on each thread, the threads together reach"
        f" {ratio_range(rows)} the speed of one (95% intervals)."
    )
    header = ["Subject", "Threads", "Encrypt", "Decrypt"]
    yield host_table(study, "speed-threads", caption, header, cells, "lrrr")


def program(study: Dataset, table: pd.DataFrame) -> Iterator[Table]:
    printed = with_ratios(table, study.rows("speed_openssl_ratio"))
    ours = study["speed"][[*POINT, "mb_per_s", "mb_per_s_low", "mb_per_s_high"]]
    ours = ours.rename(columns=lambda name: name.replace("mb_per_s", "direct"))
    rows = printed.merge(ours, on=POINT, how="left")
    caption = "What openssl speed -evp prints, per second of user CPU time, with 95% intervals."
    gaps = (rows["direct"] / rows["mb_per_s"] - 1).abs().dropna()
    if len(gaps):
        caption += (
            f" Our direct timing of the same library is within {_AGREEMENT_TOLERANCE:.0%} of it at"
            f" {(gaps <= _AGREEMENT_TOLERANCE).sum()} of {len(gaps)} points."
        )
    shown = {"speed-openssl": rows}
    if len(rows) > 2 * len(largest := headline_rows(rows)):
        shown = {"speed-openssl": largest, "speed-openssl-sizes": rows}
    for key, part in shown.items():
        cells = []
        for row in records(marking_calls(study, part)):
            point = [row["host"], row["subject"], row["direction"], byte_size(row["size_bytes"])]
            speeds = [interval_text(row, "mb_per_s"), value_text(row, "direct")]
            cells.append([*point, *speeds, interval_text(row, "ratio", "×")])
        header = ["Subject", "Direction", "Size", "Program, MB/s", "Direct, MB/s", "To its tables"]
        yield host_table(study, key, caption, header, cells, "llrrrr", "web")


def conditions(study: Dataset) -> Iterator[Table]:
    snapshots = study.observations("speed_conditions")
    cells, shares = [], []
    for host, speed in by_host(study["speed"]):
        own = where(snapshots, host=host)
        if own.empty or (own := own[own["task"].str.startswith("loops")]).empty:
            continue
        wanted = (speed["total_seconds"] * speed["threads"]).sum()
        shares.append(speed["total_cpu_seconds"].sum() / wanted)
        # Other tasks run between the visits, so counters are read within each.
        counters = own[["steal_cpu_seconds", "throttle_events"]].astype(float)
        rises = counters - counters.groupby(own["task"]).transform("first")
        stolen = rises["steal_cpu_seconds"].groupby(own["task"]).max().sum(min_count=1)
        governor = listed(own["governor"].dropna()) or UNKNOWN
        turbo = listed("on" if on else "off" for on in own["turbo"].dropna()) or UNKNOWN
        peaks = [own[name].astype(float).max() for name in ("temperature_celsius", "load_average")]
        figures = [significant(each, 2) for each in (*peaks, stolen)]
        states = throttling_states(own, rises["throttle_events"]).groupby(own["task"]).last()
        throttled = THROTTLED if states.eq(THROTTLED).any() else states.iloc[-1]
        cells.append([host, governor, turbo, throttled, *figures, f"{100 * shares[-1]:.0f}"])
    if cells:
        or_more = " or more" if len(cells) > 1 else ""
        caption = (
            f"Conditions during the timed loops, which had their CPUs for {min(shares):.0%} of the"
            f" time{or_more}. A dash is something the host does not report."
        )
        header = ["Governor", "Turbo", "Throttling", "Peak °C", "Peak load", "Steal, s"]
        header.append("CPU time, % of wall")
        yield host_table(study, "speed-conditions", caption, header, cells, "lllrrrr")


def every_size(study: Dataset) -> Iterator[Table]:
    speed = marking_calls(study, with_extreme(study["speed"], "threads", "min"))
    half_widths = 50 * (speed["mb_per_s_high"] - speed["mb_per_s_low"]) / speed["mb_per_s"]
    lines: dict[tuple[str, str, str], dict[int, str]] = {}
    for row, width in zip(records(speed), half_widths, strict=True):
        text = value_text(row, "mb_per_s")
        text += "" if math.isnan(width) else f" ±{significant(width, 2 if width >= 10 else 1)}%"
        line = lines.setdefault((row["host"], row["subject"], row["direction"]), {})
        line[row["size_bytes"]] = text
    sizes = sorted(set(speed["size_bytes"]))
    caption = (
        "MB/s at every size, with half the width of the 95% interval, which is typically"
        f" {significant(half_widths.median(), 2)}%."
    )
    if half_widths.isna().all():
        caption = "MB/s at every size, from one visit, which gives no interval."
    for start in range(0, len(sizes), _MAX_SIZE_COLUMNS):
        part = sizes[start : start + _MAX_SIZE_COLUMNS]
        cells = [
            [host, f"{subject} {direction}", *(line.get(size, UNKNOWN) for size in part)]
            for (host, subject, direction), line in lines.items()
        ]
        key = f"speed-sizes-{start // _MAX_SIZE_COLUMNS + 1}"
        header = ["Subject", *map(byte_size, part)]
        yield host_table(study, key, caption, header, cells, "l" + "r" * len(part), place="web")
