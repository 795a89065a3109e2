import itertools
import math
from pathlib import Path

import pytest

from aeslab.batteries.dieharder.output import parse_rows, without_first_level
from aeslab.batteries.dieharder.running import interpret
from aeslab.batteries.dieharder.shards import all_shards, select_shards
from aeslab.batteries.dieharder.slices import allot
from aeslab.errors import AeslabError, InputError


def captured(name):
    return (Path(__file__).with_name("outputs") / name).read_text()


def test_the_shards_are_the_rows_of_a_real_full_battery():
    lines = [line.split("|") for line in captured("all_114_rows.stdout").splitlines()]
    real = [(cells[0].strip(), int(cells[3])) for cells in lines[8:] if len(cells) == 6]
    shards = select_shards("all")
    assert len(shards) == 80
    assert [(s.name, s.psamples) for s in shards for _ in range(s.rows)] == real
    assert len(real) == len(parse_rows(captured("all_114_rows.stdout"))) == 114


@pytest.mark.parametrize(
    ("text", "shards", "rows"),
    [
        ("quick", 22, 55),
        ("cheap", 10, 11),
        ("203", 33, 33),
        ("203:5, 203:5,STS_Serial", 2, 31),
        ("tiny,100", 4, 5),
    ],
)
def test_selection(text, shards, rows):
    chosen = select_shards(text)
    assert (len(chosen), sum(shard.rows for shard in chosen)) == (shards, rows)


@pytest.mark.parametrize("text", ["99", "", " , ", "203:33", "0:1", "quik", "0," * 3000])
def test_bad_selection(text):
    with pytest.raises(InputError):
        select_shards(text)


def test_first_level_values_go_to_their_rows():
    text = captured("psample_values.stdout")
    first, second = interpret(all_shards()["15"], text, "").rows
    assert (first.p_value, second.p_value) == (0.44626455, 0.55948538)
    assert first.first_level[:2] == [0.00224763, 0.00528033]
    assert len(without_first_level(text).splitlines()) == 2


def test_p_values_stay_in_range_and_nan_stays_nan():
    (row,) = parse_rows("a|0|1|3|0.5|PASSED\n|-0.00000120|\n|1.00000300|\n|      -nan|\n")
    assert row.first_level[:2] == [0, 1]
    assert math.isnan(row.first_level[2])
    assert math.isnan(parse_rows(captured("nan_passed_zero.stdout"))[0].p_value)


def test_exit_status_zero_is_not_believed():
    assert interpret(all_shards()["0"], "", captured("eof_short.stderr")).outcome == "overran"
    with pytest.raises(AeslabError, match="positive ntuples"):
        interpret(all_shards()["200:1"], "", captured("missing_ntuple_200.stderr"))
    with pytest.raises(AeslabError, match="did not print"):
        interpret(all_shards()["15"], captured("psample_values.stdout")[:-300], "")


@pytest.mark.parametrize("size", [0, 10**7, 10**8, 10**10, None])
def test_slices_never_overlap_or_pass_the_end(size):
    slices, left_out = allot(select_shards("all"), size)
    assert len(slices) + len(left_out) == 80
    assert all(one.end <= other.start for one, other in itertools.pairwise(slices))
    if size is None:
        assert not left_out
    else:
        used = max((each.end for each in slices), default=0)
        assert used <= size < used + min(shard.budget_bytes for shard in left_out)
