"""Times every library on the same three jobs: packets, bulk data and disk sectors."""

import csv
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.subjects import Subject, libraries, why_not
from aeslab.subjects.engine import output_of
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab.suites.packets import metering
from aeslab.suites.packets.field import entrants
from aeslab.suites.packets.settings import BULK_BYTES, PacketsSettings
from aeslab.timing.disturbances import sharing_warnings
from aeslab.timing.loops import REPEAT_COLUMNS, START_UP_SECONDS, Repeat, summarise
from aeslab.timing.rounds import check_point_count, interleave
from aeslab.timing.timed_loop import parse_samples
from aeslab_runs import Skip, Table, Task

# A key set-up is a row of size 1, so that its `bytes` count the keys.
REPEATS = Table(
    "packets_repeats", {"subject": str, "operation": str, "size_bytes": int, **REPEAT_COLUMNS}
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
    if energy := (yield from metering.plan(planning, points)):
        seconds += energy["seconds"]
    yield Task("packets", "jobs", round(seconds, 1), {"sizes": sizes, "energy": energy}, True)


def run(running: Running[PacketsSettings]) -> None:
    energy = running.task.params["energy"]
    share = 1 - (energy["seconds"] / running.task.expected_seconds if energy else 0)
    results = _time(_part(running, 0, share))
    seconds = {
        metering.Work(entrant.subject, operation, size): statistics.median(
            size / each.repeats[operation, size].rate for each in passes
        )
        for entrant, passes in results.items()
        for operation, size in passes[0].repeats
        if operation != _KEY_SET_UP
    }
    if energy and seconds:
        metering.measure(_part(running, share, 1), seconds)


def _part(running: Running[PacketsSettings], start: float, end: float) -> Running[PacketsSettings]:
    """The same task, whose progress fills only that part of its bar."""
    return replace(running, on_progress=lambda done: running.progress(start + (end - start) * done))


def _time(running: Running[PacketsSettings]) -> dict[Entrant, list[Pass]]:
    settings, fit = running.settings, []
    for name, sizes in running.task.params["sizes"].items():
        with running.isolating(name):
            running.subject(name).check_sealing(sizes)
            fit.append(Entrant(name, tuple(sizes)))
        running.progress(0)

    def measure(entrant: Entrant) -> Pass:
        return time_pass(running.subject(entrant.subject), entrant.sizes, settings.repeat_seconds)

    results = interleave(running, fit, measure, replace(settings.stopping_rule(), in_blocks=True))
    cpu_seconds = wanted_seconds = 0.0
    for entrant, passes in results.items():
        for number, each in enumerate(passes):
            for (operation, size), repeat in each.repeats.items():
                point = {"subject": entrant.subject, "operation": operation, "size_bytes": size}
                running.output.add(REPEATS, **point, **repeat.cells(number))
                cpu_seconds += repeat.total_cpu_seconds
                wanted_seconds += repeat.total_seconds
    running.output.warnings += sharing_warnings(running, cpu_seconds, wanted_seconds)
    return results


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
