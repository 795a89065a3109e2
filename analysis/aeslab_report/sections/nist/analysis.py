"""Joins each sample's tallies and judges them."""

from collections import Counter

import numpy as np
import pandas as pd

from aeslab_report.dataset import Dataset, Record, records, where
from aeslab_report.grouping import group_pairs
from aeslab_report.stats import nist_stars as stars
from aeslab_report.stats.nist import Judgement, controls_hold, overall
from aeslab_report.stats.nist_samples import judge_stored
from aeslab_runs.nist import BIN_STARTS

_SOURCE = ["host", "subject", "role"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    samples = study.observations("nist_samples")
    if samples.empty:
        return {}
    stored = [study.observations(f"nist_{name}") for name in ("tallies", "totals", "marks")]
    summaries, rows, checks, histograms = [], [], [], []
    for key, parts in samples.groupby(_SOURCE, sort=False):
        source: Record = dict(zip(_SOURCE, key, strict=True))
        own = (records(where(table, **source)) for table in stored)
        judgement = judge_stored(int(parts["bits"].iloc[0]), *own)
        if not any(row.tally.sequences for row in judgement.rows):
            continue
        summaries.append(source | _summary(judgement, parts))
        rows += [source | stars.row_record(row) for row in judgement.rows]
        checks += [source | check.record() for check in judgement.pooled]
        pooled = np.sum([row.tally.bins for row in judgement.rows], axis=0)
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
        "nist_pooled": pd.DataFrame(checks),
        "nist_histogram": pd.concat(histograms, ignore_index=True),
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
