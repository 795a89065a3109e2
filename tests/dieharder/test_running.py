"""Against the real dieharder."""

import io
import shutil
import subprocess
from dataclasses import replace

import pytest

from aeslab.batteries.dieharder import program as programs
from aeslab.batteries.dieharder import running
from aeslab.batteries.dieharder.shards import all_shards, select_shards
from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.machine.processes import Command
from aeslab.native import native_file
from aeslab.seeds import derive_bytes
from aeslab.settings import Profile
from aeslab.sources import CommandSource, SubjectSource


def aes_ctr():
    return SubjectSource(Lab(Profile(), 1).subject("aes-128-ctr"), "zeros", 1)


def pieces(read, shard):
    return running.pieces_of(read, shard.budget_bytes, AeslabError)


def stock_output(stock, shard, source):
    with subprocess.Popen(source.command("label").argv, stdout=subprocess.PIPE) as producer:
        output = subprocess.check_output(stock.command(shard).argv, stdin=producer.stdout)
        producer.kill()
    return output.decode()


def check_against_stock(stock, buffered, shard):
    result = running.run_seeded(buffered, shard, aes_ctr(), ("label",))
    assert result.outcome == "complete"
    assert result.stdout == stock_output(stock, shard, aes_ctr())


@pytest.mark.parametrize("key", ["0", "12", "13", "16", "200:3", "201:3", "203:16"])
def test_the_buffer_changes_no_p_value(stock, buffered, key):
    check_against_stock(stock, buffered, all_shards()[key].shortened(0.01))


@pytest.mark.slow
def test_every_shard_fits_its_budget_and_matches_the_stock_program(stock, buffered):
    for shard in select_shards("all"):
        check_against_stock(stock, buffered, shard.shortened(0))


def test_words_split_across_writes(stock, buffered):
    shard = all_shards()["11"].shortened(0)
    data, command = derive_bytes(1, shard.budget_bytes), buffered.command(shard)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command.argv, env=command.environment(), **pipes) as child:
        for start in range(0, shard.usual_bytes, 7):
            child.stdin.write(data[start : min(start + 7, shard.usual_bytes)])
        output = child.communicate()[0]
    assert output == subprocess.check_output(stock.command(shard).argv, input=data)


def test_the_buffer_loads_from_a_folder_with_a_space(stock, tmp_path, monkeypatch):
    (folder := tmp_path / "a b").mkdir()
    monkeypatch.setattr(programs, "FOLDER", folder)
    assert programs.buffer_fault(stock) == "did not load"
    shutil.copy(native_file(programs.BUFFER_LIBRARY), folder)
    assert programs.buffer_fault(stock) is None


def test_a_buffer_that_changes_a_p_value_is_not_used(stock, tmp_path, monkeypatch):
    wrapper = tmp_path / "dieharder"
    wrapper.write_text(
        f'#!/bin/sh\n[ -z "$LD_PRELOAD" ] || head -c 4 >/dev/null\nexec "{stock.path}" "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setattr(programs, "find_program", lambda name: str(wrapper))
    program = programs.find_dieharder()
    assert not program.buffered
    assert program.warnings[0].code == "dieharder-unbuffered"
    assert "did not reproduce" in program.warnings[0].message


@pytest.mark.parametrize("key", ["11", "12", "17", "201:2", "204"])
@pytest.mark.parametrize("with_buffer", [True, False])
def test_the_tests_that_spin_on_zeros_end(buffered, key, with_buffer):
    program, shard = replace(buffered, buffered=with_buffer), all_shards()[key]
    assert running.run_on_bytes(program, shard, pieces(bytes, shard)).outcome == "constant"
    if key != "17":
        shard = shard.shortened(0.01)
        late_zeros = io.BytesIO(derive_bytes(1, 1000) + bytes(shard.budget_bytes))
        result = running.run_on_bytes(program, shard, pieces(late_zeros.read, shard))
        assert result.outcome == "overran"


@pytest.mark.parametrize(("status", "message"), [(0, "ended after 1,000,000"), (7, "status 7")])
@pytest.mark.parametrize("key", ["100", "203:0"])
def test_a_seeded_producer_that_stops_is_an_error(buffered, status, message, key):
    command = aes_ctr().command(limit_bytes=1_000_000)
    dying = Command(("sh", "-c", f'"$@"; exit {status}', "sh", *command.argv))
    source = CommandSource("producer", dying, "binary")
    source.command = lambda *labels, limit_bytes: dying
    with pytest.raises(AeslabError, match=message):
        running.run_seeded(buffered, all_shards()[key], source, ())
