import json
import os
import platform
from contextlib import nullcontext

import pytest

from aeslab.lab import Lab
from aeslab.machine import Machine, local_machine
from aeslab.machine.conditions import read_conditions
from aeslab.machine.cpus import cpu_quota, physical_cores
from aeslab.machine.facts import describe_host, is_emulated
from aeslab.machine.kinds import cpu_name
from aeslab.machine.processes import Command
from aeslab.run.planner import build_manifest, plan_run
from aeslab.run.profile import load_profile


def tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"self/cgroup": "0::/", "fs/cgroup/cpu.max": "max 100000"}, None),
        ({"self/cgroup": "0::/", "fs/cgroup/cpu.max": "150000 100000"}, 1.5),
        (
            {
                "self/cgroup": "0::/a/b",
                "fs/cgroup/a/cpu.max": "200000 100000",
                "fs/cgroup/a/b/cpu.max": "400000 100000",
            },
            2,
        ),
        (
            {
                "self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/1",
                "fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 50000,
                "fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
            },
            0.5,
        ),
    ],
)
def test_the_tightest_container_limit_holds(tmp_path, files, quota):
    assert cpu_quota(tree(tmp_path, files), tmp_path) == quota


def test_hyper_threads_are_paired_by_topology_within_the_mask(tmp_path):
    siblings = {0: "0,2", 1: "1,3", 2: "0,2", 3: "1,3"}
    name = "devices/system/cpu/cpu{}/topology/thread_siblings_list"
    root = tree(tmp_path, {name.format(cpu): pair for cpu, pair in siblings.items()})
    assert physical_cores(root, allowed={0, 1, 2}) == [[0, 2], [1]]


def test_conditions_are_read_or_left_unknown(tmp_path):
    assert read_conditions(tmp_path, tmp_path, {0}).temperature_celsius is None
    files = {
        "stat": "cpu  100 0 50 9000 70 0 0 25 0 0",
        "class/thermal/thermal_zone0/temp": 41000,
        "class/thermal/thermal_zone1/temp": 63500,
        "devices/system/cpu/intel_pstate/no_turbo": 1,
    }
    seen = read_conditions(tree(tmp_path, files), tmp_path, {0})
    assert (seen.busy_cpu_seconds, seen.steal_cpu_seconds) == (1.5, 0.25)
    assert (seen.temperature_celsius, seen.turbo) == (63.5, False)


def test_emulation_is_recognised(tmp_path):
    x86 = {"vendor_id": "GenuineIntel", "flags": "aes"}
    pi = {"CPU implementer": "0x41", "CPU part": "0xd08"}
    assert cpu_name(pi) == "Arm Cortex-A72"
    assert not is_emulated("x86_64", x86, tmp_path)
    assert not is_emulated("aarch64", pi, tmp_path)
    assert is_emulated("aarch64", x86, tmp_path)
    assert is_emulated("x86_64", pi, tree(tmp_path, {"sys/kernel/arch": "aarch64"}))


class RecordedMachine(Machine):
    """A folder of another machine's files. Its programs only print what they once printed."""

    kernel_architecture = "aarch64"

    def __init__(self, root):
        self.root, self.environment = root, {}

    def command(self, command):
        return Command(("sh", "-c", 'cat "$0/$2"', str(self.root), *command.argv))

    def probe_path(self):
        return "probe"

    def binary_hashes(self):
        return {}

    def python(self):
        return None

    def which(self, program):
        return None

    def path(self, name):
        return self.root / name.lstrip("/")

    def allowed_cpus(self):
        return set(range(6))

    def describe(self):
        return describe_host(self)

    def lock(self, exclusive, say):
        return nullcontext()


@pytest.fixture
def board(tmp_path):
    backends = [
        {"name": "table", "role": "table", "available": True},
        {"name": "bitsliced", "role": "table", "available": True},
        {"name": "crypto", "role": "hardware", "available": True},
    ]
    mode = {"name": "ofb", "key_bits": [256], "iv_bytes": 16, "block_bytes": 1, "tag_bytes": 0}
    info = {"architecture": "aarch64", "default": "crypto", "backends": backends, "modes": [mode]}
    files = {
        "info": json.dumps(info),
        "engines": '["builtin"]',
        "proc/cpuinfo": "CPU implementer : 0x41\nCPU part : 0xd0b",
        "proc/meminfo": "MemTotal:  4000 kB",
        "proc/sys/kernel/hostname": "pi",
        "proc/self/cgroup": "0::/",
        "sys/fs/cgroup/cpu.max": "400000 100000",
        "etc/os-release": 'PRETTY_NAME="Board OS 1"',
        "sys/class/power_supply/BAT0/type": "Battery",
        "sys/class/power_supply/BAT0/status": "Discharging",
        "sys/class/power_supply/BAT0/power_now": 5_000_000,
    }
    return RecordedMachine(tree(tmp_path, files))


def test_a_plan_follows_from_the_machine_and_its_tables_alone(board):
    subjects = ["aes-256-ofb@hardware", "aes-256-ofb@bitsliced", "chacha20@openssl"]
    lab = Lab(load_profile("smoke", {"subjects": subjects}), 1, board)
    manifest = build_manifest(lab, plan_run(lab, ["speed", "energy"]), None, [])
    host = manifest.host
    assert (host["name"], host["cpu"], host["system"]) == ("pi", "Arm Cortex-A76", "Board OS 1")
    assert (host["cpus"], host["memory_bytes"], host["emulated"]) == (4, 4_096_000, False)
    assert {name: each["role"] for name, each in manifest.subjects.items()} == {
        "aes-256-ofb@crypto": "hardware",
        "aes-256-ofb@bitsliced": "table",
    }
    speed, *_, energy = manifest.plan
    assert {threads for *_, threads in speed.params["points"]} == {1, 2, 4}
    assert energy.params["meter"] == "battery"
    assert "OpenSSL is not installed" in [skip.reason for skip in manifest.skipped]


def test_this_machines_files_agree_with_its_system_calls():
    host, system = local_machine().describe(), os.uname()
    assert (host["kernel"], host["architecture"]) == (system.release, system.machine)
    assert host["system"] == platform.freedesktop_os_release()["PRETTY_NAME"]
    assert host["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert os.sysconf("SC_CLK_TCK") == 100
