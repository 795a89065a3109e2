"""From the moments of each trial to a verdict for each operation, and for each subject."""

import math
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from aeslab_report.dataset import Dataset, Record, by_host, records
from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.stats.intervals import Interval
from aeslab_report.stats.leakage import (
    LEAK_LIMIT,
    QUIET_LIMIT,
    Moments,
    judge,
    standard_error,
    welch_t,
)

CONTROL_NAMES = {"planted-leak": "planted leak", "both-fixed": "fixed against fixed"}
# Interruptions would swamp a mean of all calls, so differences in nanoseconds use this crop.
TYPICAL_CROP = 99

_KEYS = ["host", "subject", "control", "cache", "operation"]
_SEVERITY = {"leak": 2, "inconclusive": 1, "no-evidence": 0}
# A run of aeslab 0.1.0 timed only encryption, at one length that its tables do not give.
_CASE_OF_0_1_0: dict[str, Any] = {"operation": "encrypt", "size_bytes": 0}


def observed(study: Dataset, name: str) -> pd.DataFrame:
    table = study.observations(name)
    lacking = {column: value for column, value in _CASE_OF_0_1_0.items() if column not in table}
    return table.assign(**lacking).fillna(_CASE_OF_0_1_0).astype({"size_bytes": int})


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    if (moments := observed(study, "leakage_moments")).empty:
        return {}
    # Host by host, since the rows of many would fill the memory.
    measurements = (
        rows
        for _, own in by_host(moments)
        for rows in group_pairs((itemgetter(*_KEYS)(row), row) for row in records(own)).values()
    )
    table = pd.DataFrame(map(_summarise, measurements))
    table["emulated"] = study.emulated(table)
    controls = table[table["control"] != "none"].reset_index(drop=True)
    is_planted, max_t = controls["control"] == "planted-leak", controls["max_t"]
    controls["as_expected"] = np.where(is_planted, max_t > LEAK_LIMIT, max_t < QUIET_LIMIT)
    rows = table[table["control"] == "none"].drop(columns="control").reset_index(drop=True)
    control_t = controls.set_index(["host", "cache", "operation", "control"])["max_t"].to_dict()
    judged = []
    for row in records(rows):
        keys = ((row["host"], row["cache"], row["operation"], name) for name in CONTROL_NAMES)
        planted, quiet = (control_t.get(key, math.nan) for key in keys)
        judged.append(judge(row["max_t"], row["samples"], planted, quiet, row["emulated"]))
    rows = rows.join(pd.DataFrame(judged, columns=["verdict", "reason"]))
    is_unsure = (rows["verdict"] == "inconclusive") & ~rows["emulated"].astype(bool)
    rows["suspected"] = is_unsure & (rows["max_t"] > LEAK_LIMIT)
    rows["code"] = _code(study, rows, "operation", "size_bytes")
    rows["widest_code"] = _code(study, rows, "operation")
    badness = [rows["verdict"].map(_SEVERITY), rows["max_t"]]
    nearest_to_failing = [~controls["as_expected"], max_t.where(~is_planted, -max_t)]
    return {
        "leakage": _worst(rows, badness, ["host", "subject", "cache"]),
        "leakage_operations": rows,
        "leakage_controls": _worst(controls, nearest_to_failing, _KEYS[:-1]),
    }


def _worst(rows: pd.DataFrame, badness: list["pd.Series[Any]"], keys: list[str]) -> pd.DataFrame:
    """Each group's worst operation, with the samples of them all."""
    if rows.empty:
        return rows
    order = np.lexsort([each.fillna(-math.inf).to_numpy(float) for each in reversed(badness)])
    totals = rows.assign(samples=rows.groupby(keys)["samples"].transform("sum"))
    return totals.iloc[order].drop_duplicates(keys, keep="last").sort_index().reset_index(drop=True)


def _summarise(rows: list[Record]) -> dict[str, Any]:
    classes: dict[str, dict[tuple[int, int, float], Moments]] = {"fixed": {}, "random": {}}
    for row in rows:
        mean, variance = np.array([row["mean_ns"], row["variance_ns2"]], dtype=float).tolist()
        key = row["size_bytes"], row["trial"], row["crop_percent"]
        classes[row["inputs"]][key] = Moments(row["samples"], mean, variance)
    pairs = {key: (each, classes["random"][key]) for key, each in classes["fixed"].items()}
    scores = {key: abs(welch_t(*pair)) for key, pair in pairs.items()}
    size, trial, crop = max(scores, key=lambda key: -1 if math.isnan(scores[key]) else scores[key])
    typical = pairs.get((size, trial, TYPICAL_CROP), pairs[size, trial, crop])
    # The trial is picked as the most extreme, so a 95% interval would miss zero far too often.
    half_width = QUIET_LIMIT * standard_error(*typical)
    interval = Interval.around(typical[0].mean - typical[1].mean, half_width)
    return {
        **{key: rows[0][key] for key in _KEYS[:-1]},
        "samples": sum(row["samples"] for row in rows if row["crop_percent"] == 100),
        "max_t": scores[size, trial, crop],
        "trial": trial,
        "crop_percent": crop,
        "mean_ns": typical[1].mean,
        **interval.columns("difference_ns"),
        "operation": rows[0]["operation"],
        "size_bytes": size,
    }


def _code(study: Dataset, rows: pd.DataFrame, *case: str) -> list[str]:
    """What the timed calls ran. A wide back end leaves serial work to the narrowest one."""
    keys, seen = ["host", "subject", *case], study.observations("leakage_code")
    widest = {} if seen.empty else seen.groupby(keys)["aes_bits"].max().to_dict()
    labels = []
    for host, subject, *own_case in zip(*(rows[key] for key in keys), strict=True):
        bits = widest.get((host, subject, *own_case))
        backends = [each for each in study.hosts[host].backends if each.available]
        own = next((each for each in backends if each.name == implementation_of(subject)), None)
        if not bits:
            labels.append("" if bits is None else "no AES instructions")
        elif own and own.role == "hardware":
            alike = (e.name for e in backends if e.role == "hardware" and 128 * e.lanes == bits)
            labels.append(f"{next(alike, own.name)}'s {bits}-bit AES instructions")
        else:
            labels.append(f"{bits}-bit AES instructions")
    return labels
