"""Dieharder: its own labels beside what chance predicts, and one calibrated verdict."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Status, Table
from aeslab_report.phrasing import UNKNOWN, counted, listed, p_value
from aeslab_report.sections.base import Section
from aeslab_report.sections.dieharder import figures
from aeslab_report.sections.dieharder.analysis import analyse
from aeslab_report.study import Study
from aeslab_report.style import look_of
from aeslab_report.verdicts import dieharder as verdicts

Summary = Mapping[Any, Any]
"""A row of the table `dieharder`."""

ALL_ROWS = 114
_STATUSES: dict[str, Status] = {
    "fail": "bad",
    "inconclusive": "doubtful",
    "suspect": "doubtful",
    "pass": "good",
}
_CONTROL_NAMES = {"good-control": "control: must pass", "bad-control": "control: must fail"}
_MOST_ROWS_IN_TEXT = 14
_MOST_FLAGGED_ROWS = 60


def compose(study: Study) -> Iterator[Block]:
    summaries = study["dieharder"].to_dict("records")
    subjects = [each for each in summaries if each["role"] == "subject"]
    yield _method(study)
    if partial_ones := [each for each in subjects if each["shards_missing"]]:
        names = listed(_name(study, each) for each in partial_ones)
        yield Caution(f"Some planned tests have no result for {names}; the verdict is on the rest.")
    yield _summary_table(study, subjects if len(summaries) > _MOST_ROWS_IN_TEXT else summaries)
    if subjects:
        # The widest battery, and of those the one with the worst verdict.
        shown = max(sorted(subjects, key=_severity), key=lambda each: each["rows"])
        yield from _figures(study, shown)
        yield from _flagged_table(study)
        yield _row_table(study, shown)


def _method(study: Study) -> Method:
    versions = (host.run.manifest.tools.get("dieharder", "") for host in study.hosts.values())
    return Method(
        f"The stock Dieharder {listed(filter(None, versions))} reads each source, and no byte is"
        " tested twice: a cipher encrypts a repeated message, under a new key for each test."
        " Dieharder's final p-values lean towards 1, so its labels are shown but do not decide."
        " Instead, each row's first-level p-values get a Kolmogorov-Smirnov test that allows for"
        f" the test's own approximations. A row below {verdicts.SUSPECT_BELOW} is run again on"
        " fresh data, and fails if that confirms it or if the first result is overwhelming. This"
        f" is designed to fail a perfect source in at most {verdicts.FALSE_FAIL_RATE:.1%} of runs."
        " Tests that Dieharder marks unreliable do not decide. Unless a known-good stream passes"
        " and ECB of repeated text fails, the verdict is inconclusive."
    )


def _severity(summary: Summary) -> int:
    return list(_STATUSES).index(summary["verdict"])


def _name(study: Study, summary: Summary) -> str:
    return str(summary["subject"]) + (f" on {summary['host']}" if len(study.hosts) > 1 else "")


def _own(table: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    keys = ["host", "subject", "role"]
    return table[(table[keys] == [summary[key] for key in keys]).all(axis=1)]


def _sentence(subjects: list[Summary]) -> str:
    """The worst verdict among the subjects, with the counts behind it."""
    if not subjects:
        return "Only the controls have a result."
    worst = min(subjects, key=_severity)
    alike = [each for each in subjects if each["verdict"] == worst["verdict"]]
    names = listed((str(each["subject"]) for each in alike), most=3)
    total = {key: sum(each[key] for each in alike) for key in worst if key.endswith("rows")}
    missing = sum(each["shards_missing"] for each in alike)
    gap = f" {counted(missing, 'planned test')} gave no result." if missing else ""
    if worst["verdict"] == "inconclusive":
        return f"Dieharder is inconclusive for {names}: {worst['inconclusive_because']}."
    deciding = counted(total["deciding_rows"], "deciding row")
    if worst["verdict"] == "fail":
        return f"Dieharder fails {names}, in {total['failed_rows']} of {deciding}.{gap}"
    if worst["verdict"] == "suspect":
        return (
            f"Dieharder leaves {names} suspect: no retest settled {total['suspect_rows']} of"
            f" {deciding}.{gap}"
        )
    weak, failed, expected = (
        sum(each[key] for each in alike)
        for key in ("labelled_weak", "labelled_failed", "expected_weak")
    )
    unconfirmed = f" and {failed} FAILED, which the calibrated test does not confirm" * bool(failed)
    return (
        f"Dieharder passes {names}: it labels {weak} of {counted(total['rows'], 'row')} WEAK"
        f" (chance predicts {expected:.1f}){unconfirmed}.{gap}"
    )


def _summary_table(study: Study, summaries: list[Any]) -> Table:
    several_hosts = len(study.hosts) > 1
    counts = {
        "Rows": "rows",
        "PASSED": "labelled_passed",
        "WEAK": "labelled_weak",
        "WEAK by chance": "expected_weak",
        "FAILED": "labelled_failed",
        "Cleared by retest": "cleared_rows",
    }
    rows = []
    for each in summaries:
        role = _CONTROL_NAMES.get(each["role"])
        cells = [f"{each[key]:.{int(key == 'expected_weak')}f}" for key in counts.values()]
        name = f"{each['subject']} ({role})" if role else each["subject"]
        rows.append([each["host"]] * several_hosts + [name, *cells, each["verdict"]])
    return Table(
        "dieharder",
        _sentence([each for each in summaries if each["role"] == "subject"]),
        ["Host"] * several_hosts + ["Source", *counts, "Verdict"],
        rows,
        "l" * several_hosts + "lrrrrrrl",
    )


def _figures(study: Study, summary: Summary) -> Iterator[Figure]:
    rows, name = _own(study["dieharder_rows"], summary), _name(study, summary)
    colour = look_of(study, summary["subject"]).colour
    extent = f"All {ALL_ROWS}" if len(rows) == ALL_ROWS else f"{len(rows)} of the {ALL_ROWS}"
    unprinted = " A row without a p-value is drawn at the bottom."
    yield Figure(
        "dieharder-rows",
        f"{extent} rows for {name}, marked by their calibrated result. {_sentence([summary])}"
        + unprinted * bool(rows["dieharder_p_value"].isna().any()),
        partial(figures.draw_rows, rows, colour),
        height_inches=3.1,
    )
    raw = _own(study.observations("dieharder_rows"), summary)
    raw = raw[(raw["attempt"] == 1) & (raw["reliability"] == "Good")]
    values = verdicts.first_level({"first_level": " ".join(raw["first_level"])})
    if (values := values[~np.isnan(values)]).size:
        deciding = rows[rows["reliability"] == "Good"]
        yield Figure(
            "dieharder-p-values",
            f"The {values.size:,} first-level p-values of the deciding rows for {name} lie within"
            f" {verdicts.uniformity_gap(values):.3f} of the uniform distribution (dashed). The"
            " band holds 95% of perfect results at each rank if rows are independent; rows of one"
            " test are not quite.",
            partial(figures.draw_spread, values, deciding, colour),
            height_inches=2.0,
        )


_ROW_HEADER = ["Test", "ntup", "Dieharder's p", "Label", "Calibrated p", "Retest p", "Result"]


def _row_cells(row: Mapping[Any, Any]) -> list[str]:
    printed = UNKNOWN if pd.isna(row["dieharder_p_value"]) else f"{row['dieharder_p_value']:.8f}"
    retest = UNKNOWN if pd.isna(row["retest_p_value"]) else p_value(row["retest_p_value"])
    notes = {"constant": " (constant input)", "overran": " (overran its input)"}
    label, result = row["dieharder_label"] or UNKNOWN, row["status"] + notes.get(row["outcome"], "")
    return [
        row["test"],
        str(row["ntuple"]),
        printed,
        label,
        p_value(row["p_value"]),
        retest,
        result,
    ]


def _flagged_table(study: Study) -> Iterator[Table]:
    rows = study["dieharder_rows"]
    rows = rows[rows["role"] == "subject"]
    doubted = rows["status"].isin(["cleared", "suspect", "fail"])
    flagged = rows[doubted | (rows["dieharder_label"] != "PASSED")]
    if flagged.empty:
        return
    shown = flagged.sort_values("p_value", kind="stable").head(_MOST_FLAGGED_ROWS)
    outcomes = listed(
        (f"{count} {status}" for status, count in flagged["status"].value_counts().items()), most=5
    )
    cut = f" The {len(shown)} lowest are shown." * (len(shown) < len(flagged))
    yield Table(
        "dieharder-flagged",
        "Rows that Dieharder did not label PASSED or that the calibrated test doubted. Their"
        f" results: {outcomes}.{cut}",
        ["Source", *_ROW_HEADER],
        [[_name(study, row), *_row_cells(row)] for row in shown.to_dict("records")],
        "llrrlrrl",
        appendix=len(shown) > _MOST_ROWS_IN_TEXT,
    )


def _row_table(study: Study, summary: Summary) -> Table:
    rows = _own(study["dieharder_rows"], summary).to_dict("records")
    return Table(
        "dieharder-all-rows",
        f"Every Dieharder row for {_name(study, summary)}. {_sentence([summary])}",
        _ROW_HEADER,
        [_row_cells(row) for row in rows],
        "lrrlrrl",
        appendix=True,
    )


def findings(study: Study) -> Iterator[Finding]:
    table = study["dieharder"]
    for host, own in table[table["role"] == "subject"].groupby("host", sort=False):
        subjects: list[Summary] = list(own.to_dict("records"))
        verdict = min(subjects, key=_severity)["verdict"]
        status = _STATUSES[verdict]
        if verdict == "pass" and own["shards_missing"].any():
            status, verdict = "doubtful", "pass (incomplete)"
        yield Finding(str(host), "randomness", "Dieharder", status, verdict, _sentence(subjects))


SECTION = Section("Security", "Dieharder", ("dieharder",), "dieharder", analyse, compose, findings)
