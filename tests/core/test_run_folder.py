import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeslab_runs import RunFolderError, RunWriter, Table, TaskOutput, read_run
from support.runs import make_run

READINGS = Table("readings", {"name": str, "count": int, "seconds": float})
ROWS = [
    {"name": 'a,"b"\nBüro 東京', "count": 2**70, "seconds": 0.1 + 0.2},
    {"name": "", "count": None, "seconds": math.inf},
]


@pytest.fixture
def folder(tmp_path):
    return make_run(tmp_path / "run", "demo", [(READINGS, ROWS)])


def csv_of(folder):
    return next(folder.glob("tasks/*/readings.csv"))


def test_cells_come_back_exactly(folder):
    columns = read_run(folder).read_table("readings")
    assert columns == {name: [row[name] for row in ROWS] for name in READINGS.columns}


def test_a_copy_with_windows_line_ends_is_not_damaged(folder):
    before = read_run(folder).read_table("readings")
    for file in [*folder.rglob("*.csv"), *folder.rglob("*.json")]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_run(folder).read_table("readings") == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace("inf", "oops"), "line 4: could not convert"),
        (lambda text: text.replace(",,inf\n", ""), "line 3: the file has 1 rows, and 2 were"),
        (lambda text: text.replace(",,inf", ",inf"), "line 4: 2 cells where 3 belong"),
        (lambda text: text.replace("0.3", "0.4"), "checksum differs"),
        (lambda text: "", "line 1: the header"),
    ],
)
def test_damage_is_named_with_its_line(folder, spoil, message):
    csv_of(folder).write_text(spoil(csv_of(folder).read_text()))
    run = read_run(folder)
    assert run.read_table("readings") == {}
    assert not run.is_intact(run.manifest.plan[0])
    assert len(run.damage) == 1
    assert str(csv_of(folder)) in run.damage[0]
    assert message in run.damage[0]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("manifest.json", {"seed": True}, r"manifest\.json: .*`bool`.*\$\.seed"),
        ("manifest.json", {"plan": [{"suite": "demo"}]}, r"manifest\.json: .*`name`.*plan\[0\]"),
        ("task.json", {"seconds": "1"}, r"task\.json: .*`str`.*\$\.seconds"),
    ],
)
def test_a_wrong_field_is_named_with_its_file(folder, name, change, message):
    file = next(folder.rglob(name))
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(RunFolderError, match=message):
        raise RunFolderError(*read_run(folder).damage)


def test_a_newer_format_names_the_release_needed(folder):
    file = folder / "manifest.json"
    file.write_text(json.dumps({"format_version": 2, "aeslab_version": "3.1.0"}))
    with pytest.raises(RunFolderError, match=r"format version 2 .* needs aeslab 3\.1\.0"):
        read_run(folder)


def test_a_failed_write_keeps_the_earlier_result(folder):
    run = read_run(folder)
    output = TaskOutput(raw={"x" * 300: b"a name that no file system takes"})
    with RunWriter(folder) as writer, pytest.raises(RunFolderError, match="cannot write"):
        writer.store(run.manifest.plan[0], output, "now", 1.0)
    assert read_run(folder).read_table("readings") == run.read_table("readings") != {}


def test_two_writers_share_a_folder_only_on_different_suites(folder):
    with RunWriter(folder) as first, RunWriter(folder) as second:
        first.claim(["speed"])
        second.claim(["nist"])
        with pytest.raises(RunFolderError, match="another aeslab is writing"):
            second.claim(["speed"])


def test_a_spoilt_byte_never_raises_anything_else_or_changes_a_value(folder):
    whole = read_run(folder).read_table("readings")
    files = sorted([*folder.rglob("*.json"), *folder.rglob("*.csv")])
    originals = {file: file.read_bytes() for file in files}

    @given(st.sampled_from(files), st.data())
    def check(file, data):
        content = bytearray(originals[file])
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
        file.write_bytes(content)
        try:
            assert read_run(folder).read_table("readings") in (whole, {})
        except RunFolderError as error:
            assert str(folder) in str(error)
        finally:
            file.write_bytes(originals[file])

    check()
