import shlex

import pytest
from pypdf import PdfReader

import aeslab_report
from aeslab_report.summary.answers import answers
from support import aeslab

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("arm")]


def test_arm_under_emulation_stands_beside_this_host_marked_and_unranked(on_arm, tmp_path):
    emulated = shlex.join(on_arm("aestool"))
    study = ("run", "--profile=smoke", "--only=identity,avalanche,speed")
    aeslab(*study, "--label=here", "--out", tmp_path / "here")
    aeslab(
        *study, "--label=arm", "--out", tmp_path / "arm", env={"AESLAB_EMULATED_AESTOOL": emulated}
    )
    aeslab("report", tmp_path / "here", tmp_path / "arm", "--out", tmp_path / "report")

    both = aeslab_report.load(tmp_path / "here", tmp_path / "arm")
    assert both.hosts["arm"].run.manifest.host["architecture"] == "aarch64"
    assert "aes-256-cbc@armv8" in set(both["identity"]["subject"])
    assert both["identity"]["sha256"].nunique() == 1
    assert set(both["avalanche"]["host"]) == {"here"}
    speed = both["speed"]
    assert (speed["emulated"] == (speed["host"] == "arm")).all()
    about_arm = [
        each for each in answers(both) if each.host == "arm" and each.topic in ("speed", "choice")
    ]
    assert {each.topic for each in about_arm} == {"speed", "choice"}
    assert all("emulat" in each.sentence and "×" not in each.verdict for each in about_arm)
    assert "emulated" in PdfReader(tmp_path / "report/report.pdf").pages[0].extract_text()
