import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from support import AESLAB, aeslab, refusal
from support.nist import p_values_of, random_bytes, read_p_values

SHORT = ("--bits", 100_000)
DATA = random_bytes(125_000)


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.bin"
    path.write_bytes(DATA)
    return path


def result(*arguments, **options):
    return json.loads(aeslab("nist", "--json", *arguments, **options).stdout)


def test_a_file_is_tested_whole_and_short_tests_do_not_apply(data, tmp_path):
    values, report = tmp_path / "p.csv", tmp_path / "report.txt"
    done = aeslab("nist", data, *SHORT, "--jobs=3", "--pvalues", values, "--report", report)
    assert "10 sequences of 100,000 bits" in done.stdout
    assert "not applicable: needs sequences of 387,840 bits" in done.stdout
    assert done.stdout.endswith("verdict: pass\n")
    found, expected = read_p_values(values, 10), p_values_of(DATA, 10, bits=100_000)
    np.testing.assert_allclose(np.nan_to_num(found), np.nan_to_num(expected), atol=1e-7)
    assert "----     ------     Universal" in report.read_text()
    assert "10/10      Serial" in report.read_text()


def test_a_report_on_stdout_has_it_to_itself(data):
    done = aeslab("nist", data, "--report", "-")
    assert done.stdout.splitlines()[7].endswith("1/1       Frequency")
    assert "verdict" not in done.stdout
    assert done.stderr.endswith("verdict: pass\n")


def test_stdin_and_a_command_agree_with_the_file(data):
    from_file = result(data, *SHORT, "--jobs=1")["rows"]
    assert result("-", *SHORT, "--sequences=10", input=DATA.hex())["rows"] == from_file
    command = shlex.join(["cat", str(data)])
    assert result("--command", command, *SHORT, "--sequences=10")["rows"] == from_file


@pytest.mark.parametrize(
    "source",
    [["/dev/zero"], ["--subject=aes-256-ecb"], ["--subject=aes-256-ctr@table/rounds=2"]],
    ids=["zeros", "ecb", "two-rounds"],
)
def test_a_bad_source_exits_1(source):
    assert result(*source, "--sequences=2", "--seed=1", status=1)["verdict"] == "fail"


def test_a_suspect_row_is_retested_on_what_follows_in_the_file(data):
    def sample(seed, spoiled):
        """Some sequences have too many ones."""
        sequences = np.frombuffer(random_bytes(40 * 128, seed), np.uint8).reshape(40, 128).copy()
        sequences[:spoiled, ::9] = 0xFF
        return sequences.tobytes()

    outcomes = []
    for rest in (b"", sample(2, 0), sample(2, 12)):
        data.write_bytes(sample(1, 5) + rest)
        outcomes.append(aeslab("nist", data, "--bits=1024", "--sequences=40", status=None).stdout)
    assert "not retested, for lack of 40 more sequences" in outcomes[0]
    assert ": cleared" in outcomes[1]
    assert [each.split()[-1] for each in outcomes] == ["suspect", "pass", "fail"]


def test_too_little_data_is_refused_with_the_bytes_needed(data, tmp_path):
    out = tmp_path / "p.csv"
    assert "250,000 bytes are needed" in refusal("nist", data, "--sequences=2", "--pvalues", out)
    assert "375,012 bytes" in refusal("nist", data, "--sequences=3", "--bits=1000005")
    message = refusal("nist", "-", "--sequences=2", "--pvalues", out, input=DATA.hex())
    assert "stdin ends after 125,000 bytes of data, but 250,000 bytes" in message
    data.write_bytes(b"")
    assert "is empty, but 125,000 bytes are needed" in refusal("nist", data)
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.bin"], "No such file"),
        (["."], "folder"),
        (["data.bin", "--bits=99"], "from 100 to"),
        (["data.bin", "--pvalues=./data.bin"], "different files"),
        (["data.bin", "--report=no/folder/r.txt"], "cannot write"),
        (["data.bin", "--cross-check"], "needs --assess"),
        (["data.bin", "--input=text"], "needs --subject"),
        (["--command=cat data.bin | cat"], "does not use a shell"),
        (["--command=no-such-program"], "no-such-program"),
    ],
)
def test_bad_usage_gets_one_line(data, arguments, message):
    assert message in refusal("nist", *arguments, cwd=data.parent)
    assert data.read_bytes() == DATA


def test_a_producer_that_dies_is_an_error():
    assert "exited with status 1" in refusal("nist", "--command=false", status=1)


def test_ctrl_c_leaves_no_child_and_no_file(tmp_path):
    program = "import os\nos.symlink(str(os.getpid()), 'pid')\nwhile 1: os.write(1, bytes(9999))"
    command = shlex.join([sys.executable, "-c", program])
    words = [*AESLAB, "nist", "--command", command, "--sequences=9999999", "--pvalues=p.csv"]
    with subprocess.Popen(
        words,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
    ) as running:
        while not (tmp_path / "pid").is_symlink() and running.poll() is None:
            time.sleep(0.05)
        running.send_signal(signal.SIGINT)
        assert running.communicate(timeout=120)[1] == b"aeslab: interrupted\n"
    assert running.returncode == 130
    assert not Path("/proc", (tmp_path / "pid").readlink()).exists()
    assert [path.name for path in tmp_path.iterdir()] == ["pid"]
