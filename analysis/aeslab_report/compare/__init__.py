"""What changed between two runs, beyond the noise within each and the drift between them."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from aeslab_report.compare.changes import ALL_POINTS, DRIFT_PERCENT, Change, Key, find_changes
from aeslab_report.compare.costs import HostCosts, Metric
from aeslab_report.content import Table
from aeslab_report.dataset import Dataset
from aeslab_report.phrasing import counted, listed, rounded, significant, with_interval

_NOTABLE_CLOCK_CHANGE = 0.03


@dataclass
class Comparison:
    """`notes` says what was left out, or what limits the result.

    `lost` are the subjects with points that only BEFORE has, if AFTER is incomplete.
    """

    changes: list[Change]
    notes: list[str]
    lost: list[str]

    @property
    def flagged(self) -> list[Change]:
        return [change for change in self.changes if change.is_flagged]

    def worse_than(self, percent: float) -> list[Change]:
        return [change for change in self.flagged if change.percent.value > percent]

    def summary(self) -> str:
        worse = len(self.worse_than(0))
        outcome = "Nothing changed beyond noise in"
        if self.flagged:
            outcome = f"Beyond noise, {worse} got worse and {len(self.flagged) - worse} better, of"
        half_widths = [(each.percent.high - each.percent.low) / 2 for each in self.changes]
        return (
            f"{outcome} {counted(len(self.changes), 'comparison')} (Holm's correction, 5%). The"
            f" median 95% interval is ±{significant(statistics.median(half_widths), 2)}%."
        )

    def table(self, everything: bool = False) -> Table:
        changes = self.changes if everything else self.flagged
        header = ["Subject", "Work", "Before", "After", "Unit", "Cost, % (95% interval)", "Verdict"]
        if len({change.key.host for change in self.changes}) == 1:
            return Table("compare", self.summary(), header, list(map(_cells, changes)), "llrrlrl")
        rows = [[change.key.host, *_cells(change)] for change in changes]
        return Table("compare", self.summary(), ["Host", *header], rows, "lllrrlrl")


def _cells(change: Change) -> list[str]:
    key, verdict = change.key, "within noise"
    if change.is_flagged:
        words = ("more energy", "less energy") if key.suite == "energy" else ("slower", "faster")
        verdict = words[change.percent.value < 0]
    error = (change.percent.high - change.percent.low) / 200
    before, after = (
        rounded(cost, cost * (1 - error), cost * (1 + error))
        for cost in (change.before, change.after)
    )
    work = f"{key.suite}: {ALL_POINTS}" if key.work == ALL_POINTS else key.work
    percent = ("+" if change.percent.value > 0 else "") + with_interval(*change.percent)
    return [key.subject, work, before, after, key.unit, percent, verdict]


def compare(
    before: Dataset,
    after: Dataset,
    metric: Metric | None = None,
    drift_percent: float = DRIFT_PERCENT,
) -> Comparison:
    """Without a `metric`, cycles are compared wherever both runs count them on one kind of CPU."""
    notes: list[str] = []
    old: dict[Key, list[float]] = {}
    new: dict[Key, list[float]] = {}
    for first, second in _host_pairs(before, after, notes):
        chosen = _choose_metric(first, second, metric, notes)
        if first.scopes and second.scopes and first.scopes != second.scopes:
            notes.append(
                f"The energy meter of {second.host.name} covers {listed(first.scopes)} before and"
                f" {listed(second.scopes)} after. Joules of different scopes are not compared."
            )
        old.update(first.costs(second.host.name, chosen))
        new.update(second.costs(second.host.name, chosen))
    for side, own, other in (("BEFORE", old, new), ("AFTER", new, old)):
        if alone := [key.subject for key in own if key not in other]:
            notes.append(f"Only {side} has {counted(len(alone), 'point')}, of {listed(alone)}.")
    if unusable := [key for key in old if key in new and not _is_usable(key, old, new)]:
        notes.append(
            f"Left out for too few repeats, or a cost not above zero: {len(unusable)}, of"
            f" {listed(key.subject for key in unusable)}."
        )
    usable = {key: costs for key, costs in old.items() if key not in unusable}
    for side, study in (("BEFORE", before), ("AFTER", after)):
        notes += _gaps(side, study)
    runs = [host.run for host in after.hosts.values()]
    is_complete = not any(run.damage or run.unfinished() or run.failures() for run in runs)
    lost = [] if is_complete else list(dict.fromkeys(key.subject for key in old if key not in new))
    return Comparison(find_changes(usable, new, drift_percent), notes, lost)


def _is_usable(key: Key, *runs: dict[Key, list[float]]) -> bool:
    return all(len(run[key]) > 1 and all(0 < cost < math.inf for cost in run[key]) for run in runs)


def _host_pairs(
    before: Dataset, after: Dataset, notes: list[str]
) -> list[tuple[HostCosts, HostCosts]]:
    """Two single hosts are a pair whatever their names; otherwise names must match."""
    if len(before.hosts) == len(after.hosts) == 1:
        names = list(zip(before.hosts, after.hosts, strict=True))
    else:
        names = [(name, name) for name in before.hosts if name in after.hosts]
        if alone := sorted(before.hosts.keys() ^ after.hosts.keys()):
            notes.append(f"Hosts in one run only: {listed(alone)}.")
    pairs = []
    for first, second in names:
        if before.hosts[first].emulated or after.hosts[second].emulated:
            notes.append(f"{second} is left out: emulated timings are not compared.")
        else:
            pairs.append((HostCosts(before, first), HostCosts(after, second)))
    return pairs


def _choose_metric(
    first: HostCosts, second: HostCosts, wanted: Metric | None, notes: list[str]
) -> Metric:
    if first.cpu != second.cpu:
        notes.append(f"The CPU differs: {first.cpu} before, {second.cpu} after.")
    sources = first.cycle_sources | second.cycle_sources
    is_alike = first.cpu == second.cpu and len(sources) == 1 and "" not in sources
    metric: Metric = wanted or ("cycles" if is_alike else "time")
    if metric == "cycles" and first.cycle_sources and second.cycle_sources:
        change = second.clock_hertz() / first.clock_hertz() - 1
        if abs(change) > _NOTABLE_CLOCK_CHANGE:
            notes.append(
                f"The core clock of {second.host.name} changed by {change:+.0%}, which cycles do"
                " not show; --metric time includes it."
            )
    return metric


def _gaps(side: str, study: Dataset) -> Iterator[str]:
    for host in study.hosts.values():
        yield from (f"{side} is damaged: {line}" for line in host.run.damage)
        tasks = [*host.run.unfinished(), *(task for task, _ in host.run.failures())]
        if tasks:
            yield f"In {side}, these failed or did not finish: {listed(t.id for t in tasks)}."
        codes = [each.code for each in host.run.warnings() if each.code.startswith("timing-")]
        if codes:
            yield f"{side} has timing warnings: {listed(codes)}."
