"""With no meter, takes the CPU time that each load needs, from which energy is estimated."""

import time
from contextlib import ExitStack

from aeslab.suites.base import Running
from aeslab.suites.energy.loads import shuffled, start_loads
from aeslab.suites.energy.settings import EnergySettings
from aeslab.suites.energy.tables import CPU_TIMES, SETUP

_SHORTEST_SLICE_SECONDS = 0.01


def measure_cpu_time(running: Running[EnergySettings]) -> None:
    deadline = time.monotonic() + running.settings.estimate_seconds
    rounds = running.settings.rounds
    with ExitStack() as stack:
        loads = start_loads(running, stack)
        share = (deadline - time.monotonic()) / max(1, rounds * len(loads))
        for number in range(1, rounds + 1):
            working = []
            for load in shuffled(running, loads, number):
                with running.isolating(load.subject):
                    samples = load.loop.run(max(_SHORTEST_SLICE_SECONDS, share))
                    seconds = round(sum(sample.seconds for sample in samples), 6)
                    cells = load.cells(samples)
                    running.output.add(CPU_TIMES, round=number, **cells, seconds=seconds)
                    working.append(load)
            loads = [load for load in loads if load in working]
            running.progress(number / rounds)
    known = {"meter": "none", "description": running.task.params["why"], "simulated": False}
    running.output.add(SETUP, **{**dict.fromkeys(SETUP.columns), **known})
