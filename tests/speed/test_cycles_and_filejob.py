"""The experiments of the three other papers."""

import pandas as pd
import pytest

from aeslab.lab import Lab
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab.suites import cycles, filejob
from aeslab.suites.cycles.cases import Case, placements
from aeslab_report import load
from aeslab_report.sections import claims
from aeslab_report.sections.cycles.figures import bound_sentence
from aeslab_runs import read_run
from support import hardware_backends
from support.runs import make_run, run_suites
from support.timings import LOOP, loop_cells

needs_aesni = pytest.mark.skipif("aesni" not in hardware_backends(), reason="needs AES-NI")


def test_threads_are_placed_by_the_topology():
    cores = [[cpu, cpu + 8] for cpu in range(8)]
    found = placements(cores, usable_cpus=16)
    shapes = [(len(each), sum(map(len, each))) for each in found]
    assert shapes == [(1, 1), (2, 2), (4, 4), (6, 6), (8, 8), (1, 2), (6, 12), (8, 16)]
    assert found[1] == [[0], [1]]
    assert found[5] == [[0, 8]]


def test_a_cpu_limit_and_an_affinity_mask_bound_the_placements():
    assert placements([[0, 4], [1, 5], [2, 6]], usable_cpus=2) == [[[0]], [[0], [1]], [[0, 4]]]
    assert placements([[3], [5]], usable_cpus=1) == [[[3]]]


def test_chosen_subjects_limit_the_cases():
    def plan(subject):
        return plan_run(Lab(load_profile("quick", {"subjects": [subject]}), 1), ["cycles"])

    task, *_ = plan("aes-192-ctr@table").tasks
    assert {Case(**case).subject for case in task.params["cases"]} == {"aes-192-ctr@table"}
    assert not plan("aes-128-ctr@table/rounds=3").tasks


def test_cycles_ratios_and_bounds_by_hand(tmp_path):
    case = {"group": "modes/ctr/128", "mode": "ctr", "direction": "encrypt", "key_bits": 128}
    place = {"size_bytes": 16384, "streams": 1, "key_schedule": "outside", "misalign": 0}
    repeats = [
        {
            "backend": backend,
            **case,
            **place,
            "cores": 1,
            "threads": 1,
            **LOOP,
            **loop_cells(number, speed),
        }
        for backend, speed in (("aesni", 6000), ("vaes256", 10_000))
        for number in range(5)
    ]
    del case["group"]
    bounds = [
        {"backend": "aesni", **case, "streams": streams, "round": 0, "cycles_per_byte": value}
        for streams, value in (("1", 0.31), ("many", 0.2))
    ]
    tables = [(cycles.REPEATS, repeats), (cycles.BOUNDS, bounds)]
    table = load(make_run(tmp_path / "run", "cycles", tables))["cycles"]
    assert list(table["cycles_per_byte"]) == pytest.approx([0.5, 0.3])
    assert list(table["cycles_per_block"]) == pytest.approx([8, 4.8])
    assert list(table["ratio"]) == pytest.approx([1, 5 / 3])
    assert list(table["bound_cycles_per_byte"].fillna(0)) == [0.31, 0]

    # Further rounds of one case, as the speed suite may have taken, count in no ratio.
    repeats += [repeats[0] | loop_cells(5 + n, 7500) | {"visit": n} for n in range(5)]
    table = load(make_run(tmp_path / "shared", "cycles", tables))["cycles"]
    assert list(table["cycles_per_byte"]) == pytest.approx([0.4, 0.3])
    assert list(table["ratio"]) == pytest.approx([1, 5 / 3])


@needs_aesni
def test_counted_instructions_cannot_be_fewer_than_the_rounds(tmp_path):
    settings = {"experiments": ["modes", "instructions"]}
    run = run_suites(tmp_path / "run", "cycles", subjects=["aes-128-ctr@aesni"], cycles=settings)
    study = load(run)
    assert study["cycles"]["bound_cycles_per_byte"].iloc[0] > 0
    if "instructions-not-counted" in [each.code for each in read_run(run).warnings()]:
        pytest.skip("no PMU and no ptrace")
    counts = study["cycles_instructions"]
    assert list(counts["size_bytes"]) == [512, 8192]
    assert (counts["instructions"] / (counts["size_bytes"] / 16)).between(10, 40).all()


@needs_aesni
def test_the_file_job_times_each_region_with_the_switch_on_and_off(tmp_path):
    study = load(run_suites(tmp_path / "run", "filejob", filejob={"bytes": 16_000}))
    assert len(study["filejob"]) == 12
    assert set(study["filejob_ratio"]["region"]) == {"cipher", "file", "json"}


@needs_aesni
def test_without_pycryptodome_the_suite_says_what_to_install(monkeypatch, tmp_path):
    (tmp_path / "Crypto.py").write_text("version_info = (2, 6)")
    (tmp_path / "Cryptodome.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    readiness = filejob.check(Lab(load_profile("smoke"), 1), filejob.FileJobSettings())
    assert not readiness.ready
    assert "aeslab[pycryptodome]" in readiness.remedy


@pytest.mark.parametrize(("job_seconds", "is_hidden"), [(8, True), (2, False)])
def test_the_paper_blames_other_work_only_if_it_hides_the_gain(tmp_path, job_seconds, is_hidden):
    seconds = {("cipher", 1): 1, ("cipher", 0): 5, ("json", 1): job_seconds, ("json", 0): 12}
    common = {"subject": "s", "mode": "cbc", "bytes": 10**6, "cpu_seconds": 1, "visit": None}
    rows = [
        {**common, "region": region, "use_aesni": flag, "round": number, "seconds": value}
        for (region, flag), value in seconds.items()
        for number in range(5)
    ]
    study = load(make_run(tmp_path / "run", "filejob", [(filejob.REPEATS, rows)]))
    assert list(study["filejob_ratio"]["ratio"]) == pytest.approx([5, 12 / job_seconds])
    assert (
        "work around the cipher can explain" in " ".join(claims.answer(study).opening)
    ) == is_hidden


@pytest.mark.parametrize(("bound", "doubted"), [(2.6, False), (3.3, True)])
def test_a_beaten_bound_is_marked(bound, doubted):
    rows = pd.DataFrame({"bound_cycles_per_byte": [bound], "cycles_per_byte": [2.66]})
    assert ("noise disturbed" in bound_sentence(rows)) == doubted
