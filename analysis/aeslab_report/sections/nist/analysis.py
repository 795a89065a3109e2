"""Joins each sample's tallies and judges them."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.grouping import group_pairs
from aeslab_report.stats import nist_stars as stars
from aeslab_report.stats.nist import Judgement, controls_hold, judge, overall
from aeslab_runs.nist import BIN_STARTS, ROWS, Row, RowTally

_SOURCE = ["host", "subject", "role"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    samples, tallies = study.observations("nist_samples"), _joined_tallies(study)
    if samples.empty:
        return {}
    summaries, rows, histograms = [], [], []
    for key, parts in samples.groupby(_SOURCE, sort=False):
        if not (first := tallies.get((*key, "first"))):
            continue
        source: Record = dict(zip(_SOURCE, key, strict=True))
        judgement = judge(first, int(parts["bits"].iloc[0]), tallies.get((*key, "retest")))
        summaries.append(source | _summary(judgement, parts))
        rows += [source | stars.row_record(row) for row in judgement.rows]
        pooled = np.sum([tally.bins for tally in first], axis=0)
        histograms.append(pd.DataFrame(source | {"p_from": BIN_STARTS, "count": pooled}))
    if not summaries:
        return {}
    # A control that is missing counts as one that did not behave.
    verdicts = {(each["host"], each["role"]): each["verdict"] for each in summaries}
    for each in summaries:
        good, bad = (verdicts.get((each["host"], role)) for role in ("good control", "bad control"))
        if each["role"] == "subject" and not controls_hold(good, bad):
            each["verdict"] = "inconclusive"
    return {
        "nist": pd.DataFrame(summaries),
        "nist_rows": pd.DataFrame(rows),
        "nist_histogram": pd.concat(histograms, ignore_index=True),
    }


def _joined_tallies(study: Dataset) -> dict[tuple[Any, ...], list[RowTally]]:
    """All 188 rows of each sample, which several tasks may have shared."""
    samples: defaultdict[tuple[Any, ...], dict[Row, RowTally]] = defaultdict(dict)
    for cells in records(study.observations("nist_tallies")):
        sample = samples[tuple(cells[column] for column in (*_SOURCE, "sample"))]
        tally = RowTally.from_cells(cells)
        sample[tally.row] = sample[tally.row].joined(tally) if tally.row in sample else tally
    return {
        key: [sample.get(row) or RowTally.empty(row) for row in ROWS]
        for key, sample in samples.items()
    }


def _summary(judgement: Judgement, parts: pd.DataFrame) -> Record:
    tallies = [row.tally for row in judgement.rows if row.tally.sequences]
    compared = int(parts["compared"].sum())
    # A test is as good as its worst row, and inconclusive if it did not apply.
    by_test = group_pairs((row.tally.row.test, row.outcome) for row in judgement.rows)
    tests = Counter(map(overall, by_test.values()))
    return {
        "engine": parts["engine"].iloc[0],
        "bits": parts["bits"].iloc[0],
        "sequences": max(tally.sequences for tally in tallies),
        "rows": len(tallies),
        "pass_rate": 1 - sum(t.failures for t in tallies) / sum(t.sequences for t in tallies),
        "starred_rows": sum(map(stars.is_starred, tallies)),
        "expected_starred_rows": stars.expected_stars(tallies),
        "suspect_rows": len(judgement.rows_with("suspect")),
        "cleared_rows": len(judgement.rows_with("cleared")),
        "failed_rows": len(judgement.rows_with("fail")),
        "tests_passed": tests["pass"],
        "tests_suspect": tests["suspect"],
        "tests_failed": tests["fail"],
        "cross_checked": compared,
        "cross_check_differing": int(parts["differing"].sum()),
        "cross_check_largest_difference": parts["largest_difference"].max() if compared else np.nan,
        "verdict": judgement.verdict,
    }
