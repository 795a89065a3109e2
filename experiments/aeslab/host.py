"""Describes the machine, for the manifest."""

import hashlib
import os
import platform
from pathlib import Path
from typing import Any

from aeslab.aestool import aestool_info, stand_in
from aeslab.conditions import read_conditions
from aeslab.cpus import cpu_quota, physical_cores, usable_cpus
from aeslab.sysfs import PROC, SYS, read_fields, read_value

# ARM kernels give a part number in place of a model name.
_ARM_PARTS = {
    "0xd03": "Cortex-A53",
    "0xd05": "Cortex-A55",
    "0xd07": "Cortex-A57",
    "0xd08": "Cortex-A72",
    "0xd0b": "Cortex-A76",
    "0xd0c": "Neoverse N1",
    "0xd40": "Neoverse V1",
    "0xd42": "Cortex-A78AE",
    "0xd49": "Neoverse N2",
    "0xd4f": "Neoverse V2",
}
_ARM_LIMITED = "0x41"


def describe_host() -> dict[str, Any]:
    cpuinfo = read_fields(PROC / "cpuinfo")
    conditions = read_conditions()
    # A container's own name is random, so whoever starts one passes the real host's.
    passed = os.environ.get("AESLAB_HOST_NAME") or read_value(Path("/host/hostname"))
    name = passed or platform.node() or "unnamed"
    host = {
        "name": name,
        # Lets a resumed run recognise the host even where a label replaces its name.
        "identity": hashlib.sha256(os.fsencode(name)).hexdigest()[:8],
        "architecture": platform.machine(),
        "cpu": cpu_name(cpuinfo),
        "board": read_value(SYS / "firmware/devicetree/base/model"),
        "cpus": usable_cpus(),
        "cores": physical_cores(),
        "cpu_quota": cpu_quota(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "system": _system_name(),
        "kernel": platform.release(),
        "governor": conditions.governor,
        "turbo": conditions.turbo,
        "virtual_machine": "hypervisor" in cpuinfo.get("flags", "").split(),
        "container": Path("/.dockerenv").exists() or Path("/run/.containerenv").exists(),
        "image": os.environ.get("AESLAB_IMAGE_ID") or None,
        "emulated": is_emulated(platform.machine(), cpuinfo),
    }
    if stand_in():
        architecture = aestool_info()["architecture"]
        cpu = f"{architecture} emulated on {host['cpu']}"
        host.update(architecture=architecture, cpu=cpu, emulated=True)
    return host


def cpu_name(cpuinfo: dict[str, str]) -> str:
    if cpuinfo.get("CPU implementer") == _ARM_LIMITED and cpuinfo.get("CPU part") in _ARM_PARTS:
        return f"Arm {_ARM_PARTS[cpuinfo['CPU part']]}"
    if "model name" in cpuinfo and "cpu family" in cpuinfo:
        # Hypervisors often shorten the name, so the numbers are what identify the design.
        return f"{cpuinfo['model name']} (family {cpuinfo['cpu family']}, model {cpuinfo['model']})"
    if "CPU part" in cpuinfo:
        return f"ARM implementer {cpuinfo.get('CPU implementer')}, part {cpuinfo['CPU part']}"
    return cpuinfo.get("model name", "unknown CPU")


def is_emulated(machine: str, cpuinfo: dict[str, str], proc_root: Path = PROC) -> bool:
    """A user-mode emulator answers uname for its guest, while /proc still shows the real CPU."""
    kernel_machine = read_value(proc_root / "sys/kernel/arch") or machine
    cpu_is_x86 = "vendor_id" in cpuinfo and "flags" in cpuinfo
    return (
        os.environ.get("AESLAB_EMULATED") == "1"
        or "QEMU TCG" in cpuinfo.get("model name", "")
        or kernel_machine != machine
        or (cpu_is_x86 and machine == "aarch64")
    )


def _system_name() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.system()
