"""The driver for sts-2.1.2, on a stand-in that replays the real program's output."""

import shutil

import numpy as np
import pytest

from aeslab.batteries.nist import Parameters
from aeslab.batteries.nist.assess import AssessTester, dialogue
from aeslab.errors import AeslabError, InputError
from aeslab_runs.nist import columns_of
from support.in_process import call, refused
from support.nist import golden_case, read_p_values

STAND_IN = """#!/bin/sh
here=$(dirname "$0")
cat > "$here/answers"
cp input.bin "$here/received"
test -s templates/template9 && test -d experiments/AlgorithmTesting/Serial || exit 255
cp -R "$here/replay/." experiments/
cat "$here/stdout.txt"
exit 1
"""


@pytest.fixture
def raw(shared):
    return shared / "nist/golden/raw-2"


@pytest.fixture
def build(raw, tmp_path):
    folder = tmp_path / "my sts"
    (folder / "templates").mkdir(parents=True)
    (folder / "templates/template9").write_text("0 0 0 0 0 0 0 0 1\n")
    for path in [*raw.glob("experiments/*/*/results.txt"), *raw.glob("experiments/*/freq.txt")]:
        copy = folder / "replay" / path.relative_to(raw / "experiments")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    shutil.copyfile(raw / "stdout.txt", folder / "stdout.txt")
    (folder / "assess").write_text(STAND_IN)
    (folder / "assess").chmod(0o755)
    return folder


@pytest.fixture
def data(shared, require_tool, tmp_path):
    require_tool("openssl")
    return golden_case(shared, "raw-2", tmp_path)[1]


def drive(build, data):
    tester, content = AssessTester(build, Parameters()), data.read_bytes()
    return tester.p_values([content[:125_000], content[125_000:]]), tester.agreement


def results(build, test):
    return build / "replay/AlgorithmTesting" / test / "results.txt"


def test_it_holds_the_real_dialogue_and_reads_every_p_value(build, data, raw):
    values, agreement = drive(build, data)
    assert (build / "answers").read_text() == (raw / "stdin.txt").read_text()
    assert (build / "received").read_bytes() == data.read_bytes()
    np.testing.assert_allclose(values, read_p_values(raw / "pvalues.csv", 2), atol=1e-12)
    assert (agreement.compared, agreement.differing) == (376, 0)


def test_changed_parameters_go_through_the_menu():
    answers = dialogue(Parameters(bits=5000, block_frequency=50, serial=5), 3)
    assert answers.split() == ["0", "input.bin", "1", "1", "50", "5", "5", "0", "3", "1"]


@pytest.mark.parametrize("wrong", ["0.500000", "0.000000"])
def test_the_cross_check_finds_a_single_wrong_value(build, data, wrong):
    path = results(build, "Rank")
    path.write_text(f"{wrong}\n{path.read_text().split()[1]}\n")
    values, agreement = drive(build, data)
    assert (agreement.differing, agreement.worst_row) == (1, "Rank")
    assert values[0, columns_of("Rank")] == pytest.approx(float(wrong), abs=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0.5\n", "wrote 1 p-values for FFT, not 2"),
        ("0.5\nnan\n", "not a probability"),
        ("0.5\n1.5\n", "not a probability"),
        ("0.5\noops\n", "other than numbers"),
        (None, "did not write FFT/results.txt"),
    ],
)
def test_damaged_results_are_refused(build, data, content, message):
    results(build, "FFT").unlink()
    if content:
        results(build, "FFT").write_text(content)
    with pytest.raises(AeslabError, match=message):
        drive(build, data)


def test_results_made_up_for_short_input_are_refused(build, data, raw):
    shutil.copyfile(raw.parent / "failure-short-file/stdout.txt", build / "stdout.txt")
    with pytest.raises(AeslabError, match="made up"):
        drive(build, data)


def test_a_crash_is_reported(build, data):
    (build / "assess").write_text("#!/bin/sh\nkill -s TERM $$\n")
    with pytest.raises(AeslabError, match="killed by signal 15"):
        drive(build, data)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"non_overlapping": 10}, "template10"),
        ({"bits": 1000}, "1,032"),
        ({"bits": 1000003}, "min"),
    ],
)
def test_what_assess_cannot_do_is_refused_before_it_runs(build, parameters, message):
    with pytest.raises(InputError, match=message):
        AssessTester(build, Parameters(**parameters))


def test_controls_expose_a_program_that_ignores_its_input(build, data):
    done = call("nist", data, "--assess", build, "--cross-check", "--jobs=1", status=3)
    assert "0 of 376 p-values differ" in done.stdout
    assert "verdict: inconclusive" in done.stdout


def test_a_failed_cross_check_exits_1(build, data):
    results(build, "Rank").write_text("0.5\n0.5\n")
    done = call("nist", data, "--assess", build, "--cross-check", "--jobs=1", status=1)
    assert "disagree, most of all on Rank" in done.stderr


def test_a_folder_without_the_program_is_refused(tmp_path):
    assert "no program named assess" in refused("nist", "/dev/zero", "--assess", tmp_path)
