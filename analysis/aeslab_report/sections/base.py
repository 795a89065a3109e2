"""What a report section is, and the verdicts that tests of a subject share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import pandas as pd

from aeslab_report.content import Answer, Block, Figure, Finding, Status, Topic
from aeslab_report.dataset import Dataset, Record, records, where
from aeslab_report.facts import Exclusion, Tested
from aeslab_runs import Notice

Chapter = Literal[
    "What to ship",
    "What AES instructions buy",
    "x86 against ARM",
    "Does it leak?",
    "Does it look random?",
    "The published studies",
]
CHAPTERS: tuple[Chapter, ...] = get_args(Chapter)
SHIP, GAIN, ARCHITECTURES, LEAKS, RANDOM, PUBLISHED = CHAPTERS
Analyse = Callable[[Dataset], Mapping[str, pd.DataFrame]]
Compose = Callable[[Dataset], Iterable[Block]]
Findings = Callable[[Dataset], Iterable[Finding]]

# The status of each verdict on a ciphertext, worst first.
STATUSES: dict[str, Status] = {
    "fail": "bad",
    "inconclusive": "doubtful",
    "suspect": "doubtful",
    "pass": "good",
    "not judged": "neutral",
}


@dataclass(frozen=True)
class Section:
    """Judges one suite's observations and presents the result.

    `analyse` returns tidy tables with `host` and `subject` columns, which become tables/NAME.csv
    and `study[NAME]`. It may use the tables of earlier sections, and returns {} without data.
    `name` is that of the main table, and of the suite if there is one. The other functions are
    called only if `study` has that table. The report itself lists the suite's gaps.
    If no finding answers the question `answers` for a host, the terminal says why.
    `mismatches` warns where the hosts' results cannot be compared.
    The first `lead_figure` that there is stands on page one.

    The rest is for the paper, in words that need no manual: `answer` opens the chapter, `measures`
    names what is lacking if the suite did not run, and `method` says how it works.
    """

    chapter: Chapter
    title: str
    name: str
    analyse: Analyse
    compose: Compose
    findings: Findings = lambda _: ()
    answers: Topic | None = None
    mismatches: Callable[[Dataset], Iterable[Notice]] = lambda _: ()
    lead_figure: Callable[[Dataset], Figure | None] = lambda _: None
    answer: Callable[[Dataset], Answer] = lambda _: Answer()
    measures: str = ""
    method: str = ""

    @property
    def tests_security(self) -> bool:
        return self.chapter in (LEAKS, RANDOM)


def battery_section(
    title: str, suite: str, analyse: Analyse, compose: Compose, findings: Findings, **more: Any
) -> Section:
    """A test of randomness."""
    return Section(RANDOM, title, suite, analyse, compose, findings, "randomness", **more)


def severity(verdict: str) -> int:
    """A key that sorts these verdicts worst first."""
    return list(STATUSES).index(verdict)


def failed_ciphers(rows: pd.DataFrame, reason: str) -> tuple[Exclusion, ...]:
    """Rules out every implementation of each cipher whose row has the verdict `fail`."""
    failed = where(rows, verdict="fail")["subject"]
    return tuple(Exclusion(subject, reason, whole_cipher=True) for subject in failed)


def tested_in(rows: pd.DataFrame, test: Callable[[Record], str]) -> tuple[Tested, ...]:
    return tuple(Tested(row["subject"], test(row), row["verdict"]) for row in records(rows))
