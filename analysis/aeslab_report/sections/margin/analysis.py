"""From the sweep's observations to the last round that each test can tell from random."""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import pandas as pd

from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.grouping import group_pairs
from aeslab_report.stats import dieharder, margin, nist, strict
from aeslab_runs.nist import Extremes

AVALANCHE_INPUT = "random"
_CIPHER = ["host", "subject", "full_rounds"]
_TEST = ["input", "battery", "test"]
_CELL = [*_CIPHER, "rounds", *_TEST]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    avalanche = [_avalanche(row) for row in records(study.observations("margin_avalanche"))]
    cell_of = itemgetter(*_CELL)
    by_cell = group_pairs((cell_of(row), row["p_value"]) for row in _p_values(study, avalanche))
    if not by_cell:
        return {}
    rows = [(*cell, margin.bonferroni(values)) for cell, values in by_cell.items()]
    cells = pd.DataFrame(rows, columns=[*_CELL, "p_value"])
    sweep_sizes = cells.groupby(_CIPHER)["p_value"].transform("size")
    cells["threshold"] = margin.FALSE_DETECTION_RATE / sweep_sizes
    cells["detected"] = cells["p_value"] < cells["threshold"]
    diagonals = records(study.observations("margin_diagonals"))
    return {
        "margin": _last_rounds(cells),
        "margin_by_round": cells,
        "margin_avalanche": pd.DataFrame(avalanche),
        "margin_reference": pd.DataFrame(map(_reference, diagonals)),
    }


def _p_values(study: Dataset, avalanche: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for row in records(study.observations("margin_dieharder")):
        p_value = dieharder.calibrated_p_value(row["test"], dieharder.first_level(row))
        yield {**row, "battery": "Dieharder", "p_value": p_value}
    for row in records(study.observations("margin_nist")):
        extremes = Extremes(*(row[field] for field in Extremes._fields))
        p_value = extremes.rows * nist.chance_of(extremes, row["bits"])
        yield {**row, "battery": "NIST", "p_value": p_value}
    for row in avalanche:
        for test in ("mean", "strict", "independence"):
            names = {"input": AVALANCHE_INPUT, "battery": "Avalanche", "test": test}
            if not math.isnan(p_value := row[f"{test}_p_value"]):
                yield {**row, **names, "p_value": p_value}


def _avalanche(row: Record) -> dict[str, Any]:
    flips, trials = strict.flips_of(row), row["trials"]
    independence = strict.bit_independence(row)
    changed = margin.changed_percent(flips, trials, row["changed_squares"])
    return {
        **{key: row[key] for key in (*_CIPHER, "rounds", "trials")},
        **changed.columns("mean_percent"),
        "mean_p_value": margin.mean_p_value(flips, trials),
        "strict_p_value": strict.strict_avalanche(flips, trials).p_value,
        "independence_p_value": independence.p_value if independence else math.nan,
    }


def _reference(row: Record) -> Record:
    expected = margin.expected_pairs(row["blocks"])
    p_value = margin.pairs_p_value(row["agreeing_pairs"], expected)
    judged = {"p_value": p_value, "detected": p_value < strict.FAIL_BELOW}
    return row | {"expected_pairs": expected} | judged


def _last_rounds(cells: pd.DataFrame) -> pd.DataFrame:
    """`last_detected_round` is 0 where the test saw nothing."""
    marked = cells.assign(
        last_detected_round=cells["rounds"].where(cells["detected"], 0),
        last_reduced_round=cells["rounds"].where(cells["rounds"] < cells["full_rounds"], 0),
    )
    groups = marked.groupby([*_CIPHER, *_TEST], sort=False)
    return groups[["last_detected_round", "last_reduced_round"]].max().reset_index()
