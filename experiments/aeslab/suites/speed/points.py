"""Chooses what the speed suite times."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from aeslab.errors import InputError
from aeslab.subjects import Subject, Workload, why_not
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
    def workload(self) -> Workload:
        return Workload(self.size_bytes, self.direction, threads=self.threads)

    @property
    def group(self) -> Workload:
        return self.workload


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
    """Refuses sizes that the user chose; a default size that does not fit is only skipped."""
    block = subject.cipher.block_bytes
    unfit = [size for size in sizes if not subject.takes(size)]
    # No default size is whole blocks of 6 or 12 bytes. Such a cipher is timed in CTR.
    has_none = len(unfit) == len(sizes) and not subject.family
    asked = [size for size in unfit if size not in STANDARD_SIZES or has_none]
    if asked:
        raise InputError(
            f"{key}: {subject.name} cannot take {asked[0]} bytes, which is not a whole number of"
            f" {block}-byte blocks"
        )


def points_of(subject: Subject, loads: Sequence[Workload]) -> tuple[list[SpeedPoint], list[Skip]]:
    """A point for each load that the subject can do, and a skip for each of the others."""
    points, skips = [], []
    for load in loads:
        if refusal := why_not(subject.bench_command, load):
            skips.append(Skip("speed", refusal.reason, refusal.remedy, subject.name))
        else:
            points.append(SpeedPoint(subject.name, load.direction, load.size_bytes, load.threads))
    return points, skips
