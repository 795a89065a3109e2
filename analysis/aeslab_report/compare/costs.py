"""Takes from a run the costs that can be compared."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from aeslab_report.compare.changes import Key
from aeslab_report.dataset import Dataset, Record, where
from aeslab_report.dataset.repeats import has_every_visit, with_rates
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import byte_size, counted
from aeslab_report.sections import cycles, packets, speed
from aeslab_report.sections.energy.sentences import basis
from aeslab_runs.blocks import VISITS

Metric = Literal["cycles", "time"]
_WORK = ["subject", "direction", "size_bytes", "threads"]
_CASE = ["experiment", "cores", "streams", "key_schedule", "misalign"]


class HostCosts:
    """One host's repeats. Estimated energy is not among them: it only restates the speed."""

    def __init__(self, study: Dataset, name: str) -> None:
        self.host = study.hosts[name]
        self.cpu = str(self.host.run.manifest.host.get("cpu"))
        suites = {"speed": speed.analysis.loop_repeats, "cycles": cycles.analysis.loop_repeats}
        suites["packets"] = _packet_repeats
        own = {suite: where(repeats(study), host=name) for suite, repeats in suites.items()}
        own = {
            suite: rows[has_every_visit(rows, _point(rows))]
            for suite, rows in own.items()
            if len(rows)
        }
        self._loops = {suite: rows for suite, rows in own.items() if len(rows)}
        # It holds an empty name if some repeat has no cycle count.
        self.cycle_sources = {s for rows in self._loops.values() for s in rows["cycle_source"]}
        self.has_means = all(
            "total_bytes" in rows and rows["total_bytes"].notna().all()
            for rows in self._loops.values()
        )
        """Version 1 runs may have only the median sample of each repeat."""
        self._energy = study.rows("energy_trials", host=name)
        self.scopes = sorted(set(self._energy.get("scope", ())))

    def cut_short(self) -> set[str]:
        """The suites that lack a visit which was planned."""
        planned = {t.suite for t in self.host.run.manifest.plan if "visit" in t.params}
        own = ((suite, rows) for suite, rows in self._loops.items() if suite in planned)
        return {suite for suite, rows in own if rows["visit"].nunique() < VISITS}

    def clock_hertz(self) -> float:
        rates = [rows["cycles"] / rows["seconds"] for rows in self._loops.values()]
        return float(pd.concat(rates).median())

    def costs(self, label: str, metric: Metric, means: bool = False) -> dict[Key, list[float]]:
        """In the order of time. With `means`, a typical cost counts every sample of a repeat."""
        return group_pairs(self._each_repeat(label, metric, means))

    def widths(self, label: str, metric: Metric) -> dict[Key, list[float]]:
        """The issue width beside each cost, for the points that have it."""
        return {
            key._replace(statistic=statistic): rows["issue_width"].tolist()
            for key, rows in self._points(label, metric)
            if "issue_width" in rows and np.all(rows["issue_width"].to_numpy(float) > 0)
            for statistic in ("best", "typical")
        }

    def _points(self, label: str, metric: Metric) -> Iterator[tuple[Key, pd.DataFrame]]:
        for suite, rows in self._loops.items():
            point = _point(rows)
            for cells, own in rows.groupby(point, sort=False, dropna=False):
                row: Record = dict(zip(point, cells, strict=True))
                work = _work(row) if suite == "packets" else self._work(row)
                yield Key(label, suite, row["subject"], work, _unit(suite, row, metric)), own

    def _each_repeat(self, label: str, metric: Metric, means: bool) -> Iterator[tuple[Key, float]]:
        for key, rows in self._points(label, metric):
            seconds = rows["seconds"].to_numpy() / rows["bytes"].to_numpy()
            costs = rows["cycles_per_byte"].to_numpy() if metric == "cycles" else 1e9 * seconds
            costs = costs * (rows["size_bytes"].to_numpy() if key.suite == "packets" else 1)
            yield from ((key, cost) for cost in costs.tolist())
            if means:
                costs *= rows["total_seconds"].to_numpy() / rows["total_bytes"].to_numpy() / seconds
            typical = key._replace(statistic="typical")
            yield from ((typical, cost) for cost in costs.tolist())
        if self._energy.empty:
            return
        trials = self._energy.dropna(subset="net_j_per_gb").sort_values("round", kind="stable")
        for row in trials.to_dict("records"):
            work = f"{self._work(row)} ({basis(row)})"
            yield Key(label, "energy", row["subject"], work, "J/GB", "mean"), row["net_j_per_gb"]

    def _work(self, row: Record) -> str:
        """Names the call, since another version of a library may be timed with another."""
        call = self.host.timed_call(row["subject"])
        return _work(row) if call == "update" else f"{_work(row)}, {call}"


def _point(rows: pd.DataFrame) -> list[str]:
    return [column for column in (*_WORK, *_CASE) if column in rows]


def _packet_repeats(study: Dataset) -> pd.DataFrame:
    """Without playoffs, which a subject may have in one run only."""
    repeats = where(packets.analysis.message_repeats(study), playoff=False)
    return repeats if repeats.empty else with_rates(study, repeats)


def _unit(suite: str, row: Record, metric: Metric) -> str:
    if suite != "packets":
        return "cycles/byte" if metric == "cycles" else "s/GB"
    each = "key" if row["direction"] == "key-setup" else "message"
    return f"{'cycles' if metric == 'cycles' else 'ns'}/{each}"


def _work(row: Record) -> str:
    if row["direction"] == "key-setup":
        return "packets: key set-up"
    words = [f"{row['direction']} {byte_size(row['size_bytes'])}"]
    if row["size_bytes"] >= 1e6:  # byte_size rounds these, and two sizes must not share a name.
        words = [f"{row['direction']} {row['size_bytes']:,} B"]
    if "threads" not in row:
        return f"packets: {words[0]}"
    if row["threads"] > 1:
        words.append(counted(row["threads"], "thread"))
    if "experiment" not in row:
        return ", ".join(words)
    details = {
        f"on {counted(row['cores'], 'core')}": row["cores"] != row["threads"],
        counted(row["streams"], "stream"): row["streams"] > 1,
        f"key schedule {row['key_schedule']}": row["experiment"] == "schedule",
        f"off by {row['misalign']} B": row["misalign"] > 0,
    }
    words += [text for text, matters in details.items() if matters]
    return f"{row['experiment']}: {', '.join(words)}"
