"""What is missing from a study or casts doubt on it."""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from aeslab_report.content import Status
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.inheritance import sources_of
from aeslab_report.mismatches import mismatches
from aeslab_report.phrasing import counted, listed
from aeslab_report.plain import on_hosts
from aeslab_report.study import Study
from aeslab_runs.meter_log import attachment_file
from aeslab_runs.schema import HOSTS_FILE, MANIFEST_FILE, OVER_BUDGET, RUN_ONCE, TASKS_FOLDER

Kind = Literal[
    "problem", "damaged", "failed", "unfinished", "mismatch", "skipped", "shortened", "warning"
]

# Most serious first.
KIND_NAMES: dict[Kind, str] = {
    "problem": "Report error",
    "damaged": "Damaged",
    "failed": "Failed",
    "unfinished": "Not finished",
    "mismatch": "Runs differ",
    "skipped": "Skipped",
    "shortened": "Shortened",
    "warning": "Warning",
}

_MAX_QUOTED_WARNINGS = 3
_RESUME = "aeslab run --resume --out RUN"
_ATTACH_AGAIN = "aeslab meter-log FILE --attach RUN --replace"
# Paths under these folders are the same on every machine, and remedies name them.
_PRIVATE_PATH = re.compile(
    r"(?<![^\s'\"`=(:])/(?!(?:sys|proc|dev|etc)/|/)(?:[^\s/'\"`]+/)+(?=[^\s/])"
)


@dataclass(frozen=True)
class Gap:
    """`item` is the subject, task or warning code. Fields that do not apply are empty."""

    kind: Kind
    host: str
    suite: str
    item: str
    reason: str
    remedy: str = ""

    @property
    def status(self) -> Status:
        return "bad" if self.kind in ("problem", "damaged", "failed") else "doubtful"

    @property
    def is_loss(self) -> bool:
        """Of results that were planned."""
        return self.status == "bad" or self.kind == "unfinished"

    @property
    def is_chosen(self) -> bool:
        """The user left it out."""
        return self.reason.startswith(("left out by", "not part of profile"))

    @property
    def sentence(self) -> str:
        return as_sentence(f"{KIND_NAMES[self.kind]}: {self.reason}")


def without_paths(text: str) -> str:
    """Keep only the last part of an absolute path, since reports are handed to others."""
    return _PRIVATE_PATH.sub("", text)


def find_gaps(study: Study) -> list[Gap]:
    """The most serious first."""
    gaps = [
        Gap("problem", "", "", problem.part, without_paths(problem.cause), "report this as a bug")
        for problem in study.problems
    ]
    for path, cause in study.unreadable:
        reason = f"{path.absolute().name}{cause.removeprefix(str(path))}; this run is left out"
        gaps.append(Gap("damaged", "", "", "", reason, "restore the file from a copy"))
    gaps += _hosts_without_results(study)
    for host in study.hosts.values():
        gaps += _gaps_of(study, host)
    checks = [mismatches, *(each.mismatches for each in study.sections if each.name in study)]
    notices = [notice for check in checks for notice in check(study)]
    gaps += [Gap("mismatch", "", "", each.code, each.message, each.remedy) for each in notices]
    return most_serious_first(gaps)


def most_serious_first(gaps: Iterable[Gap]) -> list[Gap]:
    return sorted(dict.fromkeys(gaps), key=lambda gap: list(KIND_NAMES).index(gap.kind))


def _hosts_without_results(study: Study) -> Iterator[Gap]:
    """A run on several hosts has a numbered folder for each that delivered anything."""
    for parent in dict.fromkeys(host.run.path.absolute().parent for host in study.hosts.values()):
        try:
            count = len(json.loads((parent / HOSTS_FILE).read_bytes())["hosts"])
        except (OSError, ValueError, LookupError, TypeError):
            continue
        for number in range(1, count + 1):
            if not any(parent.glob(f"{number:02}-*/{MANIFEST_FILE}")):
                reason = f"host {number} of the run's {count} delivered no results"
                yield Gap("failed", "", "", "", reason, _RESUME)


def _gaps_of(study: Study, host: Host) -> Iterator[Gap]:
    run = host.run

    def gap(kind: Kind, suite: str, item: str, reason: str, remedy: str) -> Gap:
        return Gap(kind, host.name, suite, item, without_paths(reason), without_paths(remedy))

    run.check_tables()
    for task in run.manifest.plan:
        damage = sorted(run.task_damage.get(task.id, ()))
        for line in damage:
            reason = line.replace(str(run.path / TASKS_FOLDER), TASKS_FOLDER)
            yield gap("damaged", task.suite, task.name, reason, _RESUME)
        if task.id not in run.records and not damage:
            reason = "the run stopped before this task"
            yield gap("unfinished", task.suite, task.name, reason, _RESUME)
    for line in run.damage:
        if line.startswith(str(attachment_file(run.path))):
            reason = line.removeprefix(f"{run.path}{os.sep}")
            yield gap("damaged", "energy", "", reason, _ATTACH_AGAIN)
    for task, failure in run.failures():
        item = failure.subject or task.name
        yield gap("failed", task.suite, item, failure.cause, _RESUME)
    for skip in run.manifest.skipped:
        sources = sources_of(study, host, skip.suite) if skip.code == RUN_ONCE else ()
        if not any(len(study.rows(skip.suite, host=source)) for source in sources):
            kind: Kind = "shortened" if skip.code == OVER_BUDGET else "skipped"
            yield gap(kind, skip.suite, skip.subject, skip.reason, skip.remedy)
    for notice in run.manifest.warnings:
        yield gap("warning", "", notice.code, notice.message, notice.remedy)
    for task in run.manifest.plan:
        for notice in run.records[task.id].warnings if task.id in run.records else ():
            yield gap("warning", task.suite, notice.code, notice.message, notice.remedy)


def grouped(gaps: Iterable[Gap], *fields: str) -> list[list[Gap]]:
    return list(group_pairs((attrgetter(*fields)(gap), gap) for gap in gaps).values())


def as_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def in_brief(study: Study, alike: Sequence[Gap]) -> str:
    """One short sentence about all gaps of one kind."""
    first = alike[0]
    where = on_hosts(study, (gap.host for gap in alike))
    suites = listed((gap.suite or "whole hosts" for gap in alike), limit=len(alike))
    match first.kind:
        case "problem":
            return f"Could not be computed from these data: {listed(g.item for g in alike)}."
        case "damaged":
            more = f" (and {counted(len(alike) - 1, 'more file')})" if len(alike) > 1 else ""
            return f"{clipped(first.reason)}{on_hosts(study, [first.host])}{more}."
        case "failed":
            place = f"{first.suite}{on_hosts(study, [first.host])}: " if first.suite else ""
            total = f" In all, {len(alike)} failures in {suites}{where}." if len(alike) > 1 else ""
            return as_sentence(f"{place}{clipped(first.reason)}") + total
        case "unfinished":
            return f"{counted(len(alike), 'task')} of {suites}{where}."
        case "skipped":
            return _skipped_in_brief(study, alike)
        case "shortened":
            subjects = listed((gap.item for gap in alike), limit=3)
            return f"{suites}, to fit the profile's time at the speed of {subjects}{where}."
        case "mismatch":
            topics = listed(gap.item.removesuffix("-differs").replace("-", " ") for gap in alike)
            return f"In {topics}, so not every difference is due to the hosts."
        case "warning":
            return _warnings_in_brief(study, alike)


def _warnings_in_brief(study: Study, warnings: Sequence[Gap]) -> str:
    """The first few by their opening words, and the others by their codes."""
    sentences = []
    by_code = grouped(warnings, "item")
    for alike in by_code[:_MAX_QUOTED_WARNINGS]:
        first = alike[0]
        opening = clipped(first.reason.partition(": ")[0], 110).rstrip(".")
        if len({gap.reason for gap in alike}) > 1:
            where = f"{on_hosts(study, [first.host])} (one of {len(alike)} such warnings)"
        else:
            where = on_hosts(study, (gap.host for gap in alike))
        sentences.append(f"{opening}{where}.")
    if others := by_code[_MAX_QUOTED_WARNINGS:]:
        sentences.append(f"Also {listed((alike[0].item for alike in others), limit=8)}.")
    return " ".join(sentences)


def _skipped_in_brief(study: Study, skips: Sequence[Gap]) -> str:
    whole = [gap for gap in skips if not gap.item]
    parts = [
        f"{_suites_and_hosts(study, alike)} ({clipped(alike[0].reason, 80)})"
        for alike in grouped(whole, "reason")
    ]
    if len(parts) > 3:
        parts = [_suites_and_hosts(study, whole)]
    if partly := [gap for gap in skips if gap.item]:
        subjects = listed((gap.item for gap in partly), limit=3)
        where = on_hosts(study, (gap.host for gap in partly))
        combinations = math.prod(len(grouped(partly, name)) for name in ("item", "suite", "host"))
        is_every_case = len(grouped(partly, "item", "suite", "host")) == combinations
        some = "" if is_every_case else "some cases of "
        suites = listed(gap.suite or "all suites" for gap in partly)
        parts.append(f"{some}{subjects} in {suites}{where}")
    return f"{'; '.join(parts)}."


def _suites_and_hosts(study: Study, gaps: Sequence[Gap]) -> str:
    """Never names a suite with a host on which it ran."""
    by_suite = group_pairs((gap.suite, gap.host) for gap in gaps)
    by_hosts = group_pairs((frozenset(hosts), suite) for suite, hosts in by_suite.items())
    if len(by_hosts) > 3:
        return f"{listed((gap.suite for gap in gaps), limit=len(gaps))}, each on one host or more"
    return ", and ".join(
        f"{listed(suites, limit=len(gaps))}{on_hosts(study, hosts)}"
        for hosts, suites in by_hosts.items()
    )


def clipped(text: str, limit: int = 170) -> str:
    return text if len(text) <= limit else f"{text[:limit].rsplit(' ', 1)[0][: limit - 1]}…"
