import pytest

from aeslab.conditions import read_conditions
from aeslab.cpus import cpu_quota, physical_cores
from aeslab.host import cpu_name, is_emulated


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
    assert read_conditions(tmp_path, tmp_path).temperature_celsius is None
    files = {
        "stat": "cpu  100 0 50 9000 70 0 0 25 0 0",
        "class/thermal/thermal_zone0/temp": 41000,
        "class/thermal/thermal_zone1/temp": 63500,
        "devices/system/cpu/intel_pstate/no_turbo": 1,
    }
    seen = read_conditions(tree(tmp_path, files), tmp_path)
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
