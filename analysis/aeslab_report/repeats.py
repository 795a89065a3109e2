"""Intervals over whole tables of repeats, for the timing sections."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from aeslab_report.content import Block, Caution, Figure, Heading, Table
from aeslab_report.intervals import CONFIDENCE, Interval
from aeslab_report.phrasing import UNKNOWN, listed, supported, with_interval
from aeslab_report.study import Study

Row: TypeAlias = "pd.Series[Any]"

MOST_ROWS_IN_TEXT = 24
_UPPER_TAIL = (1 + CONFIDENCE) / 2


def log_summary(repeats: pd.DataFrame, keys: Sequence[str], column: str) -> pd.DataFrame:
    """For each group of `keys`: the mean logarithm, its standard error, and the count."""
    values = repeats[column].astype(float)
    logs = repeats[list(keys)].assign(log=np.log(values.where(values > 0)))
    groups = logs.groupby(list(keys), sort=False)["log"]
    return groups.agg(mean="mean", error="sem", count="count").reset_index()


def geometric_means(repeats: pd.DataFrame, keys: Sequence[str], *columns: str) -> pd.DataFrame:
    """One row for each group, with `repeats` and each column's value, _low and _high."""
    table = repeats.groupby(list(keys), sort=False).size().reset_index(name="repeats")
    for column in columns:
        logs = log_summary(repeats, keys, column)
        half_width = special.stdtrit(logs["count"] - 1, _UPPER_TAIL) * logs["error"]
        table = _with_bounds(table, column, logs["mean"], half_width)
    return table


def paired_ratios(
    over: pd.DataFrame, under: pd.DataFrame, on: Sequence[str], keys: Sequence[str], column: str
) -> pd.DataFrame:
    """`over` by `under`, matched by `on` within each round, with one row for each of `keys`."""
    matching = [*on, "round"]
    pairs = over.merge(under[[*matching, column]], on=matching, suffixes=("", "_under"))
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


def _with_bounds(table: pd.DataFrame, name: str, centre: Row, half_width: Row) -> pd.DataFrame:
    logs = {name: centre, f"{name}_low": centre - half_width, f"{name}_high": centre + half_width}
    return table.assign(**{column: np.exp(values) for column, values in logs.items()})


def with_rates(study: Study, repeats: pd.DataFrame) -> pd.DataFrame:
    """Adds what follows from a loop's raw row. An emulator's cycles are not its guest's."""
    emulated = emulated_column(study, repeats)
    return repeats.assign(
        emulated=emulated,
        mb_per_s=repeats["bytes"] / repeats["seconds"] / 1e6,
        cycles_per_byte=(repeats["cycles"].astype(float) / repeats["bytes"]).mask(emulated),
        cycle_source=repeats["cycle_source"].fillna(""),
    )


def emulated_column(study: Study, table: pd.DataFrame) -> Row:
    return table["host"].map({name: host.emulated for name, host in study.hosts.items()})


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows with these values. A table without rows may lack the columns too."""
    if table.empty:
        return table
    chosen = np.ones(len(table), dtype=bool)
    for column, value in values.items():
        chosen &= table[column].to_numpy() == value
    return table[chosen]


def optional(study: Study, name: str) -> pd.DataFrame:
    return study.get(name, pd.DataFrame())


def interval_of(row: Row, column: str) -> Interval:
    return Interval(row[column], row[f"{column}_low"], row[f"{column}_high"])


def cell(rows: pd.DataFrame, column: str, unit: str = "") -> str:
    """The first row's value and interval, or a dash if there is no row."""
    return UNKNOWN if rows.empty else with_interval(*interval_of(rows.iloc[0], column), unit)


def host_label(study: Study, host: str) -> str:
    return f"{host} (emulated)" if study.hosts[host].emulated else host


def host_table(
    study: Study,
    key: str,
    caption: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    align: str,
    appendix: bool = False,
) -> Table:
    """Each row starts with its host's name, which is left out where it would say nothing.

    A long table goes to the appendix.
    """
    appendix = appendix or len(rows) > MOST_ROWS_IN_TEXT
    if len(study.hosts) == 1 and not any(host.emulated for host in study.hosts.values()):
        return Table(key, caption, header, [row[1:] for row in rows], align, appendix)
    labelled = [[host_label(study, row[0]), *row[1:]] for row in rows]
    return Table(key, caption, ["Host", *header], labelled, f"l{align}", appendix)


def titled(title: str, blocks: Iterable[Table | Figure]) -> list[Block]:
    """No heading stands over blocks that are all in the appendix."""
    held = list(blocks)
    return [*held] if all(block.appendix for block in held) else [Heading(title), *held]


def ratio_range(ratios: pd.DataFrame) -> str:
    """Such as "3.1× to 4.0×"."""
    ordered = ratios.sort_values("ratio")
    ends = [f"{supported(*interval_of(ordered.iloc[end], 'ratio'))}×" for end in (0, -1)]
    return " to ".join(dict.fromkeys(ends))


def repeat_counts(table: pd.DataFrame) -> str:
    return " to ".join(map(str, sorted({table["repeats"].min(), table["repeats"].max()})))


def emulation_cautions(table: pd.DataFrame) -> list[Caution]:
    hosts = table.loc[table["emulated"], "host"]
    if hosts.empty:
        return []
    return [
        Caution(
            f"Emulated: {listed(hosts)}. Such timings describe the emulator, so they are marked,"
            " and take part in no ratio or ranking."
        )
    ]
