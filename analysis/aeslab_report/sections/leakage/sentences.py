"""The timing test's results in words."""

import math

import pandas as pd

from aeslab_report.phrasing import counted, fixed, listed


def t_text(value: float) -> str:
    return "∞" if math.isinf(value) else fixed(value, 1 if value < 20 else 0)


def by_subject(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each verdict, its rows for the subjects that have no worse one."""
    overall, taken = {}, set[str]()
    for verdict in ("leak", "inconclusive", "no-evidence"):
        overall[verdict] = rows[(rows["verdict"] == verdict) & ~rows["subject"].isin(taken)]
        taken.update(overall[verdict]["subject"])
    return overall


def summary(rows: pd.DataFrame) -> str:
    overall, parts = by_subject(rows), []
    if len(leaks := overall["leak"]):
        worst = leaks.sort_values("max_t").iloc[-1]
        up_to = "up to" if len(leaks) > 1 else "="
        parts.append(
            f"The timing of {listed(leaks['subject'])} depends on secrets (|t| {up_to}"
            f" {t_text(worst['max_t'])}, with a {worst['cache']} cache)."
        )
    if len(quiet := overall["no-evidence"]):
        parts.append(
            f"No evidence of a timing leak in {listed(quiet['subject'])}, in at least"
            f" {quiet['samples'].min():,} samples each (|t| at most"
            f" {t_text(quiet['max_t'].max())})."
        )
    if unsure := int((rows["verdict"] == "inconclusive").sum()):
        parts.append(f"{counted(unsure, 'result is', 'results are')} inconclusive.")
    return " ".join(parts)
