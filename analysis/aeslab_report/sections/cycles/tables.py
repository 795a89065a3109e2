"""The cycles section's printed tables. Each takes the analysed rows of one experiment."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.dataset import Dataset, Row, records, where
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, significant
from aeslab_report.sections.cycles.analysis import RATES
from aeslab_report.sections.cycles.figures import bound_sentence, work_name
from aeslab_report.sections.printing import cell, host_table, interval_text, ratio_range, value_text

_SCHEDULES = {"outside": "once", "inside": "for each message", "on-the-fly": "on the fly"}


def _ratio_cell(row: Row) -> str:
    return "baseline" if row["is_baseline"] else interval_text(row, "ratio", "×")


def cores(study: Dataset, rows: pd.DataFrame) -> Iterator[Table]:
    key_sizes = sorted(set(rows["key_bits"]))
    keys = ["host", "direction", "cores", "threads"]
    cells = []
    for names, own in rows.groupby(keys, sort=False):
        costs = [cell(where(own, key_bits=bits), "cycles_per_byte") for bits in key_sizes]
        cells.append([*map(str, names), *costs])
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


def misalignment(study: Dataset, rows: pd.DataFrame) -> Iterator[Table]:
    shifted = where(rows, is_baseline=False)
    offsets = sorted(set(shifted["misalign"]))
    cells = []
    for names, own in rows.groupby(["host", "subject", "direction"], sort=False):
        ratios = [cell(where(own, misalign=offset), "ratio", "×") for offset in offsets]
        cells.append([*map(str, names), cell(own, "cycles_per_byte"), *ratios])
    caption = f"Misaligned buffers run at {ratio_range(shifted)} the aligned speed."
    header = ["Subject", "Direction", "Aligned, cycles/byte"]
    header += [f"Speed, off by {offset} B" for offset in offsets]
    yield host_table(study, "cycles-misalign", caption, header, cells, "llr" + "r" * len(offsets))


def key_schedule(study: Dataset, rows: pd.DataFrame) -> Iterator[Table]:
    cells = []
    for row in records(rows):
        case = [row["subject"], byte_size(row["size_bytes"]), _SCHEDULES[row["key_schedule"]]]
        cells.append([row["host"], *case, interval_text(row, "cycles_per_byte"), _ratio_cell(row)])
    ratios = ratio_range(where(rows, key_schedule="on-the-fly"))
    caption = (
        f"Expanding the key on the fly gives {ratios} the speed of a stored schedule in encryption."
    )
    header = ["Subject", "Size", "Key expanded", "Cycles/byte", "Speed"]
    yield host_table(study, "cycles-schedule", caption, header, cells, "lrlrr")


def modes(study: Dataset, rows: pd.DataFrame) -> Iterator[Table]:
    cells = []
    for _, own in rows.groupby(["host", "group"], sort=False):
        for row in records(own):
            key_bits = UNKNOWN if row["mode"] == "polyval" else str(row["key_bits"])
            case = [row["host"], work_name(row), key_bits, row["backend"]]
            cost, bound = interval_text(row, "cycles_per_byte"), row["bound_cycles_per_byte"]
            speed = [value_text(row, "mb_per_s"), _ratio_cell(row)]
            cells.append([*case, cost, significant(bound), *speed])
    caption = f"Every mode, key size and back end, with 95% intervals. {bound_sentence(rows)}"
    header = ["Work", "Key bits", "Back end", "Cycles/byte", "Bound", "MB/s", "Speed"]
    yield host_table(study, "cycles-modes", caption, header, cells, "lrlrrrr", place="web")


def instruction_rates(study: Dataset, rows: pd.DataFrame) -> Iterator[Table]:
    cells = [
        [row["host"], row["backend"], str(row["lanes"]), *(interval_text(row, r) for r in RATES)]
        for row in records(rows)
    ]
    peak = (rows["lanes"] * rows["instructions_per_cycle"]).max()
    caption = (
        "What the bounds rest on, with 95% intervals. At best, a core starts"
        f" {significant(peak, 2)} rounds of one block in each cycle."
    )
    header = ["Back end", "Blocks", "Round latency, cycles", "Rounds/cycle", "Multiplies/cycle"]
    yield host_table(study, "cycles-rates", caption, header, cells, "lrrrr")


def instructions(study: Dataset, rows: pd.DataFrame) -> Iterator[Table]:
    backends = list(rows["backend"].unique())
    cells = []
    for _, own in rows.groupby(["host", "group"], sort=False):
        first = own.iloc[0]
        counts = {row["backend"]: _count_cell(row) for row in records(own)}
        case = [first["host"], work_name(first), byte_size(first["size_bytes"] * first["streams"])]
        cells.append([*case, *(counts.get(backend, UNKNOWN) for backend in backends)])
    caption = f"Exact instruction counts for one call (by {listed(rows['method'])})."
    if not (wider := rows[rows["backend"] != rows["baseline"]]).empty:
        least, most = wider["ratio"].min(), wider["ratio"].max()
        caption += f" Wider vectors divide the count by {least:.2f} to {most:.2f} (in brackets)."
    align = "lr" + "r" * len(backends)
    yield host_table(study, "cycles-counts", caption, ["Work", "Size", *backends], cells, align)


def _count_cell(row: Row) -> str:
    fewer = "" if row["backend"] == row["baseline"] else f" ({row['ratio']:.2f}×)"
    return f"{row['instructions']:,}{fewer}"
