"""Reads the CPU's temperature, and what the kernel and the firmware do about it."""

import re
from contextlib import suppress
from pathlib import Path

from aeslab.errors import AeslabError
from aeslab.machine.processes import Command, capture
from aeslab.machine.sysfs import read_integer, read_value

# Nearest to the cores first. Any other zone is of another part, or is a constant, as the 100 °C
# of a Jetson's PMIC-Die is.
_CPU_SENSORS = (r"^(?!.*gpu).*(cpu|core|cluster|pkg|k10temp|zenpower)", r"soc|xgene|acpitz", r"^$")
# Only these are read, since reading a disk's sensor can wake the disk.
_CPU_HWMON_DRIVERS = ("coretemp", "k10temp", "zenpower", "apm_xgene")
_PLAUSIBLE_MILLIDEGREES = range(-60_000, 150_000)
# Those that slow the CPU. Fans, screens and GPUs are cooling devices too.
_CPU_COOLING = r"cpufreq|^processor$|powerclamp|^(thermal-)?idle-|cpu.*(balanced|throttle)"


def cpu_celsius(sys_root: Path) -> float | None:
    names = {
        zone / "temp": (read_value(zone / "type") or "").lower()
        for zone in sys_root.glob("class/thermal/thermal_zone*")
    }
    for device in sys_root.glob("class/hwmon/hwmon*"):
        if (driver := read_value(device / "name") or "") in _CPU_HWMON_DRIVERS:
            names[device / "temp1_input"] = driver
    for pattern in _CPU_SENSORS:
        if files := [file for file, name in names.items() if re.search(pattern, name)]:
            known = [value for value in map(read_integer, files) if value is not None]
            return max((n / 1000 for n in known if n in _PLAUSIBLE_MILLIDEGREES), default=None)
    return None


def throttle_events(sys_root: Path) -> int | None:
    """Intel's counters. The sum of only some could not be compared with another snapshot's."""
    files = sys_root.glob("devices/system/cpu/cpu[0-9]*/thermal_throttle/*_throttle_count")
    counts = list(map(read_integer, files))
    return None if not counts or None in counts else sum(filter(None, counts))


def cooling_state(sys_root: Path) -> int | None:
    """The deepest step that a cooling device has taken; 0 is full speed."""
    states = [
        read_integer(device / "cur_state")
        for device in sys_root.glob("class/thermal/cooling_device*")
        if re.search(_CPU_COOLING, read_value(device / "type") or "", re.IGNORECASE)
        # A virtual machine lists its processors, with no step that they could take.
        and read_integer(device / "max_state") != 0
    ]
    return max((max(0, state) for state in states if state is not None), default=None)


def firmware_flags(sys_root: Path, vcgencmd: Command | None) -> int | None:
    """A Raspberry Pi's. The program comes first: the file is deprecated, and forgets in 2 s."""
    if vcgencmd is not None:
        with suppress(AeslabError):
            answer = capture(vcgencmd.with_arguments("get_throttled"), timeout=5).stdout
            if found := re.search(rb"throttled=(0x[0-9a-f]+)", answer):
                return int(found[1], 16)
    files = sys_root.glob("devices/platform/soc*/*firmware/get_throttled")
    return next((read_integer(file, 16) for file in files), None)
