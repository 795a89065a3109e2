"""Verdicts on bit files, what a result says of its input, and how the commands stop."""

import bz2
import gzip
import json
import lzma
import os
import resource
import shlex
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from aeslab.batteries.dieharder.shards import all_shards
from aeslab_report import load
from aeslab_report.sections import dieharder as dieharder_section
from aeslab_report.sections import nist as nist_section
from support import aeslab, refusal
from support.bits import BITS, DIGITS, RAW, WORDS, biased, lines, npy, zipped
from support.in_process import call, refused

SHORT = ("--bits=100000", "--jobs=1")
DIEHARDER_HEADING = "type: d\ncount: 1\nnumbit: 32\n"


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(content, name="data"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


def result(*arguments, **options):
    return json.loads(call("nist", "--json", *SHORT, *arguments, **options).stdout)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_biased_source_fails_however_it_is_packed(saved, pack):
    assert result(saved(pack(biased(0.4, 40_000))), status=1)["verdict"] == "fail"


def test_every_way_in_gives_the_rows_of_the_raw_bytes(saved, monkeypatch):
    expected = result(saved(RAW))
    assert (expected["verdict"], expected["read_as"]) == ("pass", "binary")
    for content in (npy(BITS.astype("<i8")), DIEHARDER_HEADING + lines(WORDS)):
        assert result(saved(content))["rows"] == expected["rows"]
    with Path(saved(zipped({"a": DIGITS}))).open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        for source in ("data", "-", "--command=cat data"):
            found = result(source, "--sequences=3")
            assert (found["format"], found["read_as"]) == ("bits", "bits, from zip")
            assert found["rows"] == expected["rows"]


def test_endless_compressed_text_is_read_as_far_as_needed(saved):
    command = shlex.join(
        ["sh", "-c", f"while cat {saved(gzip.compress(DIGITS.encode()))}; do :; done"]
    )
    assert result("--command", command, "--sequences=3")["verdict"] == "pass"


def test_every_result_says_how_the_input_was_read(saved):
    name, said = saved(gzip.compress(lines(WORDS).encode())), "32-bit words in decimal, from gzip"
    assert f"(read as {said})" in call("nist", name, *SHORT, "--out=run", "--report=r").stdout
    assert f"data (read as {said})" in Path("r").read_text()
    assert f"data was read as {said}." in next(nist_section.compose(load("run"))).text


def test_a_doubt_is_a_warning_that_the_run_keeps(saved):
    name = saved(WORDS.astype("<i8").tobytes())
    assert "give --dtype uint64" in call("nist", name, *SHORT, "--out=run", status=1).stderr
    warnings = json.loads(Path("run/manifest.json").read_text())["warnings"]
    assert "input-in-doubt" in [each["code"] for each in warnings]
    assert result(name, "--dtype=uint64")["verdict"] == "pass"


@pytest.mark.parametrize("source", ["data", "--command=cat data"])
@pytest.mark.parametrize("option", ["--format=binary", "--format=hex", "--word-bits=33"])
def test_resume_notices_another_reading(saved, source, option):
    saved(lines(f"{word:010}" for word in WORDS))
    words = ("nist", source, *SHORT, "--sequences=2", "--out=run", "--resume")
    assert call(*words).stdout == call(*words).stdout
    assert 'read_as is "32-bit words in decimal", not' in refused(*words, option)


def test_a_short_file_names_the_options_with_which_it_passes(saved):
    assert "--bits 20000 tests what there is" in refused("nist", saved(DIGITS[:20_000]))
    assert call("nist", "data", "--bits=20000").stdout.endswith("verdict: pass\n")
    assert "--bits 19968 --sequences 1 " in refused("nist", "--command", f"cat {saved(RAW[:2499])}")
    assert "--sequences 3 tests" in refused("nist", saved(RAW), *SHORT, "--sequences=4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data", "--word-bits=8"], "holds raw bytes"),
        (["data", "--format=binary", "--word-bits=8"], "means the raw bytes"),
        (["data", "--dtype=object"], "not a NumPy type"),
        (["data", "--dtype=("], "not a NumPy type"),
        (["data", "--format=bits"], "which is not 0 or 1"),
        (["--subject=aes-128-ctr", "--dtype=u1"], "--dtype is for a file"),
    ],
)
def test_options_that_do_not_fit(saved, arguments, message):
    saved(RAW)
    assert message in refused("nist", *arguments)


@pytest.fixture
def dieharder(saved, require_tool, monkeypatch):
    require_tool("dieharder")
    monkeypatch.setitem(all_shards(), "8", all_shards()["8"].shortened(0.1))
    return "dieharder", "--tests=8", "--profile", saved('dieharder.control_tests = "8"', "p.toml")


def test_dieharder_is_given_the_numbers_themselves(saved, dieharder):
    count = all_shards()["8"].budget_bytes // 4 + 1
    words = np.random.default_rng(1).integers(0, 2**32, count, np.uint32)
    found = [
        json.loads(call(*dieharder, saved(content), "--json", "--seed=1").stdout)
        for content in (words.tobytes(), npy(words.astype(">i8")), DIEHARDER_HEADING + lines(words))
    ]
    assert found[0]["rows"] == found[1]["rows"] == found[2]["rows"] != []
    said = "read as 32-bit words in decimal (Dieharder's format)."
    assert f"read as {found[2]['read_as']}." == said
    assert said in call(*dieharder, "data", "--seed=1", "--out=run").stdout
    assert said in next(dieharder_section.compose(load("run"))).text
    assert "holds 40,000 bytes" in refused(*dieharder, saved(DIEHARDER_HEADING + lines(WORDS)))


@pytest.mark.parametrize("end", ["kill -SEGV $$", "kill -9 $$", "exit 1", "exit 3", "exit 0"])
def test_a_dieharder_that_dies_gives_no_verdict(saved, dieharder, end, monkeypatch):
    Path(saved(f'#!/bin/sh\n[ "$1" = -l ] && exit\n{end}\n', "dieharder")).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    done = call(*dieharder, "--subject=aes-128-ctr", "--no-buffer", status=4)
    assert done.stderr.splitlines()[-1].startswith("aeslab: dieharder ")


@pytest.mark.parametrize("end", ["kill -9 $$", "exit 1", "exit 3"])
def test_a_source_that_dies_gives_no_verdict(saved, end):
    command = shlex.join(["sh", "-c", f"cat {saved(gzip.compress(RAW)[:9000])}; {end}"])
    assert "the source died" in refused("nist", "--command", command, status=4)


def test_running_out_of_memory_names_the_input(saved, monkeypatch):
    monkeypatch.setattr("aeslab.batteries.nist.tester.Tester.p_values", lambda *_: bytes(1 << 60))
    assert "out of memory while testing data" in refused("nist", saved(RAW), *SHORT, status=4)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["data", "--pvalues=p.csv", "--report=r.txt"], "p.csv: File too large"),
        (["data", "--report=/dev/full"], "/dev/full: No space left"),
        (["data", "--pvalues=/dev/full", "--report=r.txt"], "/dev/full: No space left"),
        (["--command=cat data.zip"], "a temporary file in"),
    ],
)
def test_running_out_of_disk_names_the_file(saved, arguments, named):
    saved(zipped({"a": Path(saved(RAW * 3)).read_bytes()}), "data.zip")
    limits = [(resource.RLIMIT_FSIZE, 51_200)]
    assert named in refusal("nist", "--bits=20000", *arguments, limits=limits)
    assert sorted(path.name for path in Path().iterdir()) == ["data", "data.zip"]


def test_dieharders_temporary_file_is_named(dieharder):
    words = (*dieharder, "/dev/urandom", "--no-buffer", "--jobs=1")
    done = aeslab(*words, limits=[(resource.RLIMIT_FSIZE, 51_200)], status=2)
    assert done.stderr.endswith("(TMPDIR): File too large\n")


def xz_with_dictionary_of_4_gib():
    content = bytearray(lzma.compress(RAW))
    content[16] = 40
    content[20:24] = struct.pack("<I", zlib.crc32(content[12:20]))
    return bytes(content)


def zip_bomb():
    """Its one file is bzip2, which the standard library would expand in one step."""
    content = bytearray(zipped({"a": bz2.compress(bytes(10**8), 9)}, zipfile.ZIP_STORED))
    content[8] = content[content.rindex(b"PK\1\2") + 10] = zipfile.ZIP_BZIP2
    return bytes(content)


ZEROS = bytes(1 << 20)
BOMBS = {
    "gzip": (lambda: gzip.compress(ZEROS) * 5000, "expands past the limit of 200 times"),
    "text": (lambda: bz2.compress(b"01" * 50_000) * 100_000, "expands past the limit"),
    "nested": (lambda: gzip.compress(lzma.compress(ZEROS) * 100_000), "expands past the limit"),
    "parts": (lambda: gzip.compress(gzip.compress(b"") * 10**6), "past the limit of 100,000"),
    "zip": (zip_bomb, "expands past the limit"),
    "dictionary": (xz_with_dictionary_of_4_gib, "more memory than the limit of 128 MiB"),
    "files": (lambda: zipped(dict.fromkeys(map(str, range(3000)), "")), "holds many files"),
    "shape": (lambda: npy(BITS).replace(b"(320000,), }      ", b"(999999999999,), }"), "truncated"),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused_under_a_cap_on_memory(saved, bomb):
    make, cause = BOMBS[bomb]
    limits = [(resource.RLIMIT_AS, 1 << 30), (resource.RLIMIT_CPU, 20)]
    assert cause in refusal("nist", saved(make()), limits=limits)
