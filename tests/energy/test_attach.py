import gzip
import json
from datetime import UTC, datetime

import numpy as np
import pytest

import aeslab_report
from aeslab.cli import main
from aeslab.suites.energy.tables import SETUP, WINDOWS, table_for
from aeslab_report.sections import energy
from aeslab_runs.meter_log import attachment_file
from support.packets import packets_run
from support.sensors import (
    HARDWARE,
    PAPER_IDLE_WATTS,
    PAPER_LOADS,
    START,
    TABLE,
    energy_run,
    windows,
)

CLOCKS = {
    "epoch": lambda moment: f"{moment:.2f}",
    "iso": lambda moment: datetime.fromtimestamp(moment, UTC).isoformat(),
    "clock": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%T.%f}",
    "elapsed": lambda moment: f"{moment - START:.2f}",
}


@pytest.fixture
def rows():
    pauses = np.random.default_rng(2)
    return [row | {"joules": None} for row in windows(pause=lambda: pauses.uniform(0, 5))]


@pytest.fixture
def run(tmp_path, rows):
    return energy_run(tmp_path / "run", rows, meter="external", scope="wall")


def write_log(file, rows, offset=0.0, clock="epoch", keep=lambda second: True, loads=PAPER_LOADS):
    """Two readings a second, from a minute before the run to after a busy spell that follows it."""
    noise, lines = np.random.default_rng(3), ["time (s),power (W)"]
    for second in filter(keep, np.arange(-60, 400, 0.5)):
        watts = 9.0 if 300 < second < 360 else PAPER_IDLE_WATTS
        for row in rows:
            if 0 <= START + second - row["phase_start_unix_seconds"] < row["phase_seconds"]:
                watts = loads.get(row["subject"], [watts])[0]
        lines.append(
            f"{CLOCKS[clock](START + second + offset)},{watts + noise.normal(0, 0.02):.4f}"
        )
    file.write_text("\n".join(lines))
    return str(file)


def attach(log, run, *options):
    return main(["meter-log", log, "--attach", str(run), "--timezone", "UTC", "--json", *options])


@pytest.mark.parametrize(
    ("clock", "offset"),
    [("epoch", 37.4), ("iso", -3612.0), ("clock", 53_900.0 - 86_400), ("elapsed", 60.0)],
)
def test_the_offset_is_found_and_the_papers_figures_follow(
    tmp_path, rows, run, capsys, clock, offset
):
    assert attach(write_log(tmp_path / "log.csv", rows, offset, clock), run) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["offset_seconds"] == pytest.approx(offset, abs=0.3)
    assert (result["offset_found"], result["windows"]) == (True, 15)
    study = aeslab_report.load(run)
    table = study["energy"].set_index("subject").loc[[TABLE, HARDWARE]]
    assert list(table["net_j_per_gb"]) == pytest.approx([19.81, 2.28], rel=0.01)
    assert set(table["source"] + " " + table["scope"]) == {"measured wall"}
    texts = [getattr(block, "text", "") for block in energy.compose(study)]
    assert any("found from the pattern of load" in text for text in texts)
    assert any("Read as samples of power." in text for text in texts)
    stored = gzip.decompress((run / "meter-log/log.txt.gz").read_bytes())
    assert stored == (tmp_path / "log.csv").read_bytes()


def test_until_a_log_is_attached_there_is_only_an_estimate(run):
    study = aeslab_report.load(run)
    assert set(study["energy"]["source"]) == {"estimate"}
    assert any("not been attached" in getattr(block, "text", "") for block in energy.compose(study))


@pytest.mark.parametrize("options", [(), ("--offset", "0")])
@pytest.mark.parametrize(
    ("keep", "missing"),
    [
        (lambda second: not 90 < second < 110, "2026-03-14T09:01:3"),
        (lambda second: second <= 180, "2026-03-14T09:03:0"),
    ],
)
def test_a_log_that_misses_a_window_is_refused(tmp_path, rows, run, capsys, keep, missing, options):
    assert attach(write_log(tmp_path / "log.csv", rows, keep=keep), run, *options) == 2
    assert f"no readings from {missing}" in capsys.readouterr().err
    assert not attachment_file(run).parent.exists()


def test_a_gap_outside_the_run_does_no_harm(tmp_path, rows, run):
    assert attach(write_log(tmp_path / "log.csv", rows, keep=lambda s: not -40 < s < -20), run) == 0


def test_a_log_without_the_pattern_asks_for_the_offset(tmp_path, rows, run, capsys):
    log = write_log(tmp_path / "log.csv", rows, keep=lambda second: second < 290, loads={})
    assert attach(log, run) == 2
    assert "--offset" in capsys.readouterr().err


def test_an_attached_log_is_replaced_only_on_request(tmp_path, rows, run, capsys):
    log = write_log(tmp_path / "log.csv", rows)
    assert attach(log, run, "--offset", "0") == 0
    before = attachment_file(run).read_bytes()
    assert attach(log, run) == 2
    assert "--replace" in capsys.readouterr().err
    assert attachment_file(run).read_bytes() == before
    assert attach(log, run, "--replace") == 0
    assert attachment_file(run).read_bytes() != before


def test_a_damaged_attachment_is_listed_and_not_used(tmp_path, rows, run):
    attach(write_log(tmp_path / "log.csv", rows), run, "--offset", "0")
    attachment_file(run).write_text("{")
    study = aeslab_report.load(run)
    assert set(study["energy"]["source"]) == {"estimate"}
    assert "attachment.json" in study.hosts["test"].run.damage[0]


@pytest.mark.parametrize(("tick_watt_hours", "status"), [(0.001, 0), (0.02, 2)])
def test_a_coarse_energy_counter_is_refused(tmp_path, rows, run, capsys, tick_watt_hours, status):
    seconds, watts = np.loadtxt(write_log(tmp_path / "a.csv", rows), delimiter=",", skiprows=1).T
    counted = np.cumsum(watts * 0.5 / 3600) // tick_watt_hours * tick_watt_hours
    lines = [f"{second:.2f},{total:.3f}" for second, total in zip(seconds, counted, strict=True)]
    (tmp_path / "b.csv").write_text("\n".join(["time (s),energy (Wh)", *lines]))
    assert attach(str(tmp_path / "b.csv"), run, "--offset", "0") == status
    assert ("counts energy in steps of 72 J" in capsys.readouterr().err) == bool(status)


def write_changes(file, rows, every):
    """Home Assistant's history: each change of load, and the same value so often besides."""
    loads = [(r["phase_start_unix_seconds"], r["phase_seconds"], r["subject"]) for r in rows]
    edges = [edge for start, length, _ in loads for edge in (start, start + length)]
    lines = ["entity_id,state,last_changed"]
    for moment in sorted({*edges, *(START + np.arange(-60, 400, every))}):
        held = [name for start, length, name in loads if start <= moment < start + length]
        watts = PAPER_LOADS.get("".join(filter(None, held)), [PAPER_IDLE_WATTS])[0]
        lines.append(f"plug,{watts},{CLOCKS['iso'](moment)}")
    file.write_text("\n".join(lines))
    return str(file)


def test_a_log_written_on_each_change_gives_the_same_figures(tmp_path, rows, run):
    assert attach(write_changes(tmp_path / "log.csv", rows, 9), run, "--power", "state:W") == 0
    table = aeslab_report.load(run)["energy"].set_index("subject").loc[[TABLE, HARDWARE]]
    assert list(table["net_j_per_gb"]) == pytest.approx([19.81, 2.28], rel=0.01)


def counter_log(tmp_path, rows):
    seconds, watts = np.loadtxt(write_log(tmp_path / "a.csv", rows), delimiter=",", skiprows=1).T
    return seconds, 1e5 + np.cumsum(watts * 0.5)


def test_a_counter_that_drops_out_spoils_its_window_alone(tmp_path, rows, run, capsys):
    seconds, joules = counter_log(tmp_path, rows)
    joules[abs(seconds - rows[3]["start_unix_seconds"] - 3) < 1] = 0
    np.savetxt(tmp_path / "b.csv", np.c_[seconds, joules], "%.2f", header="s J")
    assert attach(str(tmp_path / "b.csv"), run) == 0
    result = json.loads(capsys.readouterr().out)
    assert (round(result["offset_seconds"]), result["spoiled_windows"]) == (0, 1)


def test_a_coarse_counter_is_refused_when_logged_on_each_tick(tmp_path, rows, run, capsys):
    seconds, joules = counter_log(tmp_path, rows)
    ticks, first = np.unique(joules // 36, return_index=True)
    np.savetxt(tmp_path / "b.csv", np.c_[seconds[first], 36 * ticks], "%.2f", header="s J")
    assert attach(str(tmp_path / "b.csv"), run, "--readings", "held") == 2
    assert "in steps of 36 J" in capsys.readouterr().err


def test_an_attachment_from_before_there_were_notes_is_read(tmp_path, rows, run):
    attach(write_log(tmp_path / "log.csv", rows), run, "--offset", "0")
    stored = json.loads(attachment_file(run).read_text())
    del stored["notes"]
    attachment_file(run).write_text(json.dumps(stored))
    assert set(aeslab_report.load(run)["energy"]["source"]) == {"measured"}


def test_a_log_gives_the_metered_packets_their_microjoules(tmp_path, rows):
    setup = dict.fromkeys(SETUP.columns) | {"meter": "external", "scope": "wall", "simulated": 0}
    tables = [(table_for("packets", SETUP), [setup]), (table_for("packets", WINDOWS), rows)]
    times = {name: {1024: 500} for name in PAPER_LOADS}
    run = packets_run(tmp_path / "run", times, tables=tables)
    assert set(aeslab_report.load(run)["packets"]["energy_source"]) == {"estimate"}
    assert attach(write_log(tmp_path / "log.csv", rows, offset=7), run) == 0
    study = aeslab_report.load(run)
    for name, (watts, mb_per_s) in PAPER_LOADS.items():
        sealing, opening = study.rows("packets", subject=name).to_dict("records")
        expected = (watts - PAPER_IDLE_WATTS) * 1024 / mb_per_s
        assert sealing["microjoules_per_message"] == pytest.approx(expected, rel=0.01)
        assert (sealing["energy_source"], opening["energy_source"]) == ("measured", "")
        assert np.isnan(opening["microjoules_per_message"])
