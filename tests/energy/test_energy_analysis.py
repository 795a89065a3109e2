import math
import re

import numpy as np
import pandas as pd
import pytest

import aeslab_report
from aeslab_report.content import Caution, Figure, Table
from aeslab_report.sections import energy, saving, tradeoff
from aeslab_report.sections.energy.sentences import estimated_saving
from aeslab_report.sections.energy.series import Series, trials_of
from aeslab_report.stats.energy import estimated_saving_percent, saving_percent
from aeslab_report.stats.intervals import Interval, mean_interval, positive_mean_interval
from aeslab_report.summary.gaps import find_gaps
from aeslab_runs.meter_log import attachment_file
from support.reports import stored_study
from support.runs import run_suites
from support.sensors import HARDWARE, PAPER_LOADS, TABLE, energy_run, windows


def study_of(folder, rows, **options):
    return aeslab_report.load(energy_run(folder / "run", rows, **options))


def said(study, kind=Caution, section=energy):
    blocks = [block for block in section.compose(study) if isinstance(block, kind)]
    return " ".join(getattr(block, "text", None) or block.caption for block in blocks)


def test_the_papers_readings_give_its_figures(tmp_path):
    study = study_of(tmp_path, windows())
    rows = study["energy"].set_index("subject").loc[[TABLE, HARDWARE]]
    assert list(rows["net_j_per_gb"].round(2)) == [19.81, 2.28]
    assert list(rows["gross_j_per_gb"].round(2)) == [66.96, 7.85]
    assert list(rows["gb_per_wh"].round(1)) == [53.8, 458.8]
    [saved] = study["energy_saving"].to_dict("records")
    assert (saved["subject"], saved["baseline"]) == (HARDWARE, TABLE)
    assert saved["net_saving_percent"] == pytest.approx(88.51, abs=0.01)
    assert saved["watts_saving_percent"] == pytest.approx(0.81, abs=0.01)
    assert list(study["tradeoff"].set_index("subject")["beaten_by"][[TABLE, HARDWARE]]) == [
        HARDWARE,
        "",
    ]


@pytest.mark.parametrize(("drift_per_second", "wander"), [(0, 0), (0.004, 0.03)])
def test_the_interval_covers_the_truth_in_95_percent_of_trials(drift_per_second, wander):
    generator = np.random.default_rng(5)
    truth = {name: (watts - 5.19) / speed * 1000 for name, (watts, speed) in PAPER_LOADS.items()}
    rounds, studies = 6, 1000
    rows = []
    for study in range(studies):
        walk = iter(np.cumsum(generator.normal(0, wander, 5 * rounds)))

        def disturb(second, walk=walk):
            return generator.normal(0, 0.15) + drift_per_second * second + next(walk)

        rows += [
            r | {"round": study * rounds + r["round"]} for r in windows(rounds, disturb=disturb)
        ]
    table = pd.DataFrame(rows).fillna({"subject": "", "fault": "", "power_source": ""})
    numbers = table.columns.difference(["subject", "direction", "fault", "power_source"])
    table[numbers] = table[numbers].astype(float)
    trials = trials_of(Series(None, "rapl", "package", "", table, pd.DataFrame()))
    nets = {
        name: trials[trials["subject"] == name]["net_j_per_gb"].to_numpy().reshape(studies, rounds)
        for name in truth
    }
    for name, true in truth.items():
        covered = sum(low <= true <= high for _, low, high in map(mean_interval, nets[name]))
        assert 930 <= covered <= 980
    true_saving = 100 * (1 - truth[HARDWARE] / truth[TABLE])
    savings = map(saving_percent, nets[HARDWARE], nets[TABLE])
    assert 930 <= sum(low <= true_saving <= high for _, low, high in savings) <= 980


def test_work_lost_in_the_noise_cannot_be_told_from_idle(tmp_path):
    generator = np.random.default_rng(1)
    loads = {TABLE: (5.19, 100), HARDWARE: (5.19, 900)}
    study = study_of(tmp_path, windows(5, loads, lambda second: generator.normal(0, 0.3)))
    assert set(study["energy"]["verdict"]) == {"cannot be told from idle"}
    assert (study["energy"]["net_j_per_gb_low"] < 0).all()
    assert study["energy_saving"]["net_saving_percent"].isna().all()
    assert [finding.verdict for finding in energy.findings(study)] == ["cannot be told from idle"]
    assert "cannot be told from idle" in said(study, Table)
    assert "tradeoff" not in study


def test_a_spoiled_window_is_left_out_and_reported(tmp_path):
    rows = windows()
    rows[1] |= {"joules": None, "fault": "the sensor disappeared"}
    rows[7] |= {"joules": None, "fault": "the counter went backwards"}
    study = study_of(tmp_path, rows)
    table = study["energy"].set_index("subject").loc[[TABLE, HARDWARE]]
    assert list(table["rounds"]) == [3, 2]
    assert list(table["net_j_per_gb"].round(2)) == [19.81, 2.28]
    assert "1 of 15 windows spoiled and left out, because the sensor disappeared" in said(study)


def test_with_every_window_spoiled_no_number_stands_in(tmp_path):
    reading = {"joules": None, "fault": "the counter never moved", "updates": 0}
    rows = [row | reading for row in windows()]
    study = study_of(tmp_path, rows)
    assert study["energy"].filter(regex="watts|j_per_gb|wh").isna().all(axis=None)
    assert set(study["energy"]["flags"]) == {"never-moved spoiled"}
    assert "every trial was spoiled" in said(study, Table)


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({}, ""),
        ({"foreign_cpu_seconds": 7.0}, "foreign-load"),
        ({"joules": 60.0}, "idle-drift"),
        ({"throttle_events": 2}, "throttling"),
        ({"power_source": "changed"}, "power-source"),
    ],
)
def test_a_disturbed_idle_window_flags_the_trial_beside_it(tmp_path, change, flag):
    rows = windows()
    rows[0] |= change
    assert list(study_of(tmp_path, rows)["energy_trials"]["flags"]) == [flag] + [""] * 5


def test_a_battery_that_is_put_on_mains_flags_its_trials(tmp_path):
    rows = [row | {"power_source": "mains"} for row in windows()]
    assert set(study_of(tmp_path / "a", rows)["energy"]["flags"]) == {""}
    assert set(study_of(tmp_path, rows, meter="battery")["energy"]["flags"]) == {"power-source"}


def test_a_disturbed_baseline_puts_the_saving_in_doubt(tmp_path):
    clean = study_of(tmp_path / "clean", windows())
    rows = [row | {"foreign_cpu_seconds": 7.0 * (row["subject"] == TABLE)} for row in windows()]
    study = study_of(tmp_path, rows)
    assert list(study["energy_saving"]["flags"]) == ["foreign-load"]
    before, after = (list(energy.findings(each))[-1] for each in (clean, study))
    assert (after.label, before.status, after.status) == ("Energy saving", "good", "doubtful")
    assert after.sentence.endswith("Flagged: foreign-load.")
    assert "in readings that were disturbed" in saving.answer(study).abstract


def test_a_sensor_slower_than_the_settling_time_is_flagged(tmp_path):
    study = study_of(tmp_path, windows(), seen_update_seconds=15)
    assert set(study["energy"]["flags"]) == {"slow-sensor"}


def test_a_faster_subject_that_costs_more_is_a_finding(tmp_path):
    study = study_of(tmp_path, windows(loads={TABLE: (6, 100), HARDWARE: (25, 200)}))
    [finding] = tradeoff.findings(study)
    assert f"{HARDWARE} has the highest speed, but {TABLE} uses less" in finding.sentence


def test_an_estimate_is_a_labelled_range_and_is_kept_apart(tmp_path):
    options = {"meter": "estimate", "estimate_seconds": 0.2}
    estimated = run_suites(tmp_path / "vm", "energy", label="vm", energy=options)
    study = aeslab_report.load(estimated, energy_run(tmp_path / "laptop", windows()))
    row = study["energy"].iloc[0]
    figures = [row[f"net_j_per_gb{end}"] for end in ("_low", "", "_high")]
    assert figures == pytest.approx(
        [watts * row["cpu_seconds_per_gb"] for watts in (1.2, 2.8, 6.4)]
    )
    assert row["source"] == "estimate"
    assert all(math.isnan(row[name]) for name in ("idle_watts", "active_watts", "gross_j_per_gb"))
    for finding in energy.findings(study):
        assert ("estimate" in finding.verdict) == (finding.host == "vm")
        assert ("estimate" in finding.sentence) == (finding.host == "vm")
    assert "Energy was not measured on vm" in said(study)
    assert "Hatched bars are estimates" in said(study, Figure)
    keys = [block.key for block in energy.compose(study) if isinstance(block, Table)]
    assert {"energy-measured", "energy-estimate"} <= set(keys)


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        (Interval(0.192, 0.186, 0.2), "60 to 91"),
        (Interval(0.011, 0.011, 0.011), "97 to 99.5"),
        (Interval(1.1, 1.0, 1.2), "−200 to 50"),
    ],
)
def test_an_estimated_saving_is_a_range_that_allows_for_unequal_power(ratio, text):
    saving = estimated_saving_percent(ratio).columns("net_saving_percent")
    assert estimated_saving(saving) == text


def test_no_bound_of_a_positive_quantity_is_negative(tmp_path):
    scattered = [0.1, 0.2, 6.0]
    assert mean_interval(scattered).low < 0
    mean, low, high = positive_mean_interval(scattered)
    assert 0 < low < mean == pytest.approx(2.1) and high >= mean_interval(scattered).high
    assert saving_percent(scattered, [10, 10.1, 9.9]).high == 100
    for name, table in stored_study().items():
        for column in table.filter(regex="_low$"):
            if not re.search("net_|saving|difference", column):
                assert not (table[column] < 0).any(), (name, column)


def test_an_emulated_host_is_marked_and_not_ranked(tmp_path):
    study = study_of(tmp_path, windows(), host={"name": "arm", "emulated": True})
    assert study["energy"]["emulated"].all()
    assert [finding.label for finding in energy.findings(study)] == ["Energy"]
    assert "tradeoff" not in study


def test_a_damaged_meter_log_is_among_the_gaps(tmp_path):
    run = energy_run(tmp_path / "run", windows())
    attachment_file(run).parent.mkdir()
    attachment_file(run).write_text("{")
    (gap,) = [gap for gap in find_gaps(aeslab_report.load(run)) if gap.kind == "damaged"]
    assert gap.suite == "energy"
    assert gap.reason.startswith("meter-log/attachment.json, line 1")
    assert "--attach RUN --replace" in gap.remedy
