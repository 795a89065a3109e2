"""A whole message with its key set-up is never ranked against a bare update."""

from aeslab_report import load
from aeslab_report.compare.costs import HostCosts
from aeslab_report.content import Caution, Figure, Table
from aeslab_report.paper.overview import overview
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from aeslab_report.sections import speed
from support.reports import copy_run
from support.sensors import HARDWARE, SUBJECTS, energy_run, windows
from support.timings import AESNI, TABLE, speed_run

GCM, OURS = "aes-256-gcm@openssl", "aes-256-gcm@aesni"
RESTARTED = {"timed_call": "message with key set-up"}


def run_with(folder, subjects, label="test"):
    speeds = {TABLE: [100, 101] * 3, AESNI: [800, 801] * 3, GCM: [9000, 9001] * 3}
    made = speed_run(folder / "first", speeds | {OURS: [7000, 7001] * 3}, label=label)
    return copy_run(made, folder / "run", subjects=subjects)


def test_speeds(tmp_path):
    # A stored manifest names no call for our own GCM, which was timed in whole messages.
    study = load(run_with(tmp_path, {GCM: RESTARTED, OURS: {"mode": "gcm", "role": "hardware"}}))
    assert list(study["speed_ratio"]["subject"]) == [AESNI]
    blocks = list(speed.compose(study))
    assert any(isinstance(block, Caution) and "unlike calls" in block.text for block in blocks)
    figure, table = (next(b for b in blocks if isinstance(b, kind)) for kind in (Figure, Table))
    calls = ["[update]", "[update]", "[message with key set-up]", "[message]"]
    assert [row[0].partition(" ")[2] for row in table.rows] == calls
    assert all(f">encrypt {call}<" in draw(figure, Labels(study.hosts)) for call in calls)
    assert "AES-256-CBC on" in overview(study).caption


def test_hosts_and_runs(tmp_path):
    runs = run_with(tmp_path / "a", {GCM: RESTARTED}, "a"), run_with(tmp_path / "b", {}, "b")
    study = load(*runs)
    assert set(study["speed_hosts"]["subject"]) == {TABLE, AESNI, OURS}
    before, after = (HostCosts(study, name).costs("", "time") for name in "ab")
    assert {key.subject for key in before.keys() & after.keys()} == {TABLE, AESNI, OURS}


def test_energy(tmp_path):
    alike = energy_run(tmp_path / "a", windows())
    assert {"energy_saving", "tradeoff"} < set(load(alike))
    unlike = copy_run(alike, tmp_path / "b", subjects={HARDWARE: SUBJECTS[HARDWARE] | RESTARTED})
    assert {"energy_saving", "tradeoff"}.isdisjoint(load(unlike))
