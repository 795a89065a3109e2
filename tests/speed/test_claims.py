"""The claims table: its rules, and its reasons for having no answer."""

import copy
import re
from dataclasses import replace
from importlib import resources

import pytest

from aeslab.suites import filejob
from aeslab_report import load
from aeslab_report.content import Table
from aeslab_report.sections.claims import SECTION
from aeslab_report.sections.claims.evidence import Evidence, Measured
from aeslab_report.sections.claims.headlines import all_claims
from aeslab_report.sections.claims.published import all_published
from aeslab_report.sections.claims.sheets import SHEETS
from aeslab_report.stats.intervals import Interval
from support import ROOT, hardware_backends
from support.reports import stored_study
from support.runs import make_run, run_suites
from support.timings import AESNI, OPENSSL, OPENSSL_TABLE, TABLE, metered_run, speed_run

BEST, ENERGY = "Best speed-up from AES instructions", "Energy saved above idle"
PENTIUM = "Intel(R) Pentium(R) Silver J5005 CPU @ 1.50GHz"
NEEDS_OPENSSL = "OpenSSL was not run with and without AES instructions"
ONLY_TABLES = {"backends": [{"name": "table", "available": True}]}


def claims(folder, ratios=(4,) * 5, pair=(OPENSSL_TABLE, OPENSSL), **options):
    speeds = dict(zip(pair, ([100] * 5, [100 * ratio for ratio in ratios]), strict=True))
    return load(speed_run(folder / "run", speeds, **options))["claims"].set_index("claim")


def test_the_copy_of_the_published_figures_is_exact(shared):
    ours = resources.files("aeslab_report.sections.claims") / "published.csv"
    assert ours.read_bytes() == (shared / "study/published.csv").read_bytes()


def test_every_published_figure_is_printed_in_a_cell_of_its_own():
    places = [
        (sheet.key, row.host, sheet.label and sheet.label(row), sheet.column(row))
        for sheet in SHEETS
        for row in sheet.published()
    ]
    assert len(set(places)) == sum(row.table != "Abstract" for row in all_published())


@pytest.mark.parametrize(
    ("ratios", "options", "verdict", "reason"),
    [
        ([10.2] * 5, {}, "reproduced", "within 10.1 to 16.9"),
        ([10.0] * 5, {"cpu": PENTIUM}, "differs", "below 10.1 to 16.9"),
        ([17.0] * 5, {"cpu": PENTIUM}, "differs", "above 10.1 to 16.9"),
        ([4.0] * 5, {}, "different hardware", "below 10.1 to 16.9, on another CPU"),
        ([5, 9, 7, 14, 12], {}, "undecided", "the interval crosses a limit of 10.1 to 16.9"),
        ([9, 11, 13, 15, 17], {}, "undecided", "the interval crosses a limit of 10.1 to 16.9"),
        (
            [13.5] * 5,
            {"visits": 1},
            "undecided",
            "there is no interval to set against 10.1 to 16.9",
        ),
        ([13.5] * 5, {"pair": (TABLE, AESNI)}, "not run", NEEDS_OPENSSL),
    ],
)
def test_the_rule_for_a_figure(tmp_path, ratios, options, verdict, reason):
    row = claims(tmp_path, ratios, **options).loc[BEST]
    assert (row["published"], row["verdict"], row["reason"]) == (13.5, verdict, reason)


def test_openssl_is_judged_against_its_own_tables_and_not_ours(tmp_path):
    speeds = {TABLE: 10, AESNI: 900, OPENSSL_TABLE: 100, OPENSSL: 700}
    study = load(speed_run(tmp_path / "run", {name: [each] * 5 for name, each in speeds.items()}))
    row = study["claims"].set_index("claim").loc[BEST]
    assert (row["subject"], row["value"]) == (OPENSSL, pytest.approx(7))
    assert not re.search(r"\d of \d", " ".join(f.verdict + f.sentence for f in study.findings))


@pytest.mark.parametrize(
    ("cpu", "value", "verdict"),
    [
        ("AMD EPYC", 4.2, "different hardware"),
        ("Intel(R) Core(TM) i7 CPU X 980", 4.2, "reproduced"),
        ("Intel(R) Core(TM) i7 CPU X 980", 2.5, "differs"),
    ],
)
def test_cycles_are_judged_only_on_the_published_cpu(tmp_path, cpu, value, verdict):
    claim = next(each for each in all_claims() if each.text == "AES-128-CBC encryption")
    ours = Measured(AESNI, "", Interval.around(value, 0.01))
    study = load(speed_run(tmp_path / "run", {TABLE: [100] * 5}, cpu=cpu))
    judged = replace(claim, measure=lambda _: ours).judge(Evidence(study, "test"))
    assert judged["verdict"] == verdict


@pytest.mark.parametrize(("at_256", "is_explained"), [(50, True), (110, False)])
def test_the_peak_is_explained_only_where_the_step_is_seen(tmp_path, at_256, is_explained):
    speeds = {OPENSSL: {256: 700, 1024: 720}, OPENSSL_TABLE: {256: at_256, 1024: 120}}
    said = " ".join(SECTION.answer(load(metered_run(tmp_path / "run", speeds))).opening)
    assert ("falls from 14.0× (14.0 to 14.0) to 6.00× (6.00 to 6.00)" in said) == is_explained
    assert ("512 bytes" in said) == is_explained


def test_a_scaled_value_is_never_headed_measured():
    study = load(ROOT / "reports/example/run")
    narrow = copy.deepcopy(study.hosts)
    for host in narrow.values():
        for backend in host.run.manifest.build["backends"]:
            backend["available"] &= backend["lanes"] < 4
            backend["lanes"] = min(backend["lanes"], 2)
    study.hosts = narrow
    study._tables |= SECTION.analyse(study)
    scaled = study.rows("claims", basis="scaled")
    assert len(scaled) == 3
    tables = {block.key: block for block in SECTION.compose(study) if isinstance(block, Table)}
    for table in (tables["claims"], tables["claims-3"]):
        assert "measured" not in " ".join(table.header).lower()
        assert sum(cell.endswith(", scaled") for row in table.rows for cell in row) == 3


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
    speeds = {OPENSSL_TABLE: [100] * 5, OPENSSL: [1350] * 5}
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
    speeds = {OPENSSL: {1024: 1000}, OPENSSL_TABLE: {1024: 100}}
    study = load(metered_run(tmp_path / "run", speeds))
    for name in ("energy", "gain_energy"):
        study._tables[name] = study[name].assign(source=source, simulated=simulated)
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
        speed={**loops, "program_sizes": [], "extra_subjects": [OPENSSL, OPENSSL_TABLE]},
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
