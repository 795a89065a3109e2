"""Dieharder: its own labels beside what chance predicts, and one calibrated verdict."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.dataset import Dataset, Record, by_host, matching, records, where
from aeslab_report.phrasing import UNKNOWN, counted, fixed, listed, p_value
from aeslab_report.sections.base import (
    STATUSES,
    battery_section,
    failed_ciphers,
    severity,
    tested_in,
)
from aeslab_report.sections.dieharder import figures
from aeslab_report.sections.dieharder.analysis import analyse
from aeslab_report.sections.inputs import counter_note, how_read
from aeslab_report.sections.pooled import pooled_evidence, pooled_table
from aeslab_report.sections.printing import host_table, on_host
from aeslab_report.stats import dieharder as verdicts
from aeslab_report.style import look_of

ALL_ROWS = 114
_CONTROL_NAMES = {"good-control": "control: must pass", "bad-control": "control: must fail"}
_COUNTS = {
    "Rows": "rows",
    "PASSED": "labelled_passed",
    "WEAK": "labelled_weak",
    "WEAK by chance": "expected_weak",
    "FAILED": "labelled_failed",
    "Cleared by retest": "cleared_rows",
}
_TOTALS = ("deciding_rows", "failed_rows", "suspect_rows", "shards_missing")
_MAX_ROWS_IN_TEXT = 14
_MAX_FLAGGED_ROWS = 60


def compose(study: Dataset) -> Iterator[Block]:
    summaries = records(study["dieharder"])
    subjects = [each for each in summaries if each["role"] == "subject"]
    yield _method(study)
    if incomplete := [each for each in subjects if each["shards_missing"]]:
        names = listed(_name(study, each) for each in incomplete)
        yield Caution(f"Some planned tests have no result for {names}; the verdict is on the rest.")
    yield _summary_table(study, subjects if len(summaries) > _MAX_ROWS_IN_TEXT else summaries)
    yield from pooled_table(study, "dieharder")
    if subjects:
        # The widest battery, and of those the one with the worst verdict.
        shown = min(subjects, key=lambda each: (-each["rows"], severity(each["verdict"])))
        yield from _figures(study, shown)
        yield from _flagged_table(study)
        yield _row_table(study, shown)


def _method(study: Dataset) -> Method:
    versions = (host.run.manifest.tools.get("dieharder", "") for host in study.hosts.values())
    reading = how_read(study, "dieharder")
    fresh = "a cipher encrypts a repeated message, under a new key for each test"
    return Method(
        f"{reading}The stock Dieharder {listed(filter(None, versions))} reads each source, and no"
        f" byte is tested twice: {'each test has its own part of the input' if reading else fresh}."
        f"{counter_note(study, records(study['dieharder']))}"
        " Dieharder's final p-values lean towards 1, so its labels are shown but do not decide."
        " Instead, each row's first-level p-values get a Kolmogorov-Smirnov test that allows for"
        f" the test's own approximations. A row below {verdicts.SUSPECT_BELOW} is run again on"
        " fresh data, and the two results are combined. The verdict also pools all tests, and looks"
        " for data that comes twice. It is designed to fail a perfect source in at most"
        f" {verdicts.FALSE_FAIL_RATE:.1%} of runs."
        " Tests that Dieharder marks unreliable do not decide. Unless a known-good stream passes"
        " and ECB of repeated text fails, the verdict is inconclusive."
    )


def _name(study: Dataset, summary: Record) -> str:
    return f"{summary['subject']}{on_host(study, summary['host'])}"


def _rows_of(table: pd.DataFrame, summary: Record) -> pd.DataFrame:
    return matching(table, summary, "host", "subject", "role")


def _sentence(study: Dataset, subjects: list[Record]) -> str:
    """The worst verdict among the subjects, with the counts behind it."""
    if not subjects:
        return "Only the controls have a result."
    worst = min(subjects, key=lambda each: severity(each["verdict"]))
    alike = [each for each in subjects if each["verdict"] == worst["verdict"]]
    names = listed((str(each["subject"]) for each in alike), limit=3)
    total = {key: sum(each[key] for each in alike) for key in (*_COUNTS.values(), *_TOTALS)}
    missing = total["shards_missing"]
    note = f" {counted(missing, 'planned test')} gave no result." if missing else ""
    if worst["verdict"] == "inconclusive":
        return f"Dieharder is inconclusive for {names}: {worst['inconclusive_because']}."
    deciding = counted(total["deciding_rows"], "deciding row")
    if not total[f"{'failed' if worst['verdict'] == 'fail' else 'suspect'}_rows"] and (
        evidence := pooled_evidence(study, "dieharder", worst)
    ):
        outcome = f"fails {names}" if worst["verdict"] == "fail" else f"leaves {names} suspect"
        return f"Dieharder {outcome} on all its data together: {evidence}.{note}"
    if worst["verdict"] == "fail":
        return f"Dieharder fails {names}, in {total['failed_rows']} of {deciding}.{note}"
    if worst["verdict"] == "suspect":
        return (
            f"Dieharder leaves {names} suspect: no retest settled {total['suspect_rows']} of"
            f" {deciding}.{note}"
        )
    weak, failed = total["labelled_weak"], total["labelled_failed"]
    unconfirmed = f" and {failed} FAILED, which the calibrated test does not confirm"
    return (
        f"Dieharder passes {names}: it labels {weak} of {counted(total['rows'], 'row')} WEAK"
        f" (chance predicts {total['expected_weak']:.1f}){unconfirmed if failed else ''}.{note}"
    )


def _summary_table(study: Dataset, summaries: list[Record]) -> Table:
    rows = []
    for each in summaries:
        role = _CONTROL_NAMES.get(each["role"])
        cells = [fixed(each[key], 1 if key == "expected_weak" else 0) for key in _COUNTS.values()]
        name = f"{each['subject']} ({role})" if role else each["subject"]
        rows.append([each["host"], name, *cells, each["verdict"]])
    caption = _sentence(study, [each for each in summaries if each["role"] == "subject"])
    header = ["Source", *_COUNTS, "Verdict"]
    return host_table(study, "dieharder", caption, header, rows, "lrrrrrrl")


def _figures(study: Dataset, summary: Record) -> Iterator[Figure]:
    rows, name = _rows_of(study["dieharder_rows"], summary), _name(study, summary)
    colour = look_of(study, summary["subject"]).colour
    extent = f"All {ALL_ROWS}" if len(rows) == ALL_ROWS else f"{len(rows)} of the {ALL_ROWS}"
    caption = f"{extent} rows for {name}, marked by their calibrated result."
    caption += f" {_sentence(study, [summary])}"
    if rows["dieharder_p_value"].isna().any():
        caption += " A row without a p-value is drawn at the bottom."
    draw = partial(figures.draw_rows, rows, colour)
    yield Figure("dieharder-rows", caption, draw, height_inches=3.1)
    raw = _rows_of(study.observations("dieharder_rows"), summary)
    deciding = where(raw, attempt=1, reliability="Good")
    values = verdicts.first_level({"first_level": " ".join(deciding["first_level"])})
    if (values := values[~np.isnan(values)]).size:
        yield Figure(
            "dieharder-p-values",
            f"The {values.size:,} first-level p-values of the deciding rows for {name} lie within"
            f" {verdicts.uniformity_gap(values):.3f} of the uniform distribution (dashed). The"
            " band holds 95% of perfect results at each rank if rows are independent; rows of one"
            " test are not quite.",
            partial(figures.draw_spread, values, where(rows, reliability="Good"), colour),
            height_inches=2.0,
        )


_ROW_HEADER = ["Test", "ntup", "Dieharder's p", "Label", "Calibrated p", "Retest p", "Result"]


def _row_cells(row: Record) -> list[str]:
    printed, retest = np.array([row["dieharder_p_value"], row["retest_p_value"]], dtype=float)
    notes = {"constant": " (constant input)", "overran": " (overran its input)"}
    label, result = row["dieharder_label"] or UNKNOWN, row["status"] + notes.get(row["outcome"], "")
    own = [row["test"], str(row["ntuple"]), fixed(float(printed), 8), label]
    return [*own, p_value(row["p_value"]), p_value(retest), result]


def _flagged_table(study: Dataset) -> Iterator[Table]:
    rows = study.rows("dieharder_rows", role="subject")
    doubted = rows["status"].isin(["cleared", "suspect", "fail"])
    flagged = rows[doubted | (rows["dieharder_label"] != "PASSED")]
    if flagged.empty:
        return
    shown = flagged.sort_values("p_value", kind="stable").head(_MAX_FLAGGED_ROWS)
    tally = flagged["status"].value_counts()
    outcomes = listed((f"{count} {status}" for status, count in tally.items()), limit=5)
    caption = "Rows that Dieharder did not label PASSED or that the calibrated test doubted."
    caption += f" Their results: {outcomes}."
    if len(shown) < len(flagged):
        caption += f" The {len(shown)} lowest are shown."
    cells = [[_name(study, row), *_row_cells(row)] for row in records(shown)]
    yield Table("dieharder-flagged", caption, ["Source", *_ROW_HEADER], cells, "llrrlrrl")


def _row_table(study: Dataset, summary: Record) -> Table:
    rows = [_row_cells(row) for row in records(_rows_of(study["dieharder_rows"], summary))]
    caption = f"Every Dieharder row for {_name(study, summary)}. {_sentence(study, [summary])}"
    return Table("dieharder-all-rows", caption, _ROW_HEADER, rows, "lrrlrrl", place="web")


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study.rows("dieharder", role="subject")):
        verdict = min(rows["verdict"], key=severity)
        status = STATUSES[verdict]
        if verdict == "pass" and rows["shards_missing"].any():
            status, verdict = "doubtful", "pass (incomplete)"
        sentence, failed = _sentence(study, records(rows)), failed_ciphers(rows, "failed Dieharder")
        tested = tested_in(rows, lambda row: f"Dieharder ({row['rows']} of its {ALL_ROWS} rows)")
        yield Finding(
            host, "randomness", "Dieharder", status, verdict, sentence, failed, tested=tested
        )


SECTION = battery_section(
    "Dieharder",
    "dieharder",
    analyse,
    compose,
    findings,
    measures="randomness (Dieharder)",
    method="Dieharder (Brown et al.) is a battery, or collection, of statistical tests for"
    " random numbers; its verdict counts only if a known good source passes and a known"
    " bad one fails.",
)
