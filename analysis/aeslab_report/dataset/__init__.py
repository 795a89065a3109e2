"""Runs as DataFrames, and ways to select their rows. Sections read it, and it knows none."""

import difflib
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from aeslab_report.dataset.hosts import Host
from aeslab_runs import Run
from aeslab_runs.raw_tables import RAW_TABLES

Record = dict[Any, Any]
Row: TypeAlias = "pd.Series[Any] | Record"


class UnknownTableError(KeyError):
    def __init__(self, problem: str, name: str, names: Collection[str]) -> None:
        nearest = difflib.get_close_matches(str(name), names, n=3)
        nearest = [each for each in names if each.startswith(f"{name}_")] or nearest
        hint = f"did you mean {' or '.join(nearest)}?" if nearest else ""
        super().__init__(f"{problem}; {hint or 'these runs have ' + (', '.join(names) or 'none')}")

    def __str__(self) -> str:
        return str(self.args[0])


class Dataset(Mapping[str, pd.DataFrame]):
    """The runs' raw observations, and a mapping of each analysed table's name to its DataFrame."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.hosts: dict[str, Host] = {}
        for run in runs:
            name, number = run.manifest.label, 2
            while name in self.hosts:
                name, number = f"{run.manifest.label} ({number})", number + 1
            self.hosts[name] = Host(name, run)
        self._observations: dict[str, pd.DataFrame] = {}
        self._tables: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            raise UnknownTableError(f"there is no table {name!r}", name, self._tables)
        return self._tables[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def rows(self, name: str, **values: object) -> pd.DataFrame:
        """The rows of an analysed table that have these values; none if there is no such table."""
        return where(self._tables[name], **values) if name in self._tables else pd.DataFrame()

    def emulated(self, table: pd.DataFrame) -> "pd.Series[Any]":
        """For each row, whether its host is emulated."""
        return table["host"].map({name: host.emulated for name, host in self.hosts.items()})

    def raw_tables(self) -> list[str]:
        """The names for which `observations` has rows."""
        return sorted({name for host in self.hosts.values() for name in host.run.table_names()})

    def observations(self, name: str) -> pd.DataFrame:
        """A suite's raw table over all runs, with a `host` column; `.empty` if no run has it.

        A name that no suite writes is a KeyError.
        """
        if name not in self._observations:
            if name not in RAW_TABLES and name not in self.raw_tables():
                raise UnknownTableError(f"there is no raw table {name!r}", name, self.raw_tables())
            frames = [
                pd.DataFrame({"host": host.name, **columns})
                for host in self.hosts.values()
                if (columns := host.run.read_table(name))
            ]
            joined = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
            self._observations[name] = joined
        return self._observations[name]

    @functools.cached_property
    def subject_names(self) -> tuple[str, ...]:
        """Every subject that was planned or has a result, in the order of first mention."""
        names = [name for host in self.hosts.values() for name in host.run.manifest.subjects]
        for table in self.values():
            if "subject" in table:
                names += map(str, table["subject"].dropna().unique())
        return tuple(dict.fromkeys(names))


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows with these values. A table without rows may lack the columns too."""
    if table.empty:
        return table
    chosen = np.ones(len(table), dtype=bool)
    for column, value in values.items():
        chosen &= table[column].to_numpy() == value
    return table[chosen]


def matching(table: pd.DataFrame, row: Row, *columns: str) -> pd.DataFrame:
    """The rows that agree with `row` in these columns."""
    return where(table, **{column: row[column] for column in columns})


def by_host(table: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    groups = () if table.empty else table.groupby("host", sort=False)
    return ((str(host), rows) for host, rows in groups)


def records(table: pd.DataFrame) -> list[Record]:
    """As `to_dict("records")`, which is several times slower on tables as small as ours."""
    columns = table.columns.tolist()
    return [dict(zip(columns, row, strict=True)) for row in table.to_numpy(object).tolist()]
