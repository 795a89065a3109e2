"""Faults that were reported against other energy tools, each with the project and its number."""

import errno
import shutil
from types import SimpleNamespace

import pytest

from aeslab.lab import Lab
from aeslab.meters import base, choose_meter, recording
from aeslab.meters.powerstat import Columns
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from support.sensors import hwmon, ina3221x, rapl_zone, supply, write_files


@pytest.fixture
def record(monkeypatch):
    """Polls a meter once after each change, on a clock that the test sets."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(recording, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def run(root, change, values_at):
        meter = choose_meter("auto", root).meter
        object.__setattr__(meter, "poll_seconds", 3600)
        with meter.recording() as recorded:
            for clock.now, value in values_at:
                change(value)
                recorded.mark()
        return recorded

    return run


def counter(root, range_joules=20):
    zone = rapl_zone(root, "intel-rapl:0", "package-0", 0, range_joules * 10**6)
    return lambda joules: write_files(zone, energy_uj=round(joules % range_joules * 1e6))


def energy_plan(root):
    return plan_run(
        Lab(load_profile("smoke", {"energy": {"sysfs_root": str(root)}}), 1), ["energy"]
    )


def test_energibridge_17_a_wrap_is_not_negative_energy(tmp_path, record):
    recorded = record(tmp_path, counter(tmp_path), [(1, 15), (2, 30)])
    assert recorded.between(1, 2).joules == pytest.approx(15)


def test_zeus_91_several_wraps_in_a_window_are_all_counted(tmp_path, record):
    recorded = record(tmp_path, counter(tmp_path), [(n / 10, 1.5 * n) for n in range(1, 101)])
    assert recorded.between(0, 10).joules == pytest.approx(150)


def test_zeus_91_a_pause_that_could_hide_a_wrap_spoils_the_window(tmp_path, record):
    recorded = record(tmp_path, counter(tmp_path), [(1, 15), (4, 60), (5, 75)])
    assert recorded.between(0, 4) == (
        None,
        "the counter may have wrapped between two readings",
        None,
    )
    assert recorded.between(4, 5).joules == pytest.approx(15)


def test_scaphandre_373_a_container_mask_is_not_zero_watts(tmp_path):
    rapl_zone(tmp_path, "intel-rapl:0", "package-0")
    shutil.rmtree(tmp_path / "devices/virtual/powercap/intel-rapl")
    plan = energy_plan(tmp_path)
    [skip] = [skip for skip in plan.skipped if skip.suite == "energy"]
    assert not plan.tasks
    assert "container hides it" in skip.reason
    assert "--mount type=bind" in skip.remedy


def test_codecarbon_950_nested_zones_and_the_mmio_copy_are_not_summed(tmp_path):
    rapl_zone(tmp_path, "intel-rapl:0", "package-0", 3.78)
    rapl_zone(tmp_path, "intel-rapl:0:0", "core", 0.84)
    rapl_zone(tmp_path, "intel-rapl:0:1", "uncore", 0.21)
    rapl_zone(tmp_path, "intel-rapl:1", "psys", 9.61)
    rapl_zone(tmp_path, "intel-rapl-mmio:0", "package-0", 3.77)
    assert choose_meter("auto", tmp_path).meter.read() == [3.78]


@pytest.mark.parametrize(("second_die", "counted"), [(6800.01, [6800]), (912, [6800, 912])])
def test_codecarbon_1274_mirrored_dies_count_once(tmp_path, second_die, counted):
    rapl_zone(tmp_path, "intel-rapl:0", "package-0-die-0", 6800)
    rapl_zone(tmp_path, "intel-rapl:1", "package-0-die-1", second_die)
    assert choose_meter("auto", tmp_path).meter.read() == counted


def test_codecarbon_304_permission_denied_gives_the_fix_and_no_figure(tmp_path, monkeypatch):
    zone = rapl_zone(tmp_path, "intel-rapl:0", "package-0")

    def deny(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(base, "read_sensor", deny)
    plan = energy_plan(tmp_path)
    [skip] = [skip for skip in plan.skipped if skip.suite == "energy"]
    assert not plan.tasks
    assert "RAPL is present, but permission" in skip.reason
    assert f"chmod g+r {zone}/energy_uj" in skip.remedy


def test_codecarbon_117_a_brief_sample_is_never_extrapolated(tmp_path, record):
    recorded = record(
        tmp_path, counter(tmp_path, 1000), [(0.01, 0.001), (9.99, 200), (10, 200.001)]
    )
    assert recorded.between(0, 10).joules == pytest.approx(200.001)
    assert recorded.between(0, 11).joules is None


def test_green_metrics_1129_the_step_across_a_windows_end_is_not_lost(tmp_path, record):
    recorded = record(tmp_path, counter(tmp_path, 1000), [(1, 10), (2, 20), (3, 50)])
    assert recorded.between(0.5, 2.5).joules == pytest.approx(5 + 10 + 15)
    assert recorded.between(0, 2.5).joules + recorded.between(2.5, 3).joules == pytest.approx(50)


def test_powerstat_17_the_watts_column_with_its_summed_domains_is_not_used():
    columns = Columns("Time User Watts core pkg-0 dram psys pkg-1 pkg-0", by_package=True)
    assert columns.watts("09:55:49 49.7 64.00 5.00 10.00 2.00 30.00 7.00 10.00") == 17


def test_jetson_stats_51_the_input_rail_is_not_added_to_its_parts(tmp_path):
    ina3221x(tmp_path, "6-0040", POM_5V_IN=3000, POM_5V_GPU=100, POM_5V_CPU=1200)
    assert choose_meter("auto", tmp_path).meter.watts() == pytest.approx(3)


def test_a_counter_that_goes_backwards_spoils_that_window_only(tmp_path, record):
    readings = [(1, 110), (2, 120), (3, 115), (4, 125)]
    recorded = record(tmp_path, counter(tmp_path, 262_143), readings)
    assert recorded.between(2, 3).fault == "the counter went backwards"
    assert [recorded.between(n, n + 1).joules for n in (1, 2, 3)] == [10, None, 10]


def test_a_counter_without_a_range_may_not_decrease(tmp_path, record):
    folder = hwmon(tmp_path, 0, "zenergy", energy1_label="Esocket0", energy1_input=9_000_000)
    recorded = record(tmp_path, lambda value: write_files(folder, energy1_input=value), [(1, 5)])
    assert recorded.between(0, 1).fault == "the counter went backwards"


def test_a_sensor_that_disappears_spoils_that_window_only(tmp_path, record):
    battery = supply(tmp_path, "BAT0", type="Battery", status="Discharging", power_now=4_000_000)

    def change(watts):
        (battery / "power_now").unlink(missing_ok=True)
        if watts is not None:
            write_files(battery, power_now=watts * 10**6)

    recorded = record(tmp_path, change, [(1, 6), (2, None), (3, 5), (4, 5), (5, 0)])
    assert recorded.between(0, 1).joules == pytest.approx(5)
    assert recorded.between(1, 3).fault == "the sensor disappeared"
    assert recorded.between(3, 4).joules == pytest.approx(5)
    assert recorded.between(4, 5).fault == "the sensor reported no power"


def test_a_counter_that_never_moved_is_not_zero_joules(tmp_path, record):
    recorded = record(tmp_path, counter(tmp_path), [(1, 0), (2, 0)])
    assert recorded.between(0, 2) == (None, "the counter never moved", 0)
