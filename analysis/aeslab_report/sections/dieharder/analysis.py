"""The verdict on each source, and on each of its rows."""

import dataclasses
from typing import Any

import pandas as pd

from aeslab_report.study import Study
from aeslab_report.verdicts.dieharder import controls_fault, judge, judge_by_role

CONTROL_ROLES = ("good-control", "bad-control")


def analyse(study: Study) -> dict[str, pd.DataFrame]:
    observations = study.observations("dieharder_rows")
    if observations.empty:
        return {}
    summaries, rows = [], []
    for host, own in observations.groupby("host", sort=False):
        fault = controls_fault(*(judge_by_role(_records(own), role) for role in CONTROL_ROLES))
        for (role, subject), group in own.groupby(["role", "subject"], sort=False):
            battery = judge(_records(group))
            names = {"host": host, "subject": subject, "role": role}
            reason = fault if role == "subject" else ""
            if not reason and battery.verdict == "inconclusive":
                reason = "only tests that Dieharder marks unreliable ran"
            summaries.append(
                {
                    **names,
                    "verdict": "inconclusive" if reason else battery.verdict,
                    "inconclusive_because": reason,
                    **battery.summary(),
                    "shards_missing": _missing_shards(study, names, group),
                }
            )
            rows += [{**names, **dataclasses.asdict(row)} for row in battery.rows]
    return {"dieharder": pd.DataFrame(summaries), "dieharder_rows": pd.DataFrame(rows)}


def _records(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    return rows.to_dict("records")


def _missing_shards(study: Study, names: dict[str, Any], rows: pd.DataFrame) -> int:
    """Planned, and without a result: a verdict on the rest must say so."""
    planned = {
        task.params["shard"]
        for task in study.hosts[names["host"]].run.manifest.plan
        if task.suite == "dieharder"
        and task.params.get("role") == names["role"]
        and task.params.get("subject", names["subject"]) == names["subject"]
        and "shard" in task.params
    }
    return len(planned - set(rows["shard"]))
