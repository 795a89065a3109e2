"""Logs as real loggers write them. Unless a case says otherwise, a minute at 5 W: 300 J."""

import json
import os
import resource
import shlex
import threading
from datetime import datetime, timedelta

import pytest

from support import SAMPLES, aeslab, refusal
from support.in_process import call, refused

SHELLY = "--energy 'Active energy Wh (1)'"


def result_of(file, options=""):
    return json.loads(call("meter-log", file, "--json", *shlex.split(options)).stdout)


def energy_of(file, options=""):
    result = result_of(file, options)
    return pytest.approx((result["joules"], result["seconds"]))


@pytest.fixture
def saved(tmp_path):
    def save(header, row, seconds=range(61), end="\n"):
        lines = [*filter(None, [header]), *map(row, seconds)]
        (tmp_path / "log").write_text("\n".join(lines) + end)
        return tmp_path / "log"

    return save


def at(second):
    return datetime(2026, 3, 14, 9) + timedelta(seconds=second)


@pytest.mark.parametrize(
    ("words", "joules", "seconds"),
    [
        ("monsoon-ms-heading-holds-seconds.csv --time 1:s", 300, 60),
        ("turbostat-joules-per-interval.tsv", 300, 60),
        (f"shelly-em-wh-per-interval.csv {SHELLY}", 36_000, 4200),
        (f"shelly-em-wh-per-interval-varying.csv {SHELLY}", 36_000, 4200),
        ("shelly-em-wh-per-interval.csv", 36_000, 4200),
        ("ha-on-change.csv --power state:W", 180, 60),
        ("ha-two-entities.csv --power state:W --device sensor.plug_power", 300, 60),
        ("turbostat-two-packages.tsv --power PkgWatt:W --max-gap 10", 300, 60),
        ("turbostat-two-packages.tsv --device 1", 120, 60),
        ("turbostat-one-package.tsv --power PkgWatt:W", 300, 60),
        ("turbostat-one-package.tsv", 300, 60),
        ("energibridge-amd-gpu.csv --energy 'CPU_ENERGY (J)'", 300, 60),
        ("energibridge.csv --energy 'PACKAGE_ENERGY (J)'", 300, 60),
        ("cut-last-line.csv", 300, 60),
        ("hwinfo-300-columns.csv --power 3", 300, 60),
        ("hwinfo-unpadded-time.csv", 300, 60),
        ("hwinfo-bom-then-gbk.csv --power 'CPU 封装功率 [W]'", 300, 60),
        ("ppk2-current-only.csv --voltage 5V", 300, 60),
        ("ppk2-current-only.csv --voltage 3300mV", 198, 60),
        ("tegrastats.log", 300, 60),
        ("tegrastats.log --power VDD_SOC", 84, 60),
        ("tasmota-sensor.jsonl", 300, 60),
        ("arduino-monitor-csv.txt", 300, 60),
        ("arduino-monitor-ina219.txt --power POWER:mW", 300, 60),
        ("arduino-monitor-ina219.txt --power 6:mW", 300, 60),
        ("scpi-overrange.csv", 300, 60),
        ("first-reading-missing.csv", 295, 59),
    ],
)
def test_a_sample_gives_its_energy(words, joules, seconds):
    name, _, options = words.partition(" ")
    assert energy_of(SAMPLES / name, options) == (joules, seconds)


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("ha-two-entities.csv --power state:W", "sensor.plug_power, sensor.plug_voltage: choose"),
        ("ha-two-entities.csv --power state:W --device typo", "--device sensor.plug_power"),
        ("ha-on-change.csv", "add --power state:W"),
        ("energibridge-amd-gpu.csv", "(mWatts)', but 300 J by --energy 'CPU_ENERGY (J)'"),
        ("energibridge.csv", "as in --energy 'PACKAGE_ENERGY (J)'"),
        ("ppk2-current-only.csv", "--voltage 5V"),
        ("ppk2-current-only.csv --voltage 0V", "above 0"),
        ("scpi-overrange.csv --device a", "no column of devices"),
        ("scpi-overrange.csv --readings total", "does not fit --power"),
    ],
)
def test_a_sample_is_refused_with_the_option_that_settles_it(words, wanted):
    name, *options = shlex.split(words)
    assert wanted in refused("meter-log", SAMPLES / name, *options)


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("monsoon-ms-heading-holds-seconds.csv", "if its unit is wrong, add --time 1:s"),
        ("energibridge-amd-gpu.csv --power 5", "but 300 J by --energy"),
        ("cut-last-line.csv", "Left out 1 row that seems cut short"),
        ("scpi-overrange.csv", "Left out 1 row with no reading"),
        ("first-reading-missing.csv", "Left out 1 row with no reading"),
        ("turbostat-two-packages.tsv", "Left out 26 rows of other devices"),
        ("arduino-monitor-csv.txt", "samples of power, in agreement with 'bus_V', 'current_mA'"),
    ],
)
def test_a_result_says_what_is_doubtful_or_left_out(words, wanted):
    name, *options = words.split()
    done = call("meter-log", SAMPLES / name, *options)
    assert wanted in done.stdout + done.stderr


def test_a_heading_that_says_utc_wins_over_this_machines_zone():
    done = aeslab("meter-log", SAMPLES / "heading-says-utc.csv", env={"TZ": "Europe/Berlin"})
    assert "from 2026-03-14T09:00:00Z" in done.stdout


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"Date Time, GMT+02:00",W', lambda s: f"{at(s + 7200)},5"),
        ("Time,W", lambda s: f"{at(s - 3600)} GMT-1,5"),
        ("Time,W", lambda s: f"{at(s):%a %b %d %T UTC %Y},5"),
    ],
)
def test_a_stated_zone_is_used(saved, header, row):
    assert result_of(saved(header, row))["start"] == "2026-03-14T09:00:00Z"


def tasmota(second, topic="tele/a/SENSOR", watts=5):
    record = {"Time": at(second).isoformat(), "ENERGY": {"Total": 0.052, "Power": watts}}
    return f"{at(second):%T}.100 MQT: {topic} = {json.dumps(record)}"


def ina219(second):
    fields = ("Bus Voltage:   5.00 V", "Current:       1000.00 mA", "Power:         5000.00 mW", "")
    return "\n".join(f"{at(second):%T}.100 -> {field}" for field in fields)


NANO = "RAM 613/3964MB (lfb 634x4MB) CPU@40.5C POM_5V_IN 5000/943 POM_5V_GPU 0/0 POM_5V_CPU 12/12"
KINDS = {
    "nano": ("", lambda s: NANO, "--interval 1"),
    "stamped nano": ("", lambda s: f"[{at(s)}] {NANO}", ""),
    "turbostat summary": ("Busy%\tPkgWatt\tRAMWatt", lambda s: "9\t5.00\t1.00", "--interval 1"),
    "in capitals": ("PKGWATT\tRAMWATT", lambda s: "5.00\t1.00", "--interval 1"),
    "bare numbers": ("", lambda s: "5000", "--interval 1 --power 1:mW"),
    "json": ("", lambda s: json.dumps({"ts": 1773478800 + s, "power_w": 5.0}), ""),
    "shelly": (
        "",
        lambda s: json.dumps({"t_s": s, "apower": 5, "aenergy": {"total": s / 720}}),
        "",
    ),
    "console": ("", lambda s: f"{tasmota(s)}\n{at(s):%T} MQT: stat/a/RESULT = {{}}", ""),
    "labels": ("", lambda s: f"{at(s):%T}.100 > V=5.00V, I=1000mA", ""),
    "plotter": ("", lambda s: f"time_ms:{s * 1000},power_mW:5000", ""),
    "a line for each value": ("", ina219, ""),
    "labels by position": ("", lambda s: f"{at(s):%T} Power: 5000", "--power 3:mW"),
    "tera term": ("[2026-03-14 08:59:59.000] V,A", lambda s: f"[{at(s)}.000] 5,1", ""),
    "chatter": ("09:00:00.000 -> V,A", lambda s: f"{at(s):%T} -> 5,1\n{at(s):%T} -> ok", ""),
    "stray quote": ("s,W,note", lambda s: f'{s},5,"' if s == 9 else f"{s},5,", ""),
    "sentinel": ("s,W", lambda s: f"{s},{-9999 if s == 7 else 5}", ""),
    "own marker": ("s,mW", lambda s: f"{s},{-1 if s == 7 else 5000}", "--missing=-1"),
    "labelled phases": ("s,W,phase", lambda s: f"{s},5,{'idle' if s < 30 else 'load'}", ""),
    "busy cpu": ("s,W,cpu", lambda s: f"{s},5,{100 * (s > 30)}", ""),
    "prefix apart": ("s,power m W", lambda s: f"{s},5000", ""),
    "a cell lost between spaces": ("s V A n", lambda s: "7 1 9" if s == 7 else f"{s} 5 1 9", ""),
    "dashes for units": ("t_s,p_w,n\n-,-,-", lambda s: f"{s},5,1", ""),
    "serial dates": ("Date,W", lambda s: f"{46095.375 + s / 86_400},5", ""),
    "a count of bytes": ("t_s,W,used", lambda s: f"{s},5,{1_200_000_000 + 4096 * s}", ""),
    "colours": ("", lambda s: f"\x1b[32m{at(s)} {NANO}\x1b[0m", ""),
    "headings that differ": ("S,W", lambda s: "s,W\n" * (s == 9) + f"{s},5", ""),
    "a counter named as Shelly's": ("s,Active Energy Wh", lambda s: f"{s},{99 + s / 720}", ""),
    "a coarse counter": ("s,Cumulative (J)", lambda s: f"{s},{100 + 100 * (s // 20)}", ""),
    "a duration": ("Time,took_s,W", lambda s: f"{at(s)},0.{s * 37 % 61},5\n{at(s)},0.9{s},5", ""),
    "minute_ts": (
        "",
        lambda s: json.dumps(
            {"ts": 1773478800 + s, "apower": 5, "minute_ts": 1773478800 + s // 60 * 60}
        ),
        "",
    ),
    "utilisation": ("s,CPU,gpu,W", lambda s: f"{s},{s**3 % 61 % 7},{s**3 % 67 % 9} %,5", ""),
    "a switch": ("s,plug,W", lambda s: f"{s},{'ON' if s < 30 else 'OFF'},5", ""),
    "labels in turn": ("s,phase,W", lambda s: f"{s},{'ab'[s % 2]},5", ""),
    "one device renamed": ("s,host,W", lambda s: f"{s},{'ab'[s > 9]},5", "--device all"),
    "PkgWatt of one host": ("s,host,PkgWatt", lambda s: f"{s},box,5", ""),
    "a row of sums": ("s,V,A", lambda s: f"{s},5,1" + "\nTotal,305,61" * (s == 60), ""),
    "a shunt": ("s,Shunt (mV),mA,mW", lambda s: f"{s},100,1000,5000", ""),
    "another rail": ("s,CPU (W),V,A", lambda s: f"{s},5,12,1", ""),
    "mains that starts off": ("s,V,A,W", lambda s: f"{s},{230 * (s > 0)},9,5", ""),
    "a cell of JSON": ("s,W,meta", lambda s: f'{s},5,{{"cpu":3}}', ""),
    "labels with commas": ("", lambda s: f"{at(s):%T} -> Power: 5,00 W", ""),
    "own marker with decimals": ("s,W", lambda s: f"{s},{-1 if s == 7 else 5:.2f}", "--missing=-1"),
    "midnight as 24:00": (
        "Time,W",
        lambda s: f"2026-03-14 {23 + s // 60}:{59 * (s < 60)}:{s % 60},5",
        "",
    ),
    "half a row first": ("00,5000\nmillis,power_mW", lambda s: f"{1000 * s},5000", ""),
    "row numbers": ("index,s,W", lambda s: f"{s},{s},5", ""),
    "rising energy a row": (
        "s,W,J",
        lambda s: f"{s},{4.39 + s / 50:.2f},{4.39 + s / 50:.2f}",
        "--energy J",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_other_logs_of_the_same_kinds(saved, kind):
    header, row, options = KINDS[kind]
    assert energy_of(saved(header, row), options) == (300, 60)


def on_change(second):
    return f"{second},{8 if second in (20, 40) else 2}"


CHANGES = (0, 20, 25, 40, 45, 60)
DOUBTFUL = {
    "steady joules": ("s,J", lambda s: f"{s},5", "--readings interval-end"),
    "two levels": ("s,J", lambda s: f"{s},{4 if s <= 30 else 6}", "--readings interval-end"),
    "wandering": ("s,J", lambda s: f"{s},{4 + s % 3}", "--readings interval-end"),
    "named devices": ("s,Gerät,W", lambda s: f"{s},a,5\n{s},b,90", "--device a"),
    "numbered devices": ("s,index,W", lambda s: f"{s}.0,0,5\n{s}.1,1,90", "--device 0"),
    "two plugs": (
        "",
        lambda s: f"{tasmota(s)}\n{tasmota(s, 'tele/b/SENSOR', 90)}",
        "--device tele/a/SENSOR",
    ),
    "idle, then steady": ("s,J", lambda s: f"{s},{6 * (s > 10)}", "--readings interval-end"),
    "sockets": ("s,socket,W", lambda s: f"{s},0,5\n{s},1,90", "--device 0"),
    "names at random": (
        "s,friendly_name,W",
        lambda s: f"{s},a,5" + f"\n{s}.5,b,9" * (s % 3 > 0),
        "--device a",
    ),
    "devices with no name": ("s,W", lambda s: f"{s},1\n{s},9", "--device all"),
    "devices a moment apart": ("s,bus,W", lambda s: f"{s},a:1,5\n{s}.002,b:1,90", "--device"),
    "plugs by prefix": (
        "",
        lambda s: f'{at(s)} a {{"p_w":5}}\n{at(s)} b {{"p_w":9}}',
        "--device a",
    ),
    "one heading twice": ("s,GPU [W],GPU [W]", lambda s: f"{s},5,1", "--power 2"),
    "one label twice": ("", lambda s: f"{at(s):%T} -> Power: 5 W  Power: 1 W", "--power Power"),
    "wrong unit": ("s,V,A,P (mW)", lambda s: f"{s},5,1,5", "--voltage V --current A"),
    "no times": ("", lambda s: NANO, "--interval"),
    "lone minus one": ("s,mW", lambda s: f"{s},{-1 if s == 7 else 5000}", "--missing"),
    "zone by name": ("Time,W", lambda s: f"{at(s)} IST,5", "--timezone"),
}
VALUES = {
    "--device": " bus=a:1",
    "--interval": " 1",
    "--missing": "=-1",
    "--timezone": " Asia/Kolkata",
}


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_two_plausible_readings_are_refused_with_the_option_that_settles_them(saved, kind):
    header, row, option = DOUBTFUL[kind]
    assert option in refused("meter-log", saved(header, row))
    assert energy_of(saved(header, row), option + VALUES.get(option, "")) == (300, 60)


def test_rows_written_on_a_change_are_not_taken_for_samples(saved):
    log = saved("s,W", on_change, CHANGES)
    assert "--readings held for values that hold until the next row (180 J)" in refused(
        "meter-log", log
    )
    assert energy_of(log, "--readings held") == (180, 60)
    assert energy_of(log, "--readings sampled") == (255, 60)


def test_a_running_total_settles_that_power_is_held(saved):
    joules = {0: 0, 1: 2, 20: 40, 25: 80, 40: 110, 45: 150, 60: 180}
    result = result_of(saved("s,W,J", lambda s: f"{on_change(s)},{joules[s]}", joules))
    assert (result["joules"], result["readings"], result["checked_against"]) == (180, "held", ["J"])


def test_a_value_does_not_hold_while_its_device_is_unavailable(saved):
    states = {0: 2, 20: "unavailable", 30: 8, 40: 2, 60: "unknown"}
    log = saved("entity_id,state,last_changed", lambda s: f"p,{states[s]},{at(s):%FT%TZ}", states)
    message = refused("meter-log", log, "--power", "state:W")
    assert "no readings from 2026-03-14T09:00:20Z to 2026-03-14T09:00:30Z" in message
    assert energy_of(log, "--power state:W --max-gap 10") == (40 + 60 + 80 + 40, 60)


def test_an_absent_interval_is_a_gap(saved):
    log = saved("s,J", lambda s: f"{s},25", [0, 5, 10, 20, 25])
    assert "from 10 s to 20 s" in refused("meter-log", log, "--readings", "interval-end")


def test_turbostat_rows_that_are_not_told_apart_are_refused(saved):
    log = saved("", lambda s: "PkgWatt\n5.00\n3.00\n2.00")
    assert "--Summary" in refused("meter-log", log, "--interval", "5")


@pytest.mark.parametrize("cut", ["61,5", "61,5.0E", "6", "61,", "\0" * 999])
def test_a_last_row_that_was_cut_is_left_out(saved, cut):
    result = result_of(saved("s,mW", lambda s: f"{s},5.000E+03", end=f"\n{cut}"))
    assert (result["joules"], result["rows_left_out"]) == (300, 1)


def test_what_only_shows_late_in_a_long_log_still_counts(saved):
    rows = range(30_001)
    late_comma = saved("s;W", lambda s: f"{s};{'2,5' if s > 20_000 else 5}", rows)
    assert energy_of(late_comma) == (125_001.25, 30_000)
    late_device = saved("sensor,s,W", lambda s: f"{'ab'[s > 20_000]},{s},5", rows)
    assert "sensor a, b" in refused("meter-log", late_device)
    late_fault = saved("s,W", lambda s: f"{s},{'oops' if s == 20_000 else 5}", rows)
    assert "line 20002: 'oops'" in refused("meter-log", late_fault)


@pytest.mark.parametrize(
    ("header", "row", "wanted"),
    [
        ("s,power.draw [W],power.limit [W]", lambda s: f"{s},[N/A],80", "'power.draw [W]:W'"),
        ("s,Shunt (mV),mA", lambda s: f"{s},100,1000", "--voltage 5V"),
        ("s,CPU (W),IA (W),Package PL1 (W)", lambda s: f"{s},5,2,28", "as in --power 'CPU (W)'"),
        ("s,V,W", lambda s: "s,W,V\n" * (s == 9) + f"{s},5,5", "line 11: the columns change"),
        ("s,J", lambda s: f"{s},{(900 + 5 * s) % 1000}", "a counter wraps"),
        ("Time,W", lambda s: f"{at(s + 86_400 * (s > 30)):%m/%d %T},5", "has a gap"),
    ],
)
def test_what_would_be_misread_is_refused(saved, header, row, wanted):
    assert wanted in refused("meter-log", saved(header, row))


def test_a_total_that_is_read_row_by_row_gets_a_warning(saved):
    result = result_of(saved("s,J", lambda s: f"{s},{5 * s}"), "--readings interval-end")
    assert "running total" in result["warnings"][0]


@pytest.mark.parametrize("day", ["03/04/2026 ", ""])
def test_a_long_step_is_not_taken_for_midnight(saved, day):
    hours = (6, 7, 21) if day else (6, 21, 36)
    log = saved("Time,W", lambda hour: f"{day}{hour}:00:00,1", hours)
    assert result_of(log, "--readings held")["seconds"] == 3600 * (hours[-1] - 6)


def test_a_last_row_that_is_only_low_is_kept(saved):
    assert result_of(saved("s,W", lambda s: f"{s},{100 if s < 60 else 2}"))["rows_left_out"] == 0


def test_a_damaged_record_is_counted(saved):
    result = result_of(saved("", lambda s: f'{{"t_s": {s}, "p_w": 5{"" if s == 7 else "}"}'))
    assert (result["joules"], result["left_out"]) == (300, {"with no reading": 1})


def test_json_that_is_not_in_lines_is_named(saved):
    log = saved(json.dumps([{"t_s": s, "p_w": 5} for s in range(9)], indent=1), str, [])
    assert "is JSON, but not one record a line" in refused("meter-log", log)


def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    content = (SAMPLES / "tegrastats.log").read_bytes()
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True).start()
    assert energy_of(tmp_path / "pipe") == (300, 60)


def test_running_out_of_memory_is_one_line_that_names_the_file(monkeypatch):
    monkeypatch.setattr("aeslab.meters.logs.table.array", lambda kind: bytearray(1 << 62))
    log = SAMPLES / "tegrastats.log"
    assert refused("meter-log", log, status=4) == f"aeslab: out of memory while reading {log}\n"


def test_no_room_for_a_copy_of_a_pipe_is_one_line():
    limits = [(resource.RLIMIT_FSIZE, 1000)]
    assert "a copy of /dev/zero: File too large" in refusal("meter-log", "/dev/zero", limits=limits)
