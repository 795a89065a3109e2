"""Repeats measurements in seeded rounds, so that heat and load favour none of them."""

import math
import statistics
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypeVar

import msgspec

from aeslab.errors import InputError
from aeslab.lab.tasks import Running
from aeslab.machine.pauses import watching
from aeslab.settings import SuiteSettings
from aeslab.timing.disturbances import noise_warnings, record_conditions
from aeslab_runs.blocks import block_count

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
    in_blocks: bool = False
    """Intervals are over the best round of each block."""

    def width(self, seen: Sequence[Observation]) -> float:
        rates = [each.rate for each in seen]
        count = block_count(len(rates)) if self.in_blocks else len(rates)
        return half_width_percent([max(rates[block::count]) for block in range(count)])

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


def half_width_percent(rates: Sequence[float]) -> float:
    """Of the 95% interval of the geometric mean."""
    from scipy.special import stdtrit

    error = statistics.stdev(map(math.log, rates)) / math.sqrt(len(rates))
    return 100 * math.expm1(float(stdtrit(len(rates) - 1, 0.975)) * error)


def interleave(
    running: Running[Any],
    points: Sequence[P],
    measure: Callable[[P], T],
    rule: StoppingRule,
    clock: Callable[[], float] | None = None,
) -> dict[P, list[T]]:
    """Each point's observations, where the index is the round.

    A group stops as a whole, which keeps its points paired. A subject that fails is left out.
    An observation that a pause fell in is taken again, and its time is not charged to the limit.
    """
    with watching() as watch:

        def unpaused(point: P) -> T:
            return watch.take(lambda: measure(point))[0]

        results = _rounds(running, points, unpaused, rule, clock or watch.clock)
    # Rounds are paired, so none can be left out.
    running.output.warnings += watch.notices(running.task.id, spoiled_are="kept as they were")
    widths = [rule.width(seen) for seen in results.values()]
    running.output.warnings += noise_warnings(running.task.id, widths, rule.width_percent)
    return results


def _rounds(
    running: Running[Any],
    points: Sequence[P],
    measure: Callable[[P], T],
    rule: StoppingRule,
    clock: Callable[[], float],
) -> dict[P, list[T]]:
    results: dict[P, list[T]] = {point: [] for point in points}
    snapshots = [running.lab.machine.conditions()]
    start, seconds_per_point = clock(), 0.0
    for round_number in range(rule.max_repeats):
        due = list(results) if round_number < rule.repeats else _still_noisy(results, rule)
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


def _still_noisy(results: dict[P, list[T]], rule: StoppingRule) -> list[P]:
    """The groups with an interval that is still too wide. A group that stops never restarts."""
    wide = {point.group for point, seen in results.items() if rule.width(seen) > rule.width_percent}
    return [point for point in results if point.group in wide]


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
