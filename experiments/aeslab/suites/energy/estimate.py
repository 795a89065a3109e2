"""With no meter, takes the CPU time that each load needs, from which energy is estimated."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from aeslab.machine.pauses import watching
from aeslab.subjects import Workload
from aeslab.subjects.base import Direction
from aeslab.suites.base import Running
from aeslab.suites.energy.loads import shuffled, start_loads
from aeslab.suites.energy.settings import EnergySettings
from aeslab.suites.energy.tables import CPU_TIMES, SETUP
from aeslab.timing.loops import SHARED_TABLE, loop_name
from aeslab.timing.visits import stored_rows
from aeslab_runs.blocks import VISITS

_SHORTEST_SLICE_SECONDS = 0.01


def measure_cpu_time(running: Running[EnergySettings]) -> None:
    rounds, planned = running.settings.rounds, running.task.params["loads"]
    left = [load for load in planned if not _take_from_speed(running, *load)]
    task = replace(running.task, params=running.task.params | {"loads": left})
    with watching() as watch, ExitStack() as stack:
        deadline = watch.clock() + running.settings.estimate_seconds * len(left) / len(planned)
        loads = start_loads(replace(running, task=task), stack)
        share = (deadline - watch.clock()) / max(1, rounds * len(loads))
        slice_seconds = max(_SHORTEST_SLICE_SECONDS, share)
        for number in range(1, rounds + 1):
            working = []
            for load in shuffled(running, loads, number):
                with running.isolating(load.subject):
                    samples, paused = watch.take(partial(load.loop.run, slice_seconds))
                    seconds = round(sum(sample.seconds for sample in samples), 6)
                    cells = load.cells(samples)
                    if not paused:
                        running.output.add(CPU_TIMES, round=number, **cells, seconds=seconds)
                    working.append(load)
            loads = [load for load in loads if load in working]
            running.progress(number / rounds)
    running.output.warnings += watch.notices(running.task.id)
    known = {"meter": "none", "description": running.task.params["why"], "simulated": False}
    running.output.add(SETUP, **{**dict.fromkeys(SETUP.columns), **known})


def _take_from_speed(
    running: Running[EnergySettings], subject: str, direction: Direction, size: int, threads: int
) -> bool:
    """If the speed suite timed the load in every visit, the best repeat of each is a round."""
    name = loop_name(subject, Workload(size, direction, threads=threads))
    rows = [row for row in stored_rows(running, SHARED_TABLE) if row["loop"] == name]
    rows.sort(key=lambda row: row["bytes"] / row["seconds"])
    bests = {row["visit"]: row for row in rows}
    if len(bests) < VISITS:
        return False
    for visit, row in sorted(bests.items()):
        busy_cpus = row["total_cpu_seconds"] / row["total_seconds"]
        work = {"subject": subject, "direction": direction, "size_bytes": size, "threads": threads}
        sample = {"bytes": row["bytes"], "seconds": row["seconds"]}
        cpu_seconds = round(busy_cpus * row["seconds"], 9)
        running.output.add(CPU_TIMES, round=visit + 1, **work, **sample, cpu_seconds=cpu_seconds)
    return True
