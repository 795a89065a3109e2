"""One or more runs, side by side."""

import functools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from aeslab_report.content import Finding
from aeslab_runs import Run, find_runs, read_run


@dataclass(frozen=True)
class Host:
    """`name` is the run's label, made unique within the study."""

    name: str
    run: Run

    @property
    def emulated(self) -> bool:
        return bool(self.run.manifest.host.get("emulated"))

    def settings(self, suite: str) -> dict[str, Any]:
        return dict(self.run.manifest.profile.get(suite, {}))

    def subject(self, name: str) -> dict[str, Any]:
        """cipher, mode, key_bytes, iv_bytes, block_bytes, rounds, implementation and role."""
        return self.run.manifest.subjects.get(name, {})


class Study(Mapping[str, pd.DataFrame]):
    """Maps the name of each analysed table to its DataFrame."""

    def __init__(self, runs: Iterable[Run]) -> None:
        seen: Counter[str] = Counter()
        self.hosts: dict[str, Host] = {}
        for run in runs:
            name = label = run.manifest.label
            while name in self.hosts:
                seen[label] += 1
                name = f"{label} ({seen[label] + 1})"
            self.hosts[name] = Host(name, run)
        self._observations: dict[str, pd.DataFrame] = {}
        self._tables: dict[str, pd.DataFrame] = {}
        self._analyse()

    @classmethod
    def from_folders(cls, folders: Iterable[str | os.PathLike[str]]) -> Self:
        return cls(read_run(run) for folder in folders for run in find_runs(folder))

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def observations(self, name: str) -> pd.DataFrame:
        """A suite's raw table over all runs, with a `host` column; `.empty` if no run has it."""
        if name not in self._observations:
            frames = [
                pd.DataFrame({"host": host.name, **columns})
                for host in self.hosts.values()
                if (columns := host.run.read_table(name))
            ]
            joined = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
            self._observations[name] = joined
        return self._observations[name]

    @functools.cached_property
    def findings(self) -> list[Finding]:
        from aeslab_report.sections import all_sections

        sections = [section for section in all_sections() if section.has_data(self)]
        return [finding for section in sections for finding in section.findings(self)]

    def _analyse(self) -> None:
        from aeslab_report.sections import all_sections

        for section in all_sections():
            tables = section.analyse(self)
            self._tables.update({name: rows for name, rows in tables.items() if not rows.empty})
