"""One host's analysed results, and why a result is missing where it is."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from aeslab_report.intervals import Interval
from aeslab_report.phrasing import counted
from aeslab_report.repeats import optional, where
from aeslab_report.study import Study

NOT_MEASURABLE = "not measurable here"
NOT_RUN = "not run"

VECTOR_BACKENDS = ("vaes512", "vaes256")
PLAIN_BACKENDS = ("aesni", "armv8")
AES_BACKENDS = (*PLAIN_BACKENDS, *VECTOR_BACKENDS)

Record = dict[Any, Any]


class NoResultError(Exception):
    """`verdict` is NOT_MEASURABLE only where the host lacks the hardware."""

    def __init__(self, verdict: str, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


@dataclass(frozen=True)
class Measured:
    """`label` names a row of a printed table. An `exact` figure is a count, with no interval."""

    subject: str
    label: str
    interval: Interval
    exact: bool = False
    flags: str = ""
    # An estimate is worked out from a measurement of another case.
    status: Literal["measured", "estimated"] = "measured"

    def times(self, factor: float) -> "Measured":
        return replace(self, interval=Interval(*(factor * end for end in self.interval)))

    def inverted(self) -> "Measured":
        value, low, high = self.interval
        return replace(self, interval=Interval(1 / value, 1 / high, 1 / low))


def measured(row: Record, column: str, label: str = "") -> Measured:
    ends = (row.get(f"{column}{end}", math.nan) for end in ("_low", "_high"))
    exact = f"{column}_low" not in row
    return Measured(
        row["subject"], label, Interval(row[column], *ends), exact, row.get("flags", "")
    )


class Evidence:
    def __init__(self, study: Study, host: str) -> None:
        self.host = study.hosts[host]
        self._study = study
        self._records: dict[str, list[Record]] = {}

    def rows(self, table: str, **values: object) -> list[Record]:
        if table not in self._records:
            own = where(optional(self._study, table), host=self.host.name)
            self._records[table] = own.to_dict("records")
        return [row for row in self._records[table] if values.items() <= row.items()]

    def row(self, table: str, **values: object) -> Record:
        for row in self.rows(table, **values):
            return row
        raise self.not_run(table)

    def not_run(self, table: str) -> NoResultError:
        """A table's name starts with its suite's."""
        suite = table.partition("_")[0]
        if any(task.suite == suite for task in self.host.run.manifest.plan):
            return NoResultError(NOT_RUN, f"the {suite} suite has no result for this case")
        return NoResultError(NOT_RUN, f"the {suite} suite was not run")

    def subject(self, table: str, role: str | None = None) -> str:
        """The first subject in the table with the papers' cipher, and with that kind of code."""
        if role == "hardware":
            self.need_backend(*AES_BACKENDS)
        for row in self.rows(table):
            shape = self.host.subject(row["subject"])
            if shape.get("cipher") == "aes-256-cbc" and role in (None, shape.get("role")):
                return str(row["subject"])
        raise self.not_run(table)

    def need_real_timings(self) -> None:
        if self.host.emulated:
            raise NoResultError(NOT_MEASURABLE, "the CPU is emulated")

    def need_backend(self, *names: str) -> None:
        backends = self.host.run.manifest.build.get("backends")
        if backends and not any(b["available"] and b["name"] in names for b in backends):
            lacking = {AES_BACKENDS: "AES instructions", VECTOR_BACKENDS: "VAES"}
            raise NoResultError(NOT_MEASURABLE, f"the CPU lacks {lacking.get(names, 'AES-NI')}")

    def need_cpus(self, cores: int, threads: int) -> None:
        facts = self.host.run.manifest.host
        if "cores" not in facts:
            return
        usable = facts.get("cpus", threads)
        if (present := min(len(facts["cores"]), usable)) < cores:
            raise NoResultError(NOT_MEASURABLE, f"the host has only {counted(present, 'core')}")
        pairs = min(sum(len(core) > 1 for core in facts["cores"]), usable // 2)
        if threads > cores > pairs:
            shown = counted(pairs, "pair") if pairs else "no pair"
            raise NoResultError(NOT_MEASURABLE, f"the host shows {shown} of hyper-threads")
