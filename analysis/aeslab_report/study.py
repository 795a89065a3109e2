"""One or more runs, side by side."""

import functools
import os
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from aeslab_report.content import Finding
from aeslab_runs import Run, RunFolderError, find_runs, read_run
from aeslab_runs.schema import MANIFEST_FILE

MAX_RUNS = 64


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


@dataclass(frozen=True)
class Problem:
    """A part of the report that raised an error on these data, and is missing from it."""

    part: str
    cause: str

    @classmethod
    def from_error(cls, part: str, error: Exception) -> Self:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "aeslab_report" in Path(frame.filename).parts]
        last = (ours or frames)[-1]
        place = f"{Path(last.filename).name}, line {last.lineno}"
        return cls(part, f"{type(error).__name__}: {' '.join(str(error).split())[:200]} ({place})")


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
        self.problems: list[Problem] = []
        self.unreadable: list[tuple[Path, str]] = []
        """Run folders that are left out because their manifest is damaged, with the cause."""
        self._observations: dict[str, pd.DataFrame] = {}
        self._tables: dict[str, pd.DataFrame] = {}
        self._analyse()

    @classmethod
    def from_folders(cls, folders: Iterable[str | os.PathLike[str]]) -> Self:
        runs, unreadable = [], []
        paths = [run for folder in folders for run in find_runs(folder)]
        if len(paths) > MAX_RUNS:
            raise RunFolderError(f"a report takes up to {MAX_RUNS} runs, not {len(paths):,}")
        for path in paths:
            try:
                runs.append(read_run(path))
            except RunFolderError as error:
                # A wrong path or a newer format is refused; only damage is worked around.
                if not str(error).startswith(str(path / MANIFEST_FILE)):
                    raise
                unreadable.append((path, str(error)))
        if not runs:
            raise RunFolderError(unreadable[0][1] if unreadable else "no run folder was given")
        study = cls(runs)
        study.unreadable = unreadable
        return study

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables and self.problems:
            raise KeyError(f"{name}, perhaps because of {self.problems}")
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
    def subject_names(self) -> tuple[str, ...]:
        """Every subject that was planned or has a result, in the order of first mention."""
        names = [name for host in self.hosts.values() for name in host.run.manifest.subjects]
        for table in self.values():
            if "subject" in table:
                names += map(str, table["subject"].dropna().unique())
        return tuple(dict.fromkeys(names))

    @functools.cached_property
    def findings(self) -> list[Finding]:
        from aeslab_report.sections import all_sections

        found: list[Finding] = []
        for section in all_sections():
            if section.has_data(self):
                with self.guarding(section.title):
                    found += section.findings(self)
        return found

    @contextmanager
    def guarding(self, part: str) -> Iterator[None]:
        """Odd data in one part must not cost the reader the others."""
        try:
            yield
        except Exception as error:
            if (problem := Problem.from_error(part, error)) not in self.problems:
                self.problems.append(problem)

    def _analyse(self) -> None:
        from aeslab_report.sections import all_sections

        for section in all_sections():
            with self.guarding(section.title):
                tables = section.analyse(self)
                self._tables.update({name: rows for name, rows in tables.items() if not rows.empty})
