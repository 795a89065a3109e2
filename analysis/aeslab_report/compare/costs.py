"""Takes from a run the costs that can be compared."""

from collections.abc import Iterator
from typing import Any, Literal

import pandas as pd

from aeslab_report.compare.changes import Key
from aeslab_report.phrasing import byte_size, counted
from aeslab_report.repeats import optional, where
from aeslab_report.sections.cycles import tables as cycles_tables
from aeslab_report.sections.speed import tables as speed_tables
from aeslab_report.study import Study

Metric = Literal["cycles", "time"]


class HostCosts:
    """One host's repeats. Estimated energy is not among them: it only restates the speed."""

    def __init__(self, study: Study, name: str) -> None:
        self.host = study.hosts[name]
        self._loops = {
            "speed": where(speed_tables.loop_repeats(study), host=name),
            "cycles": where(cycles_tables.loop_repeats(study), host=name),
        }
        self._energy = where(optional(study, "energy_trials"), host=name)

    @property
    def cpu(self) -> str:
        return str(self.host.run.manifest.host.get("cpu"))

    @property
    def cycle_sources(self) -> set[str]:
        """It holds an empty name if some repeat has no cycle count."""
        return {
            source for rows in self._loops.values() if len(rows) for source in rows["cycle_source"]
        }

    def clock_hertz(self) -> float:
        rates = [rows["cycles"] / rows["seconds"] for rows in self._loops.values() if len(rows)]
        return float(pd.concat(rates).median())

    def costs(self, label: str, metric: Metric) -> dict[Key, list[float]]:
        found: dict[Key, list[float]] = {}
        for key, cost in self._each_repeat(label, metric):
            found.setdefault(key, []).append(cost)
        return found

    def _each_repeat(self, label: str, metric: Metric) -> Iterator[tuple[Key, float]]:
        for suite, rows in self._loops.items():
            for row in rows.to_dict("records"):
                key = Key(label, suite, row["subject"], _work(row), "cycles/byte")
                if metric == "cycles":
                    yield key, row["cycles_per_byte"]
                else:
                    yield key._replace(unit="s/GB"), 1000 / row["mb_per_s"]
        if self._energy.empty:
            return
        trials = self._energy.dropna(subset="net_j_per_gb").sort_values("round", kind="stable")
        for row in trials.to_dict("records"):
            meter = f"{row['meter']}, {row['scope']}" + ", simulated" * bool(row["simulated"])
            work = f"{_work(row)} ({meter})"
            yield Key(label, "energy", row["subject"], work, "J/GB"), row["net_j_per_gb"]


def _work(row: dict[Any, Any]) -> str:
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
