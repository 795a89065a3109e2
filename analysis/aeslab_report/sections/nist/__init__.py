"""Does NIST SP 800-22 tell the ciphertext from random bits?"""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.dataset import Dataset, Record, by_host, records, where
from aeslab_report.names import without_implementation
from aeslab_report.phrasing import UNKNOWN, counted, fixed, listed, p_value
from aeslab_report.sections.base import (
    STATUSES,
    battery_section,
    failed_ciphers,
    severity,
    tested_in,
)
from aeslab_report.sections.inputs import counter_note, how_read
from aeslab_report.sections.nist.analysis import analyse
from aeslab_report.sections.nist.figures import draw_p_values, draw_proportions
from aeslab_report.sections.pooled import pooled_evidence, pooled_table
from aeslab_report.sections.printing import host_table, on_host
from aeslab_report.stats.nist import overall
from aeslab_runs.nist import TESTS
from aeslab_runs.nist import Row as NistRow

_TITLE = "NIST SP 800-22"
_MAX_SUBJECTS_DRAWN = 3
_MAX_RETESTS_LISTED = 24
_DECISIVE_CHANCE = 1e-6
_CONTROL_NOTES = {"good control": " (must pass)", "bad control": " (must fail)"}


def compose(study: Dataset) -> Iterator[Block]:
    table = study["nist"]
    subjects = table[table["role"] == "subject"]
    yield _method(study, table if subjects.empty else subjects)
    yield from _cautions(study, subjects)
    yield _verdict_table(study, table)
    yield from pooled_table(study, "nist")
    yield from _retest_table(study)
    if subjects.empty:
        return
    ranked = subjects.sort_values("verdict", key=lambda column: column.map(severity), kind="stable")
    host = str(ranked["host"].iloc[0])
    drawn = ranked[ranked["host"] == host].head(_MAX_SUBJECTS_DRAWN)
    yield from _figures(study, host, drawn)
    yield _table_by_test(study, host, drawn)


def _method(study: Dataset, rows: pd.DataFrame) -> Method:
    reading = how_read(study, "nist")
    engines = {"aeslab": "aeslab’s own engine, which follows NIST’s sts-2.1.2"}
    checked = ""
    if compared := int(rows["cross_checked"].sum()):
        checked = (
            f" Its {compared:,} p-values were compared with those of aeslab’s own engine, and"
            f" {int(rows['cross_check_differing'].sum()):,} differed by more than 10⁻⁶."
        )
    fresh = "of the data that follows" if reading else "under a fresh key"
    data = f"{reading}It" if reading else "A repeated sentence is encrypted, and the ciphertext"
    return Method(
        f"{data} is cut into sequences of"
        f" {listed(f'{bits:,}' for bits in rows['bits'])} bits."
        f"{counter_note(study, records(rows))} The 15 tests give up to 188"
        " p-values for a sequence, one for each row of NIST’s report; they were computed by"
        f" {listed(engines.get(name, name) for name in rows['engine'])}.{checked} NIST stars a row"
        " if the share of p-values under 0.01 is out of bounds or they are uneven. With so many"
        " rows a perfect source often earns a star, so stars do not decide. The verdict judges each"
        " row, the rows together, and the share of ones and of changes over all sequences, and it"
        f" looks for data that comes twice. A second sample, {fresh}, is judged in full and"
        " combined with the first. A perfect source fails in at most 0.2% of runs. The verdict"
        " counts only if the generator PCG64-DXSM passes and ECB fails."
        " Passing shows no flaw of these kinds; it does not prove security."
    )


def _cautions(study: Dataset, subjects: pd.DataFrame) -> Iterator[Caution]:
    if hosts := listed(subjects.loc[subjects["verdict"] == "inconclusive", "host"]):
        yield Caution(f"On {hosts} a control is missing or misbehaved, so no verdict is given.")
    if hosts := listed(subjects.loc[subjects["cross_check_differing"] > 0, "host"]):
        yield Caution(f"On {hosts} sts-2.1.2 and aeslab’s engine gave different p-values.")
    if (subjects["sequences"] < 55).any():
        yield Caution(
            f"With {counted(subjects['sequences'].min(), 'sequence')} only gross flaws show;"
            " the standard asks for at least 55 to judge uniformity."
        )
    rows = study.rows("nist_rows", role="subject")
    counts = rows.groupby(["host", "subject", "test"])["sequences"].max()
    if tests := listed(counts[counts == 0].index.get_level_values("test")):
        yield Caution(f"Not applicable to some sources, and so neither passed nor failed: {tests}.")


def _verdict_table(study: Dataset, table: pd.DataFrame) -> Table:
    header = ["Source", "Sequences", "p ≥ 0.01", "Starred", "By chance", "Failed rows", "Verdict"]
    rows = []
    for row in records(table):
        source = [row["subject"], f"{row['sequences']:,}", _pass_rate(row)]
        stars = [f"{row['starred_rows']} of {row['rows']}", fixed(row["expected_starred_rows"], 2)]
        verdict = row["verdict"] + _CONTROL_NOTES.get(row["role"], "")
        rows.append([row["host"], *source, *stars, str(row["failed_rows"]), verdict])
    return host_table(study, "nist", _summary(study, table), header, rows, "lrrrrrl")


def _pass_rate(row: Record) -> str:
    return f"{100 * row['pass_rate']:.1f}%"


def _retest_table(study: Dataset) -> Iterator[Table]:
    rows = study.rows("nist_rows", role="subject")
    if rows.empty:
        return
    # A row that the first sample alone fails needs no second, and a broken source has many.
    chances = rows[["chance", "retest_chance"]].astype(float)
    needed = (chances["chance"] > _DECISIVE_CHANCE) & chances["retest_chance"].notna()
    doubted = rows["outcome"].isin(["suspect", "cleared"])
    rows = rows[doubted | (needed & (rows["outcome"] == "fail"))]
    if rows.empty:
        return
    outcomes = rows["outcome"].value_counts()
    caption = (
        f"Of {counted(len(rows), 'row')} in doubt, both samples together clear"
        f" {outcomes.get('cleared', 0)} and fail {outcomes.get('fail', 0)}."
        " “Chance” bounds how often a perfect source does as badly in one row."
    )
    if len(rows) > _MAX_RETESTS_LISTED:
        caption += f" The first {_MAX_RETESTS_LISTED} are listed."
    header = ["Subject", "Row", "Passed", "Chance", "Retest", "Chance", "Outcome"]
    cells = [[row["host"], *_retest_cells(row)] for row in records(rows.head(_MAX_RETESTS_LISTED))]
    yield host_table(study, "nist-retests", caption, header, cells, "llrrrrl")


def _retest_cells(row: Record) -> list[str]:
    again = [UNKNOWN, UNKNOWN]
    if pd.notna(row["retest_sequences"]):
        passed = f"{row['retest_passed']:.0f}/{row['retest_sequences']:.0f}"
        again = [passed, p_value(row["retest_chance"])]
    first = [f"{row['passed']}/{row['sequences']}", p_value(row["chance"])]
    name = str(NistRow(row["test"], row["subtest"]))
    return [row["subject"], name, *first, *again, row["outcome"]]


def _figures(study: Dataset, host: str, drawn: pd.DataFrame) -> Iterator[Figure]:
    names, place = list(drawn["subject"]), on_host(study, host)
    rates = listed(f"{_pass_rate(row)} for {row['subject']}" for row in records(drawn))
    yield Figure(
        "nist-p-values",
        f"The share of p-values at or above 0.01{place} is {rates}; a perfect source gives about"
        " 99%. All rows are pooled, and the grey lines show the uniform distribution.",
        partial(draw_p_values, study, host, names),
        height_inches=2.3,
    )
    yield Figure(
        "nist-proportions",
        f"{_stars(drawn)}{place}. Each point is a row’s share of passing sequences; the band and"
        " the black ticks are NIST’s bounds. Rows 9 to 156 are templates. Rows 160 to 185 use only"
        " the sequences whose walk has 500 cycles, so their bounds are wider.",
        partial(draw_proportions, study, host, names),
        height_inches=0.4 + 1.55 * len(names),
    )


def _table_by_test(study: Dataset, host: str, drawn: pd.DataFrame) -> Table:
    own = study.rows("nist_rows", host=host, role="subject")
    rows = [
        [subject, test, *_test_cells(where(own, subject=subject, test=test))]
        for subject in drawn["subject"]
        for test in TESTS
    ]
    caption = f"Each test’s worst rows{on_host(study, host)}. {_stars(drawn)}."
    header = ["Subject", "Test", "Rows", "Fewest passing", "Least uniformity p", "Starred"]
    return Table("nist-tests", caption, [*header, "Outcome"], rows, "llrrrrl")


def _test_cells(rows: pd.DataFrame) -> list[str]:
    rows = rows[rows["sequences"] > 0]
    if rows.empty:
        return [UNKNOWN] * 4 + ["not applicable"]
    fewest = f"{rows['passed'].min()}/{rows['sequences'].max()}"
    min_p = p_value(min(rows["uniformity_p"].dropna(), default=math.nan))
    return [str(len(rows)), fewest, min_p, str(rows["starred"].sum()), overall(rows["outcome"])]


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study.rows("nist", role="subject")):
        worst, failed = min(rows["verdict"], key=severity), failed_ciphers(rows, f"failed {_TITLE}")
        tested = tested_in(rows, lambda row: f"{_TITLE} ({counted(row['sequences'], 'sequence')})")
        status, sentence = STATUSES[worst], _summary(study, rows)
        yield Finding(host, "randomness", _TITLE, status, worst, sentence, failed, tested=tested)


def _summary(study: Dataset, table: pd.DataFrame) -> str:
    subjects = table[table["role"] == "subject"]
    if subjects.empty:
        return "Only the controls were tested."
    sentences = {
        "fail": "NIST SP 800-22 tells the ciphertext of {} from random bits{}.",
        "inconclusive": "NIST SP 800-22 gives no verdict on {}: a control failed or is missing.",
        "suspect": "NIST SP 800-22 has doubts about {} that these data do not settle{}.",
    }
    for verdict, sentence in sentences.items():
        if alike := records(where(subjects, verdict=verdict)):
            evidence = pooled_evidence(study, "nist", alike[0]) if len(alike) == 1 else ""
            names = _ciphers(where(subjects, verdict=verdict))
            return sentence.format(names, f": {evidence}" if evidence else "")
    sample = counted(subjects["sequences"].min(), "sequence")
    sample += " or more" if subjects["sequences"].nunique() > 1 else ""
    return f"NIST SP 800-22 finds no flaw in {sample} of {_ciphers(subjects)}. {_stars(subjects)}."


def _ciphers(rows: pd.DataFrame) -> str:
    """Without the implementation, since all of a cipher's give the same ciphertext."""
    return listed(map(without_implementation, rows["subject"]))


def _stars(rows: pd.DataFrame) -> str:
    starred = int(rows["starred_rows"].sum())
    return (
        f"Of {rows['rows'].sum():,} rows, {starred:,} {'is' if starred == 1 else 'are'} starred,"
        f" where chance predicts {rows['expected_starred_rows'].sum():.1f}"
    )


SECTION = battery_section(
    _TITLE,
    "nist",
    analyse,
    compose,
    findings,
    measures="randomness (NIST)",
    method="NIST SP 800-22 is a standard battery of 15 tests on sequences of bits, which we also"
    " check with a good and a bad source.",
)
