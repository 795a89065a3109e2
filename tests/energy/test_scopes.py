"""Meters that cover different things are never ranked together, and a slow one is flagged."""

import numpy as np
import pytest

import aeslab_report
from aeslab.suites.energy.tables import TRACE
from aeslab_report.content import Table
from aeslab_report.sections import claims, energy
from aeslab_report.summary.gaps import find_gaps
from support.in_process import call, refused
from support.sensors import PAPER_IDLE_WATTS, START, energy_run, windows

METERS = {
    "jetson": {"meter": "jetson", "scope": "module"},
    "pi": {"meter": "pmic", "scope": "pmic-rails"},
    "stored-pi": {"meter": "pmic", "scope": "module"},
    "epyc": {"meter": "hwmon", "scope": "package"},
    "stored-grace": {
        "meter": "hwmon",
        "scope": "package",
        "description": "hwmon power_meter: Grace Power Socket 0",
    },
}
UNLIKE = [
    ("jetson", "pi", "module", "pmic-rails"),
    ("jetson", "stored-pi", "module", "pmic-rails"),
    ("epyc", "stored-grace", "package", "package+dram"),
]


def runs(folder, *names):
    return [energy_run(folder / name, windows(), label=name, **METERS[name]) for name in names]


@pytest.mark.parametrize(("first", "second", "one", "other"), UNLIKE)
def test_the_report_names_the_scope_beside_each_figure(tmp_path, first, second, one, other):
    study = aeslab_report.load(*runs(tmp_path, first, second))
    verdicts = [each.verdict for each in energy.findings(study) if each.label == "Energy"]
    assert [text.partition(" ")[2] for text in verdicts] == [f"J/GB ({one})", f"J/GB ({other})"]
    [gap] = [gap for gap in find_gaps(study) if gap.item == "meter-scope-differs"]
    assert f"{one} on {first}; {other} on {second}" in gap.reason
    tables = {block.key: block for block in claims.compose(study) if isinstance(block, Table)}
    hosts = {row[0] for row in tables["published-energy"].rows}
    assert hosts >= {f"{first} (measured, {one})", f"{second} (measured, {other})"}


@pytest.mark.parametrize(("first", "second", "one", "other"), UNLIKE)
def test_compare_refuses_unlike_scopes(tmp_path, first, second, one, other):
    assert f"covers {one} before and {other} after" in refused(
        "compare", *runs(tmp_path, first, second)
    )


def test_a_stored_pi_compares_with_a_new_one(tmp_path):
    assert "Nothing changed" in call("compare", *runs(tmp_path, "stored-pi", "pi")).stdout


@pytest.mark.parametrize(("mean_seconds", "flagged"), [(1, False), (20, True), (120, True)])
def test_a_battery_that_reports_a_long_mean_is_flagged(tmp_path, mean_seconds, flagged):
    rows = windows(rounds=5)
    true = np.repeat([row["joules"] / row["seconds"] for row in rows], 14)
    history = np.concatenate([np.full(mean_seconds - 1, PAPER_IDLE_WATTS), true])
    shown = np.convolve(history, np.ones(mean_seconds) / mean_seconds, "valid")
    shown += np.random.default_rng(1).normal(0, 0.05, len(shown))
    for row, start in zip(rows, range(3, len(shown), 14), strict=True):
        row["joules"] = float(shown[start : start + 10].sum())
    trace = [
        {"round": 1, "unix_seconds": START + second + 0.5, "watts": float(watts)}
        for second, watts in enumerate(shown)
    ]
    run = energy_run(tmp_path / "run", rows, "battery", "system", more_tables=[(TRACE, trace)])
    assert ("averaging" in aeslab_report.load(run)["energy"]["flags"].iloc[0]) == flagged
