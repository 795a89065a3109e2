"""Finding and reading the recorded machines' meters, whole and with faults."""

import errno
import os
import re
from pathlib import Path

import pytest

from aeslab.errors import UnavailableError
from aeslab.meters import battery, choose_meter, powerstat
from aeslab.meters.base import UnreadableSensorError
from aeslab.meters.recording import SensorError

ORIN = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
NANO = "sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0"
BATTERY = "sys/class/power_supply/BAT0"
RAPL = "sys/devices/virtual/powercap/intel-rapl"
CORE = f"{RAPL}/intel-rapl:0/intel-rapl:0:0"
HWMON = "sys/class/hwmon/hwmon"
GRACE = f"[{HWMON}0]\nname = power_meter\npower1_average = 90000000\npower1_oem_info = "


def choice(machine, name="auto"):
    return choose_meter(name, machine.path("/sys"))


@pytest.fixture
def deny(monkeypatch):
    """Root may read anything, so the kernel's refusal is imitated."""
    really_open = os.open

    def deny_matching(pattern):
        def open_unless_matching(path, *arguments, **options):
            if re.search(pattern, str(path)):
                raise PermissionError(errno.EACCES, "Permission denied")
            return really_open(path, *arguments, **options)

        monkeypatch.setattr(os, "open", open_unless_matching)

    return deny_matching


def opened_by(remedy):
    return {Path(word.strip("'")) for word in remedy.partition("chmod g+r ")[2].split()}


@pytest.mark.parametrize(
    ("name", "changes", "asked", "scope", "watts"),
    [
        ("orin", "", "auto", "module", 6),
        ("nano", "", "auto", "module", 3),
        ("pi5", "", "auto", "pmic-rails", 0.33 + 0.36 + 0.24 + 1.8 + 0.1),
        ("laptop", "", "battery", "system", 6),
        (None, f"{GRACE}Grace Power Socket 0", "auto", "package+dram", 90),
    ],
)
def test_each_machine_has_its_meter_and_scope(recorded, name, changes, asked, scope, watts):
    meter = choice(recorded(name, changes), asked).meter
    assert (meter.scope, meter.watts()) == (scope, pytest.approx(watts))


@pytest.mark.parametrize(
    ("name", "changes", "asked"),
    [
        ("orin", f"{ORIN}/curr1_input = !EAGAIN", "auto"),
        ("orin", f"{ORIN}/in{{1,2,3}}_label = !EAGAIN", "auto"),
        # Without its input, the other rails would add up to under half of the power.
        ("orin", f"{ORIN}/in1_label = !EAGAIN", "auto"),
        ("nano", f"{NANO}/rail_name_0 = !EAGAIN", "auto"),
        ("laptop", f"{RAPL}/intel-rapl:0/name = !EAGAIN", "rapl"),
        ("laptop", f"{RAPL}/intel-rapl:0/energy_uj = !EAGAIN", "rapl"),
        ("laptop", f"{BATTERY}/status = !EAGAIN", "battery"),
        ("laptop", f"{BATTERY}/type = !EAGAIN", "battery"),
        (None, f"{GRACE}!EAGAIN", "auto"),
    ],
)
def test_a_sensor_with_an_unreadable_file_is_no_estimate(recorded, name, changes, asked):
    with pytest.raises(UnreadableSensorError, match=r"is present, but .* temporarily unavailable"):
        choice(recorded(name, changes), asked)


@pytest.mark.parametrize(
    ("name", "asked", "file", "fault"),
    [
        ("orin", "auto", f"{ORIN}/in1_input", "the sensor could not be read"),
        ("laptop", "rapl", f"{RAPL}/intel-rapl:0/energy_uj", "the sensor could not be read"),
        ("laptop", "battery", f"{BATTERY}/status", "status could not be read"),
    ],
)
def test_eagain_during_a_run_is_a_fault_of_that_reading(recorded, name, asked, file, fault):
    machine = recorded(name)
    meter = choice(machine, asked).meter
    machine.write(f"{file} = !EAGAIN")
    with pytest.raises(SensorError, match=fault):
        meter.read()


@pytest.mark.parametrize(
    ("name", "folder", "needed"),
    [
        ("orin", ORIN, ["in1_label", "in2_label", "in3_label", "in1_input", "curr1_input"]),
        ("nano", NANO, ["rail_name_0", "rail_name_1", "rail_name_2", "in_power0_input"]),
    ],
)
def test_forbidden_labels_get_one_fix_for_all_that_is_needed(recorded, deny, name, folder, needed):
    machine = recorded(name)
    deny("_label$|rail_name")
    with pytest.raises(UnreadableSensorError, match="permission to read") as raised:
        choice(machine)
    assert opened_by(raised.value.remedy) >= {machine.path(f"{folder}/{file}") for file in needed}


def test_an_ina3221_without_labels_is_no_estimate(recorded):
    machine = recorded("orin")
    for label in machine.path(ORIN).glob("*_label"):
        label.unlink()
    with pytest.raises(UnreadableSensorError, match="no labels"):
        choice(machine)


def test_a_rail_without_a_label_is_not_left_out_of_a_sum(recorded):
    machine = recorded("orin")
    machine.path(f"{ORIN}/in1_label").unlink()
    with pytest.raises(UnreadableSensorError, match="curr1_input shows a current but has no label"):
        choice(machine)


def test_a_closed_driver_folder_is_no_estimate(recorded, monkeypatch):
    machine = recorded(None, "sys/bus/i2c/drivers/ina3221x/uevent =")
    assert choice(machine).meter is None
    monkeypatch.setattr("os.access", lambda path, mode: False)
    with pytest.raises(UnreadableSensorError, match=r"chmod g\+rx \S+ina3221x"):
        choice(machine)


def test_the_fix_for_rapl_names_every_zone(recorded, deny):
    machine = recorded("laptop")
    deny("energy_uj")
    [error] = choice(machine).unreadable
    assert opened_by(error.remedy) == set(machine.root.rglob("energy_uj"))
    assert len(opened_by(error.remedy)) == 5


def test_dies_are_summed_without_an_mmio_copy_of_their_package(recorded):
    dies = f"[{RAPL}]\nintel-rapl:0/name = package-0-die-0\nintel-rapl:1/name = package-0-die-1"
    machine = recorded("laptop", f"{dies}\nintel-rapl:1/energy_uj = 7000000")
    assert choice(machine).meter.read() == [81, 7]


@pytest.mark.parametrize(
    ("changes", "source"),
    [
        ("", "battery"),
        ("sys/class/power_supply/AC/online = 1", "mains"),
        (f"{BATTERY}/status = Charging", "mains"),
        (f"{BATTERY}/status = Not charging", "mains"),
    ],
)
def test_a_usb_c_port_that_is_online_is_not_the_mains(recorded, changes, source):
    assert battery.power_source(recorded("laptop", changes).path("/sys")) == source


def test_a_real_battery_is_given_time_for_its_firmware_to_update(recorded, monkeypatch):
    monkeypatch.setattr(battery, "is_simulated", lambda path: False)
    assert choice(recorded("laptop"), "battery").meter.update_seconds == 5


@pytest.mark.parametrize("driver", ["ina226", "scmi_sensors"])
def test_a_rail_of_unknown_wiring_is_named_and_read_only_on_request(recorded, driver):
    machine = recorded(None, f"[{HWMON}0]\nname = {driver}\npower1_input = 4250000")
    assert choice(machine).meter is None
    assert f"({driver}: power1), which --meter rail reads" in choice(machine).why_none
    meter = choice(machine, "rail").meter
    assert (meter.name, meter.scope, meter.watts()) == ("rail", "rail", 4.25)
    machine.write(f"[{HWMON}1]\nname = {driver}\npower1_input = 1000000")
    with pytest.raises(UnavailableError, match="not summed"):
        choice(machine, "rail")


def test_altras_counters_are_for_root_and_get_the_fix(recorded, deny):
    cores = "energy1_label = Core Energy 000\nenergy2_label = Core Energy 001"
    machine = recorded(None, f"[{HWMON}0]\nname = altra_hwmon\n{cores}\nenergy{{1,2}}_input = 5")
    deny("_input")
    with pytest.raises(UnreadableSensorError) as raised:
        choice(machine)
    assert opened_by(raised.value.remedy) == set(machine.root.rglob("energy*_input"))


@pytest.fixture
def laptop_with_powerstat(recorded, monkeypatch):
    machine = recorded("laptop", "usr/bin/powerstat = #!/bin/sh")
    monkeypatch.setattr(powerstat, "SYS", machine.path("/sys"))
    return machine


@pytest.mark.parametrize(
    ("meter", "changes", "cause"),
    [
        ("powerstat", f"{BATTERY}/current_now = -500000", "6.0 W, but .* two-minute average"),
        ("powerstat", f"{BATTERY}/power_now = 6000000", "6.0 W, but .* print 12.0 W"),
        ("powerstat-rapl", f"{CORE}/energy_uj = 0", "core reads 0"),
        ("powerstat-rapl", f"{CORE}/energy_uj = !EAGAIN", "intel-rapl:0:0/energy_uj could not"),
        ("powerstat-rapl", f"{RAPL}/intel-rapl:0/name = package-0-die-0", "dies cannot be told"),
    ],
)
def test_powerstat_is_refused_where_it_would_misread(laptop_with_powerstat, meter, changes, cause):
    with pytest.raises(UnreadableSensorError, match=cause):
        choice(laptop_with_powerstat.write(changes), meter)


def test_powerstat_is_refused_while_only_the_packages_are_open(laptop_with_powerstat, deny):
    deny(r":\d:\d/energy_uj")
    assert choice(laptop_with_powerstat, "rapl").meter.read() == [81]
    with pytest.raises(UnreadableSensorError) as raised:
        choice(laptop_with_powerstat, "powerstat-rapl")
    assert laptop_with_powerstat.path(f"{CORE}/energy_uj") in opened_by(raised.value.remedy)


@pytest.mark.parametrize(
    ("printed", "joules"),
    [
        ([6] * 5 + [12] * 5 + [6] * 5, [30, 60, 30]),
        # The battery updates just after powerstat has read it.
        ([6] * 6 + [12] * 5 + [6] * 4, [30, 54, 36]),
        ([9.4] * 5 + [8.6] * 5 + [9.4] * 5, [None] * 3),
        ([6] * 5 + [12] * 3 + [24] * 2 + [24] + [6] * 4, [30, None, None]),
    ],
)
def test_powerstats_rows_are_checked_against_the_battery(laptop_with_powerstat, printed, joules):
    meter = choice(laptop_with_powerstat, "powerstat").meter
    recording = powerstat.PowerstatRecording(False, meter.direct)
    recording.add_line("Time User Watts", 0)
    true_watts = [6] * 5 + [12] * 5 + [6] * 5
    for second, (true, watts) in enumerate(zip(true_watts, printed, strict=True), 1):
        laptop_with_powerstat.write(f"{BATTERY}/current_now = {true * 1_000_000 // 12}")
        recording.add_line(f"09:36:{second:02} 1.0 {watts:.2f}", second)
    readings = [recording.between(start, start + 5) for start in (0, 5, 10)]
    assert [reading.joules for reading in readings] == joules
    assert all(each.joules or "powerstat disagreed" in each.fault for each in readings)
