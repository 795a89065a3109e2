"""What else the machine was doing while we measured: load, steal, heat and clock policy."""

import time
from dataclasses import dataclass
from pathlib import Path

from aeslab.machine.sysfs import read_integer, read_value

# The unit of /proc/stat, on every architecture that Linux still supports but Alpha.
_USER_HZ = 100


@dataclass(frozen=True)
class Conditions:
    """A snapshot. The counters are cumulative. None means the host does not say."""

    monotonic_seconds: float
    busy_cpu_seconds: float | None
    steal_cpu_seconds: float | None
    throttle_events: int | None
    load_average: float | None
    temperature_celsius: float | None
    frequency_mhz: float | None
    governor: str | None
    turbo: bool | None

    def rise(self, counter: str, earlier: "Conditions") -> float | None:
        old, new = getattr(earlier, counter), getattr(self, counter)
        return None if old is None or new is None else new - old


def read_conditions(sys_root: Path, proc_root: Path, cpu: int) -> Conditions:
    """The frequency and the governor are those of `cpu`."""
    cpus = sys_root / "devices/system/cpu"
    policy = cpus / f"cpu{cpu}/cpufreq"
    busy, steal = _cpu_seconds(proc_root)
    throttles = _integers(cpus, "cpu[0-9]*/thermal_throttle/*_throttle_count")
    millidegrees = _integers(sys_root, "class/thermal/thermal_zone*/temp")
    kilohertz = read_integer(policy / "scaling_cur_freq")
    load = (read_value(proc_root / "loadavg") or "").split()
    return Conditions(
        monotonic_seconds=time.monotonic(),
        busy_cpu_seconds=busy,
        steal_cpu_seconds=steal,
        throttle_events=sum(throttles) if throttles else None,
        load_average=float(load[0]) if load else None,
        temperature_celsius=max(millidegrees) / 1000 if millidegrees else None,
        frequency_mhz=kilohertz / 1000 if kilohertz else None,
        governor=read_value(policy / "scaling_governor"),
        turbo=_turbo(cpus),
    )


def _cpu_seconds(proc_root: Path) -> tuple[float | None, float | None]:
    """Busy and stolen time of all CPUs together, from the first line of /proc/stat."""
    cells = (read_value(proc_root / "stat") or "").partition("\n")[0].split()[1:9]
    if len(cells) < 8:
        return None, None
    user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, cells)
    return (user + nice + system + irq + softirq) / _USER_HZ, steal / _USER_HZ


def _turbo(cpus: Path) -> bool | None:
    if (disabled := read_integer(cpus / "intel_pstate/no_turbo")) is not None:
        return not disabled
    boost = read_integer(cpus / "cpufreq/boost")
    return None if boost is None else bool(boost)


def _integers(folder: Path, pattern: str) -> list[int]:
    return [value for value in map(read_integer, folder.glob(pattern)) if value is not None]
