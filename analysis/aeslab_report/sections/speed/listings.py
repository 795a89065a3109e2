"""The speed section's printed tables."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, significant, supported, with_interval
from aeslab_report.repeats import Row, cell, host_table, interval_of, optional, ratio_range, where
from aeslab_report.sections.speed.summary import headline_rows, host_findings
from aeslab_report.sections.speed.tables import POINT
from aeslab_report.study import Study

_AGREEMENT = 0.10
_DIRECTIONS = ("encrypt", "decrypt")
_MOST_SIZE_COLUMNS = 6


def _headline_rows(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(headline_rows(rows) for _, rows in table.groupby("host", sort=False))


def _sizes(rows: pd.DataFrame) -> str:
    return listed(map(byte_size, rows["size_bytes"]))


def _with_ratios(table: pd.DataFrame, ratios: pd.DataFrame) -> pd.DataFrame:
    if ratios.empty:
        return table.assign(baseline=None, **dict.fromkeys(("ratio", "ratio_low", "ratio_high")))
    return table.merge(ratios.drop(columns="repeats"), on=POINT, how="left")


def _ratio_cell(row: Row) -> str:
    return UNKNOWN if pd.isna(row["ratio"]) else with_interval(*interval_of(row, "ratio"), "×")


def headline(study: Study) -> Iterator[Table]:
    rows = _with_ratios(_headline_rows(study["speed"]), optional(study, "speed_ratio"))
    first_host = rows["host"].iloc[0]
    finding = list(host_findings(study, first_host))[-1].sentence
    baselines = rows["baseline"].dropna()
    caption = f"Speed at {_sizes(rows)}, with 95% intervals"
    caption += f"; ratios are to {listed(baselines)}. " if len(baselines) else ". "
    caption += f"{first_host}: {finding}" if len(study.hosts) > 1 else finding
    cells = [
        [
            *row[["host", "subject", "direction"]],
            with_interval(*interval_of(row, "mb_per_s")),
            with_interval(*interval_of(row, "cycles_per_byte")),
            _ratio_cell(row),
        ]
        for _, row in rows.iterrows()
    ]
    header = ["Subject", "Direction", "MB/s", "Cycles/byte", "Ratio"]
    yield host_table(study, "speed", caption, header, cells, "llrrr")


def between_hosts(study: Study) -> Iterator[Table]:
    if "speed_hosts" not in study:
        return
    rows = _headline_rows(study["speed_hosts"])
    main = rows[rows["role"].isin(["table", "hardware"])]
    rows = rows if main.empty else main
    cells = [
        [*map(str, names), *(cell(where(own, direction=d), "ratio", "×") for d in _DIRECTIONS)]
        for names, own in rows.groupby(["host", "subject", "baseline"], sort=False)
    ]
    caption = (
        f"At {_sizes(rows)}, the other hosts run at {ratio_range(rows)} the speed of"
        f" {rows['baseline_host'].iloc[0]}, with subjects matched by cipher and kind of code. The"
        " intervals (Welch, 95%) cover the repeats within each run, not drift between runs."
    )
    header = ["Subject", "Against", "Encrypt", "Decrypt"]
    yield host_table(study, "speed-hosts", caption, header, cells, "llrr")


def scaling(study: Study) -> Iterator[Table]:
    if "speed_scaling" not in study:
        return
    rows = study["speed_scaling"]
    for column in ("threads", "size_bytes"):
        rows = rows[rows[column] == rows.groupby("host")[column].transform("max")]
    cells = [
        [*map(str, names), *(cell(where(own, direction=d), "ratio", "×") for d in _DIRECTIONS)]
        for names, own in rows.groupby(["host", "subject", "threads"], sort=False)
    ]
    caption = (
        f"With one {_sizes(rows)} message on each thread, the threads together reach"
        f" {ratio_range(rows)} the speed of one (95% intervals)."
    )
    header = ["Subject", "Threads", "Encrypt", "Decrypt"]
    yield host_table(study, "speed-threads", caption, header, cells, "lrrr")


def program(study: Study) -> Iterator[Table]:
    if "speed_openssl" not in study:
        return
    printed = _with_ratios(study["speed_openssl"], optional(study, "speed_openssl_ratio"))
    ours = study["speed"][[*POINT, "mb_per_s", "mb_per_s_low", "mb_per_s_high"]]
    ours = ours.rename(columns=lambda name: name.replace("mb_per_s", "direct"))
    rows = printed.merge(ours, on=POINT, how="left")
    caption = "What openssl speed -evp prints, per second of user CPU time, with 95% intervals."
    gaps = (rows["direct"] / rows["mb_per_s"] - 1).abs().dropna()
    if len(gaps):
        caption += (
            f" Our direct timing of the same library is within {_AGREEMENT:.0%} of it at"
            f" {(gaps <= _AGREEMENT).sum()} of {len(gaps)} points."
        )
    shown = {"speed-openssl": rows}
    if len(rows) > 2 * len(largest := _headline_rows(rows)):
        shown = {"speed-openssl": largest, "speed-openssl-sizes": rows}
    for key, part in shown.items():
        cells = [
            [
                *row[["host", "subject", "direction"]],
                byte_size(row["size_bytes"]),
                with_interval(*interval_of(row, "mb_per_s")),
                supported(*interval_of(row, "direct")),
                _ratio_cell(row),
            ]
            for _, row in part.iterrows()
        ]
        header = ["Subject", "Direction", "Size", "Program, MB/s", "Direct, MB/s", "To its tables"]
        yield host_table(study, key, caption, header, cells, "llrrrr", key != "speed-openssl")


def conditions(study: Study) -> Iterator[Table]:
    snapshots = study.observations("speed_conditions")
    if snapshots.empty:
        return
    cells, shares = [], []
    for host, speed in study["speed"].groupby("host", sort=False):
        own = where(snapshots, host=host, task="loops")
        if own.empty:
            continue
        wanted = (speed["total_seconds"] * speed["threads"]).sum()
        shares.append(speed["total_cpu_seconds"].sum() / wanted)
        stolen = own["steal_cpu_seconds"].astype(float)
        cells.append(
            [
                str(host),
                listed(own["governor"].dropna()) or UNKNOWN,
                listed("on" if on else "off" for on in own["turbo"].dropna()) or UNKNOWN,
                significant(own["temperature_celsius"].astype(float).max(), 2),
                significant(own["load_average"].max(), 2),
                significant(stolen.max() - stolen.min(), 2),
                f"{100 * shares[-1]:.0f}",
            ]
        )
    if cells:
        caption = (
            f"Conditions during the timed loops, which had their CPUs for {min(shares):.0%} of the"
            f" time{' or more' * (len(cells) > 1)}. A dash is something the host does not report."
        )
        header = ["Governor", "Turbo", "Peak °C", "Peak load", "Steal, s", "CPU time, % of wall"]
        yield host_table(study, "speed-conditions", caption, header, cells, "llrrrr", appendix=True)


def every_size(study: Study) -> Iterator[Table]:
    speed = study["speed"]
    speed = speed[speed["threads"] == speed.groupby("host")["threads"].transform("min")]
    half_widths = 50 * (speed["mb_per_s_high"] - speed["mb_per_s_low"]) / speed["mb_per_s"]
    texts = [
        f"{supported(value, low, high)} ±{significant(width, 2 if width >= 10 else 1)}%"
        for value, low, high, width in zip(
            speed["mb_per_s"],
            speed["mb_per_s_low"],
            speed["mb_per_s_high"],
            half_widths,
            strict=True,
        )
    ]
    lines: dict[tuple[str, str, str], dict[int, str]] = {}
    for (host, subject, direction, size, _), text in zip(
        speed[POINT].to_numpy(), texts, strict=True
    ):
        lines.setdefault((host, subject, direction), {})[size] = text
    sizes = sorted(set(speed["size_bytes"]))
    caption = (
        "MB/s at every size, with half the width of the 95% interval, which is typically"
        f" {significant(half_widths.median(), 2)}%."
    )
    for start in range(0, len(sizes), _MOST_SIZE_COLUMNS):
        part = sizes[start : start + _MOST_SIZE_COLUMNS]
        cells = [
            [host, f"{subject} {direction}", *(line.get(size, UNKNOWN) for size in part)]
            for (host, subject, direction), line in lines.items()
        ]
        key = f"speed-sizes-{start // _MOST_SIZE_COLUMNS + 1}"
        header = ["Subject", *map(byte_size, part)]
        yield host_table(study, key, caption, header, cells, "l" + "r" * len(part), appendix=True)
