"""The papers' claims and tables, beside what the user's hosts gave."""

import math
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Finding, Heading, Method, Paragraph, Table
from aeslab_report.dataset import Dataset, Row, by_host, records
from aeslab_report.phrasing import UNKNOWN, counted, listed, significant, with_interval
from aeslab_report.sections.base import Section
from aeslab_report.sections.claims import headlines
from aeslab_report.sections.claims.counterparts import counterpart
from aeslab_report.sections.claims.evidence import Evidence, Measured, NoResultError
from aeslab_report.sections.claims.headlines import DIFFERS, REPRODUCED, VERDICTS, all_claims
from aeslab_report.sections.claims.published import Published, all_published
from aeslab_report.sections.claims.sheets import SHEETS, Results, as_table
from aeslab_report.sections.printing import host_table
from aeslab_report.stats.intervals import interval_of


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    results = _results(study)
    if all(each.missing_because for own in results.values() for each in own.values()):
        return {}
    hosts = [Evidence(study, host) for host in study.hosts]
    claims = pd.DataFrame(claim.judge(evidence) for evidence in hosts for claim in all_claims())
    return {"claims": claims, "claims_counterparts": pd.DataFrame(_counterpart_rows(results))}


def _results(study: Dataset) -> Results:
    results: dict[str, dict[Published, Measured]] = {}
    for host in study.hosts:
        evidence, results[host] = Evidence(study, host), {}
        for row in all_published():
            try:
                results[host][row] = counterpart(evidence, row)
            except NoResultError as error:
                results[host][row] = Measured.missing(error)
    return results


def _counterpart_rows(results: Results) -> Iterator[dict[str, object]]:
    renamed = {"host": "published_host", "value": "published"}
    for host, own in results.items():
        for row, result in own.items():
            fields = {renamed.get(name, name): v or None for name, v in vars(row).items()}
            figures = result.interval.columns("value")
            status = ": ".join(filter(None, (result.status, result.missing_because)))
            yield {"host": host, "subject": result.subject, **fields, **figures, "status": status}


def compose(study: Dataset) -> Iterator[Block]:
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
        cells = [[row["host"], *_cells(row)] for row in records(rows)]
        header = ["Claim", "Published", "Measured (95% interval)", "Verdict", "Reason"]
        caption = f"{source}. {_summary(rows)}"
        yield host_table(study, f"claims-{index}", caption, header, cells, "lrrll", several_hosts)
    yield Heading("The published tables, and ours beside them")
    yield Paragraph(
        "Published values keep their printed digits, known slips included; the note column of"
        " claims_counterparts.csv explains those, and the same file has our intervals. Our"
        " software row is the table path. aeslab runs on Linux, so the Windows rows have"
        " no counterpart."
    )
    results = _results(study)
    yield from (as_table(sheet, results) for sheet in SHEETS)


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
        counts = (str(tally[verdict]) for verdict in VERDICTS)
        rows.append([own["claim"].iloc[0], _published(own.iloc[0]), *counts])
    header = ["Claim", "Published", *(verdict.capitalize() for verdict in VERDICTS)]
    caption = f"How many hosts gave each verdict. {_summary(table)}"
    return Table("claims-hosts", caption, header, rows, "lrrrrr")


def _summary(rows: pd.DataFrame) -> str:
    tally = Counter(rows["verdict"])
    noun = "claim" if rows["host"].nunique() == 1 else "verdict"
    parts = [
        f"{tally[verdict]} {'differ' if verdict == DIFFERS and tally[verdict] > 1 else verdict}"
        for verdict in VERDICTS
        if tally[verdict]
    ]
    return f"Of {counted(len(rows), noun)}: {listed(parts)}."


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study["claims"]):
        tally = Counter(rows["verdict"])
        judged = tally[REPRODUCED] + tally[DIFFERS]
        verdict = f"{tally[REPRODUCED]} of {judged}" if judged else "none judged"
        yield Finding(host, "claims", "Published claims", "neutral", verdict, _summary(rows))


SECTION = Section("Published claims", "Claims of the papers", "claims", analyse, compose, findings)
