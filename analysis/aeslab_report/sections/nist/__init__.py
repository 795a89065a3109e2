"""Does NIST SP 800-22 tell the ciphertext from random bits?"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Status, Table
from aeslab_report.phrasing import UNKNOWN, counted, fixed, listed, p_value
from aeslab_report.sections.base import Section
from aeslab_report.sections.nist.analysis import analyse
from aeslab_report.sections.nist.figures import draw_p_values, draw_proportions
from aeslab_report.study import Study
from aeslab_report.verdicts.nist import overall
from aeslab_runs.nist import TESTS, Row

_MOST_DRAWN = 3
_MOST_ROWS_IN_TEXT = 16
_MOST_RETESTS_LISTED = 24
# Worst first.
_STATUSES: dict[str, Status] = {
    "fail": "bad",
    "inconclusive": "doubtful",
    "suspect": "doubtful",
    "pass": "good",
}
_CONTROL_NOTES = {"good control": " (must pass)", "bad control": " (must fail)"}


def compose(study: Study) -> Iterator[Block]:
    table = study["nist"]
    subjects = table[table["role"] == "subject"]
    yield _method(table if subjects.empty else subjects)
    yield from _cautions(study, subjects)
    yield _verdict_table(study, table)
    yield from _retest_table(study)
    if subjects.empty:
        return
    ranked = subjects.sort_values("verdict", key=_severity, kind="stable")
    host = str(ranked["host"].iloc[0])
    drawn = ranked[ranked["host"] == host].head(_MOST_DRAWN)
    yield from _figures(study, host, drawn)
    yield _table_by_test(study, host, drawn)


def _severity(verdicts: "pd.Series[Any]") -> "pd.Series[Any]":
    return verdicts.map(list(_STATUSES).index)


def _method(rows: pd.DataFrame) -> Method:
    engines = {"aeslab": "aeslab’s own engine, which follows NIST’s sts-2.1.2"}
    checked = ""
    if compared := int(rows["cross_checked"].sum()):
        checked = (
            f" Its {compared:,} p-values were compared with those of aeslab’s own engine, and"
            f" {int(rows['cross_check_differing'].sum()):,} differed by more than 10⁻⁶."
        )
    return Method(
        "A repeated sentence is encrypted, and the ciphertext is cut into sequences of"
        f" {listed(f'{bits:,}' for bits in rows['bits'])} bits. The 15 tests give up to 188"
        " p-values for a sequence, one for each row of NIST’s report; they were computed by"
        f" {listed(engines.get(name, name) for name in rows['engine'])}.{checked} NIST stars a row"
        " if the share of p-values under 0.01 is out of bounds or they are uneven. With so many"
        " rows a perfect source often earns a star, so stars do not decide. The verdict weighs all"
        " rows together, retests a suspect row under a fresh key, and fails a perfect source in at"
        " most 0.2% of runs. It counts only if the generator PCG64-DXSM passes and ECB fails."
        " Passing shows no flaw of these kinds; it does not prove security."
    )


def _cautions(study: Study, subjects: pd.DataFrame) -> Iterator[Caution]:
    if hosts := listed(subjects.loc[subjects["verdict"] == "inconclusive", "host"]):
        yield Caution(f"On {hosts} a control is missing or misbehaved, so no verdict is given.")
    if hosts := listed(subjects.loc[subjects["cross_check_differing"] > 0, "host"]):
        yield Caution(f"On {hosts} sts-2.1.2 and aeslab’s engine gave different p-values.")
    if (subjects["sequences"] < 55).any():
        yield Caution(
            f"With {counted(subjects['sequences'].min(), 'sequence')} only gross flaws show;"
            " the standard asks for at least 55 to judge uniformity."
        )
    rows = study["nist_rows"]
    counts = rows[rows["role"] == "subject"].groupby(["host", "subject", "test"])["sequences"].max()
    if tests := listed(counts[counts == 0].index.get_level_values("test")):
        yield Caution(f"Not applicable to some sources, and so neither passed nor failed: {tests}.")


def _verdict_table(study: Study, table: pd.DataFrame) -> Table:
    hosts = len(study.hosts) > 1
    header = ["Source", "Sequences", "p ≥ 0.01", "Starred", "By chance", "Failed rows", "Verdict"]
    rows = [
        [row["host"]] * hosts
        + [
            row["subject"],
            f"{row['sequences']:,}",
            _pass_rate(row),
            f"{row['starred_rows']} of {row['rows']}",
            fixed(row["expected_starred_rows"], 2),
            str(row["failed_rows"]),
            row["verdict"] + _CONTROL_NOTES.get(row["role"], ""),
        ]
        for row in table.to_dict("records")
    ]
    return Table(
        "nist",
        _summary(table),
        ["Host"] * hosts + header,
        rows,
        "l" * hosts + "lrrrrrl",
        appendix=len(rows) > _MOST_ROWS_IN_TEXT,
    )


def _pass_rate(row: dict[Any, Any]) -> str:
    return f"{100 * row['pass_rate']:.1f}%"


def _retest_table(study: Study) -> Iterator[Table]:
    rows = study["nist_rows"]
    suspect = (rows["outcome"] == "suspect") | rows["retest_sequences"].notna()
    rows = rows[suspect & (rows["role"] == "subject")]
    if rows.empty:
        return
    outcomes = rows["outcome"].value_counts()
    hosts = len(study.hosts) > 1
    cut = f" The first {_MOST_RETESTS_LISTED} are listed." * (len(rows) > _MOST_RETESTS_LISTED)
    yield Table(
        "nist-retests",
        f"Of {counted(len(rows), 'suspect row')}, fresh data cleared {outcomes.get('cleared', 0)}"
        f" and confirmed {outcomes.get('fail', 0)}. “Chance” bounds how often a perfect source"
        f" does as badly in one row.{cut}",
        ["Host"] * hosts + ["Subject", "Row", "Passed", "Chance", "Retest", "Chance", "Outcome"],
        [
            [row["host"]] * hosts + _retest_cells(row)
            for row in rows.head(_MOST_RETESTS_LISTED).to_dict("records")
        ],
        "l" * hosts + "llrrrrl",
        appendix=len(rows) > _MOST_ROWS_IN_TEXT,
    )


def _retest_cells(row: dict[Any, Any]) -> list[str]:
    again = [UNKNOWN, UNKNOWN]
    if pd.notna(row["retest_sequences"]):
        passed = f"{row['retest_passed']:.0f}/{row['retest_sequences']:.0f}"
        again = [passed, p_value(row["retest_chance"])]
    first = [f"{row['passed']}/{row['sequences']}", p_value(row["chance"])]
    return [row["subject"], str(Row(row["test"], row["subtest"])), *first, *again, row["outcome"]]


def _figures(study: Study, host: str, drawn: pd.DataFrame) -> Iterator[Figure]:
    where = f" on {host}" if len(study.hosts) > 1 else ""
    names, records = list(drawn["subject"]), drawn.to_dict("records")
    rates = listed(f"{_pass_rate(row)} for {row['subject']}" for row in records)
    yield Figure(
        "nist-p-values",
        f"The share of p-values at or above 0.01{where} is {rates}; a perfect source gives about"
        " 99%. All rows are pooled, and the grey lines show the uniform distribution.",
        partial(draw_p_values, study, host, names),
        height_inches=2.3,
    )
    yield Figure(
        "nist-proportions",
        f"{_stars(drawn)}{where}. Each point is a row’s share of passing sequences; the band and"
        " the black ticks are NIST’s bounds. Rows 9 to 156 are templates. Rows 160 to 185 use only"
        " the sequences whose walk has 500 cycles, so their bounds are wider.",
        partial(draw_proportions, study, host, names),
        height_inches=0.4 + 1.55 * len(names),
    )


def _table_by_test(study: Study, host: str, drawn: pd.DataFrame) -> Table:
    rows = study["nist_rows"]
    rows = rows[(rows["host"] == host) & (rows["role"] == "subject")]
    groups = dict(iter(rows.groupby(["subject", "test"])))
    where = f" on {host}" if len(study.hosts) > 1 else ""
    return Table(
        "nist-tests",
        f"Each test’s worst rows{where}. {_stars(drawn)}.",
        ["Subject", "Test", "Rows", "Fewest passing", "Least uniformity p", "Starred", "Outcome"],
        [
            [subject, test, *_test_cells(groups[subject, test])]
            for subject in drawn["subject"]
            for test in TESTS
        ],
        "llrrrrl",
        appendix=True,
    )


def _test_cells(rows: pd.DataFrame) -> list[str]:
    rows = rows[rows["sequences"] > 0]
    if rows.empty:
        return [UNKNOWN] * 4 + ["not applicable"]
    return [
        str(len(rows)),
        f"{rows['passed'].min()}/{rows['sequences'].max()}",
        p_value(min(rows["uniformity_p"].dropna(), default=math.nan)),
        str(rows["starred"].sum()),
        overall(rows["outcome"]),
    ]


def findings(study: Study) -> Iterator[Finding]:
    table = study["nist"]
    for host, rows in table[table["role"] == "subject"].groupby("host", sort=False):
        verdict = min(rows["verdict"], key=list(_STATUSES).index)
        label = "NIST SP 800-22"
        yield Finding(str(host), "randomness", label, _STATUSES[verdict], verdict, _summary(rows))


def _summary(table: pd.DataFrame) -> str:
    subjects = table[table["role"] == "subject"]
    if subjects.empty:
        return "Only the controls were tested."
    sentences = {
        "fail": "NIST SP 800-22 tells the ciphertext of {} from random bits.",
        "inconclusive": "NIST SP 800-22 gives no verdict on {}: a control failed or is missing.",
        "suspect": "NIST SP 800-22 has doubts about {}, and no fresh data to settle them.",
    }
    for verdict, sentence in sentences.items():
        if names := _ciphers(subjects[subjects["verdict"] == verdict]):
            return sentence.format(names)
    return (
        f"NIST SP 800-22 finds no flaw in {counted(subjects['sequences'].min(), 'sequence')} of"
        f" {_ciphers(subjects)}. {_stars(subjects)}."
    )


def _ciphers(rows: pd.DataFrame) -> str:
    """Without the implementation, since all of a cipher's give the same ciphertext."""
    parts = (name.partition("/") for name in rows["subject"])
    return listed(name.partition("@")[0] + slash + option for name, slash, option in parts)


def _stars(rows: pd.DataFrame) -> str:
    starred = int(rows["starred_rows"].sum())
    return (
        f"Of {rows['rows'].sum():,} rows, {starred:,} {'is' if starred == 1 else 'are'} starred,"
        f" where chance predicts {rows['expected_starred_rows'].sum():.1f}"
    )


SECTION = Section("Security", "NIST SP 800-22", ("nist",), "nist", analyse, compose, findings)
