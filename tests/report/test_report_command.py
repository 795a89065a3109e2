"""`aeslab report`, its folder, and the table that closes a run."""

import errno
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from aeslab.cli.report import close_run
from aeslab_report.folder import ReportFolderError, replace_report
from support.in_process import refused
from support.reports import copy_run


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_a_report_replaces_only_an_earlier_reports_files(tmp_path):
    replace_report(tmp_path, {"report.pdf": b"1", "tables/old.csv": b"1"})
    (tmp_path / "tables" / "mine.csv").write_bytes(b"mine")
    replace_report(tmp_path, {"report.pdf": b"2", "figures/new.svg": b"2"})
    before = contents(tmp_path)
    assert before == {
        ".report-files": b"figures/new.svg\nreport.pdf\n",
        "report.pdf": b"2",
        "figures/new.svg": b"2",
        "tables/mine.csv": b"mine",
    }
    with pytest.raises(ReportFolderError, match=r"mine\.csv is not from an earlier report"):
        replace_report(tmp_path, {"report.pdf": b"3", "tables/mine.csv": b"3"})
    assert contents(tmp_path) == before


def test_reports_written_at_once_never_mix(tmp_path):
    reports = [{"report.pdf": b"%d" % n, f"tables/{n}.csv": b""} for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(replace_report, [tmp_path] * 4, reports))
    written = contents(tmp_path)
    del written[".report-files"]
    assert written in reports


@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch, step):
    replace_report(tmp_path, {"report.pdf": b"1", "tables/old.csv": b"1"})
    before, real = contents(tmp_path), getattr(Path, step)

    def failing(path, argument):
        if path.name == "last.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, argument)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises(ReportFolderError, match="No space left"):
        replace_report(tmp_path, {"report.pdf": b"2", "tables/last.csv": b"2"})
    assert contents(tmp_path) == before


def test_the_list_of_files_cannot_reach_outside(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "keep").write_text("kept")
    (tmp_path / "out" / ".report-files").write_text(f"../keep\n{tmp_path}/keep\n")
    replace_report(tmp_path / "out", {"report.pdf": b""})
    assert (tmp_path / "keep").read_text() == "kept"


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        (".", "holds a run's data"),
        ("tasks/new", "holds a run's data"),
        ("manifest.json/x", "is not a folder"),
    ],
)
def test_a_runs_data_are_not_written_into(tiny_run, out, cause):
    before = contents(tiny_run)
    assert cause in refused("report", tiny_run, "--out", tiny_run / out)
    assert contents(tiny_run) == before


def test_bad_runs_and_titles_are_refused(tiny_run, tmp_path):
    out = ("--out", tmp_path / "out")
    newer = copy_run(tiny_run, tmp_path / "newer", format_version=2, aeslab_version="7.0")
    assert "needs aeslab 7.0" in refused("report", tiny_run, newer, *out)
    assert "not a run folder" in refused("report", tiny_run, tmp_path / "absent", *out)
    assert "a title is 1 to 200" in refused("report", tiny_run, *out, "--title", "a\nb")
    assert not (tmp_path / "out").exists()


def test_the_closing_table_shows_labels_as_text(small_run, tmp_path, capsys):
    close_run([small_run], None)
    assert "Avalanche" in capsys.readouterr().out
    close_run([small_run, copy_run(small_run, tmp_path / "b", label="[bold]:smile:")], None)
    printed = capsys.readouterr()
    (row,) = [line for line in printed.out.splitlines() if "[bold]:smile:" in line]
    assert "pass" in row
    assert printed.err == ""


def test_without_pandas_a_run_closes_with_one_line(tiny_run, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pandas", None)
    close_run([tiny_run], None)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert len(printed.err.splitlines()) == 1
    assert "pandas" in printed.err
