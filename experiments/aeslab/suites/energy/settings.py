"""The energy suite's settings, and the window lengths that follow from them and the meter."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, cast

from msgspec import Meta, field

from aeslab.errors import InputError
from aeslab.meters import check_name
from aeslab.meters.base import Meter
from aeslab.settings import Profile, SubjectNames, SuiteSettings
from aeslab.subjects.base import Direction, Workload

Size = Annotated[int, Meta(ge=16, le=1 << 26)]
Threads = Annotated[int, Meta(ge=1, le=1024)] | Literal["all"]

# A budget may cut windows to this share of the protocol's length, and no further.
SHORTEST_SHARE = 0.2
_SETTLING_SHARE = 0.1


class EnergySettings(SuiteSettings, frozen=True, kw_only=True):
    meter: str = "auto"
    meters: Annotated[dict[str, str], Meta(max_length=64)] = field(default_factory=dict)
    sysfs_root: Path | None = None
    directions: Annotated[tuple[Direction, ...], Meta(min_length=1, max_length=2)] = ("encrypt",)
    sizes: Annotated[tuple[Size, ...], Meta(min_length=1, max_length=16)] = (1024,)
    threads: Annotated[tuple[Threads, ...], Meta(min_length=1, max_length=16)] = (1,)
    every_combination: bool = True
    extra_subjects: SubjectNames = ()
    rounds: Annotated[int, Meta(ge=1, le=1000)] = 5
    window_seconds: Annotated[float, Meta(ge=0.1, le=1200)] | None = None
    settle_seconds: Annotated[float, Meta(ge=0, le=1200)] | None = None
    warm_up_seconds: Annotated[float, Meta(ge=0, le=1200)] = 5.0
    budget_seconds: Annotated[float, Meta(ge=1, le=1e6)] = 115.0
    estimate_seconds: Annotated[float, Meta(ge=0.1, le=600)] = 3.0

    def __post_init__(self) -> None:
        try:
            for meter in (self.meter, *self.meters.values()):
                check_name(meter)
        except InputError as error:
            raise ValueError(str(error)) from error


def energy_settings(profile: Profile) -> EnergySettings:
    return cast(EnergySettings, profile.suites["energy"])


@dataclass(frozen=True)
class Timing:
    """One phase holds one load: it settles, the window is metered, and the meter catches up."""

    settle_seconds: float
    window_seconds: float
    tail_seconds: float

    @property
    def phase_seconds(self) -> float:
        return self.settle_seconds + self.window_seconds + self.tail_seconds


def workloads(settings: EnergySettings, cpus: int) -> list[Workload]:
    """Without `every_combination`: the first of each list, and each other value on its own."""
    threads = [cpus if count == "all" else count for count in settings.threads]
    first = (settings.sizes[0], settings.directions[0], threads[0])
    chosen = []
    for point in itertools.product(settings.sizes, settings.directions, threads):
        changes = sum(value != usual for value, usual in zip(point, first, strict=True))
        if settings.every_combination or changes <= 1:
            size, direction, count = point
            chosen.append(Workload(size, direction, threads=count))
    return list(dict.fromkeys(chosen))


def timing_for(meter: Meter, settings: EnergySettings, load_count: int) -> Timing:
    window = settings.window_seconds
    if window is None:
        phases = settings.rounds * (2 * load_count + 1)
        affordable = settings.budget_seconds / phases / (1 + _SETTLING_SHARE)
        shortest = SHORTEST_SHARE * meter.window_seconds
        window = round(min(meter.window_seconds, max(shortest, affordable)), 1)
    window = max(window, 2 * meter.update_seconds)
    settle = settings.settle_seconds
    if settle is None:
        settle = settling_seconds(meter, window)
    return Timing(max(settle, meter.response_seconds), window, meter.tail_seconds)


def settling_seconds(meter: Meter, window_seconds: float) -> float:
    # A sensor that lags is averaging, often over much longer than its stated interval.
    share = _SETTLING_SHARE * (3 if meter.lag_seconds else 1)
    slowest = max(meter.update_seconds, meter.response_seconds)
    return round(max(1.5 * slowest, share * window_seconds), 3)
