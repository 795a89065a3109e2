"""Each board's sensor tree gives the right watts. test_known_bugs.py has the other trees."""

import errno
import os
from pathlib import Path

import pytest

from aeslab.errors import InputError, UnavailableError
from aeslab.machine.sysfs import SYS
from aeslab.meters import base, choose_meter, pmic
from aeslab.meters.external import parse_watts
from aeslab.meters.powerstat import PowerstatRecording
from aeslab.meters.recording import SensorError
from support.sensors import hwmon, ina3221, ina3221x, rapl_zone, supply, write_files

PI_5 = """\
   3V7_WL_SW_A current(0)=0.00000000A
     3V3_SYS_A current(1)=0.06245952A
    VDD_CORE_A current(7)=10.87674000A
   3V7_WL_SW_V volt(8)=3.70000000V
     3V3_SYS_V volt(9)=3.30632200V
    VDD_CORE_V volt(15)=0.89745940V
       EXT5V_V volt(24)=5.06788000V
"""


def found(root, name="auto"):
    return choose_meter(name, root).meter


def vcgencmd(folder, monkeypatch, answer):
    write_files(folder, vcgencmd=f"#!/bin/sh\ncat <<'END'\n{answer}\nEND")
    (folder / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def test_two_sockets_are_summed_and_dram_is_kept_apart(tmp_path):
    for socket in (0, 1):
        rapl_zone(tmp_path, f"intel-rapl:{socket}", f"package-{socket}", 100 + socket)
        rapl_zone(tmp_path, f"intel-rapl:{socket}:0", "dram", 7)
    meter = found(tmp_path)
    assert (meter.read(), meter.memory.read()) == ([100, 101], [7, 7])
    assert (meter.scope, meter.window_seconds, meter.simulated) == ("package", 5, True)


def test_an_mmio_zone_serves_where_it_is_the_only_one(tmp_path):
    rapl_zone(tmp_path, "intel-rapl-mmio:0", "package-0", 42)
    assert found(tmp_path).read() == [42]


def test_the_kernels_own_files_are_not_called_simulated():
    assert not base.is_simulated(Path("/sys/devices/system/cpu/online"))


def test_orin_nano_is_its_input_rail(tmp_path):
    ina3221(tmp_path, "1-0040", VDD_IN=6000, VDD_CPU_GPU_CV=2000, VDD_SOC=1500)
    assert found(tmp_path).watts() == pytest.approx(6)
    assert found(tmp_path, "hwmon").scope == "module"


def test_agx_xavier_is_all_six_rails(tmp_path):
    ina3221x(tmp_path, "1-0040", GPU=100, CPU=2000, SOC=1500)
    ina3221x(tmp_path, "1-0041", CV=10, VDDRQ=300, SYS5V=2500)
    assert found(tmp_path).watts() == pytest.approx(6.41)


def test_agx_orin_leaves_out_the_rail_inside_another(tmp_path):
    ina3221(tmp_path, "1-0040", VDD_GPU_SOC=3150, VDD_CPU_CV=14310, VIN_SYS_5V0=4970)
    ina3221(tmp_path, "1-0041", NC=500, VDDQ_VDD2_1V8AO=1090)
    assert found(tmp_path).watts() == pytest.approx(22.43)


@pytest.mark.parametrize("driver", ["amd_energy", "zenergy"])
def test_amd_energy_is_its_sockets(tmp_path, driver):
    hwmon(tmp_path, 0, "amdgpu", power1_average=200_000_000, energy1_input=5)
    cores = {"energy1_label": "Ecore000", "energy1_input": 4_000_000}
    hwmon(tmp_path, 7, driver, **cores, energy2_label="Esocket0", energy2_input=9_000_000)
    assert found(tmp_path).read() == [9]


def test_altra_is_cpu_and_io(tmp_path):
    cpu = {"power1_label": "CPU power", "power1_input": 16_280_000}
    hwmon(tmp_path, 1, "apm_xgene", **cpu, power2_label="IO power", power2_input=31_900_000)
    assert found(tmp_path).watts() == pytest.approx(48.18)


def test_altra_core_counters_declare_their_narrower_scope(tmp_path):
    hwmon(tmp_path, 1, "altra_hwmon", energy1_label="Core Energy 000", energy1_input=3_000_000)
    assert (found(tmp_path).scope, found(tmp_path).read()) == ("cores", [3])


def test_smpro_is_core_and_soc(tmp_path):
    hwmon(tmp_path, 1, "smpro", **{f"power{n}_input": n * 10_000_000 for n in range(1, 6)})
    assert found(tmp_path).watts() == pytest.approx(30)


@pytest.mark.parametrize("layout", ["device", "."])
def test_grace_is_its_sockets_in_either_layout(tmp_path, layout):
    parts = {"Grace Power Socket 0": 90, "CPU Power Socket 0": 60, "Module Power Socket 0": 400}
    for number, (label, watts) in enumerate({**parts, "Grace Power Socket 1": 80}.items()):
        write_files(
            hwmon(tmp_path, number, "power_meter") / layout,
            power1_oem_info=label,
            power1_average=watts * 10**6,
            power1_average_interval=50,
        )
    assert (found(tmp_path).watts(), found(tmp_path).update_seconds) == (pytest.approx(170), 0.05)


def test_pi_5_pairs_rails_by_name(tmp_path, monkeypatch):
    vcgencmd(tmp_path / "bin", monkeypatch, PI_5)
    assert found(tmp_path).watts() == pytest.approx(10.87674 * 0.8974594 + 0.06245952 * 3.306322)
    assert pmic.sum_of_rails(PI_5[:120]) is None


def test_a_pi_without_access_names_the_group(tmp_path, monkeypatch):
    vcgencmd(tmp_path / "bin", monkeypatch, "Can't open device file: /dev/vcio")
    with pytest.raises(base.UnreadableSensorError, match="usermod -aG video"):
        found(tmp_path)


def test_an_older_pi_has_no_sensor(tmp_path, monkeypatch):
    vcgencmd(tmp_path / "bin", monkeypatch, 'error=1 error_msg="Command not registered"')
    assert found(tmp_path) is None


def test_batteries_are_summed_without_the_mouse(tmp_path):
    draining = {"type": "Battery", "status": "Discharging", "voltage_now": 12_000_000}
    supply(tmp_path, "BAT0", **draining, power_now=5_000_000, current_now=416_000)
    supply(tmp_path, "BAT1", **draining, current_now=-250_000)
    supply(tmp_path, "hidpp_battery_0", **draining, scope="Device", power_now=900_000)
    supply(tmp_path, "AC", type="Mains", online=0)
    meter = found(tmp_path)
    assert (meter.watts(), meter.scope, meter.window_seconds) == (pytest.approx(8), "system", 60)
    supply(tmp_path, "AC", online=1)
    with pytest.raises(SensorError, match="power source changed"):
        meter.watts()
    with pytest.raises(UnavailableError, match="unplug"):
        found(tmp_path, "battery")


def test_a_forbidden_sensor_is_named_when_another_is_used(tmp_path, monkeypatch):
    rapl_zone(tmp_path, "intel-rapl:0", "package-0")
    supply(tmp_path, "BAT0", type="Battery", status="Discharging", power_now=5_000_000)

    def read_sensor(path):
        if path.name == "energy_uj":
            raise PermissionError(errno.EACCES, "Permission denied")
        return path.read_text()

    monkeypatch.setattr(base, "read_sensor", read_sensor)
    choice = choose_meter("auto", tmp_path)
    assert choice.meter.name == "battery"
    assert "RAPL is present" in choice.unreadable[0].reason


def test_bad_names_and_roots_are_refused(tmp_path):
    with pytest.raises(InputError, match="did you mean rapl"):
        found(tmp_path, "rappl")
    with pytest.raises(InputError, match="not a folder"):
        found(tmp_path / "absent")
    with pytest.raises(UnavailableError, match="no RAPL"):
        found(tmp_path, "rapl")


@pytest.mark.parametrize(
    ("name", "by_package", "watts"),
    [
        ("battery-idle.txt", False, 5.20),
        ("battery-busy-interrupted.txt", False, 10.02),
        ("battery-not-root-interrupted.txt", False, 5.01),
        ("rapl-busy-domains.txt", True, 10.11),
        ("rapl-busy-domains-v0.04.06.txt", True, 10.11),
        ("no-sensor-z-flag.txt", False, None),
    ],
)
def test_real_powerstat_output(shared, name, by_package, watts):
    recording = PowerstatRecording(by_package)
    for second, line in enumerate((shared / "energy/powerstat" / name).read_text().splitlines()):
        recording.add_line(line, second)
    start, end = recording.steps[0].start, recording.steps[-1].end
    joules = recording.between(start, end).joules
    assert (joules and joules / (end - start)) == pytest.approx(watts, abs=0.02)


@pytest.mark.parametrize(
    ("answer", "watts"),
    [
        ("2.3", 2.3),
        ("2,3 W", 2.3),
        ("2300mW", 2.3),
        ("5 0.4", 2),
        ("5,0 0,4", 2),
        ("5.0, 0.4", 2),
        ("5V400mA", 2),
        ("400 mA 5 V", 2),
        ("5 V", None),
        ("5 V 2 W", None),
        ("0", None),
        ("-2", None),
        ("nan", None),
        ("", None),
    ],
)
def test_typed_readings(answer, watts):
    assert parse_watts(answer) == pytest.approx(watts)


def test_a_containers_powercap_mount_serves_rapl_alone(tmp_path, monkeypatch):
    rapl_zone(tmp_path, "intel-rapl:0", "package-0")
    monkeypatch.setattr("aeslab.meters.rapl.HOST_SYS", tmp_path)
    assert choose_meter("rapl", SYS).meter.counters[0].path.is_relative_to(tmp_path)
    (tmp_path / "chosen").mkdir()
    assert choose_meter("auto", tmp_path / "chosen").meter is None
