"""The work whose energy is measured: one warmed-up timed loop for each subject and workload."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from aeslab.subjects import Workload
from aeslab.suites.base import Running
from aeslab.suites.energy.settings import EnergySettings
from aeslab.timing.timed_loop import Sample, TimedLoop, timed_loop

NO_WORK = dict.fromkeys(("subject", "direction", "size_bytes", "threads", "bytes", "cpu_seconds"))


@dataclass(frozen=True)
class Load:
    subject: str
    workload: Workload
    loop: TimedLoop

    def cells(self, samples: Sequence[Sample]) -> dict[str, Any]:
        return {
            "subject": self.subject,
            "direction": self.workload.direction,
            "size_bytes": self.workload.size_bytes,
            "threads": self.workload.threads,
            "bytes": sum(sample.bytes for sample in samples),
            "cpu_seconds": round(sum(sample.cpu_seconds for sample in samples), 6),
        }


def start_loads(running: Running[EnergySettings], stack: ExitStack) -> list[Load]:
    """All start before anything is metered, and then sleep until it is their turn."""
    loads, broken = [], set()
    packets = running.task.params.get("packets", False)
    for name, direction, size, threads in running.task.params["loads"]:
        if name in broken:
            continue
        broken.add(name)
        with running.isolating(name):
            workload = Workload(size, direction, threads=threads, packets=packets)
            command = running.subject(name).bench_command(workload)
            loop = stack.enter_context(timed_loop(command, cycles=False))
            loads.append(Load(name, workload, loop))
            broken.remove(name)
    return loads


def shuffled(running: Running[EnergySettings], loads: Sequence[Load], number: int) -> list[Load]:
    return [loads[index] for index in running.generator("order", number).permutation(len(loads))]
