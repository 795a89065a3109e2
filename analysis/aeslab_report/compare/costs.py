"""Takes from a run the costs that can be compared."""

from collections.abc import Iterator
from typing import Literal

import pandas as pd

from aeslab_report.compare.changes import Key
from aeslab_report.dataset import Dataset, Record, where
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import byte_size, counted
from aeslab_report.sections import cycles, speed
from aeslab_report.sections.energy.sentences import basis

Metric = Literal["cycles", "time"]


class HostCosts:
    """One host's repeats. Estimated energy is not among them: it only restates the speed."""

    def __init__(self, study: Dataset, name: str) -> None:
        self.host = study.hosts[name]
        self.cpu = str(self.host.run.manifest.host.get("cpu"))
        suites = {"speed": speed.analysis.loop_repeats, "cycles": cycles.analysis.loop_repeats}
        own = {suite: where(repeats(study), host=name) for suite, repeats in suites.items()}
        self._loops = {suite: rows for suite, rows in own.items() if len(rows)}
        # It holds an empty name if some repeat has no cycle count.
        self.cycle_sources = {s for rows in self._loops.values() for s in rows["cycle_source"]}
        self._energy = study.rows("energy_trials", host=name)
        self.scopes = sorted(set(self._energy.get("scope", ())))

    def clock_hertz(self) -> float:
        rates = [rows["cycles"] / rows["seconds"] for rows in self._loops.values()]
        return float(pd.concat(rates).median())

    def costs(self, label: str, metric: Metric) -> dict[Key, list[float]]:
        return group_pairs(self._each_repeat(label, metric))

    def _each_repeat(self, label: str, metric: Metric) -> Iterator[tuple[Key, float]]:
        for suite, rows in self._loops.items():
            for row in rows.to_dict("records"):
                key = Key(label, suite, row["subject"], self._work(row), "cycles/byte")
                if metric == "cycles":
                    yield key, row["cycles_per_byte"]
                else:
                    yield key._replace(unit="s/GB"), 1000 / row["mb_per_s"]
        if self._energy.empty:
            return
        trials = self._energy.dropna(subset="net_j_per_gb").sort_values("round", kind="stable")
        for row in trials.to_dict("records"):
            work = f"{self._work(row)} ({basis(row)})"
            yield Key(label, "energy", row["subject"], work, "J/GB"), row["net_j_per_gb"]

    def _work(self, row: Record) -> str:
        """Names the call, since another version of a library may be timed with another."""
        call = self.host.timed_call(row["subject"])
        return _work(row) if call == "update" else f"{_work(row)}, {call}"


def _work(row: Record) -> str:
    words = [f"{row['direction']} {byte_size(row['size_bytes'])}"]
    if row["size_bytes"] >= 1e6:  # byte_size rounds these, and two sizes must not share a name.
        words = [f"{row['direction']} {row['size_bytes']:,} B"]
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
