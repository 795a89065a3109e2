"""Every log here is a minute at 1.6 W with 20 s at 2.95 W: 123 J."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeslab.errors import InputError
from aeslab.meters.logs import LogOptions, parse_log
from support import aeslab, refusal

BEFORE_MIDNIGHT = datetime(2026, 3, 14, 23, 59, 30)


def watts(second):
    return 2.95 if 20 <= second < 40 else 1.6


def joules(second):
    return sum((watts(each) + watts(each + 1)) / 2 for each in range(second))


def at(second, start=BEFORE_MIDNIGHT):
    return start + timedelta(seconds=second)


def log(header, row, seconds=range(61)):
    return "\n".join([header, *(row(second) for second in seconds)]) + "\n"


def comma(text):
    return text.replace(".", ",")


def read(text, **options):
    parsed = parse_log("log", text, LogOptions(**options))
    parsed.check_whole()
    return parsed


def plain(second):
    return f"{second},{watts(second)}"


SHAPES = {
    "iso with offset": log("time,Power (W)", lambda s: f"{at(s).isoformat()}+05:30,{watts(s)}"),
    "clock only": log("Uhrzeit;Leistung [W]", lambda s: f"{at(s):%T};" + comma(f"{watts(s)}")),
    "twelve hours": log("When,Watts", lambda s: f"{at(s):%m/%d/%Y %I:%M:%S %p},{watts(s)}"),
    "month name": log("t|p_w", lambda s: f"{at(s):%a %d %b %Y %T}|{watts(s)}"),
    "date apart": log("Date,Time,W", lambda s: f"{at(s):%F,%T},{watts(s)}"),
    "spaced date": log("Date Time Power (W)", lambda s: f"{at(s):%F %T} {watts(s)}"),
    "aligned": log("Time (s)   Mean power (mW)", lambda s: f"{s:8}   {watts(s) * 1000:8.0f}"),
    "epoch ms": log("POWER [MW],TS", lambda s: f"{watts(s) * 1000},{1773478800000 + 1000 * s}"),
    "quoted commas": log("t_s,p_w", lambda s: f'{s},"{comma(str(watts(s)))}"'),
    "spaces and commas": log("t_s p_w", lambda s: comma(f"{s:.1f} {watts(s)}")),
    "russian": log("Время, с;Мощность, Вт", lambda s: comma(f"{s};{watts(s)}")),  # noqa: RUF001
    "chinese": log("时间(s),电压(V),电流(mA)", lambda s: f"{s},5,{watts(s) * 200}"),
    "units in cells": log("when,u,i", lambda s: f"{at(s):%T},5.00 V,{watts(s) * 200:.0f}mA"),
    "row of units": log("Time,Volt,Curr\ns,V,A", lambda s: f"{s},5,{watts(s) / 5}"),
    "watt-hours": log("Elapsed (min),Energy (mWh)", lambda s: f"{s / 60},{7 + joules(s) / 3.6}"),
    "thousands": log("t (ms);p (mW)", lambda s: f"{1000 * s:,};{watts(s) * 1000:,.1f}"),
    "minutes and seconds": log("Time,W", lambda s: f"{s // 60}:{s % 60:02}.0,{watts(s)}"),
    "newest first": log("Time,W", lambda s: f"{at(s):%T},{watts(s)}", range(60, -1, -1)),
    "negative current": log("s,V,A", lambda s: f"{s},5,{-watts(s) / 5}"),
    "mains": log("s,V,A,Wh", lambda s: f"{s},230,0.02,{joules(s) / 3600}"),
    "title and total": log("Meter 7\nRate,1\n\nt_s,p_w", plain) + ",\nTotal,123\n",
    "comment header": log("# made by a logger\n# t_s,p_w", plain),
    "joined logs": log("t_s,p_w", plain, range(30)) + log("t_s,p_w", plain, range(30, 61)),
    "missing reading": log("t_s,p_w", lambda s: "5,n/a" if s == 5 else plain(s)),
    "cut last line": log("t_s,p_w", plain) + "61",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_energy(shape):
    parsed = read(SHAPES[shape])
    assert parsed.seconds[-1] - parsed.seconds[0] == pytest.approx(60)
    assert parsed.joules[-1] == pytest.approx(123)


@pytest.mark.parametrize(
    "name", ["clean.csv", "spreadsheet.csv", "relative-milliwatts.tsv", "usb-logger.txt"]
)
def test_the_reference_logs(shared, name):
    result = json.loads(aeslab("meter-log", shared / "energy/logs" / name, "--json").stdout)
    assert (result["seconds"], result["joules"], result["mean_watts"]) == (60, 123, 2.05)


def test_a_utf16_log_without_units_names_the_options_that_settle_it(tmp_path):
    file = tmp_path / "log.csv"
    text = log("t,p", lambda s: f"{s},{watts(s) * 1000:.0f}")
    file.write_text(text, encoding="utf-16", newline="\r\n")
    assert "--time t:s (or :ms) and --power p:W (or :mW)" in refusal("meter-log", file)
    assert "123 J" in aeslab("meter-log", file, "--time", "t:s", "--power", "p:mW").stdout


AMBIGUOUS = {
    "--decimal": (
        log("t_s\tp_mw", lambda s: f"{s}\t{watts(s) * 1000:,.0f}"),
        {"decimal_mark": "."},
    ),
    "--power left_w": (
        log("t_s,left_w,right_w", lambda s: f"{plain(s)},9"),
        {"columns": {"power": "left_w"}},
    ),
    "--time COLUMN:min": (
        log("Time,W", lambda s: f"{s // 60}:{s % 60:02},{watts(s)}"),
        {"columns": {"time": "time:s"}},
    ),
    "--voltage": (
        log("s,V,A", lambda s: f"{s},100,{watts(s) / 100}"),
        {"columns": {"voltage": "V"}},
    ),
    "--current Current:A": (
        log("s,V,Current", lambda s: f"{s},5,{watts(s) * 200}"),
        {"columns": {"current": "3:mA"}},
    ),
    "--time COLUMN:s": (log("", plain), {"columns": {"time": "1:s", "power": "2:W"}}),
    "--max-gap": (log("s,W", plain, [*range(5), *range(15, 61)]), {"max_gap_seconds": 12}),
}


@pytest.mark.parametrize("option", AMBIGUOUS)
def test_what_is_ambiguous_names_the_option_that_settles_it(option):
    text, options = AMBIGUOUS[option]
    with pytest.raises(InputError, match=option):
        read(text)
    assert read(text, **options).joules[-1] == pytest.approx(123)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table of readings"),
        (log("s,W", plain, [*range(20), *range(31, 61)]), "no readings from 19 s to 31 s"),
        (log("s,W", lambda s: "7,oops" if s == 7 else plain(s)), "line 9: 'oops' is not a power"),
        (log("s,W", lambda s: "7,inf" if s == 7 else plain(s)), "line 9: 'inf'"),
        (log("s,W", lambda s: "7,-3" if s == 7 else plain(s)), "line 9: the power changes sign"),
        (log("s,W", lambda s: comma(plain(s))), "3 cells under 2 headings"),
        (log("s,W", lambda s: f"{s},0"), "no energy being used"),
        (log("s,J", lambda s: f"{s},{s % 40}"), "backwards from 39 s to 40 s"),
        (log("s,W", plain, [*range(40), *range(40)]), "line 42: time goes back"),
        (log("t,W", lambda s: f"2026-13-45 {at(s):%T},1"), "line 2: '2026-13-45' is not a date"),
    ],
)
def test_a_bad_log_is_refused_with_the_place(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_date_that_reads_both_ways_is_never_guessed():
    def dated(start):
        return log("Time,W", lambda s: f"{at(s, start):%d/%m/%Y %T},{watts(s)}")

    noon, utc = dated(datetime(2026, 2, 1, 12)), ZoneInfo("UTC")
    assert read(noon).clock == "time-of-day"
    assert read(noon, date_order="dmy", zone=utc).seconds[0] == 1769947200
    assert read(dated(datetime(2026, 2, 1, 23, 59, 30)), zone=utc).seconds[0] == 1769990370


def test_local_time_runs_on_across_the_start_of_summer_time():
    def row(second):
        shown = at(second + 3600 * (second >= 30), datetime(2026, 3, 29, 1, 59, 30))
        return f"{shown},{watts(second)}"

    assert read(log("Time,W", row), zone=ZoneInfo("Europe/Paris")).joules[-1] == pytest.approx(123)


def test_a_window_edge_between_readings_is_interpolated():
    assert read("s,W\n0,1\n2,3\n4,3\n").joules_until([1, 3]) == pytest.approx([1.5, 7])


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_log_gives_energy_or_one_clear_error(data):
    text = data.draw(st.sampled_from(list(SHAPES.values())))[:400]
    start = data.draw(st.integers(0, len(text)))
    insert = data.draw(st.text('0123456789,.;:-+e "\n\t#/TZW', max_size=6))
    try:
        assert read(text[:start] + insert + text[start + data.draw(st.integers(0, 5)) :]).joules[-1]
    except InputError as error:
        assert "\n" not in str(error)
