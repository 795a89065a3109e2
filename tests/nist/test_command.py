import json
import os
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from aeslab_report import load
from support.forked import forked
from support.in_process import call, refused
from support.nist import p_values_of, random_bytes, read_p_values
from support.runs import observations, run_suites

SHORT = ("--bits", 100_000)
DATA = random_bytes(125_000)


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.bin"
    path.write_bytes(DATA)
    return path


@pytest.fixture
def hex_on_stdin(tmp_path_factory, monkeypatch):
    (path := tmp_path_factory.mktemp("stdin") / "hex").write_text(DATA.hex())
    with path.open() as file:
        monkeypatch.setattr("sys.stdin", file)
        yield


def result(*arguments, **options):
    return json.loads(call("nist", "--json", *arguments, **options).stdout)


def test_a_file_is_tested_whole_and_short_tests_do_not_apply(data, tmp_path):
    values, report = tmp_path / "p.csv", tmp_path / "report.txt"
    done = call("nist", data, *SHORT, "--jobs=3", "--pvalues", values, "--report", report)
    assert "10 sequences of 100,000 bits" in done.stdout
    assert "not applicable: needs sequences of 387,840 bits" in done.stdout
    assert done.stdout.endswith("verdict: pass\n")
    found, expected = read_p_values(values, 10), p_values_of(DATA, 10, bits=100_000)
    np.testing.assert_allclose(np.nan_to_num(found), np.nan_to_num(expected), atol=1e-7)
    assert "----     ------     Universal" in report.read_text()
    assert "10/10      Serial" in report.read_text()


def test_a_report_on_stdout_has_it_to_itself(data):
    done = call("nist", data, "--report", "-")
    assert done.stdout.splitlines()[7].endswith("1/1       Frequency")
    assert "verdict" not in done.stdout
    assert done.stderr.endswith("verdict: pass\n")


def test_stdin_and_a_command_agree_with_the_file(data, hex_on_stdin):
    from_file = result(data, *SHORT, "--jobs=1")["rows"]
    assert result("-", *SHORT, "--sequences=10")["rows"] == from_file
    command = shlex.join(["cat", str(data)])
    assert result("--command", command, *SHORT, "--sequences=10")["rows"] == from_file


@pytest.mark.parametrize(
    "source",
    [["/dev/zero"], ["--subject=aes-256-ecb"], ["--subject=aes-256-ctr@table/rounds=2"]],
    ids=["zeros", "ecb", "two-rounds"],
)
def test_a_bad_source_exits_1(source):
    assert result(*source, "--sequences=2", "--seed=1", status=1)["verdict"] == "fail"


def sample(seed, spoiled):
    """Some sequences have too many ones."""
    sequences = np.frombuffer(random_bytes(40 * 128, seed), np.uint8).reshape(40, 128).copy()
    sequences[:spoiled, ::9] = 0xFF
    return sequences.tobytes()


def test_a_suspect_row_is_retested_on_what_follows_in_the_file(data):
    outcomes = []
    for rest in (b"", sample(2, 0), sample(2, 12)):
        data.write_bytes(sample(1, 5) + rest)
        outcomes.append(call("nist", data, "--bits=1024", "--sequences=40", status=None).stdout)
    assert "not retested, for lack of 40 more sequences" in outcomes[0]
    assert ": cleared" in outcomes[1]
    assert [each.split()[-1] for each in outcomes] == ["suspect", "pass", "fail"]


def test_a_resumed_retest_reads_past_the_first_sample(data, tmp_path):
    data.write_bytes(sample(1, 5) + sample(2, 0))
    words = (data, "--bits=1024", "--sequences=40", "--out", tmp_path / "run", "--resume")
    whole = result(*words)
    (kept,) = tmp_path.glob("run/tasks/nist-source-*/task.json")
    stored_at = kept.stat().st_mtime_ns
    shutil.rmtree(next(tmp_path.glob("run/tasks/nist-retests-*")))
    assert result(*words) == whole
    assert kept.stat().st_mtime_ns == stored_at
    assert list(load(tmp_path / "run")["nist"].loc[0, ["cleared_rows", "verdict"]]) == [
        sum(row["outcome"] == "cleared" for row in whole["rows"]),
        "pass",
    ]
    assert result(*words, "--pvalues", tmp_path / "p.csv") == whole
    assert not np.isnan(read_p_values(tmp_path / "p.csv", 40)[:, 0]).any()


def test_a_subject_is_retested_under_another_key_and_only_if_suspect(tmp_path, monkeypatch):
    words = ("--subject=aes-128-ctr", "--seed=1", "--bits=1024", "--sequences=40", "--out")
    result(*words, tmp_path / "once")
    assert observations(tmp_path / "once")["nist_samples"]["sample"].count("retest") == 0
    monkeypatch.setattr("aeslab.cli.nist._wants_retest", lambda observed: True)
    result(*words, tmp_path / "twice")
    settings = {"sequences": 40, "parameters": {"bits": 1024}}
    run_suites(tmp_path / "run", "nist", subjects=["aes-128-ctr"], nist=settings)
    twice, run = (observations(tmp_path / name)["nist_tallies"] for name in ("twice", "run"))
    assert twice == run


def test_a_name_that_is_not_text_is_tested_and_resumed(data, tmp_path):
    odd = data.rename(tmp_path / "a\r\udcff.bin")
    words = (odd, "--out", tmp_path / "run", "--resume")
    assert result(*words)["source"] == result(*words)["source"] == str(odd)


def test_too_little_data_is_refused_with_the_bytes_needed(data, tmp_path, hex_on_stdin):
    out = tmp_path / "p.csv"
    assert "250,000 bytes are needed" in refused("nist", data, "--sequences=2", "--pvalues", out)
    assert "375,012 bytes" in refused("nist", data, "--sequences=3", "--bits=1000005")
    message = refused("nist", "-", "--sequences=2", "--pvalues", out)
    assert "stdin ends after 125,000 bytes of data, but 250,000 bytes" in message
    data.write_bytes(b"")
    assert "is empty, but 125,000 bytes are needed" in refused("nist", data)
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.bin"], "No such file"),
        ([], "FILE --command --subject is required"),
        (["."], "folder"),
        (["data.bin", "--resume"], "needs --out"),
        (["data.bin", "--bits=99"], "from 100 to"),
        (["data.bin", "--pvalues=./data.bin"], "different files"),
        (["data.bin", "--report=no/folder/r.txt"], "cannot write"),
        (["data.bin", "--cross-check"], "needs --assess"),
        (["data.bin", "--input=text"], "needs --subject"),
        (["--command=cat data.bin | cat"], "does not use a shell"),
        (["--command=no-such-program"], "no-such-program"),
    ],
)
def test_bad_usage_gets_one_line(data, arguments, message, monkeypatch):
    monkeypatch.chdir(data.parent)
    assert message in refused("nist", *arguments)
    assert data.read_bytes() == DATA


def test_a_producer_that_dies_is_an_error():
    assert "exited with status 1" in refused("nist", "--command=false", status=4)


def test_ctrl_c_leaves_no_child_and_no_file(tmp_path):
    program = "import os\nos.symlink(str(os.getpid()), 'pid')\nwhile 1: os.write(1, bytes(9999))"
    command = shlex.join([sys.executable, "-c", program])
    words = ["nist", "--command", command, "--sequences=9999999", "--pvalues=p.csv"]
    with forked(words, cwd=tmp_path) as (running, _, stderr):
        while not (tmp_path / "pid").is_symlink() and running.is_alive():
            time.sleep(0.05)
        os.kill(running.pid, signal.SIGINT)
        running.join()
        assert (running.exitcode, stderr.read_text()) == (130, "aeslab: interrupted\n")
    assert not Path("/proc", (tmp_path / "pid").readlink()).exists()
    assert [path.name for path in tmp_path.iterdir()] == ["pid"]
