"""Repeats measurements in seeded rounds, so that heat and load favour none of them."""

import math
import statistics
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypeVar

import msgspec

from aeslab.errors import InputError
from aeslab.lab.tasks import Running
from aeslab.machine.pauses import watching
from aeslab.settings import SuiteSettings
from aeslab.timing.disturbances import noise_warnings, record_conditions
from aeslab.timing.visits import Visit, failed_earlier, series_of
from aeslab_runs.blocks import VISITS

MAX_REPEATS = 200
MAX_POINTS = 5000

Repeats = Annotated[int, msgspec.Meta(ge=5, le=MAX_REPEATS)]
TimeLimit = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class Point(Hashable, Protocol):
    """One thing to measure. Points of one `group` are compared, so they run back to back."""

    @property
    def subject(self) -> str: ...

    @property
    def group(self) -> Hashable: ...

    @property
    def threads(self) -> int: ...


class Observation(Protocol):
    @property
    def rate(self) -> float: ...


P = TypeVar("P", bound=Point)
T = TypeVar("T", bound=Observation)


@dataclass(frozen=True)
class StoppingRule:
    """Always `repeats` rounds; then more, until the intervals are narrow or time runs out."""

    repeats: int
    max_repeats: int
    width_percent: float = 0
    time_limit_seconds: float = 0

    def for_visit(self, visit: Visit) -> "StoppingRule":
        fewest, most = (len(visit.rounds(each)) for each in (self.repeats, self.max_repeats))
        return StoppingRule(fewest, most, self.width_percent, self.time_limit_seconds / visit.count)

    def expected_seconds(self, round_seconds: float) -> float:
        most = min(self.max_repeats * round_seconds, self.time_limit_seconds)
        return max(self.repeats * round_seconds, most)


class RoundSettings(SuiteSettings, frozen=True, kw_only=True):
    repeats: Repeats = 5
    max_repeats: Repeats = 30
    width_percent: Annotated[float, msgspec.Meta(gt=0, le=100)] = 2.0
    time_limit_seconds: TimeLimit = 0

    def stopping_rule(self) -> StoppingRule:
        most = max(self.repeats, self.max_repeats)
        return StoppingRule(self.repeats, most, self.width_percent, self.time_limit_seconds)


def check_point_count(suite: str, count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{suite} would time {count:,} points; the limit is {MAX_POINTS:,}")


def expected_half_width(logs: Sequence[float], count: int = VISITS) -> float:
    """Of the 95% interval of the mean, once there are `count` values that spread as these do."""
    from scipy.special import stdtrit

    count = max(count, len(logs))
    return float(stdtrit(count - 1, 0.975)) * statistics.stdev(logs) / math.sqrt(count)


def half_width_percent(rates: Sequence[float], count: int = 2) -> float:
    """The same for a geometric mean."""
    if len(rates) < 2:
        return math.inf
    return 100 * math.expm1(expected_half_width(list(map(math.log, rates)), count))


def interleave(
    running: Running[Any],
    points: Sequence[P],
    measure: Callable[[P], T],
    rule: StoppingRule,
    clock: Callable[[], float] | None = None,
    earlier: Mapping[P, Sequence[float]] | None = None,
    needs_more: Callable[[dict[P, list[T]]], Collection[P]] | None = None,
) -> dict[P, list[T]]:
    """Each point's observations in this visit. `earlier` has its best rate in each other one.

    Unless `needs_more` chooses who goes on, a group stops as a whole, so its points stay paired.
    A subject that fails is left out. An observation that a pause fell in is taken again, and its
    time is not charged to the limit.
    """
    visit, failed = Visit.of(running.task), failed_earlier(running)
    points = [point for point in points if point.subject not in failed]

    def width(point: P, seen: Sequence[T]) -> float:
        rates, bests = [each.rate for each in seen], (earlier or {}).get(point)
        return half_width_percent([*bests, max(rates)] if bests else rates, visit.count)

    def still_noisy(results: dict[P, list[T]]) -> list[P]:
        wide = {p.group for p, seen in results.items() if width(p, seen) > rule.width_percent}
        return [point for point in results if point.group in wide]

    with watching() as watch:

        def unpaused(point: P) -> T:
            return watch.take(lambda: measure(point))[0]

        own, goes_on = rule.for_visit(visit), needs_more or still_noisy
        results = _rounds(running, points, unpaused, own, goes_on, clock or watch.clock)
    # Rounds are paired, so none can be left out.
    running.output.warnings += watch.notices(running.task.id, spoiled_are="kept as they were")
    if visit.is_last:
        widths = list(filter(math.isfinite, (width(*each) for each in results.items())))
        series = series_of(running.task)
        running.output.warnings += noise_warnings(series, widths, rule.width_percent)
    return results


def _rounds(
    running: Running[Any],
    points: Sequence[P],
    measure: Callable[[P], T],
    rule: StoppingRule,
    needs_more: Callable[[dict[P, list[T]]], Collection[P]],
    clock: Callable[[], float],
) -> dict[P, list[T]]:
    """A point that stops never restarts, so the index of an observation is its round."""
    results: dict[P, list[T]] = {point: [] for point in points}
    snapshots = [running.lab.machine.conditions()]
    start, seconds_per_point = clock(), 0.0
    for round_number in range(rule.max_repeats):
        wanted = results if round_number < rule.repeats else set(needs_more(results))
        due = [p for p, seen in results.items() if p in wanted and len(seen) == round_number]
        round_start = clock()
        ends_late = round_start - start + len(due) * seconds_per_point > rule.time_limit_seconds
        if not due or (round_number >= rule.repeats and ends_late):
            break
        for done, point in enumerate(_shuffled(running, due, round_number), start=1):
            if point in results:
                _observe(running, point, measure, results)
            rounds_done = round_number + done / len(due)
            running.progress(_fraction_done(rule, rounds_done, clock() - start))
        seconds_per_point = (clock() - round_start) / len(due)
        snapshots.append(running.lab.machine.conditions())
    record_conditions(running, snapshots)
    return results


def _observe(
    running: Running[Any], point: P, measure: Callable[[P], T], results: dict[P, list[T]]
) -> None:
    with running.isolating(point.subject):
        results[point].append(measure(point))
        return
    for sibling in [other for other in results if other.subject == point.subject]:
        del results[sibling]


def _shuffled(running: Running[Any], points: Sequence[P], round_number: int) -> list[P]:
    generator = running.generator("order", round_number)
    by_group: dict[Hashable, list[P]] = {}
    for point in points:
        by_group.setdefault(point.group, []).append(point)
    groups = list(by_group.values())
    ordered = []
    for index in generator.permutation(len(groups)):
        ordered += [groups[index][place] for place in generator.permutation(len(groups[index]))]
    return ordered


def _fraction_done(rule: StoppingRule, rounds_done: float, elapsed: float) -> float:
    return min(1.0, elapsed / max(rule.expected_seconds(elapsed / rounds_done), 1e-9))
