"""The INA3221 monitors of NVIDIA Jetson modules, in the layouts before and after JetPack 5."""

from collections.abc import Iterator
from pathlib import Path

from aeslab.machine.sysfs import read_integer, read_value
from aeslab.meters.base import Meter, NoSensorError, Rail, RailMeter, check_readable, is_simulated

# Where a board has one of these, every other rail is fed from it.
_INPUT_RAILS = ("VDD_IN", "POM_5V_IN")
# Not connected, or already inside VIN_SYS_5V0.
_LEFT_OUT = ("NC", "VDDQ_VDD2_1V8AO")


def find(root: Path) -> Meter:
    rails = [*_hwmon_rails(root), *_iio_rails(root)]
    inputs = [rail for rail in rails if rail.label in _INPUT_RAILS]
    rails = inputs[:1] or [rail for rail in rails if rail.label not in _LEFT_OUT]
    if not rails:
        raise NoSensorError("no INA3221")
    files = [file for rail in rails for file in rail.files]
    check_readable("the INA3221", files)
    update_ms = read_integer(files[0].with_name("update_interval")) or 0
    return RailMeter(
        name="jetson",
        scope="module",
        description=f"INA3221 {' + '.join(rail.label for rail in rails)}",
        update_seconds=max(0.2, update_ms / 1000),
        window_seconds=30.0,
        poll_seconds=0.2,
        simulated=is_simulated(files[0]),
        rails=tuple(rails),
    )


def _hwmon_rails(root: Path) -> Iterator[Rail]:
    """Millivolts and milliamps. Channels above 3 are shunt voltages and their sum."""
    devices = sorted(root.glob("bus/i2c/drivers/ina3221/*/hwmon/hwmon*")) or [
        device
        for device in sorted(root.glob("class/hwmon/hwmon*"))
        if read_value(device / "name") == "ina3221"
    ]
    for device in devices:
        for channel in (1, 2, 3):
            if label := read_value(device / f"in{channel}_label"):
                files = (device / f"in{channel}_input", device / f"curr{channel}_input")
                yield Rail(label, files, 1e-6)


def _iio_rails(root: Path) -> Iterator[Rail]:
    """Milliwatts. Some releases keep even the names from other users."""
    names = sorted(root.glob("bus/i2c/drivers/ina3221x/*/iio:device*/rail_name_[0-2]"))
    powers = [name.with_name(f"in_power{name.name[-1]}_input") for name in names]
    labels = [read_value(name) for name in names]
    if None in labels:
        check_readable("the INA3221", powers + names)
    for label, power in zip(labels, powers, strict=True):
        if label:
            yield Rail(label, (power,), 1e-3)
