"""The claims table: its rules, and its reasons for having no answer."""

from importlib import resources

import pytest

from aeslab.suites import filejob
from aeslab_report import load
from aeslab_report.sections.claims import SECTION
from aeslab_report.sections.claims.evidence import Evidence
from aeslab_report.sections.claims.headlines import all_claims
from aeslab_report.sections.claims.published import all_published
from aeslab_report.sections.claims.sheets import SHEETS
from support import hardware_backends
from support.reports import stored_study, study_with
from support.runs import make_run, run_suites
from support.timings import AESNI, TABLE, speed_run

BEST, ENERGY = "Best speed-up from AES instructions", "Energy saved above idle"
ONLY_TABLES = {"backends": [{"name": "table", "available": True}]}


def claims(folder, ratios=(4,) * 5, **options):
    speeds = {TABLE: [100] * 5, AESNI: [100 * ratio for ratio in ratios]}
    return load(speed_run(folder / "run", speeds, **options))["claims"].set_index("claim")


def test_the_copy_of_the_published_figures_is_exact(shared):
    copy = resources.files("aeslab_report.sections.claims") / "published.csv"
    assert copy.read_bytes() == (shared / "study/published.csv").read_bytes()


def test_every_published_figure_is_printed_in_a_cell_of_its_own():
    places = [
        (sheet.key, row.host, sheet.label and sheet.label(row), sheet.column(row))
        for sheet in SHEETS
        for row in sheet.published()
    ]
    assert len(set(places)) == sum(row.table != "Abstract" for row in all_published())


@pytest.mark.parametrize(
    ("ratios", "verdict", "reason"),
    [
        ([10.2] * 5, "reproduced", "within 10.1 to 16.9"),
        ([10.0] * 5, "differs", "below 10.1 to 16.9"),
        ([17.0] * 5, "differs", "above 10.1 to 16.9"),
        ([5, 9, 7, 14, 12], "differs", "below 10.1 to 16.9, but the interval crosses the limit"),
    ],
)
def test_the_rule_for_a_figure(tmp_path, ratios, verdict, reason):
    row = claims(tmp_path, ratios).loc[BEST]
    assert (row["published"], row["verdict"], row["reason"]) == (13.5, verdict, reason)


def test_a_subset_of_dieharder_reproduces_nothing():
    claim = stored_study()["claims"].set_index("claim").loc["The ciphertext passes Dieharder"]
    assert claim["verdict"] == "not run"
    assert "of 114 rows were run" in claim["reason"]


def test_no_effect_reproduces_no_ratio():
    ratios = [claim for claim in all_claims() if claim.unit == "×"]
    assert len(ratios) > 8
    assert all(1 < claim.least < claim.published < claim.most for claim in ratios)


def test_missing_hardware_is_told_from_a_suite_that_was_not_run(tmp_path):
    table = claims(tmp_path, cores=[[0], [1]], cpus=2)
    outcomes = table["verdict"] + ": " + table["reason"]
    assert outcomes["Speed-up on two cores"] == "not run: the cycles suite was not run"
    assert outcomes["Speed-up on six cores"] == "not measurable here: the host has only 2 cores"
    assert outcomes["Encryption's gain from hyper-threads"].startswith("not measurable here")
    assert outcomes[ENERGY] == "not run: the energy suite was not run"


def test_a_cpu_without_aes_instructions_cannot_measure_their_gain(tmp_path):
    study = load(speed_run(tmp_path / "run", {TABLE: [100] * 5}, build=ONLY_TABLES))
    row = study["claims"].set_index("claim").loc[BEST]
    assert row["verdict"] == "not measurable here"
    assert row["reason"] == "the CPU lacks AES instructions"


def test_emulated_timings_judge_nothing(tmp_path):
    speeds = {TABLE: [100] * 5, AESNI: [1350] * 5}
    real = speed_run(tmp_path / "real", speeds, label="real")
    study = load(real, speed_run(tmp_path / "qemu", speeds, label="qemu", emulated=True))
    rows = study["claims"][study["claims"]["claim"] == BEST]
    assert list(rows["verdict"]) == ["reproduced", "not measurable here"]
    assert "claims-hosts" in [getattr(block, "key", "") for block in SECTION.compose(study)]


@pytest.mark.parametrize(
    ("source", "simulated", "verdict"),
    [
        ("measured", False, "reproduced"),
        ("measured", True, "not measurable here"),
        ("estimate", False, "not measurable here"),
    ],
)
def test_only_a_real_sensor_reproduces_the_energy_saving(tmp_path, source, simulated, verdict):
    row = {"host": "test", "subject": AESNI, "source": source, "simulated": simulated}
    row |= {"direction": "encrypt", "size_bytes": 1024, "threads": 1, "net_saving_percent": 90}
    subjects = {AESNI: {"cipher": "aes-256-cbc", "role": "hardware"}}
    study = study_with(tmp_path, {"energy": [row], "energy_saving": [row]}, subjects=subjects)
    claim = next(claim for claim in all_claims() if claim.text == ENERGY)
    assert claim.judge(Evidence(study, "test"))["verdict"] == verdict


def test_seconds_scaled_from_another_file_size_are_marked_as_estimates(tmp_path):
    job = {"region": "json", "bytes": 25_204_000, "seconds": 2, "cpu_seconds": 2, "visit": None}
    rows = [
        {"subject": f"{mode}-{flag}", "mode": mode, "use_aesni": flag, "round": number, **job}
        for mode in ("cbc", "ctr")
        for flag in (0, 1)
        for number in range(5)
    ]
    study = load(make_run(tmp_path / "run", "filejob", [(filejob.REPEATS, rows)]))
    times = study["claims_counterparts"].query("metric == 'run_time'")
    assert list(times["status"]) == ["measured", "measured", "estimated", "estimated"]
    assert list(times["value"]) == pytest.approx([2, 2, 44, 44], rel=1e-4)
    blocks = {getattr(block, "key", ""): block for block in SECTION.compose(study)}
    hosts = [row[0].partition(" ")[2] for row in blocks["published-file-job"].rows[3:]]
    assert hosts == ["(measured)", "", "", "(estimated)", ""]


@pytest.mark.slow
@pytest.mark.skipif("aesni" not in hardware_backends(), reason="needs AES-NI")
def test_paper_has_a_counterpart_for_every_timing_that_the_hardware_allows(tmp_path):
    brief = {"repeats": 5, "time_limit_seconds": 0}
    loops = {**brief, "repeat_seconds": 0.001}
    run = run_suites(
        tmp_path / "run",
        *("avalanche", "speed", "cycles", "filejob"),
        profile="paper",
        avalanche={"trials": 100},
        speed={**loops, "program_sizes": [], "extra_subjects": []},
        cycles=loops,
        filejob={**brief, "bytes": 16_000},
    )
    study = load(run)
    rows = study["claims_counterparts"]
    assert len(rows) == len(all_published())
    assert set(rows.loc[rows["status"].str.startswith("not run"), "status"]) == {
        f"not run: the {suite} suite was not run" for suite in ("dieharder", "nist", "energy")
    }
    bare = rows.groupby(["source", "table"])["value"].count().loc[lambda counts: counts == 0]
    assert [table for _, table in bare.index] == ["Table 2"]
