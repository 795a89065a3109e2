"""The cycles section's printed tables. Each takes the analysed rows of one experiment."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, significant, supported, with_interval
from aeslab_report.repeats import Row, cell, host_table, interval_of, ratio_range, where
from aeslab_report.sections.cycles.figures import bound_sentence, work_name
from aeslab_report.study import Study

_SCHEDULES = {"outside": "once", "inside": "for each message", "on-the-fly": "on the fly"}


def _ratio_cell(row: Row) -> str:
    return "baseline" if row["is_baseline"] else with_interval(*interval_of(row, "ratio"), "×")


def _others(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows["is_baseline"]]


def cores(study: Study, rows: pd.DataFrame) -> Iterator[Table]:
    if rows.empty:
        return
    key_sizes = sorted(set(rows["key_bits"]))
    keys = ["host", "direction", "cores", "threads"]
    cells = [
        [
            *map(str, names),
            *(cell(where(own, key_bits=bits), "cycles_per_byte") for bits in key_sizes),
        ]
        for names, own in rows.groupby(keys, sort=False)
    ]
    caption = (
        f"CBC in cycles per byte over all threads ({listed(rows['backend'])},"
        f" {listed(map(byte_size, rows['size_bytes']))}, key schedule included, 95% intervals)."
    )
    more_cores = rows[(rows["cores"] > 1) & (rows["threads"] == rows["cores"])]
    if not more_cores.empty:
        most = where(more_cores, cores=more_cores["cores"].max())
        caption += f" {most['cores'].iloc[0]} cores give {ratio_range(most)} the speed of one."
    if (pair := where(rows, cores=1, threads=2)).empty:
        caption += " No pair of hyper-threads was visible."
    else:
        caption += f" Two hyper-threads give {ratio_range(pair)} the speed of one."
    header = ["Direction", "Cores", "Threads", *(f"{bits}-bit key" for bits in key_sizes)]
    yield host_table(study, "cycles-cores", caption, header, cells, "l" + "r" * (len(header) - 1))


def variations(study: Study, rows: pd.DataFrame) -> Iterator[Table]:
    if not (shifted := where(rows, experiment="misalign")).empty:
        offsets = sorted(set(_others(shifted)["misalign"]))
        cells = [
            [
                *map(str, names),
                cell(own, "cycles_per_byte"),
                *(cell(where(own, misalign=offset), "ratio", "×") for offset in offsets),
            ]
            for names, own in shifted.groupby(["host", "subject", "direction"], sort=False)
        ]
        caption = f"Misaligned buffers run at {ratio_range(_others(shifted))} the aligned speed."
        header = ["Subject", "Direction", "Aligned, cycles/byte"]
        header += [f"Speed, off by {offset} B" for offset in offsets]
        align = "ll" + "r" * (len(header) - 2)
        yield host_table(study, "cycles-misalign", caption, header, cells, align)
    if not (keyed := where(rows, experiment="schedule")).empty:
        cells = [
            [
                *row[["host", "subject"]],
                byte_size(row["size_bytes"]),
                _SCHEDULES[row["key_schedule"]],
                with_interval(*interval_of(row, "cycles_per_byte")),
                _ratio_cell(row),
            ]
            for _, row in keyed.iterrows()
        ]
        caption = (
            "Expanding the key on the fly gives"
            f" {ratio_range(where(keyed, key_schedule='on-the-fly'))} the speed of a stored"
            " schedule in encryption."
        )
        header = ["Subject", "Size", "Key expanded", "Cycles/byte", "Speed"]
        yield host_table(study, "cycles-schedule", caption, header, cells, "lrlrr")


def modes(study: Study, rows: pd.DataFrame) -> Iterator[Table]:
    if rows.empty:
        return
    cells = [
        [
            row["host"],
            work_name(row),
            UNKNOWN if row["mode"] == "polyval" else str(row["key_bits"]),
            row["backend"],
            with_interval(*interval_of(row, "cycles_per_byte")),
            significant(row["bound_cycles_per_byte"]),
            supported(*interval_of(row, "mb_per_s")),
            _ratio_cell(row),
        ]
        for _, own in rows.groupby(["host", "group"], sort=False)
        for _, row in own.iterrows()
    ]
    caption = f"Every mode, key size and back end, with 95% intervals. {bound_sentence(rows)}"
    header = ["Work", "Key bits", "Back end", "Cycles/byte", "Bound", "MB/s", "Speed"]
    yield host_table(study, "cycles-modes", caption, header, cells, "lrlrrrr", appendix=True)


def instruction_rates(study: Study) -> Iterator[Table]:
    if "cycles_instruction_rates" not in study:
        return
    rows = study["cycles_instruction_rates"]
    columns = ("latency_cycles", "instructions_per_cycle", "multiplies_per_cycle")
    cells = [
        [
            *map(str, row[["host", "backend", "lanes"]]),
            *(with_interval(*interval_of(row, column)) for column in columns),
        ]
        for _, row in rows.iterrows()
    ]
    peak = (rows["lanes"] * rows["instructions_per_cycle"]).max()
    caption = (
        "What the bounds rest on, with 95% intervals. At best, a core starts"
        f" {significant(peak, 2)} rounds of one block in each cycle."
    )
    header = ["Back end", "Blocks", "Round latency, cycles", "Rounds/cycle", "Multiplies/cycle"]
    yield host_table(study, "cycles-rates", caption, header, cells, "lrrrr")


def instructions(study: Study) -> Iterator[Table]:
    if "cycles_instructions" not in study:
        return
    rows = study["cycles_instructions"]
    backends = list(rows["backend"].unique())
    cells = []
    for _, own in rows.groupby(["host", "group"], sort=False):
        first = own.iloc[0]
        counts = {row["backend"]: _count_cell(row) for _, row in own.iterrows()}
        size = byte_size(first["size_bytes"] * first["streams"])
        cells.append(
            [first["host"], work_name(first), size, *(counts.get(b, UNKNOWN) for b in backends)]
        )
    caption = f"Exact instruction counts for one call (by {listed(rows['method'])})."
    if not (wider := rows[rows["backend"] != rows["baseline"]]).empty:
        least, most = wider["ratio"].min(), wider["ratio"].max()
        caption += f" Wider vectors divide the count by {least:.2f} to {most:.2f} (in brackets)."
    align = "lr" + "r" * len(backends)
    yield host_table(study, "cycles-counts", caption, ["Work", "Size", *backends], cells, align)


def _count_cell(row: Row) -> str:
    fewer = "" if row["backend"] == row["baseline"] else f" ({row['ratio']:.2f}×)"
    return f"{row['instructions']:,}{fewer}"
