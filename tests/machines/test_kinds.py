"""Mixed cores, guests and 32-bit systems."""

import os
import re
import shutil

import pytest

import aeslab_report
from aeslab.errors import UnavailableError
from aeslab.lab import Lab
from aeslab.machine import local_machine
from aeslab.machine.kinds import CoreKind, cpu_name
from aeslab.machine.processes import Command, capture
from aeslab.run.planner import build_manifest, plan_run
from aeslab.run.profile import load_profile
from aeslab.subjects import Workload
from aeslab_report.content import Exhibit
from aeslab_report.paper import write_paper
from aeslab_report.render.document import compose
from aeslab_report.summary.gaps import find_gaps
from support.in_process import call
from support.runs import run_suites

INTEL = "12th Gen Intel(R) Core(TM) i3-1215U (family 6, model 154)"


def lab_on(machine, **overrides):
    # The probe is asked now, since it could not start on CPUs that this computer lacks.
    machine.engines, machine.descriptors  # noqa: B018
    return Lab(load_profile("smoke", overrides), 1, machine)


@pytest.mark.parametrize(
    ("name", "cores", "cpus", "label", "cpu"),
    [
        ("rk3588", "fastest", {4, 5, 6, 7}, "rock5 (Cortex-A76)", "Arm Cortex-A76"),
        ("rk3588", "slowest", {0, 1, 2, 3}, "rock5 (Cortex-A55)", "Arm Cortex-A55"),
        ("rk3588", "a55", {0, 1, 2, 3}, "rock5 (Cortex-A55)", "Arm Cortex-A55"),
        ("hybrid", "fastest", {0, 1, 2, 3}, "laptop (P-core)", f"{INTEL}, P-core"),
        ("hybrid", "E-core", {4, 5, 6, 7}, "laptop (E-core)", f"{INTEL}, E-core"),
    ],
)
def test_all_work_is_kept_to_one_kind_which_is_named(recorded, name, cores, cpus, label, cpu):
    lab = lab_on(recorded(name), cores=cores)
    plan = plan_run(lab, ["speed", "cycles"])
    manifest = build_manifest(lab, plan, None, [])
    assert (manifest.label, manifest.host["cpu"], manifest.host["cpus"]) == (label, cpu, 4)
    assert set(lab.subject("aes-256-cbc@table").bench_command(Workload(16)).cpus) == cpus
    assert set(lab.machine.command(Command(("openssl", "speed"))).cpus) == cpus
    speed, cycles = (task for task in plan.tasks if task.name == "loops")
    assert max(threads for *_, threads in speed.params["points"]) == 4
    assert {cpu for case in cycles.params["cases"] for cpu in case["cpus"]} == cpus


def test_the_clock_is_that_of_the_measured_kind(recorded):
    machine = recorded("rk3588")
    assert machine.on_cores("slowest").conditions().frequency_mhz == 1800
    assert machine.on_cores("fastest").conditions().frequency_mhz == 2304


def test_one_design_at_far_apart_clocks_is_two_kinds(recorded):
    slow = "sys/devices/system/cpu/cpu{6,7}/cpufreq/cpuinfo_max_freq = 2100000"
    kinds = {kind.name: kind.cpus for kind in recorded("hybrid", slow).kinds()}
    assert kinds == {
        "P-core": (0, 1, 2, 3),
        "E-core at 3.3 GHz": (4, 5),
        "E-core at 2.1 GHz": (6, 7),
    }


def test_without_capacities_or_clocks_the_big_cores_still_come_first(recorded):
    machine = recorded("rk3588")
    for folder in machine.root.glob("sys/devices/system/cpu/cpu*"):
        shutil.rmtree(folder)
        folder.mkdir()
    assert [kind.name for kind in machine.kinds()] == ["Cortex-A76", "Cortex-A55"]


def test_an_affinity_mask_leaves_the_kinds_within_it(recorded, monkeypatch):
    machine = recorded("rk3588")
    monkeypatch.setattr(type(machine), "allowed_cpus", lambda self: {1, 2})
    kind = machine.on_cores("fastest").kind
    assert (kind.name, kind.cpus) == ("Cortex-A55", (1, 2))


def test_a_kind_that_is_not_there_is_refused_with_those_that_are(recorded):
    with pytest.raises(UnavailableError, match="choose 'Cortex-A76', 'Cortex-A55', fastest"):
        recorded("rk3588").on_cores("cortex")
    with pytest.raises(UnavailableError, match="all cores here are of one kind"):
        recorded("pi5").on_cores("a55")
    assert recorded("pi5").on_cores("A76").kind is None


def test_programs_really_stay_there_and_every_exhibit_names_the_kind(recorded, tmp_path):
    ours = os.sched_getaffinity(0)
    big, little = max(ours), max(ours) + 1
    blocks = (
        f"processor : {n}\n  CPU implementer : 0x41\n  CPU part : {part}"
        for n, part in ((big, "0xd0b"), (little, "0xd05"))
    )
    machine = recorded(None, "proc/cpuinfo = " + "\n  .\n  ".join(blocks))
    machine.write(f"sys/devices/system/cpu/cpu{{{big},{little}}}/online = 1")
    status = machine.on_cores("fastest").command(Command(("cat", "/proc/self/status")))
    assert re.search(rf"Cpus_allowed_list:\s+{big}\n", capture(status, timeout=60).stdout.decode())
    assert os.sched_getaffinity(0) == ours
    study = aeslab_report.load(run_suites(tmp_path / "run", "speed", machine=machine))
    assert set(study["speed"]["host"]) == {"test (Cortex-A76)"}
    exhibits = [
        each
        for own in compose(write_paper(study)).values()
        for each in own
        if isinstance(each, Exhibit)
    ]
    assert [each.key for each in exhibits if "Cortex-A76" not in each.caption] == ["hosts"]


def test_each_kind_gets_a_run_of_its_own_on_request(tmp_path, monkeypatch):
    cpus = (max(os.sched_getaffinity(0)),)
    kinds = [CoreKind(name, f"Arm {name}", cpus) for name in ("Cortex-A76", "Cortex-A55")]
    monkeypatch.setattr("aeslab.machine.base.core_kinds", lambda *roots: kinds)
    words = ("--profile=smoke", "--only=speed,avalanche", "--subject=aes-128-ctr", "--label=rock")
    call("run", *words, "--cores=all", "--out", tmp_path / "run")
    study = aeslab_report.load(tmp_path / "run")
    assert set(study["speed"]["host"]) == {"rock (Cortex-A76)", "rock (Cortex-A55)"}
    assert set(study["avalanche"]["host"]) == {"rock (Cortex-A76)"}
    assert not [gap for gap in find_gaps(study) if gap.kind == "mismatch"]


@pytest.mark.parametrize(
    ("implementer", "part", "name"),
    [
        ("0x4e", "0x004", "NVIDIA Carmel"),
        ("0xc0", "0xac3", "Ampere AmpereOne"),
        ("0x41", "0xd83", "Arm Neoverse V3AE"),
        ("0x41", "0xfff", "ARM implementer 0x41, part 0xfff"),
    ],
)
def test_arm_parts_have_names(implementer, part, name):
    assert cpu_name({"CPU implementer": implementer, "CPU part": part}) == name


@pytest.mark.parametrize(
    ("files", "bogomips", "is_guest", "is_emulated"),
    [
        ("firmware/devicetree/base/compatible = raspberrypi,4-model-b", "108.00", False, False),
        ("firmware/devicetree/base/compatible = linux,dummy-virt", "108.00", True, False),
        ("firmware/devicetree/base/compatible = linux,dummy-virt", "125.00", True, True),
        (
            "class/dmi/id/sys_vendor = Amazon EC2\nclass/dmi/id/product_name = c6g.large",
            "243.75",
            True,
            False,
        ),
        (
            "class/dmi/id/sys_vendor = Amazon EC2\nclass/dmi/id/product_name = c6g.metal",
            "243.75",
            False,
            False,
        ),
    ],
)
def test_an_arm_guest_is_marked(recorded, files, bogomips, is_guest, is_emulated):
    cpuinfo = f"proc/cpuinfo = CPU implementer : 0x41\n  CPU part : 0xd08\n  BogoMIPS : {bogomips}"
    host = recorded(None, f"{cpuinfo}\n[/sys]\n{files}").describe()
    assert (host["virtual_machine"], host["emulated"]) == (is_guest, is_emulated)


def test_a_32_bit_system_on_a_64_bit_kernel_is_told_as_such(recorded):
    machine = recorded(
        None, "proc/cpuinfo = Features : fp aes pmull\nproc/sys/kernel/arch = aarch64"
    )
    table = [each for each in local_machine().build_info["backends"] if each["name"] == "table"]
    machine.kernel_architecture = "armv8l"
    machine.build_info = local_machine().build_info | {"architecture": "arm", "backends": table}
    lab = lab_on(machine)
    manifest = build_manifest(lab, plan_run(lab, ["identity"]), None, [])
    assert (manifest.host["architecture"], manifest.host["emulated"]) == ("arm", False)
    assert [each.code for each in manifest.warnings] == ["aes-instructions-unused"]
    assert any("has AES instructions, which" in skip.reason for skip in manifest.skipped)


def test_a_cpu_with_a_family_and_no_model_number_keeps_its_name():
    assert cpu_name({"cpu family": "Loongson-64bit", "model name": "3A5000"}) == "3A5000"
