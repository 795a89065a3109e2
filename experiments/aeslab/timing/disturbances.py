"""Records what else the machine did during a timing task, and warns where that matters."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from aeslab.lab.tasks import Running
from aeslab.machine.conditions import Conditions
from aeslab.machine.throttling import judge_throttling
from aeslab_runs import Notice, Table

NOISY_PERCENT = 5
STEAL_SHARE = 0.02
MIN_CPU_SHARE = 0.9
# /proc/stat counts in hundredths of a second, so a tick or two prove nothing.
_MIN_STOLEN_SECONDS = 0.05

THROTTLING_NOT_CHECKED = Notice(
    "throttling-not-checked",
    "Throttling was not checked: this host shows no throttle counter, cooling device, firmware"
    " flag, or clock with a temperature.",
    "Run natively on bare metal, or watch the CPU's clock from outside.",
)


def conditions_table(suite: str) -> Table:
    """A snapshot before the first round, and one after each. `throttling` covers all so far."""
    return Table(
        f"{suite}_conditions",
        {
            "task": str,
            "rounds_done": int,
            "monotonic_seconds": float,
            "busy_cpu_seconds": float,
            "steal_cpu_seconds": float,
            "throttle_events": int,
            "load_average": float,
            "temperature_celsius": float,
            "frequency_mhz": float,
            "governor": str,
            "turbo": int,
            "frequency_limit_mhz": float,
            "cooling_state": int,
            "firmware_flags": int,
            "throttling": str,
        },
    )


def record_conditions(running: Running[Any], snapshots: Sequence[Conditions]) -> None:
    table = conditions_table(running.task.suite)
    for rounds_done, snapshot in enumerate(snapshots):
        cells = {
            name: round(value, 3) if isinstance(value, float) else value
            for name, value in asdict(snapshot).items()
        }
        cells["throttling"] = judge_throttling(snapshots[: rounds_done + 1]).state
        running.output.add(table, task=running.task.name, rounds_done=rounds_done, **cells)
    running.output.warnings += condition_warnings(running.task.id, *snapshots)


def condition_warnings(task: str, *snapshots: Conditions) -> Iterator[Notice]:
    before, after = snapshots[0], snapshots[-1]
    stolen = after.rise("steal_cpu_seconds", before) or 0
    busy = after.rise("busy_cpu_seconds", before) or 0
    if stolen >= _MIN_STOLEN_SECONDS and stolen > STEAL_SHARE * (busy + stolen):
        yield Notice(
            "timing-steal",
            f"During {task}, the hypervisor took {stolen / (busy + stolen):.0%} of the CPU time.",
            "Use a dedicated machine, or repeat the run when its neighbours are quiet.",
        )
    throttling = judge_throttling(snapshots)
    if throttling.signs:
        yield Notice(
            "timing-throttled",
            f"During {task}, the CPU was throttled: {'; '.join(throttling.signs)}.",
            "Let the machine cool, check its cooling and power supply, and repeat the run.",
        )
    elif not throttling.checked_by:
        yield THROTTLING_NOT_CHECKED


def noise_warnings(task: str, widths: Sequence[float], target_percent: float) -> Iterator[Notice]:
    """`widths` are the half-widths of the points' intervals, in percent."""
    limit = max(NOISY_PERCENT, target_percent)
    if wide := [width for width in widths if width > limit]:
        yield Notice(
            "timing-noisy",
            f"In {task}, {len(wide)} of {len(widths)} intervals are wider than ±{limit:g}%"
            f" (up to ±{max(wide):.0f}%).",
            "Stop other programs, or allow more repeats with a longer time limit.",
        )


def sharing_warnings(
    running: Running[Any], cpu_seconds: float, wanted_seconds: float
) -> Iterator[Notice]:
    """`wanted_seconds` is wall time multiplied by threads."""
    if cpu_seconds < MIN_CPU_SHARE * wanted_seconds:
        load = running.lab.machine.conditions().load_average
        yield Notice(
            "timing-shared-cpu",
            f"In {running.task.id}, the timed work had its CPUs for only"
            f" {cpu_seconds / wanted_seconds:.0%} of the time"
            + ("." if load is None else f" (load average {load:.1f})."),
            "Stop other programs, and lift any CPU limit on the container.",
        )
