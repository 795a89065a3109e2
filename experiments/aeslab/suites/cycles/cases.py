"""The experiments of Akdemir et al. 2010 and Drucker et al. 2018, as lists of cases."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from aeslab.machine import Machine
from aeslab.machine.processes import Command
from aeslab.subjects import Workload
from aeslab.subjects.base import Direction, KeySchedule
from aeslab.timing.loops import doubling_up_to

Experiment = Literal["cores", "modes", "small", "misalign", "schedule", "streams", "instructions"]

AKDEMIR_BYTES = 32_768
AKDEMIR_CORES = 6
MODE_BYTES = 16_384
MANY_STREAMS = 32
STREAM_BYTES = MODE_BYTES // MANY_STREAMS
SMALL_SIZES = (16, 32, 64, 128, 256, 512)
DRUCKER_SIZES = {"ctr": (512, 8192), "polyval": (4096, 8192, 16_384)}
COUNTED_BYTES = 8192

_DIRECTIONS: tuple[Direction, ...] = ("encrypt", "decrypt")
_SCHEDULES: tuple[KeySchedule, ...] = ("outside", "inside", "on-the-fly")


@dataclass(frozen=True)
class Case:
    """Cases of one `group` differ in one respect, and are compared with its first."""

    group: str
    backend: str
    mode: str = "cbc"
    direction: Direction = "encrypt"
    key_bits: int = 128
    size_bytes: int = AKDEMIR_BYTES
    streams: int = 1
    key_schedule: KeySchedule = "outside"
    misalign: int = 0
    cores: int = 1
    cpus: tuple[int, ...] = ()

    @property
    def experiment(self) -> str:
        return self.group.partition("/")[0]

    @property
    def threads(self) -> int:
        return len(self.cpus) or 1

    @property
    def subject(self) -> str:
        cipher = self.mode if self.mode == "polyval" else f"aes-{self.key_bits}-{self.mode}"
        return f"{cipher}@{self.backend}"

    @property
    def workload(self) -> Workload:
        return Workload(
            self.size_bytes,
            self.direction,
            self.streams,
            self.threads,
            self.cpus,
            self.key_schedule,
            self.misalign,
        )

    def command(self, subcommand: str, machine: Machine) -> Command:
        words = ["--mode", self.mode, "--backend", self.backend, "--key-bits", str(self.key_bits)]
        if subcommand == "count":
            sizes = ("--size", self.size_bytes, "--streams", self.streams)
            return machine.probe("count", *words, *sizes)
        return machine.probe(subcommand, *words, *self.workload.arguments())


@dataclass(frozen=True)
class Scope:
    """`hardware` back ends are narrowest first; `cores` groups hyper-threads."""

    hardware: Sequence[str]
    software: Sequence[str]
    key_bits: Sequence[int]
    cores: Sequence[Sequence[int]]
    usable_cpus: int
    ciphers: Container[str]

    @property
    def preferred(self) -> Sequence[str]:
        """Table code is used only on a CPU without AES instructions."""
        return self.hardware or self.software

    def case(self, group: str) -> Case:
        return Case(group, self.preferred[0], key_bits=self.key_bits[0])


def placements(cores: Sequence[Sequence[int]], usable_cpus: int) -> list[list[Sequence[int]]]:
    """Each is the CPUs to use, by core: one thread to a core, and then hyper-thread pairs."""
    most = min(len(cores), usable_cpus)
    counts = sorted({*doubling_up_to(most), min(most, AKDEMIR_CORES)})
    singles = [[core[:1] for core in cores[:count]] for count in counts]
    pairs = [core[:2] for core in cores if len(core) > 1][: usable_cpus // 2]
    pair_counts = {min(len(pairs), count) for count in (1, AKDEMIR_CORES, len(pairs))} - {0}
    return singles + [pairs[:count] for count in sorted(pair_counts)]


def _cores(scope: Scope) -> Iterator[Case]:
    for direction, bits in product(_DIRECTIONS, (128, 192, 256)):
        case = scope.case(f"cores/{direction}/{bits}")
        case = replace(case, direction=direction, key_bits=bits, key_schedule="inside")
        for used in placements(scope.cores, scope.usable_cpus):
            yield replace(case, cores=len(used), cpus=tuple(cpu for core in used for cpu in core))


def _modes(scope: Scope) -> Iterator[Case]:
    for bits, backend in product(scope.key_bits, [*scope.hardware, *scope.software]):
        case = Case("", backend, key_bits=bits, size_bytes=MODE_BYTES)
        kinds = {
            "cbc": case,
            "cbc-decrypt": replace(case, direction="decrypt"),
            "cbc-streams": replace(case, streams=MANY_STREAMS, size_bytes=STREAM_BYTES),
            "ctr": replace(case, mode="ctr"),
            "gcm": replace(case, mode="gcm"),
        }
        if f"aes-{bits}-gcm-siv" in scope.ciphers:
            kinds["gcm-siv"] = replace(case, mode="gcm-siv")
        if bits == scope.key_bits[0]:
            kinds["polyval"] = replace(case, mode="polyval")
        yield from (replace(each, group=f"modes/{kind}/{bits}") for kind, each in kinds.items())


def _small(scope: Scope) -> Iterator[Case]:
    for direction, size in product(_DIRECTIONS, (AKDEMIR_BYTES, *SMALL_SIZES)):
        case = scope.case(f"small/{direction}")
        yield replace(case, direction=direction, size_bytes=size, key_schedule="inside")


def _misalign(scope: Scope) -> Iterator[Case]:
    narrowest_and_widest = dict.fromkeys((scope.preferred[0], scope.preferred[-1]))
    for backend, direction, offset in product(narrowest_and_widest, _DIRECTIONS, (0, 1, 8)):
        case = scope.case(f"misalign/{backend}/{direction}")
        yield replace(case, backend=backend, direction=direction, misalign=offset)


def _schedule(scope: Scope) -> Iterator[Case]:
    for size, schedule in product((64, AKDEMIR_BYTES), _SCHEDULES):
        yield replace(scope.case(f"schedule/{size}"), size_bytes=size, key_schedule=schedule)


def _streams(scope: Scope) -> Iterator[Case]:
    for backend, streams in product(scope.preferred, doubling_up_to(MANY_STREAMS)):
        case = scope.case(f"streams/{backend}")
        yield replace(case, backend=backend, streams=streams, size_bytes=MODE_BYTES // streams)


def _instructions(scope: Scope) -> Iterator[Case]:
    bits = scope.key_bits[0] if f"aes-{scope.key_bits[0]}-gcm-siv" in scope.ciphers else 256
    works = [(mode, size, 1) for mode, sizes in DRUCKER_SIZES.items() for size in sizes]
    works += [("gcm", COUNTED_BYTES, 1), ("gcm-siv", COUNTED_BYTES, 1)]
    works.append(("cbc", COUNTED_BYTES // MANY_STREAMS, MANY_STREAMS))
    for (mode, size, streams), backend in product(works, scope.hardware):
        group = f"instructions/{mode}/{size}"
        yield Case(group, backend, mode, key_bits=bits, size_bytes=size, streams=streams)


EXPERIMENTS: dict[Experiment, Callable[[Scope], Iterator[Case]]] = {
    "cores": _cores,
    "modes": _modes,
    "small": _small,
    "misalign": _misalign,
    "schedule": _schedule,
    "streams": _streams,
    "instructions": _instructions,
}
