"""Times every library on the same three jobs: packets, bulk data and disk sectors."""

import csv
import math
import statistics
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.subjects import Subject, libraries, why_not
from aeslab.subjects.engine import output_of
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab.suites.packets import metering
from aeslab.suites.packets.field import entrants
from aeslab.suites.packets.playoffs import undecided
from aeslab.suites.packets.settings import BULK_BYTES, PacketsSettings
from aeslab.timing.disturbances import sharing_warnings
from aeslab.timing.loops import REPEAT_COLUMNS, START_UP_SECONDS, Repeat, summarise
from aeslab.timing.rounds import check_point_count, interleave
from aeslab.timing.timed_loop import parse_samples
from aeslab.timing.visits import Row, Visit, earlier_rows, failed_earlier, visits
from aeslab_runs import Skip, Table

# A key set-up is a row of size 1, so that its `bytes` count the keys.
# A round in a playoff is one that only the subjects with an undecided place took.
REPEATS = Table(
    "packets_repeats",
    {"subject": str, "operation": str, "size_bytes": int, **REPEAT_COLUMNS, "playoff": int},
)
_KEY_SET_UP = "key-setup"
_WARM_UP_SECONDS = 0.0007
# However long a message is, warming up and timing it both ways takes this many.
_CALLS_IN_A_PASS = 14
_TYPICAL_BYTES_PER_SECOND = 300e6
_SLOWEST_BYTES_PER_SECOND = 20_000


@dataclass(frozen=True)
class Entrant:
    """One process times all of a subject's work. All subjects are compared, so form one group."""

    subject: str
    sizes: tuple[int, ...]
    group = "all"
    threads = 1


@dataclass(frozen=True)
class Pass:
    """One round's repeats of one subject, by operation and size."""

    repeats: dict[tuple[str, int], Repeat]

    @property
    def rate(self) -> float:
        rates = [each.rate for (name, _), each in self.repeats.items() if name != _KEY_SET_UP]
        return statistics.geometric_mean(rates)


def check(lab: Lab, settings: PacketsSettings) -> Readiness:
    found = []
    for name in libraries.names(lab.profile):
        try:
            libraries.find_library(name, lab.profile, lab.machine)
        except AeslabError:
            continue  # The plan gives the reason.
        found.append(name)
    return Readiness(True, f"libraries to time: {', '.join(found) or 'none'}")


def plan(planning: Planning[PacketsSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    sizes: dict[str, list[int]] = {}
    for subject in (yield from entrants(planning)):
        for size in settings.sizes_for(subject.cipher):
            if refusal := why_not(subject.packets_command, [size]):
                yield Skip("packets", refusal.reason, refusal.remedy, subject.name)
            else:
                sizes.setdefault(subject.name, []).append(size)
    if not sizes:
        return
    points = sum(2 * len(own) for own in sizes.values())
    check_point_count("packets", points)
    round_seconds = points * (settings.repeat_seconds + _WARM_UP_SECONDS)
    round_seconds += len(sizes) * START_UP_SECONDS
    long_bytes = sum(size for own in sizes.values() for size in own if size > BULK_BYTES)
    round_seconds += _CALLS_IN_A_PASS * long_bytes / _TYPICAL_BYTES_PER_SECOND
    seconds = settings.stopping_rule().expected_seconds(round_seconds) + 0.1 * len(sizes)
    energy = yield from metering.plan(planning, points)
    *tasks, last = visits("packets", "jobs", seconds, {"sizes": sizes, "energy": energy})
    yield from tasks
    metering_seconds = energy["seconds"] if energy else 0
    yield replace(last, expected_seconds=last.expected_seconds + metering_seconds)


def run(running: Running[PacketsSettings]) -> None:
    """The last visit also meters the leaders."""
    energy = Visit.of(running.task).is_last and running.task.params["energy"]
    share = 1 - (energy["seconds"] / running.task.expected_seconds if energy else 0)
    rows = _time(_part(running, 0, share))
    seconds: dict[metering.Work, float] = {}
    for row in rows:
        if row["operation"] != _KEY_SET_UP and not row["playoff"]:
            work = metering.Work(row["subject"], row["operation"], row["size_bytes"])
            seconds[work] = min(work.size_bytes / _rate(row), seconds.get(work, math.inf))
    if energy and seconds:
        metering.measure(_part(running, share, 1), seconds)


def _rate(row: Row) -> float:
    return float(row["bytes"] / row["seconds"])


def _part(running: Running[PacketsSettings], start: float, end: float) -> Running[PacketsSettings]:
    """The same task, whose progress fills only that part of its bar."""
    return replace(running, on_progress=lambda done: running.progress(start + (end - start) * done))


def _time(running: Running[PacketsSettings]) -> list[Row]:
    """Gives the rows of every visit so far, for the subjects that have not failed."""
    settings, earlier = running.settings, earlier_rows(running, REPEATS)
    entrants = _fit_entrants(running, {row["subject"] for row in earlier})

    def measure(entrant: Entrant) -> Pass:
        return time_pass(running.subject(entrant.subject), entrant.sizes, settings.repeat_seconds)

    def rows_so_far(results: dict[Entrant, list[Pass]]) -> list[Row]:
        names = {entrant.subject for entrant in results}
        return [*(row for row in earlier if row["subject"] in names), *_rows(running, results)]

    def contenders(results: dict[Entrant, list[Pass]]) -> list[Entrant]:
        names = undecided(running.lab, rows_so_far(results), settings.width_percent)
        return [entrant for entrant in results if entrant.subject in names]

    bests = {entrant: _bests(earlier, entrant.subject) for entrant in entrants}
    rule = settings.stopping_rule()
    results = interleave(running, entrants, measure, rule, earlier=bests, needs_more=contenders)
    for row in (rows := list(_rows(running, results))):
        running.output.add(REPEATS, **row)
    totals = (sum(row[name] for row in rows) for name in ("total_cpu_seconds", "total_seconds"))
    running.output.warnings += sharing_warnings(running, *totals)
    return rows_so_far(results)


def _fit_entrants(running: Running[PacketsSettings], checked: Container[str]) -> list[Entrant]:
    fit, failed = [], failed_earlier(running)
    for name, sizes in running.task.params["sizes"].items():
        with running.isolating(name):
            if name not in checked and name not in failed:
                running.subject(name).check_sealing(sizes)
            fit.append(Entrant(name, tuple(sizes)))
        running.progress(0)
    return fit


def _rows(running: Running[PacketsSettings], results: dict[Entrant, list[Pass]]) -> Iterator[Row]:
    for entrant, passes in results.items():
        for turn, each in enumerate(passes):
            place = Visit.of(running.task).cells(turn)
            place["playoff"] = place["round"] >= running.settings.repeats
            for (operation, size), repeat in each.repeats.items():
                point = {"subject": entrant.subject, "operation": operation, "size_bytes": size}
                yield point | place | repeat.cells()


def _bests(rows: list[Row], subject: str) -> list[float]:
    """For each visit, the geometric mean of the subject's best rates."""
    visited: dict[int, dict[tuple[str, int], float]] = {}
    for row in rows:
        if row["subject"] == subject and row["operation"] != _KEY_SET_UP:
            own, point = visited.setdefault(row["visit"], {}), (row["operation"], row["size_bytes"])
            own[point] = max(_rate(row), own.get(point, 0))
    return [statistics.geometric_mean(own.values()) for own in visited.values()]


def time_pass(subject: Subject, sizes: tuple[int, ...], seconds: float) -> Pass:
    command = subject.packets_command(sizes).with_arguments("--seconds", seconds)
    working = 3 * len(sizes) * seconds + sum(sizes) / _SLOWEST_BYTES_PER_SECOND
    lines = output_of(command, subject.timeout_seconds + working).decode(errors="replace")
    rows = csv.DictReader(lines.splitlines())
    repeats = {}
    for (operation, size), own in groupby(
        rows, lambda r: (r.get("operation"), r.get("size_bytes"))
    ):
        samples = parse_samples(own, "the cipher")
        repeats[str(operation), int(str(size))] = summarise(samples, threads=1)
    if len(repeats) != 2 * len(sizes) + 1:
        raise AeslabError("the timings are garbled: a cipher must neither print nor exit")
    return Pass(repeats)


SUITE = Suite("packets", PacketsSettings, check, plan, run, check_on_resume=False)
