"""The AArch64 tracer, on a real kernel under qemu-system."""

import subprocess
from pathlib import Path

import pytest

import aeslab_report
from aeslab.machine.local import LocalMachine
from aeslab.machine.processes import Command
from support import ROOT
from support.plugins import HEADERS
from support.runs import run_suites
from support.traces import PLANTED, SHAPE, verdicts

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("arm")]


class Board(LocalMachine):
    """Its files lie at the same paths here, so their symbols can be read."""

    architecture = "aarch64"

    def __init__(self, ssh, build):
        self.ssh, self.build = ssh, build

    def program(self, name):
        return Command((*self.ssh, str(self.build / name)))

    def describe(self):
        return super().describe() | {"architecture": "aarch64", "emulated": True}


@pytest.fixture
def ssh(shared, require_tool):
    """The words that run a command on the board."""
    for tool in ("qemu-system-aarch64", "cpio", "depmod", "ssh"):
        require_tool(tool)
    image, wait = ROOT / "build/board", "command -v ssh; read -r line"
    command = [shared / "board/simulated-board", image, "sh", "-c", wait]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as board:
        program = board.stdout.readline().decode().strip()
        assert program, "the board did not boot"
        yield program, "board"


def test_it_finds_table_code_and_clears_aes_instructions(on_arm, ssh, tmp_path):
    build, plugin = Path(on_arm("probe")[-1]).parent, tmp_path / "atomic.so"
    flags = ["-O1", "-shared", "-fPIC", "-mno-outline-atomics", "-DPLANT=ATOMIC", f"-I{HEADERS}"]
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, PLANTED, "-o", plugin], check=True)
    for file in (build / "probe", build / "aestool", plugin):
        copy = f"mkdir -p {file.parent} && cat >{file} && chmod +x {file}"
        subprocess.run([*ssh, copy], input=file.read_bytes(), check=True)
    run_suites(
        tmp_path / "run",
        "trace",
        machine=Board(ssh, build),
        subjects=["aes-128-ecb@table", "aes-128-gcm@armv8", "mine"],
        ciphers={"mine": {"library": str(plugin), "timeout_seconds": 120, **SHAPE}},
        trace={"sizes": [16], "longer_sizes": [], "spare_steps": 0, "screened_secrets": 2},
    )
    study = aeslab_report.load(tmp_path / "run")
    assert study.hosts["test"].run.failures() == []
    assert list(verdicts(study, "aes-128-ecb@table").values()) == ["leak"] * 3
    assert list(verdicts(study, "aes-128-gcm@armv8").values()) == ["no-evidence"] * 4
    # Its loop of exclusive loads and stores would never end under plain single-stepping.
    assert list(verdicts(study, "mine@custom").values()) == ["no-evidence"] * 4
    assert study["trace_sites"]["instruction"].str.startswith("ldr").all()
    assert "ecb_encrypt" in set(study["trace_sites"]["function"])
    assert (study.rows("trace", subject="aes-128-gcm@armv8")["aes_instructions"] > 0).all()
    assert [each.status for each in study.findings] == ["bad", "good", "good"]
