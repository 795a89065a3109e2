"""What a report section is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from aeslab_report.content import Block, Finding
from aeslab_report.study import Study

Chapter = Literal["Security", "Speed", "Energy", "Published claims"]


@dataclass(frozen=True)
class Section:
    """Judges one suite's observations and presents the result.

    `analyse` returns tidy tables with `host` and `subject` columns, which become tables/NAME.csv
    and `study[NAME]`. It may use the tables of earlier sections, and returns {} without data.
    `compose` and `findings` are called only if `study` has the table named `main_table`.
    The report itself lists what was skipped, failed or not finished in `suites`.
    """

    chapter: Chapter
    title: str
    suites: tuple[str, ...]
    main_table: str
    analyse: Callable[[Study], Mapping[str, pd.DataFrame]]
    compose: Callable[[Study], Iterable[Block]]
    findings: Callable[[Study], Iterable[Finding]]

    def has_data(self, study: Study) -> bool:
        return self.main_table in study
