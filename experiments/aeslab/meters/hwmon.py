"""Server sensors under hwmon. Only known drivers count: GPUs and disks appear there too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aeslab.machine.sysfs import read_integer, read_value
from aeslab.meters.base import (
    Counter,
    CounterMeter,
    Meter,
    NoSensorError,
    Rail,
    RailMeter,
    Scope,
    check_readable,
    is_simulated,
)


@dataclass(frozen=True)
class _Driver:
    """`wanted` matches the channels that add up to the whole, with none counted twice."""

    names: tuple[str, ...]
    files: str
    wanted: str
    scope: Scope = "package"


_DRIVERS = (
    _Driver(("amd_energy", "zenergy"), "energy*_input", r"Esocket\d+"),
    _Driver(("power_meter",), "power*_average", r"Grace Power Socket \d+"),
    _Driver(("apm_xgene",), "power*_input", r"CPU power|IO power"),
    _Driver(("smpro", "smpro_hwmon"), "power[12]_input", r".*"),
    _Driver(("altra_hwmon",), "energy*_input", r"Core Energy \d+", "cores"),
)


def find(root: Path) -> Meter:
    for driver in _DRIVERS:
        if channels := list(_channels(root, driver)):
            return _meter(driver, channels)
    raise NoSensorError("no known hwmon power sensor")


def _channels(root: Path, driver: _Driver) -> Iterator[tuple[str, Path]]:
    for device in sorted(root.glob("class/hwmon/hwmon*")):
        # The ACPI power meter kept its files under device/ before Linux 6.15.
        folders = (device, device / "device")
        if not any(read_value(folder / "name") in driver.names for folder in folders):
            continue
        for file in sorted(device.glob(driver.files)) or sorted(folders[1].glob(driver.files)):
            channel = file.name.partition("_")[0]
            labels = (read_value(file.with_name(f"{channel}_{e}")) for e in ("label", "oem_info"))
            label = next(filter(None, labels), channel)
            if re.fullmatch(driver.wanted, label):
                yield label, file


def _meter(driver: _Driver, channels: list[tuple[str, Path]]) -> Meter:
    files = [file for _, file in channels]
    check_readable(f"the {driver.names[0]} sensor", files)
    labels = [label for label, _ in channels]
    summed = " + ".join(labels) if len(labels) <= 4 else f"{len(labels)} channels"
    description = f"hwmon {driver.names[0]}: {summed}"
    # Reading many files takes longer, so it is done less often.
    poll_seconds = max(0.1, len(files) / 40)
    if driver.files.startswith("energy"):
        return CounterMeter(
            name="hwmon",
            scope=driver.scope,
            description=description,
            update_seconds=0.001,
            window_seconds=5.0,
            poll_seconds=poll_seconds,
            simulated=is_simulated(files[0]),
            counters=tuple(map(Counter, files)),
        )
    averaged_ms = read_integer(files[0].with_name(f"{files[0].name}_interval"))
    return RailMeter(
        name="hwmon",
        scope=driver.scope,
        description=description,
        update_seconds=averaged_ms / 1000 if averaged_ms else 1.0,
        window_seconds=30.0,
        poll_seconds=poll_seconds,
        lag_seconds=(averaged_ms or 0) / 1000,
        simulated=is_simulated(files[0]),
        rails=tuple(Rail(label, (file,), 1e-6) for label, file in channels),
    )
