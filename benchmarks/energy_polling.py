"""The share of a core that polling takes, for each sysfs meter.

The sensors are ordinary files, so this is our cost alone. A real driver adds its own.
"""

import tempfile
import time
from pathlib import Path

from aeslab.meters import choose_meter

SECONDS = 5
TARGET_PERCENT = 1.0
_INA3221 = "bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon3"
SENSORS: dict[str, dict[str, dict[str, object]]] = {
    "rapl": {
        f"class/powercap/intel-rapl:{socket}": {
            "name": f"package-{socket}",
            "energy_uj": 10**9,
            "max_energy_range_uj": 262_143_328_850,
        }
        for socket in range(2)
    },
    "jetson": {
        _INA3221: {"name": "ina3221", "in1_label": "VDD_IN", "in1_input": 5000, "curr1_input": 900}
    },
    "battery": {
        "class/power_supply/BAT0": {
            "type": "Battery",
            "status": "Discharging",
            "power_now": 5_000_000,
        }
    },
}


def polling_percent(name: str, root: Path) -> float:
    for folder, files in SENSORS[name].items():
        (root / folder).mkdir(parents=True)
        for file, value in files.items():
            (root / folder / file).write_text(f"{value}\n")
    meter = choose_meter(name, root).meter
    assert meter is not None
    with meter.recording():
        start = time.process_time()
        time.sleep(SECONDS)
        return 100 * (time.process_time() - start) / SECONDS


def main() -> None:
    for name in SENSORS:
        with tempfile.TemporaryDirectory() as root:
            percent = polling_percent(name, Path(root))
        result = "met" if percent < TARGET_PERCENT else "missed"
        print(f"{name:<8} {percent:.2f}% of a core; target under {TARGET_PERCENT:g}%: {result}")


if __name__ == "__main__":
    main()
