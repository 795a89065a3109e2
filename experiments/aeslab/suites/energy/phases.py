"""Holds one load, or none, and notes when and under what conditions."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aeslab.errors import AeslabError
from aeslab.machine import Machine
from aeslab.machine.conditions import Conditions
from aeslab.machine.processes import thread_pool
from aeslab.machine.throttling import judge_throttling
from aeslab.meters.battery import power_source
from aeslab.meters.external import parse_watts
from aeslab.suites.energy.loads import NO_WORK, Load
from aeslab.suites.energy.settings import Timing
from aeslab.timing.timed_loop import Sample
from aeslab_runs.signals import signals_deferred

_GUIDED_BURST_SECONDS = 0.25
_MAX_ATTEMPTS = 5


@dataclass(frozen=True)
class HostState:
    conditions: Conditions
    power_source: str


def observe(machine: Machine, root: Path) -> HostState:
    # A chosen root may hold nothing but the sensor.
    cpu_root = root if (root / "devices/system/cpu").is_dir() else None
    return HostState(machine.conditions(cpu_root), power_source(root))


def disturbances(before: HostState, after: HostState, own_cpu: float) -> dict[str, Any]:
    old, new = before.conditions, after.conditions
    busy = new.rise("busy_cpu_seconds", old)
    steady = before.power_source == after.power_source
    return {
        "foreign_cpu_seconds": None if busy is None else round(max(0.0, busy - own_cpu), 2),
        "throttle_events": new.rise("throttle_events", old),
        "throttling": judge_throttling([old, new], loaded=own_cpu > 0).state,
        "frequency_mhz": new.frequency_mhz,
        "temperature_celsius": new.temperature_celsius,
        "power_source": after.power_source if steady else "changed",
    }


@dataclass
class Phase:
    """Times are on the monotonic clock; adding `unix_offset` gives the wall clock's."""

    load: Load | None
    start: float = field(default_factory=time.monotonic)
    unix_offset: float = field(default_factory=lambda: time.time() - time.monotonic())
    end: float = 0.0
    window: tuple[float, float] = (0.0, 0.0)
    work: dict[str, Any] = field(default_factory=lambda: NO_WORK)
    samples: Sequence[Sample] = ()
    paused: bool = False
    typed_watts: float | None = None
    disturbances: dict[str, Any] = field(default_factory=dict)

    @property
    def cpu_seconds(self) -> float:
        return sum(sample.cpu_seconds for sample in self.samples)

    def close(self, samples: Sequence[Sample]) -> None:
        self.end, self.samples = time.monotonic(), samples

    def place_window(self, timing: Timing) -> None:
        """A work window is a run of whole samples, so its bytes are counted, not interpolated."""
        # There are 200 for each second, which is too many to keep for a whole round.
        samples, self.samples = self.samples, ()
        opens = self.start + timing.settle_seconds
        if self.load is None:
            self.window = (opens, self.end - timing.tail_seconds)
            return
        closes = samples[-1].start_seconds + samples[-1].seconds - timing.tail_seconds
        inside = [sample for sample in samples if opens <= sample.start_seconds < closes]
        if self.paused:
            inside = list(samples)
        if not inside:
            raise AeslabError("one call takes longer than a window: raise energy.window_seconds")
        self.window = (inside[0].start_seconds, inside[-1].start_seconds + inside[-1].seconds)
        self.work = self.load.cells(inside)


def hold(load: Load | None, timing: Timing) -> Phase:
    phase = Phase(load)
    if load is None:
        time.sleep(timing.phase_seconds)
    phase.close(load.loop.run(timing.phase_seconds) if load else [])
    return phase


def hold_and_ask(load: Load | None, timing: Timing, ask: Callable[[str], str]) -> Phase:
    """The load stays on until the answer has been typed."""
    phase, answered = Phase(load), threading.Event()

    def work() -> list[Sample]:
        samples: list[Sample] = []
        while load is not None and not answered.is_set():
            samples += load.loop.run(_GUIDED_BURST_SECONDS)
        return samples

    with thread_pool(1) as pool:
        try:
            with signals_deferred():
                working = pool.submit(work)
            time.sleep(timing.phase_seconds)
            with signals_deferred():
                load_failed = working.done() and working.exception()
            if not load_failed:
                phase.typed_watts = _ask_for_watts(load, ask)
        finally:
            answered.set()
    phase.close(working.result())
    return phase


def _ask_for_watts(load: Load | None, ask: Callable[[str], str]) -> float | None:
    state = "Idle"
    if load is not None:
        work = load.workload
        state = f"{load.subject} ({work.direction}, {work.size_bytes} B, threads: {work.threads})"
    question = f"{state}. What does the meter show? Volts and amps, watts, or skip:"
    for _ in range(_MAX_ATTEMPTS):
        answer = ask(question)
        if answer.lower() == "skip":
            return None
        if (watts := parse_watts(answer)) is not None:
            return watts
        question = f"{answer[:40]!r} is not a reading. Type one like 5.1 V 450 mA, or 2.3 W:"
    return None
