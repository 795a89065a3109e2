"""The papers' claims and tables, beside what the user's hosts gave."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Heading, Method, Paragraph
from aeslab_report.dataset import Dataset
from aeslab_report.sections.base import PUBLISHED, Section
from aeslab_report.sections.claims import headlines, tables
from aeslab_report.sections.claims.counterparts import counterpart
from aeslab_report.sections.claims.evidence import Evidence, Measured, NoResultError
from aeslab_report.sections.claims.headlines import all_claims
from aeslab_report.sections.claims.published import (
    ABDALLAH,
    AKDEMIR,
    DRUCKER,
    Published,
    all_published,
)
from aeslab_report.sections.claims.sentences import answer, findings
from aeslab_report.sections.claims.sheets import SHEETS, Results, as_table


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    results = _results(study)
    is_bare = all(each.missing_because for own in results.values() for each in own.values())
    if is_bare and "speed" not in study and "energy" not in study:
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
    yield Method(
        "A claim is reproduced if our whole 95% interval lies in the range beside it, and undecided"
        " if the interval crosses a limit or there is none. The range is"
        f" ±{headlines.LOOSE:.0%} for a figure that depends on the CPU's design,"
        f" ±{headlines.TIGHT:.0%} for scaling with rounds or threads,"
        f" ±{headlines.AVALANCHE_POINTS} points for avalanche and ±{headlines.ENERGY_POINTS} for"
        " energy. A battery must pass. A claim that depends on the CPU can differ only on the"
        " published CPU; on another, the verdict is “different hardware”, as it always is for a"
        " cost in another CPU's cycles. A claim is not measurable here only if the host lacks the"
        " hardware; an estimate, a simulated sensor or an emulated timing never counts."
    )
    yield from tables.judged(study)
    yield from tables.with_reasons(study)
    yield Heading("The published tables, and ours beside them")
    yield Paragraph(
        "Published values keep their printed digits, known slips included; the note column of"
        " claims_counterparts.csv explains those, and the same file has our intervals. Beside"
        f" {ABDALLAH}, our rows are for the library that they timed, unless brackets name another."
        f" Beside {AKDEMIR} and {DRUCKER}, who timed their own code, they are aeslab's. aeslab runs"
        " on Linux, so the Windows rows have no counterpart."
    )
    results = _results(study)
    yield from (as_table(sheet, results) for sheet in SHEETS)


SECTION = Section(
    PUBLISHED,
    "Claims of the papers",
    "claims",
    analyse,
    compose,
    findings,
    answer=answer,
)
