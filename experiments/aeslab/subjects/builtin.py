"""AES from our own library: `aes-256-cbc@table`, `aes-128-ctr@vaes256/rounds=3`."""

from dataclasses import replace

from aeslab.errors import UnavailableError, unknown_name
from aeslab.machine import Machine
from aeslab.machine.base import BUILTIN_ENGINE
from aeslab.machine.descriptors import Backend
from aeslab.machine.facts import leaves_aes_unused
from aeslab.machine.processes import Command, capture
from aeslab.settings import Profile
from aeslab.subjects.base import Cipher, Subject, Workload, parse_rounds
from aeslab.subjects.engine import Engine

ALIASES = ("auto", "hardware")


class BuiltinSubject(Subject):
    is_builtin = True

    def __init__(self, cipher: Cipher, backend: Backend, rounds: int | None, machine: Machine):
        name = f"{cipher.name}@{backend.name}"
        options = ["--mode", cipher.mode, "--backend", backend.name]
        if rounds is not None:
            name += f"/rounds={rounds}"
            cipher = replace(cipher, name=f"{cipher.name}/rounds={rounds}", rounds=rounds)
            options += ["--rounds", str(rounds)]
        engine = Engine(machine, BUILTIN_ENGINE, tuple(options))
        super().__init__(name, cipher, backend.name, backend.role, engine)

    def self_test(self) -> None:
        command = self.engine.machine.probe("selftest", "--backend", self.implementation)
        capture(command, timeout=120)

    def bench_command(self, workload: Workload) -> Command:
        if self.cipher.rounds is not None:
            raise UnavailableError("reduced-round AES is not timed")
        return super().bench_command(workload)

    @property
    def keyless_engine(self) -> Engine:
        key_size = "--key-bits", str(8 * self.cipher.key_bytes)
        return replace(self.engine, options=(*self.engine.options, *key_size))


def ciphers(machine: Machine) -> dict[str, Cipher]:
    """AES in each of the library's modes, with each key size that the mode takes."""
    known = (
        Cipher(
            f"aes-{bits}-{mode.name}",
            mode.name,
            bits // 8,
            mode.iv_bytes,
            mode.block_bytes,
            tag_bytes=mode.tag_bytes,
        )
        for mode in machine.descriptors.modes
        for bits in mode.key_bits
    )
    return {cipher.name: cipher for cipher in known}


def full_rounds(key_bytes: int) -> int:
    return key_bytes // 4 + 6


def implementations(profile: Profile, machine: Machine) -> list[str]:
    return [backend.name for backend in machine.descriptors.backends] + list(ALIASES)


def create(
    cipher: str, implementation: str, option: str, profile: Profile, machine: Machine
) -> Subject:
    if cipher not in (known := ciphers(machine)):
        raise unknown_name(f"cipher for @{implementation}", cipher, known)
    rounds = parse_rounds(option, full_rounds(known[cipher].key_bytes))
    return BuiltinSubject(known[cipher], _choose_backend(implementation, machine), rounds, machine)


def _choose_backend(name: str, machine: Machine) -> Backend:
    descriptors = machine.descriptors
    if name == "auto":
        name = descriptors.default
    elif name == "hardware":
        if not (hardware := descriptors.available("hardware")):
            if leaves_aes_unused(machine):
                reason = "this CPU has AES instructions, which aeslab uses only on a 64-bit system"
                raise UnavailableError(reason, "boot a 64-bit one")
            raise UnavailableError("this CPU has no AES instructions")
        name = hardware[0]
    backend = next(each for each in descriptors.backends if each.name == name)
    if not backend.available:
        raise UnavailableError(f"back end {name} cannot run here: {backend.reason}")
    return backend
