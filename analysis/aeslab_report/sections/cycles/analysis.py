"""Cycles per byte, speed-ups within each experiment, bounds and instruction counts."""

import numpy as np
import pandas as pd

from aeslab_report.dataset import Dataset
from aeslab_report.dataset.repeats import best_of_visits, geometric_means, paired_ratios, with_rates

WORK = ["backend", "mode", "direction", "key_bits"]
CASE = ["host", "subject", "experiment", "group", *WORK, "size_bytes", "streams"]
TIMED_CASE = [*CASE, "key_schedule", "misalign", "cores", "threads"]
RATES = ("latency_cycles", "instructions_per_cycle", "multiplies_per_cycle")
BLOCK_BYTES = 16


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    tables = {}
    if not (repeats := loop_repeats(study)).empty:
        tables["cycles"] = _with_bounds(study, _cycles(repeats))
    if not (rates := study.observations("cycles_rates")).empty:
        real = rates[~study.emulated(rates)]
        table = geometric_means(real, ["host", "backend", "lanes"], *RATES)
        tables["cycles_instruction_rates"] = table.assign(subject=table["backend"])
    if not (counts := study.observations("cycles_counts")).empty:
        tables["cycles_instructions"] = _instructions(_named(counts))
    return tables


def loop_repeats(study: Dataset) -> pd.DataFrame:
    repeats = study.observations("cycles_repeats")
    return repeats if repeats.empty else _named(with_rates(study, repeats))


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    cipher = "aes-" + rows["key_bits"].astype(str) + "-" + rows["mode"]
    return rows.assign(
        subject=cipher.mask(rows["mode"] == "polyval", "polyval") + "@" + rows["backend"],
        experiment=[group.partition("/")[0] for group in rows["group"]],
    )


def _cycles(every: pd.DataFrame) -> pd.DataFrame:
    """`ratio` is the speed, by cycles, against the first case of the same group."""
    every = every.assign(
        ticks_per_byte=every["ticks"].astype(float) / every["bytes"],
        bytes_per_cycle=1 / every["cycles_per_byte"],
    )
    repeats = best_of_visits(every, TIMED_CASE, "mb_per_s")
    table = geometric_means(repeats, TIMED_CASE, "cycles_per_byte", "ticks_per_byte", "mb_per_s")
    for end in ("", "_low", "_high"):
        table[f"cycles_per_block{end}"] = BLOCK_BYTES * table[f"cycles_per_byte{end}"]
    table["is_baseline"] = ~table.duplicated(["host", "group"])
    paired = best_of_visits(_in_whole_rounds(every, table), TIMED_CASE, "mb_per_s")
    baselines = paired.drop_duplicates(["host", "group", "round"])
    ratios = paired_ratios(paired, baselines, ["host", "group"], TIMED_CASE, "bytes_per_cycle")
    labels = repeats.groupby(TIMED_CASE, sort=False)[["cycle_source", "emulated"]].first()
    table = table.merge(ratios.drop(columns="repeats"), on=TIMED_CASE, how="left")
    return table.join(labels, on=TIMED_CASE)


def _in_whole_rounds(repeats: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """A case that the speed suite timed may have more rounds, and the best of more is better."""
    repeats = repeats.merge(cases[TIMED_CASE])
    present = repeats.groupby(["host", "group", "round"])["round"].transform("size")
    return repeats[present == present.groupby([repeats["host"], repeats["group"]]).transform("max")]


def _with_bounds(study: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    bounds = study.observations("cycles_bounds")
    if bounds.empty:
        return table.assign(bound_cycles_per_byte=np.nan)
    bounds = bounds.assign(many=bounds["streams"] == "many", experiment="modes")
    keys = ["host", "experiment", *WORK, "many"]
    # A neighbour on the core raises a bound, and a slip in the calibration may lower one.
    lows = bounds.groupby(keys)["cycles_per_byte"].quantile(0.25).rename("bound_cycles_per_byte")
    table = table.assign(many=table["streams"] > 1).join(lows, on=keys).drop(columns="many")
    return table.assign(bound_cycles_per_byte=table[str(lows.name)].mask(table["emulated"]))


def _instructions(counts: pd.DataFrame) -> pd.DataFrame:
    """`ratio` is how many times fewer instructions there are than with the narrowest back end."""
    narrowest = counts.groupby(["host", "group"])[["backend", "instructions"]].transform("first")
    return counts[[*CASE, "instructions", "method"]].assign(
        baseline=narrowest["backend"], ratio=narrowest["instructions"] / counts["instructions"]
    )
