"""The verdict on each source, and on each of its rows."""

import dataclasses
from typing import Any

import pandas as pd

from aeslab_report.dataset import Dataset, by_host, records, where
from aeslab_report.stats.dieharder import controls_fault, judge, judge_by_role

CONTROL_ROLES = ("good-control", "bad-control")


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    observations = study.observations("dieharder_rows")
    if observations.empty:
        return {}
    marks = study.observations("dieharder_marks")
    summaries, rows, checks = [], [], []
    for host, own in by_host(observations):
        fault = controls_fault(*(judge_by_role(records(own), role) for role in CONTROL_ROLES))
        for (role, subject), group in own.groupby(["role", "subject"], sort=False):
            names = {"host": host, "subject": subject, "role": role}
            battery = judge(records(group), records(where(marks, **names)))
            reason = fault if role == "subject" else ""
            if not reason and battery.verdict == "inconclusive":
                reason = "only tests that Dieharder marks unreliable ran"
            verdict = "inconclusive" if reason else battery.verdict
            counts = battery.summary() | {"shards_missing": _missing_shards(study, names, group)}
            summaries.append(names | {"verdict": verdict, "inconclusive_because": reason} | counts)
            rows += [{**names, **dataclasses.asdict(row)} for row in battery.rows]
            checks += [names | check.record() for check in battery.pooled]
    tables = {"dieharder": summaries, "dieharder_rows": rows, "dieharder_pooled": checks}
    return {name: pd.DataFrame(table) for name, table in tables.items()}


def _missing_shards(study: Dataset, names: dict[str, Any], rows: pd.DataFrame) -> int:
    """How many planned shards have no result."""
    planned = {
        task.params["shard"]
        for task in study.hosts[names["host"]].run.manifest.plan
        if task.suite == "dieharder"
        and task.params.get("role") == names["role"]
        and task.params.get("subject", names["subject"]) == names["subject"]
        and "shard" in task.params
    }
    return len(planned - set(rows["shard"]))
