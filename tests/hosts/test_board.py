"""A real ARM kernel under qemu-system, with nothing but BusyBox, Dropbear and some libraries."""

import json
import os
import subprocess
from pathlib import Path

import pypdf
import pytest
from elftools.elf.elffile import ELFFile

import aeslab_report
from aeslab.hosts.targets import Target, cross_built
from aeslab_runs import read_run
from support import ROOT, aeslab
from support.plugins import HEADERS
from support.traces import PLANTED, SHAPE, verdicts

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("arm")]


@pytest.fixture(scope="module")
def board(shared, require_tool):
    """The variables under which `ssh board` reaches it."""
    for tool in ("qemu-system-aarch64", "cpio", "depmod", "ssh"):
        require_tool(tool)
    image, wait = ROOT / "build/board", "command -v ssh; read -r line"
    command = [shared / "board/simulated-board", image, "sh", "-c", wait]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as board:
        program = board.stdout.readline().decode().strip()
        assert program, "the board did not boot"
        yield {"PATH": f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"}


def on_board(board, script, given=b""):
    ssh = ["ssh", "board", script]
    return subprocess.check_output(ssh, input=given, env=os.environ | board).decode()


def smoke(board, folder, **variables):
    hosts = ("--host=local", "--host=ssh://board")
    done = aeslab(
        "run", "--profile=smoke", *hosts, "--report", "--out", folder, env=board | variables
    )
    pages = pypdf.PdfReader(done.stdout.splitlines()[-1]).pages
    assert "On board, the processor is emulated" in " ".join(pages[0].extract_text().split())
    study = aeslab_report.load(folder)
    assert study.problems == []
    assert [host.emulated for host in study.hosts.values()] == [False, True]
    assert set(study.rows("identity", host="board")["verdict"]) == {"identical"}
    assert "board" not in set(study["nist"]["host"])
    assert any((each.host, each.topic) == ("board", "randomness") for each in study.findings)
    assert "gcm-aes-ce" in "".join(page.extract_text() for page in pages)
    return study, {
        name.partition("@")[2] for name in study.rows("packets", host="board")["subject"]
    }


def test_smoke_gives_one_report_with_the_boards_libraries_and_its_kernel(board, tmp_path):
    study, timed = smoke(board, tmp_path / "run")
    libraries = {"openssl", "libgcrypt", "nettle", "mbedtls", "wolfssl", "libsodium"}
    assert timed == {"armv8", "kernel", *libraries}
    facts = study.hosts["board"].run.manifest.host
    assert (facts["architecture"], facts["cpu"]) == ("aarch64", "Arm Cortex-A72")
    assert on_board(board, "cd; find .aeslab -type f -not -name probe; pidof probe; true") == ""


def test_so_does_a_static_32_bit_probe(board, tmp_path):
    study, timed = smoke(board, tmp_path / "run", AESLAB_HOST_TARGET="arm-static")
    assert timed == {"table", "kernel"}
    run = study.hosts["board"].run
    assert run.manifest.host["architecture"] == "arm"
    assert "aes-instructions-unused" in {each.code for each in run.warnings()}
    assert set(study.rows("leakage", host="board")["cache"]) == {"warm"}


def test_its_trace_finds_table_code_and_says_which_libraries_use_aes_instructions(
    board, tmp_path, require_tool
):
    plugin = tmp_path / "atomic.so"
    flags = ["-O1", "-shared", "-fPIC", "-mno-outline-atomics", "-DPLANT=ATOMIC", f"-I{HEADERS}"]
    subprocess.run(
        [require_tool("aarch64-linux-gnu-gcc"), *flags, PLANTED, "-o", plugin], check=True
    )
    on_board(board, "cat >/tmp/only-there.so", plugin.read_bytes())
    table = {"library": "/tmp/only-there.so", "timeout_seconds": 120, **SHAPE}
    libraries = {"openssl": True, "libgcrypt": True, "nettle": True, "wolfssl": False}
    subjects = ["aes-128-ecb@table", "aes-128-gcm@armv8", "mine"]
    subjects += [f"aes-128-ctr@{name}" for name in libraries]
    settings = {"sizes": [16], "longer_sizes": [], "spare_steps": 0, "screened_secrets": 2}
    words = [f"--set=ciphers.mine.{key}={json.dumps(value)}" for key, value in table.items()]
    words += [f"--set=trace.{key}={value}" for key, value in settings.items()]
    words += [f"--subject={name}" for name in subjects]
    aeslab(
        "run",
        "--profile=smoke",
        "--only=trace",
        *words,
        "--host=board",
        "--out",
        tmp_path / "run",
        env=board,
    )
    study = aeslab_report.load(tmp_path / "run")
    assert list(verdicts(study, "aes-128-ecb@table").values()) == ["leak"] * 3
    assert list(verdicts(study, "aes-128-gcm@armv8").values()) == ["no-evidence"] * 4
    # Its loop of exclusive loads and stores would never end under plain single-stepping.
    assert list(verdicts(study, "mine@custom").values()) == ["no-evidence"] * 4
    sites = study.rows("trace_sites", subject="aes-128-ecb@table")
    assert sites["instruction"].str.startswith("ldr").all()
    assert "ecb_encrypt" in set(sites["function"])
    for name, uses_them in libraries.items():
        (row,) = study.rows(
            "trace", subject=f"aes-128-ctr@{name}", operation="encrypt"
        ).itertuples()
        assert (row.aes_instructions > 0, row.verdict == "leak") == (uses_them, not uses_them)


@pytest.mark.parametrize("options", ["noexec", "size=64k", "ro"])
def test_a_home_that_cannot_take_the_probe_is_passed_over_or_named(board, tmp_path, options):
    words = (
        "run",
        "--profile=smoke",
        "--only=identity",
        "--set=identity.bytes=1000",
        "--host=board",
    )
    folder = on_board(board, "echo ~/.aeslab").strip()
    on_board(board, f"mkdir -p {folder}; mount -t tmpfs -o {options} none {folder}")
    try:
        chosen = board | {"AESLAB_HOST_FOLDER": f"{folder}/mine"}
        done = aeslab(*words, "--out", tmp_path / "a", env=chosen, status=1)
        (line,) = (each for each in done.stderr.splitlines() if "failed" in each)
        assert {"noexec": "noexec)", "size=64k": "No space", "ro": "Read-only"}[options] in line
        aeslab(*words, "--out", tmp_path / "b", env=board)
        assert read_run(tmp_path / "b/01-board").unfinished() == []
        assert on_board(board, f"ls {folder}; ls /var/tmp") == "aeslab-0\n"
    finally:
        on_board(board, f"umount {folder}; rm -rf /var/tmp")


def test_the_glibc_probe_needs_nothing_newer_than_a_jetson_nano_has(tmp_path):
    (tmp_path / "probe").write_bytes(cross_built(Target("aarch64-linux-gnu"), print))
    with (tmp_path / "probe").open("rb") as file:
        needs = ELFFile(file).get_section_by_name(".gnu.version_r").iter_versions()
        assert {version.name for _, versions in needs for version in versions} == {"GLIBC_2.17"}
