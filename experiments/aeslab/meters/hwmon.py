"""Server sensors under hwmon. Only known drivers count: GPUs and disks appear there too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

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
    read_label,
)


@dataclass(frozen=True)
class _Driver:
    """`wanted` matches the channels that add up to the whole, with none counted twice."""

    names: tuple[str, ...]
    files: str
    wanted: str
    scope: Scope = "package"


class _Channel(NamedTuple):
    driver: str
    label: str
    file: Path


_DRIVERS = (
    _Driver(("amd_energy", "zenergy"), "energy*_input", r"Esocket\d+"),
    _Driver(("power_meter",), "power*_average", r"Grace Power Socket \d+", "package+dram"),
    _Driver(("apm_xgene",), "power*_input", r"CPU power|IO power"),
    _Driver(("smpro", "smpro_hwmon"), "power[12]_input", r".*"),
    _Driver(("altra_hwmon",), "energy*_input", r"Core Energy \d+", "cores"),
)
# These meter whatever the board's maker wired them to, which may be a GPU or one USB port.
_ANY_RAIL = _Driver(
    ("ina219", "ina220", "ina226", "ina230", "ina231", "ina238", "ina260", "scmi_sensors"),
    "power*_input",
    r".*",
    "rail",
)


def find(root: Path) -> Meter:
    for driver in _DRIVERS:
        if channels := list(_channels(root, driver)):
            return _meter(driver, channels)
    if rails := list(_channels(root, _ANY_RAIL)):
        hint = ", which --meter rail reads" if len(rails) == 1 else ""
        raise NoSensorError(f"hwmon has only rails of unknown wiring ({_named(rails)}){hint}")
    raise NoSensorError("no known hwmon power sensor")


def find_rail(root: Path) -> Meter:
    """Only on request, since only the user knows whether the CPU is behind it."""
    rails = list(_channels(root, _ANY_RAIL))
    if not rails:
        raise NoSensorError("no INA2xx or SCMI power sensor")
    if len(rails) > 1:
        raise NoSensorError(
            f"several rails ({_named(rails)}) may contain one another, so they are not summed",
            "log the one that feeds the CPU, and use --meter external",
        )
    return replace(_meter(_ANY_RAIL, rails), name="rail")


def _channels(root: Path, driver: _Driver) -> Iterator[_Channel]:
    for device in sorted(root.glob("class/hwmon/hwmon*")):
        # The ACPI power meter kept its files under device/ before Linux 6.15.
        folders = (device, device / "device")
        name = read_value(device / "name") or read_value(folders[1] / "name")
        if name not in driver.names:
            continue
        files = sorted(device.glob(driver.files)) or sorted(folders[1].glob(driver.files))
        for file in files:
            channel = file.name.partition("_")[0]
            label_files = (file.with_name(f"{channel}_{end}") for end in ("label", "oem_info"))
            labels = (read_label(f"the {name} sensor", each, files) for each in label_files)
            label = next(filter(None, labels), channel)
            if re.fullmatch(driver.wanted, label):
                yield _Channel(name, label, file)


def _named(channels: list[_Channel]) -> str:
    labels = [channel.label for channel in channels]
    summed = " + ".join(labels) if len(labels) <= 4 else f"{len(labels)} channels"
    return f"{channels[0].driver}: {summed}"


def _meter(driver: _Driver, channels: list[_Channel]) -> Meter:
    files = [channel.file for channel in channels]
    check_readable(f"the {channels[0].driver} sensor", files)
    description = f"hwmon {_named(channels)}"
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
        rails=tuple(Rail(label, (file,), 1e-6) for _, label, file in channels),
    )
