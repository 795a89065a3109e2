"""Describes the machine, for the manifest."""

import hashlib
import os
from pathlib import Path
from typing import Any

from aeslab.machine.base import Machine
from aeslab.machine.sysfs import read_fields, read_value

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
_IMPLEMENTER_ARM = "0x41"


def describe_host(machine: Machine, name: str | None = None) -> dict[str, Any]:
    """From the machine's files alone. `name` replaces the one that it gives itself."""
    proc, conditions = machine.path("/proc"), machine.conditions()
    cpuinfo = read_fields(proc / "cpuinfo")
    name_files = (machine.path("/host/hostname"), proc / "sys/kernel/hostname")
    name = name or next(filter(None, map(read_value, name_files)), "unnamed")
    memory = read_fields(proc / "meminfo").get("MemTotal")
    container_marks = ("/.dockerenv", "/run/.containerenv")
    return {
        "name": name,
        # Lets a resumed run recognise the host even where a label replaces its name.
        "identity": hashlib.sha256(os.fsencode(name)).hexdigest()[:8],
        "architecture": machine.architecture,
        "cpu": cpu_name(cpuinfo),
        "board": read_value(machine.path("/sys/firmware/devicetree/base/model")),
        "cpus": machine.usable_cpus(),
        "cores": machine.cores(),
        "cpu_quota": machine.cpu_quota(),
        "memory_bytes": 1024 * int(memory.removesuffix("kB")) if memory else None,
        "system": _system_name(machine),
        "kernel": read_value(proc / "sys/kernel/osrelease"),
        "governor": conditions.governor,
        "turbo": conditions.turbo,
        "virtual_machine": "hypervisor" in cpuinfo.get("flags", "").split(),
        "container": any(machine.path(mark).exists() for mark in container_marks),
        "emulated": is_emulated(machine.architecture, cpuinfo, proc),
    }


def cpu_name(cpuinfo: dict[str, str]) -> str:
    if cpuinfo.get("CPU implementer") == _IMPLEMENTER_ARM and cpuinfo.get("CPU part") in _ARM_PARTS:
        return f"Arm {_ARM_PARTS[cpuinfo['CPU part']]}"
    if "model name" in cpuinfo and "cpu family" in cpuinfo:
        # Hypervisors often shorten the name, so the numbers are what identify the design.
        return f"{cpuinfo['model name']} (family {cpuinfo['cpu family']}, model {cpuinfo['model']})"
    if "CPU part" in cpuinfo:
        return f"ARM implementer {cpuinfo.get('CPU implementer')}, part {cpuinfo['CPU part']}"
    return cpuinfo.get("model name", "unknown CPU")


def is_emulated(architecture: str, cpuinfo: dict[str, str], proc_root: Path) -> bool:
    """A user-mode emulator answers uname for its guest, while /proc still shows the real CPU."""
    kernel_architecture = read_value(proc_root / "sys/kernel/arch") or architecture
    cpu_is_x86 = "vendor_id" in cpuinfo and "flags" in cpuinfo
    return (
        "QEMU TCG" in cpuinfo.get("model name", "")
        or kernel_architecture != architecture
        or (cpu_is_x86 and architecture == "aarch64")
    )


def _system_name(machine: Machine) -> str:
    release = read_fields(machine.path("/etc/os-release"), separator="=")
    return release.get("PRETTY_NAME", "Linux").strip("\"'")
