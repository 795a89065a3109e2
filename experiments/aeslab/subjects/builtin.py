"""AES from our own library: `aes-256-cbc@table`, `aes-128-ctr@vaes256/rounds=3`."""

import ctypes
import re

import numpy as np

from aeslab.aestool import aestool, aestool_info, hardware_backends
from aeslab.errors import AeslabError, InputError, UnavailableError, unknown_name
from aeslab.native import load_library
from aeslab.processes import Command, capture
from aeslab.settings import Profile
from aeslab.subjects.base import ByteRows, Cipher, Pattern, Subject, Workload

_IV_BYTES = {"cbc": 16, "ctr": 16, "ecb": 0, "gcm": 12, "gcm-siv": 12}
_FULL_ROUNDS = {128: 10, 192: 12, 256: 14}
CIPHERS = {
    f"aes-{bits}-{mode}": (bits, mode)
    for bits in _FULL_ROUNDS
    for mode in _IV_BYTES
    if (bits, mode) != (192, "gcm-siv")
}
ALIASES = ("auto", "hardware")


class BuiltinSubject(Subject):
    def __init__(self, cipher_name: str, backend: str, rounds: int | None = None) -> None:
        self.key_bits, mode = CIPHERS[cipher_name]
        suffix = "" if rounds is None else f"/rounds={rounds}"
        block_bytes = 16 if mode in ("cbc", "ecb") else 1
        cipher = Cipher(
            cipher_name + suffix, mode, self.key_bits // 8, _IV_BYTES[mode], block_bytes, rounds
        )
        name = f"{cipher_name}@{backend}{suffix}"
        super().__init__(name, cipher, backend, "table" if backend == "table" else "hardware")

    def why_not_time(self, workload: Workload) -> str | None:
        if self.cipher.rounds is not None:
            return "reduced-round AES is not timed"
        return super().why_not_time(workload)

    def self_test(self) -> None:
        capture(aestool("selftest", "--backend", self.implementation), timeout=120)

    def encrypt(self, keys: ByteRows, ivs: ByteRows, messages: ByteRows) -> ByteRows:
        count, length = messages.shape
        cipher = self.cipher
        if keys.shape != (count, cipher.key_bytes) or ivs.shape != (count, cipher.iv_bytes):
            raise ValueError("each message needs one key and one IV of the cipher's sizes")
        keys, ivs, messages = (
            np.ascontiguousarray(rows, dtype=np.uint8) for rows in (keys, ivs, messages)
        )
        ciphertexts = np.empty_like(messages)
        library = load_library("libaeslab.so")
        status = library.aeslab_encrypt_batch(
            self.implementation.encode(),
            cipher.mode.encode(),
            ctypes.c_uint(cipher.rounds or 0),
            keys.ctypes,
            ctypes.c_size_t(cipher.key_bytes),
            ivs.ctypes,
            ctypes.c_size_t(cipher.iv_bytes),
            messages.ctypes,
            ciphertexts.ctypes,
            ctypes.c_size_t(length),
            ctypes.c_size_t(count),
        )
        if status:
            library.aeslab_strerror.restype = ctypes.c_char_p
            raise AeslabError(library.aeslab_strerror(status).decode())
        return ciphertexts

    def stream_command(
        self, key: bytes, iv: bytes, pattern: Pattern, limit_bytes: int | None = None
    ) -> Command:
        command = self.tool_command("stream").with_arguments("--key", key.hex(), "--input", pattern)
        optional = {
            "--iv": iv.hex() or None,
            "--rounds": self.cipher.rounds,
            "--bytes": limit_bytes,
        }
        for flag, value in optional.items():
            if value is not None:
                command = command.with_arguments(flag, value)
        return command

    def bench_command(self, workload: Workload) -> Command:
        command = self.tool_command("bench")
        return command.with_arguments("--key-bits", self.key_bits, *workload.arguments())

    def tool_command(self, subcommand: str) -> Command:
        return aestool(subcommand, "--mode", self.cipher.mode, "--backend", self.implementation)


def implementations(profile: Profile) -> list[str]:
    return [each["name"] for each in aestool_info()["backends"]] + list(ALIASES)


def create(cipher: str, implementation: str, option: str, profile: Profile) -> Subject:
    if cipher not in CIPHERS:
        raise unknown_name(f"cipher for @{implementation}", cipher, CIPHERS)
    rounds = _parse_rounds(option, _FULL_ROUNDS[CIPHERS[cipher][0]])
    return BuiltinSubject(cipher, _choose_backend(implementation), rounds)


def _choose_backend(name: str) -> str:
    if name == "auto":
        return str(aestool_info()["default"])
    if name == "hardware":
        if not hardware_backends():
            raise UnavailableError("this CPU has no AES instructions")
        return hardware_backends()[0]
    backend = next(each for each in aestool_info()["backends"] if each["name"] == name)
    if not backend["available"]:
        raise UnavailableError(f"back end {name} cannot run here: {backend['reason']}")
    return name


def _parse_rounds(option: str, full_rounds: int) -> int | None:
    if not option:
        return None
    match = re.fullmatch(r"rounds=([0-9]{1,2})", option)
    if not match or not 1 <= int(match[1]) <= full_rounds:
        raise InputError(f"unknown subject option {option!r}; use rounds=1 to rounds={full_rounds}")
    return None if int(match[1]) == full_rounds else int(match[1])
