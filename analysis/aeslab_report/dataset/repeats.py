"""Intervals over whole tables of repeats, for the timing sections."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from aeslab_report.dataset import Dataset
from aeslab_report.stats.intervals import CONFIDENCE

Column: TypeAlias = "pd.Series[Any]"

_UPPER_TAIL = (1 + CONFIDENCE) / 2


def best_of_visits(repeats: pd.DataFrame, keys: Sequence[str], speed: str) -> pd.DataFrame:
    """Each point's fastest repeat in each visit, as that `round`. `repeats` counts the visit's.

    Where a run has no visits, every repeat stands alone.
    """
    visit = repeats["visit"].fillna(repeats["round"]) if "visit" in repeats else repeats["round"]
    repeats = repeats.assign(round=visit.astype(int))
    blocks = repeats.groupby([*keys, "round"], sort=False)
    best = repeats.loc[blocks[speed].idxmax()].assign(repeats=blocks.size().to_numpy())
    return best[has_every_visit(best, keys)]


def has_every_visit(repeats: pd.DataFrame, keys: Sequence[str]) -> Column:
    """False for a point that failed in a visit which the others of its host have."""
    visits = repeats["visit"] if "visit" in repeats else pd.Series(np.nan, repeats.index)
    own = visits.groupby([repeats[key] for key in keys]).transform("nunique")
    return own == visits.groupby(repeats["host"]).transform("nunique")


def log_summary(repeats: pd.DataFrame, keys: Sequence[str], column: str) -> pd.DataFrame:
    """For each group of `keys`: the mean logarithm, its standard error, and the count."""
    values = repeats[column].astype(float)
    logs = repeats[list(keys)].assign(log=np.log(values.where(values > 0)))
    groups = logs.groupby(list(keys), sort=False)["log"]
    return groups.agg(mean="mean", error="sem", count="count").reset_index()


def geometric_means(repeats: pd.DataFrame, keys: Sequence[str], *columns: str) -> pd.DataFrame:
    """One row for each group, with `repeats` and each column's value, _low and _high."""
    counted = repeats if "repeats" in repeats else repeats.assign(repeats=1)
    table = counted.groupby(list(keys), sort=False)["repeats"].sum().reset_index()
    for column in columns:
        logs = log_summary(repeats, keys, column)
        half_width = special.stdtrit(logs["count"] - 1, _UPPER_TAIL) * logs["error"]
        table = _with_bounds(table, column, logs["mean"], half_width)
    return table


def paired_ratios(
    over: pd.DataFrame, under: pd.DataFrame, on: Sequence[str], keys: Sequence[str], column: str
) -> pd.DataFrame:
    """`over` by `under`, matched by `on` within each round, with one row for each of `keys`."""
    paired_by = [*on, "round"]
    pairs = over.merge(under[[*paired_by, column]], on=paired_by, suffixes=("", "_under"))
    pairs["ratio"] = pairs[column] / pairs[f"{column}_under"]
    return geometric_means(pairs, keys, "ratio")


def unpaired_ratios(over: pd.DataFrame, under: pd.DataFrame, on: Sequence[str]) -> pd.DataFrame:
    """Welch's interval, from two results of `log_summary`. Columns of `under` end in _under."""
    pairs = over.merge(under, on=list(on), suffixes=("", "_under"))
    above, below = pairs["error"] ** 2, pairs["error_under"] ** 2
    spread = above**2 / (pairs["count"] - 1) + below**2 / (pairs["count_under"] - 1)
    freedom = ((above + below) ** 2 / spread).fillna(1)
    half_width = special.stdtrit(freedom, _UPPER_TAIL) * np.sqrt(above + below)
    return _with_bounds(pairs, "ratio", pairs["mean"] - pairs["mean_under"], half_width)


def _with_bounds(
    table: pd.DataFrame, name: str, centre: Column, half_width: Column
) -> pd.DataFrame:
    logs = {name: centre, f"{name}_low": centre - half_width, f"{name}_high": centre + half_width}
    return table.assign(**{column: np.exp(values) for column, values in logs.items()})


def with_rates(study: Dataset, repeats: pd.DataFrame) -> pd.DataFrame:
    """Adds each timed loop's speed and cycles per byte. An emulated host has no cycle count."""
    emulated = study.emulated(repeats)
    return repeats.assign(
        emulated=emulated,
        mb_per_s=repeats["bytes"] / repeats["seconds"] / 1e6,
        cycles_per_byte=(repeats["cycles"].astype(float) / repeats["bytes"]).mask(emulated),
        cycle_source=repeats["cycle_source"].fillna(""),
    )
