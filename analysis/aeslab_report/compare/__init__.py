"""What changed between two runs, beyond the noise within each and the drift between them."""

import math
from collections.abc import Iterable, Iterator

from aeslab_report.compare.changes import DRIFT_PERCENT, Key, find_changes
from aeslab_report.compare.comparison import Comparison
from aeslab_report.compare.costs import HostCosts, Metric
from aeslab_report.compare.verdicts import HostVerdicts, VerdictChange, verdict_changes
from aeslab_report.dataset import Dataset
from aeslab_report.phrasing import counted, listed

__all__ = ["Comparison", "compare"]

_NOTABLE_CLOCK_CHANGE = 0.03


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
    widths: dict[Key, tuple[list[float], list[float]]] = {}
    verdicts: list[VerdictChange] = []
    untested: list[str] = []
    unmatched: list[str] = []
    cut_short: set[tuple[str, str]] = set()
    pairs = _host_pairs(before, after, notes)

    def named(host: str, subject: str) -> str:
        return f"{subject} on {host}" if len(pairs) > 1 else subject

    def points(keys: Iterable[Key]) -> list[str]:
        """A point has one key for its best cost, and another for its typical one."""
        return [named(key.host, key.subject) for key in keys if key.statistic != "typical"]

    for old_name, name in pairs:
        earlier, later = HostVerdicts(before, old_name), HostVerdicts(after, name)
        verdicts += verdict_changes(earlier, later)
        untested += [named(name, test[0]) for test in earlier.judged if test not in later.judged]
        if faulty := [named(name, fault) for fault in later.faults_new_to(earlier)]:
            notes.append(f"AFTER finds fault with {listed(faulty)}, in tests that BEFORE lacks.")
            unmatched += faulty
        if before.hosts[old_name].emulated or after.hosts[name].emulated:
            notes.append(f"On {name}, emulated timings are not compared.")
            continue
        first, second = HostCosts(before, old_name), HostCosts(after, name)
        cut_short |= {(name, suite) for suite in second.cut_short()}
        chosen = _choose_metric(first, second, metric, notes)
        if first.scopes and second.scopes and first.scopes != second.scopes:
            notes.append(
                f"The energy meter of {second.host.name} covers {listed(first.scopes)} before and"
                f" {listed(second.scopes)} after. Joules of different scopes are not compared."
            )
        means = first.has_means and second.has_means
        old.update(first.costs(name, chosen, means))
        new.update(second.costs(name, chosen, means))
        if first.cpu == second.cpu:
            was, now = first.widths(name, chosen), second.widths(name, chosen)
            widths |= {key: (was[key], now[key]) for key in was if key in now}
    for side, own, other in (("BEFORE", old, new), ("AFTER", new, old)):
        if alone := points(key for key in own if key not in other):
            notes.append(f"Only {side} has {counted(len(alone), 'point')}, of {listed(alone)}.")
    if untested:
        notes.append(f"Only BEFORE has {counted(len(untested), 'verdict')}, of {listed(untested)}.")
    unusable = [key for key in old if key in new and not _is_usable(key, old, new)]
    if left_out := points(unusable):
        notes.append(
            "Left out for too few repeats, or a cost not above zero:"
            f" {counted(len(left_out), 'point')}, of {listed(left_out)}."
        )
    usable = {key: costs for key, costs in old.items() if key not in unusable}
    for side, study in (("BEFORE", before), ("AFTER", after)):
        notes += _gaps(side, study)
    runs = [host.run for host in after.hosts.values()]
    is_complete = not any(run.damage or run.unfinished() or run.failures() for run in runs)
    missing = [*points(key for key in old if key not in new or key[:2] in cut_short), *untested]
    lost = [] if is_complete else list(dict.fromkeys(missing))
    unmatched += [*missing, *left_out, *sorted(before.hosts.keys() - dict(pairs).keys())]
    changes = find_changes(usable, new, drift_percent, widths)
    return Comparison(changes, notes, lost, verdicts, unmatched, has_costs=bool(old))


def _is_usable(key: Key, *runs: dict[Key, list[float]]) -> bool:
    return all(len(run[key]) > 1 and all(0 < cost < math.inf for cost in run[key]) for run in runs)


def _host_pairs(before: Dataset, after: Dataset, notes: list[str]) -> list[tuple[str, str]]:
    """Two single hosts are a pair whatever their names; otherwise names must match."""
    if len(before.hosts) == len(after.hosts) == 1:
        return list(zip(before.hosts, after.hosts, strict=True))
    if alone := sorted(before.hosts.keys() ^ after.hosts.keys()):
        notes.append(f"Hosts in one run only: {listed(alone)}.")
    return [(name, name) for name in before.hosts if name in after.hosts]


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
        on = f" on {host.name}" if len(study.hosts) > 1 else ""
        yield from (f"{side} is damaged: {line}" for line in host.run.damage)
        tasks = [*host.run.unfinished(), *(task for task, _ in host.run.failures())]
        if tasks:
            yield f"In {side}{on}, these failed or did not finish: {listed(t.id for t in tasks)}."
        codes = [each.code for each in host.run.warnings() if each.code.startswith("timing-")]
        if codes:
            yield f"{side}{on} has timing warnings: {listed(codes)}."
