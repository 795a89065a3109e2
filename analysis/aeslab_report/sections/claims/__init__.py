"""The papers' claims and tables, beside what the user's hosts gave."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from aeslab_report.content import Block, Finding, Heading, Method, Paragraph, Table
from aeslab_report.phrasing import UNKNOWN, counted, listed, significant, with_interval
from aeslab_report.repeats import Row, host_table, interval_of, where
from aeslab_report.sections.base import Section
from aeslab_report.sections.claims import headlines
from aeslab_report.sections.claims.counterparts import counterpart
from aeslab_report.sections.claims.evidence import (
    NOT_MEASURABLE,
    NOT_RUN,
    Evidence,
    Measured,
    NoResultError,
)
from aeslab_report.sections.claims.headlines import DIFFERS, REPRODUCED, all_claims
from aeslab_report.sections.claims.published import Published, all_published
from aeslab_report.sections.claims.sheets import Results, sheets
from aeslab_report.study import Study

_VERDICTS = (REPRODUCED, DIFFERS, NOT_MEASURABLE, NOT_RUN)


def analyse(study: Study) -> dict[str, pd.DataFrame]:
    results = _results(study)
    if not any(isinstance(each, Measured) for own in results.values() for each in own.values()):
        return {}
    return {
        "claims": pd.DataFrame(_judged(study)),
        "claims_counterparts": pd.DataFrame(_counterpart_rows(results)),
    }


def _results(study: Study) -> Results:
    results: dict[str, dict[Published, Measured | NoResultError]] = {}
    for host in study.hosts:
        evidence, results[host] = Evidence(study, host), {}
        for row in all_published():
            try:
                results[host][row] = counterpart(evidence, row)
            except NoResultError as gap:
                results[host][row] = gap
    return results


def _judged(study: Study) -> Iterator[dict[str, object]]:
    for host in study.hosts:
        evidence = Evidence(study, host)
        for claim in all_claims():
            yield {
                "host": host,
                "source": claim.source,
                "claim": claim.text,
                "published": claim.published,
                "unit": claim.unit.strip(),
                "rule": claim.rule,
                **claim.judge(evidence),
            }


def _counterpart_rows(results: Results) -> Iterator[dict[str, object]]:
    renamed = {"host": "published_host", "value": "published"}
    for host, own in results.items():
        for row, result in own.items():
            fields = {renamed.get(name, name): v or None for name, v in asdict(row).items()}
            subject, ends = "", (math.nan, math.nan, math.nan)
            status: str
            if isinstance(result, Measured):
                subject, ends, status = result.subject, result.interval, result.status
            else:
                status = f"{result.verdict}: {result}"
            figures = dict(zip(("value", "value_low", "value_high"), ends, strict=True))
            yield {"host": host, "subject": subject, **fields, **figures, "status": status}


def compose(study: Study) -> Iterator[Block]:
    table = study["claims"]
    yield Method(
        "A claim is reproduced if this host's value lies in the range beside it, and differs"
        f" otherwise. The range is ±{headlines.LOOSE:.0%} for a figure that depends on the CPU's"
        f" design, ±{headlines.TIGHT:.0%} for scaling with rounds or threads,"
        f" ±{headlines.AVALANCHE_POINTS} points for avalanche and ±{headlines.ENERGY_POINTS} for"
        " energy. A battery must pass. A claim is not measurable here only if the host lacks the"
        " hardware; an estimate, a simulated sensor or an emulated timing never counts. A figure"
        " that differs on a newer CPU does not show that the paper was wrong about its own."
    )
    several_hosts = len(study.hosts) > 1
    if several_hosts:
        yield _tally_table(table)
    for index, (source, rows) in enumerate(table.groupby("source", sort=False), start=1):
        cells = [[row["host"], *_cells(row)] for _, row in rows.iterrows()]
        header = ["Claim", "Published", "Measured (95% interval)", "Verdict", "Reason"]
        caption = f"{source}. {_summary(rows)}"
        yield host_table(study, f"claims-{index}", caption, header, cells, "lrrll", several_hosts)
    yield Heading("The published tables, and ours beside them")
    yield Paragraph(
        "Published values keep their printed digits, known slips included; the note column of"
        " claims_counterparts.csv explains those, and the same file has our intervals. Our"
        " software row is the table path. aeslab runs on Linux, so the Windows rows have"
        " no measured twin."
    )
    yield from sheets(_results(study))


def _published(row: Row) -> str:
    space = "" if row["unit"] in ("×", "%") else " "
    return f"{row['published']:.4g}{space}{row['unit']}"


def _cells(row: Row) -> list[str]:
    value, low, high = interval_of(row, "value")
    if math.isnan(value):
        ours = UNKNOWN
    elif math.isnan(low):
        ours = f"{value:.0f}" if row["unit"] == "tests" else significant(value)
    else:
        ours = with_interval(value, low, high)
    return [row["claim"], _published(row), ours, row["verdict"], row["reason"]]


def _tally_table(table: pd.DataFrame) -> Table:
    rows = []
    for _, own in table.groupby("claim", sort=False):
        tally = Counter(own["verdict"])
        counts = (str(tally[verdict]) for verdict in _VERDICTS)
        rows.append([own["claim"].iloc[0], _published(own.iloc[0]), *counts])
    header = ["Claim", "Published", *(verdict.capitalize() for verdict in _VERDICTS)]
    caption = f"How many hosts gave each verdict. {_summary(table)}"
    return Table("claims-hosts", caption, header, rows, "lrrrrr")


def _summary(rows: pd.DataFrame) -> str:
    tally = Counter(rows["verdict"])
    noun = "claim" if rows["host"].nunique() == 1 else "verdict"
    parts = [
        f"{tally[verdict]} {'differ' if verdict == DIFFERS and tally[verdict] > 1 else verdict}"
        for verdict in _VERDICTS
        if tally[verdict]
    ]
    return f"Of {counted(len(rows), noun)}: {listed(parts)}."


def findings(study: Study) -> Iterator[Finding]:
    for host in study.hosts:
        rows = where(study["claims"], host=host)
        tally = Counter(rows["verdict"])
        judged = tally[REPRODUCED] + tally[DIFFERS]
        verdict = f"{tally[REPRODUCED]} of {judged}" if judged else "none judged"
        yield Finding(host, "claims", "Published claims", "neutral", verdict, _summary(rows))


SECTION = Section(
    "Published claims", "Claims of the papers", (), "claims", analyse, compose, findings
)
