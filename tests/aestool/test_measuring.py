"""The form and bookkeeping of `info`, `bench`, `bound` and `count`. No speed is judged."""

import csv
import itertools
import json
import operator
import os
import subprocess
import time

import pytest

HEADER = (
    "backend,mode,direction,key_bits,size_bytes,streams,threads,key_schedule,misalign,"
    "start_seconds,bytes,seconds,cpu_seconds,ticks,cycles,cycle_source,issue_width"
)


def test_info(info, backends):
    names = [backend["name"] for backend in info["backends"]]
    assert names == ["table", "aesni", "vaes256", "vaes512", "armv8"]
    assert info["default"] == backends[-1]
    assert info["architecture"] == os.uname().machine
    assert all(("reason" in backend) != backend["available"] for backend in info["backends"])
    assert all(info[field] for field in ("version", "compiler", "flags"))


def test_info_describes_each_back_end(info):
    described = map(operator.itemgetter("role", "lanes", "architecture"), info["backends"])
    assert list(described) == [
        ("table", 1, "any"),
        ("hardware", 1, "x86_64"),
        ("hardware", 2, "x86_64"),
        ("hardware", 4, "x86_64"),
        ("hardware", 1, "aarch64"),
    ]


def test_info_describes_each_mode_and_pattern(info):
    members = ("key_bits", "iv_bytes", "block_bytes", "tag_bytes", "multi_stream", "on_the_fly")
    modes = {mode["name"]: operator.itemgetter(*members)(mode) for mode in info["modes"]}
    assert modes["cbc"] == ([128, 192, 256], 16, 16, 0, True, True)
    assert modes["ctr"] == ([128, 192, 256], 16, 1, 0, False, True)
    assert modes["ecb"] == ([128, 192, 256], 0, 16, 0, False, True)
    assert modes["gcm"] == ([128, 192, 256], 12, 1, 16, False, False)
    assert modes["gcm-siv"] == ([128, 256], 12, 1, 16, False, False)
    assert not {"ghash", "polyval"} & set(modes)


def test_selftest_covers_what_is_available(tool, backends):
    lines = tool.output("selftest").decode().splitlines()
    assert [line.split(":")[0] for line in lines if ": ok" in line] == backends


@pytest.mark.parametrize("command", ["info", "enc", "dec", "stream", "bench", "bound", "count"])
def test_help(tool, command):
    assert command.encode() in tool.output("--help")
    assert tool.output(command, "--help").startswith(f"usage: aestool {command} ".encode())


def test_bench_rows(tool):
    options = "--mode cbc --key-bits 192 --size 48 --streams 7 --threads 3 --misalign 5"
    before = time.monotonic()
    rows = tool.rows("bench", *options.split(), "--backend", "table", "--seconds", 0.05)
    after = time.monotonic()
    assert ",".join(rows[0]) == HEADER
    for row in rows:
        assert ",".join(list(row.values())[:9]) == "table,cbc,encrypt,192,48,7,3,outside,5"
        assert before < float(row["start_seconds"]) < after
        before = float(row["start_seconds"]) + float(row["seconds"])
        assert int(row["bytes"]) % (48 * 7) == 0
        assert float(row["seconds"]) >= 0.001
        assert all(float(row[name]) > 0 for name in ("bytes", "cpu_seconds", "ticks", "cycles"))
        assert row["cycle_source"] in ("pmu", "calibrated")


@pytest.mark.parametrize("mode", ["cbc", "ctr", "ecb", "gcm", "gcm-siv", "polyval", "ghash"])
def test_every_kind_of_work_runs(tool, backends, mode):
    variants = ["", "--key-schedule inside --streams 3"]
    if mode not in ("polyval", "ghash"):
        variants += ["--decrypt", "--decrypt --key-schedule inside"]
    if mode in ("cbc", "ctr", "ecb"):
        variants += ["--key-schedule on-the-fly"]
    for backend, variant in itertools.product(backends, variants):
        options = f"--mode {mode} --backend {backend} --size 80 --seconds 0.001 {variant}"
        row = tool.rows("bench", *options.split())[0]
        assert (row["backend"], row["mode"]) == (backend, mode)
        assert (row["direction"] == "decrypt") == ("--decrypt" in variant)


def test_too_few_cpus_for_the_threads(tool):
    cpu = min(os.sched_getaffinity(0))
    assert "fewer CPUs" in tool.refusal("bench", "--mode", "ctr", "--threads", 2, "--cpus", cpu)


def test_handshake_and_pinning(tool):
    cpu = max(os.sched_getaffinity(0))
    options = f"--mode ctr --handshake --no-cycles --threads 2 --cpus {cpu},{cpu}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(tool.command("bench", *options.split()), **pipes) as process:
        assert [process.stdout.readline() for _ in range(2)] == [HEADER + "\n", "ready\n"]
        assert os.sched_getaffinity(process.pid) == {cpu}
        for _ in range(2):
            asked = time.monotonic()
            print("go 0.02", file=process.stdin, flush=True)
            lines = itertools.takewhile(lambda line: line != "done\n", process.stdout)
            rows = list(csv.DictReader(lines, HEADER.split(",")))
            assert float(rows[0]["start_seconds"]) > asked
            assert {(row["cycles"], row["cycle_source"]) for row in rows} == {("", "")}
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("line", [b"start\n", b"go\n", b"go 1 minute\n", b"go -1\n", b"go 1e9\n"])
def test_handshake_refuses_other_lines(tool, line):
    done = tool.run("bench", "--mode", "ctr", "--handshake", data=line)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_bounds_follow_from_the_rates(tool, backends):
    measured = json.loads(tool.output("bound", "--json"))["backends"]
    assert [backend["name"] for backend in measured] == backends[1:]
    for backend in measured:
        case = operator.itemgetter("mode", "direction", "key_bits", "streams")
        bounds = {case(bound): bound["cycles_per_byte"] for bound in backend["bounds"]}
        per_round = 1 / (backend["instructions_per_cycle"] * backend["lanes"] * 16)
        serial = max(per_round, backend["latency_cycles"] / 16)
        assert bounds["cbc", "encrypt", 256, 1] == pytest.approx(14 * serial, rel=1e-4)
        assert bounds["cbc", "encrypt", 192, "many"] == pytest.approx(12 * per_round, rel=1e-4)
        assert bounds["ctr", "decrypt", 128, 1] == pytest.approx(10 * per_round, rel=1e-4)


def test_counts_are_exact(tool, backends):
    """Each further block of CBC costs the same, and at least one instruction a round."""
    if tool.run("count", "--mode", "ecb", "--size", 16).returncode == 3:
        pytest.skip("this machine has neither a PMU nor single-stepping")
    for backend in backends:
        options = ["count", "--mode", "cbc", "--backend", backend, "--size"]
        counts = [int(tool.rows(*options, size)[0]["instructions"]) for size in (32, 48, 64)]
        assert counts[2] - counts[1] == counts[1] - counts[0] >= 14
