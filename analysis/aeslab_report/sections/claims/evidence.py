"""One host's analysed results, and why a result is missing where it is."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.dataset.hosts import Backend
from aeslab_report.phrasing import counted
from aeslab_report.stats.intervals import Interval
from aeslab_runs.schema import RUN_ONCE

NOT_MEASURABLE = "not measurable here"
NOT_RUN = "not run"
CIPHER = "aes-256-cbc"
OPENSSL = {"hardware": f"{CIPHER}@openssl", "table": f"{CIPHER}@openssl-table"}

# What a claim may need of the CPU, and which back ends show that it is there.
_FEATURES: dict[str, Callable[[Backend], bool]] = {
    "AES instructions": lambda backend: backend.role == "hardware",
    "VAES": lambda backend: backend.role == "hardware" and backend.lanes > 1,
    "AES-NI": lambda backend: backend.name == "aesni",
}


class NoResultError(Exception):
    """`verdict` is NOT_MEASURABLE only where the host lacks the hardware."""

    def __init__(self, reason: str, verdict: str = NOT_MEASURABLE) -> None:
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
    # Or "estimated" or "scaled" from a measurement of another case, or NOT_MEASURABLE or NOT_RUN.
    status: str = "measured"
    missing_because: str = ""
    scope: str = ""

    @classmethod
    def of(cls, row: Record, column: str, label: str = "") -> "Measured":
        ends = (row.get(f"{column}{end}", math.nan) for end in ("_low", "_high"))
        exact = f"{column}_low" not in row
        marks = {name: row.get(name, "") for name in ("flags", "scope")}
        return cls(row["subject"], label, Interval(row[column], *ends), exact, **marks)

    @classmethod
    def missing(cls, error: NoResultError) -> "Measured":
        unknown = Interval(math.nan, math.nan, math.nan)
        return cls("", "", unknown, status=error.verdict, missing_because=str(error))

    def times(self, factor: float) -> "Measured":
        return replace(self, interval=self.interval.times(factor))


class Evidence:
    def __init__(self, study: Dataset, host: str) -> None:
        self.host = study.hosts[host]
        self.backends = {backend.name: backend for backend in self.host.backends}
        self._study = study
        self._records: dict[str, list[Record]] = {}

    def rows(self, table: str, **values: object) -> list[Record]:
        if table not in self._records:
            self._records[table] = records(self._study.rows(table, host=self.host.name))
        return [row for row in self._records[table] if values.items() <= row.items()]

    def row(self, table: str, **values: object) -> Record:
        for row in self.rows(table, **values):
            return row
        raise self.not_run(table)

    def not_run(self, table: str) -> NoResultError:
        """A table's name starts with its suite's."""
        suite = table.partition("_")[0]
        if any(task.suite == suite for task in self.host.run.manifest.plan):
            return NoResultError(f"the {suite} suite has no result for this case", NOT_RUN)
        skips = self.host.run.manifest.skipped
        if any((each.suite, each.code) == (suite, RUN_ONCE) for each in skips):
            return NoResultError(f"the {suite} suite ran only once for all hosts", NOT_RUN)
        return NoResultError(f"the {suite} suite was not run", NOT_RUN)

    def subject(self, table: str, role: str | None = None) -> str:
        """The first subject in the table with the papers' cipher, and with that kind of code.

        AbdAllah et al. timed OpenSSL against its own tables, so that pair comes first.
        """
        if role == "hardware":
            self.require("AES instructions")
        if role and all(self._has(table, subject, own) for own, subject in OPENSSL.items()):
            return OPENSSL[role]
        for row in self.rows(table):
            shape = self.host.subject(row["subject"])
            if shape.get("cipher") == CIPHER and role in (None, shape.get("role")):
                return str(row["subject"])
        raise self.not_run(table)

    def _has(self, table: str, subject: str, role: str) -> bool:
        return self.host.role(subject) == role and bool(self.rows(table, subject=subject))

    def require_real_timings(self) -> None:
        if self.host.emulated:
            raise NoResultError("the CPU is emulated")

    def require(self, feature: str) -> None:
        available = [backend for backend in self.backends.values() if backend.available]
        if self.backends and not any(map(_FEATURES[feature], available)):
            raise NoResultError(f"the CPU lacks {feature}")

    def backend_row(self, table: str, role: str, vector: bool, **values: object) -> Record:
        """The row of the widest back end with this role, among those with or without vectors."""
        if role == "hardware":
            self.require("VAES" if vector else "AES instructions")
        for backend in sorted(self.backends.values(), key=lambda backend: -backend.lanes):
            if (backend.role, backend.lanes > 1) == (role, vector):
                for row in self.rows(table, backend=backend.name, **values):
                    return row
        raise self.not_run(table)

    def require_cpus(self, cores: int, threads: int) -> None:
        facts = self.host.run.manifest.host
        if "cores" not in facts:
            return
        usable = facts.get("cpus", threads)
        if (present := min(len(facts["cores"]), usable)) < cores:
            raise NoResultError(f"the host has only {counted(present, 'core')}")
        pairs = min(sum(len(core) > 1 for core in facts["cores"]), usable // 2)
        if threads > cores > pairs:
            shown = counted(pairs, "pair") if pairs else "no pair"
            raise NoResultError(f"the host shows {shown} of hyper-threads")
