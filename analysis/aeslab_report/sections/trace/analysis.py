"""From the sites at which runs differed to a verdict for each operation."""

from typing import Any

import pandas as pd

from aeslab_report.dataset import Dataset, Record, records, where

KEYS = ["host", "subject", "operation"]
OPERATIONS = {
    "key-setup": "key set-up",
    "encrypt": "encryption",
    "decrypt": "decryption",
    "reject": "rejection of a forgery",
}
_PLANTED = {"planted-branch": "secret_branches", "planted-lookup": "secret_addresses"}
_COUNTS = {"branch": "secret_branches", "address": "secret_addresses"}
_DIFFER_BY = {1: "cache line", 0: "within a line"}
_KEPT = [
    "sizes",
    "secrets",
    "screened_secrets",
    "longest_bytes",
    "refused_keys",
    "aes_instructions",
]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    searches = study.observations("trace_searches")
    if searches.empty:
        return {}
    sites = _sites(study.observations("trace_differences"))
    counts = {} if sites.empty else sites.groupby([*KEYS, "kind"]).size().to_dict()
    rows = records(searches.fillna({"obstacle": "", "sizes": ""}))
    for row in rows:
        own = tuple(row[key] for key in KEYS)
        row |= {column: counts.get((*own, kind), 0) for kind, column in _COUNTS.items()}
    controls = pd.DataFrame([_control(row) for row in rows if row["repeats"] in (0, 1)])
    behaved = records(where(controls, as_expected=True))
    found = {(row["host"], row["subject"], row["control"]) for row in behaved}
    table = pd.DataFrame([_judged(row, found) for row in rows if row["operation"] in OPERATIONS])
    table["emulated"] = study.emulated(table)
    if not sites.empty:
        sites = sites[sites["operation"].isin(OPERATIONS)].reset_index(drop=True)
    return {
        "trace": table,
        "trace_sites": sites,
        "trace_functions": _by_function(sites),
        "trace_controls": controls,
    }


def _sites(differences: pd.DataFrame) -> pd.DataFrame:
    if differences.empty:
        return differences
    differ_by = [_DIFFER_BY.get(each, "") for each in differences["crosses_lines"]]
    return differences.drop(columns="crosses_lines").assign(differ_by=differ_by).fillna("")


def _control(row: Record) -> dict[str, Any]:
    """Every operation is a control too: one secret must do the same twice."""
    repeats = row["repeats"] == 1
    is_planted = row["operation"] in _PLANTED
    return {
        "host": row["host"],
        "subject": row["subject"],
        "control": row["operation"] if is_planted else "same-secret",
        "operation": "" if is_planted else row["operation"],
        "as_expected": repeats and (not is_planted or row[_PLANTED[row["operation"]]] > 0),
    }


def _judged(row: Record, found: set[tuple[str, str, str]]) -> dict[str, Any]:
    """A site is a leak even if the search could not be finished, or a control was missed."""
    missed = [name for name in _PLANTED if (row["host"], row["subject"], name) not in found]
    reason = row["obstacle"] or (
        f"the {missed[0].replace('-', ' ')} was not found" if missed else ""
    )
    verdict = "inconclusive" if reason else "no-evidence"
    if row["secret_branches"] or row["secret_addresses"]:
        verdict = "leak"
    counts = {key: row[key] for key in (*KEYS, "instructions", *_COUNTS.values())}
    return counts | {"verdict": verdict, "reason": reason} | {key: row[key] for key in _KEPT}


def _by_function(sites: pd.DataFrame) -> pd.DataFrame:
    if sites.empty:
        return sites
    marked = sites.assign(
        secret_branches=sites["kind"] == "branch",
        secret_addresses=sites["kind"] == "address",
        across_lines=sites["differ_by"] == _DIFFER_BY[1],
    )
    sums = dict.fromkeys((*_COUNTS.values(), "across_lines"), "sum")
    firsts = dict.fromkeys(("called_from", "offset", "source_line", "instruction"), "first")
    return (
        marked.groupby([*KEYS, "object", "function"], sort=False).agg(sums | firsts).reset_index()
    )
