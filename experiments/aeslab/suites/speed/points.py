"""Chooses what the speed suite times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from aeslab.errors import InputError
from aeslab.subjects import Subject, Workload
from aeslab.subjects.base import Direction
from aeslab.suites.speed.settings import STANDARD_SIZES, SpeedSettings
from aeslab.timing.loops import doubling_up_to
from aeslab_runs import Skip

MAX_BUFFER_BYTES = 2**29


@dataclass(frozen=True)
class SpeedPoint:
    subject: str
    direction: Direction
    size_bytes: int
    threads: int = 1

    @property
    def group(self) -> Workload:
        return Workload(self.size_bytes, self.direction, threads=self.threads)


def workloads(settings: SpeedSettings, cpus: int) -> list[Workload]:
    """Every size at every thread count that fits; with `scaling`, more threads at the largest."""
    largest = max(settings.sizes)
    if largest * max(settings.threads) > MAX_BUFFER_BYTES:
        raise InputError(
            f"speed.sizes times speed.threads is past the limit of {MAX_BUFFER_BYTES:,} bytes"
        )
    shapes = {(n, size) for n, size in product(settings.threads, settings.sizes) if n <= cpus}
    if settings.scaling:
        most = min(cpus, MAX_BUFFER_BYTES // largest)
        shapes |= {(threads, largest) for threads in doubling_up_to(most)}
    return [
        Workload(size, direction, threads=threads)
        for direction in dict.fromkeys(settings.directions)
        for threads, size in sorted(shapes)
    ]


def check_sizes(subject: Subject, sizes: Sequence[int], key: str) -> None:
    """A standard size that an unusual block does not divide was not the user's request."""
    block = subject.cipher.block_bytes
    unfit = [size for size in sizes if size % block]
    asked = [size for size in unfit if size not in STANDARD_SIZES or len(unfit) == len(sizes)]
    if asked:
        raise InputError(
            f"{key}: {subject.name} cannot take {asked[0]} bytes, which is not a whole number of"
            f" {block}-byte blocks"
        )


def points_of(subject: Subject, loads: Sequence[Workload]) -> Iterator[SpeedPoint | Skip]:
    for load in loads:
        if reason := subject.why_not_time(load):
            yield Skip("speed", reason, subject=subject.name)
        else:
            yield SpeedPoint(subject.name, load.direction, load.size_bytes, load.threads)
