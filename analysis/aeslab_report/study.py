"""One or more runs, analysed by every section."""

import functools
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from aeslab_report.advice import Advice, advise
from aeslab_report.content import Finding
from aeslab_report.dataset import Dataset
from aeslab_report.inheritance import inherited
from aeslab_report.sections import all_sections
from aeslab_runs import Run, RunFolderError, find_runs, read_run
from aeslab_runs.schema import DamagedFileError

MAX_RUNS = 64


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


class Study(Dataset):
    """Maps the name of each analysed table to its DataFrame."""

    # Restated, since they are part of this class's public interface.
    observations = Dataset.observations
    raw_tables = Dataset.raw_tables
    subject_names = Dataset.subject_names

    def __init__(self, runs: Iterable[Run]) -> None:
        super().__init__(runs)
        self.sections = all_sections()
        self.problems: list[Problem] = []
        self.unreadable: list[tuple[Path, str]] = []
        """Run folders that are left out because their manifest is damaged, with the cause."""
        for section in self.sections:
            with self.guarding(section.title):
                tables = section.analyse(self)
                self._tables.update({name: rows for name, rows in tables.items() if not rows.empty})
        if self.advice:
            self._tables["choice"] = pd.DataFrame([each.cells() for each in self.advice])

    @classmethod
    def from_folders(cls, folders: Iterable[str | os.PathLike[str]]) -> Self:
        runs, unreadable = [], []
        paths = [run for folder in folders for run in find_runs(folder)]
        if len(paths) > MAX_RUNS:
            raise RunFolderError(f"a report takes up to {MAX_RUNS} runs, not {len(paths):,}")
        for path in paths:
            try:
                runs.append(read_run(path))
            except DamagedFileError as error:
                unreadable.append((path, str(error)))
        if not runs:
            raise RunFolderError(unreadable[0][1] if unreadable else "no run folder was given")
        study = cls(runs)
        study.unreadable = unreadable
        return study

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables and self.problems:
            raise KeyError(f"{name}, perhaps because of {self.problems}")
        return super().__getitem__(name)

    @functools.cached_property
    def findings(self) -> list[Finding]:
        found: list[Finding] = []
        for section in self.sections:
            if section.name in self:
                with self.guarding(section.title):
                    found += (own := list(section.findings(self)))
                    found += inherited(self, section.name, own)
        return found

    @functools.cached_property
    def advice(self) -> list[Advice]:
        with self.guarding("What to ship"):
            return advise(self.hosts.values(), self.findings)
        return []

    @contextmanager
    def guarding(self, part: str) -> Iterator[None]:
        """Record an error in one part of the report as a problem, so that the others go on."""
        try:
            yield
        except Exception as error:
            if (problem := Problem.from_error(part, error)) not in self.problems:
                self.problems.append(problem)
