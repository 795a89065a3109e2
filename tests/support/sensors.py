"""Sysfs trees of the boards that the meters support, and made-up energy runs."""

from aeslab.suites.energy.tables import SETUP, WINDOWS
from support.runs import make_run

RAPL_RANGE = 262_143_328_850
TABLE, HARDWARE = "aes-256-cbc@table", "aes-256-cbc@aesni"
SUBJECTS = {
    TABLE: {"cipher": "aes-256-cbc", "role": "table"},
    HARDWARE: {"cipher": "aes-256-cbc", "role": "hardware"},
}
# AbdAllah et al.: watts and MB/s.
PAPER_IDLE_WATTS, PAPER_LOADS = 5.19, {TABLE: (7.37, 110.07), HARDWARE: (7.31, 931.52)}
START = 1_773_478_800.0


def write_files(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        partial = folder / f".{name}"
        partial.write_text(f"{value}\n")
        partial.replace(folder / name)
    return folder


def rapl_zone(root, zone, name, joules=1000, range_uj=RAPL_RANGE):
    """`zone` is such as intel-rapl:0 or intel-rapl:0:1; it is linked as the kernel links it."""
    kind, *numbers = zone.split(":")
    parent = [f"{kind}:{numbers[0]}"] if len(numbers) > 1 else []
    folder = root.joinpath("devices/virtual/powercap", kind, *parent, zone)
    write_files(folder, name=name, energy_uj=round(joules * 1e6), max_energy_range_uj=range_uj)
    listed = write_files(root / "class/powercap")
    (listed / zone).symlink_to(folder)
    (folder / "subsystem").symlink_to(listed)
    return folder


def hwmon(root, number, name, **files):
    return write_files(root / f"class/hwmon/hwmon{number}", name=name, **files)


def ina3221(root, address, **milliwatts):
    """JetPack 5 and later, at 5 V, with the shunt channels that must be left out."""
    files = {"name": "ina3221", "in4_input": 400, "in7_label": "sum of shunt voltages"}
    files |= {"in7_input": 9000, "curr4_input": 5000, "update_interval": 1}
    for channel, (label, power) in enumerate(milliwatts.items(), 1):
        files |= {f"in{channel}_label": label, f"in{channel}_input": 5000}
        files[f"curr{channel}_input"] = power // 5
    return write_files(root / f"bus/i2c/drivers/ina3221/{address}/hwmon/hwmon3", **files)


def ina3221x(root, address, **milliwatts):
    """JetPack 4 and earlier."""
    files = {}
    for channel, (label, power) in enumerate(milliwatts.items()):
        files |= {f"rail_name_{channel}": label, f"in_power{channel}_input": power}
    return write_files(root / f"bus/i2c/drivers/ina3221x/{address}/iio:device0", **files)


def supply(root, name, **files):
    return write_files(root / "class/power_supply" / name, **files)


def windows(rounds=3, loads=PAPER_LOADS, disturb=lambda second: 0.0, pause=lambda: 0.0):
    """Rows of 10 s windows in phases of 14 s. `disturb` adds watts, given the time."""
    rows, now = [], START
    for number in range(1, rounds + 1):
        order = [None]
        for subject in list(loads)[:: -1 if number % 2 else 1]:
            order += [subject, None]
        for position, subject in enumerate(order):
            watts, speed = loads.get(subject, (PAPER_IDLE_WATTS, None))
            settle = 3 + (0 if subject else pause())
            row = dict.fromkeys(WINDOWS.columns) | {
                "round": number,
                "position": position,
                "start_unix_seconds": round(now + settle, 4),
                "seconds": 10,
                "joules": 10 * (watts + disturb(now - START)),
                "updates": 100,
                "phase_start_unix_seconds": now,
                "phase_seconds": settle + 11,
            }
            if subject:
                row |= {"subject": subject, "direction": "encrypt", "size_bytes": 1024}
                row |= {"threads": 1, "bytes": round(speed * 1e7), "cpu_seconds": 10}
            rows.append(row)
            now += settle + 11
    return rows


def energy_run(
    folder,
    rows,
    meter="rapl",
    scope="package",
    seen_update_seconds=0.1,
    description=None,
    more_tables=(),
    **fields,
):
    setup = dict.fromkeys(SETUP.columns) | {"round": 1, "meter": meter, "scope": scope}
    setup |= {"description": description or meter, "simulated": 0}
    setup |= {"seen_update_seconds": seen_update_seconds}
    tables = [(SETUP, [setup]), (WINDOWS, rows), *more_tables]
    return make_run(folder, "energy", tables, **{"subjects": SUBJECTS, **fields})
