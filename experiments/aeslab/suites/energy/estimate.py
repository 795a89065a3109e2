"""With no meter, takes the CPU time that each load needs, from which energy is estimated."""

from contextlib import ExitStack
from functools import partial

from aeslab.machine.pauses import watching
from aeslab.suites.base import Running
from aeslab.suites.energy.loads import shuffled, start_loads
from aeslab.suites.energy.settings import EnergySettings
from aeslab.suites.energy.tables import CPU_TIMES, SETUP

_SHORTEST_SLICE_SECONDS = 0.01


def measure_cpu_time(running: Running[EnergySettings]) -> None:
    rounds = running.settings.rounds
    with watching() as watch, ExitStack() as stack:
        deadline = watch.clock() + running.settings.estimate_seconds
        loads = start_loads(running, stack)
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
