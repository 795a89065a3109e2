"""Any cipher of OpenSSL: `chacha20@openssl`, `aes-256-cbc@openssl-table`."""

import functools
import json
import re
from typing import Any

from aeslab.errors import AeslabError, InputError, UnavailableError, unknown_name
from aeslab.machine import Machine
from aeslab.machine.processes import Command
from aeslab.settings import Profile
from aeslab.subjects import builtin
from aeslab.subjects.base import Cipher, Role, Subject, Workload, refuse_option
from aeslab.subjects.engine import Description, Engine
from aeslab.subjects.external import TIMING_SUITES, ExternalSubject
from aeslab.subjects.libcrypto import Installation, find_installation, mask_environment
from aeslab_runs import Notice

ENGINE = "openssl"

_PROMISED_ROLES: dict[str, Role] = {"openssl-simd": "simd", "openssl-table": "table"}
_CODE_OF_ROLE = {"hardware": "AES instructions", "simd": "vector code", "table": "lookup tables"}
_REFUSED = {
    "wrap": "it wraps keys, and its output is longer than its input",
    "hmac": "it is a TLS record format, not a cipher; use the cipher without the HMAC",
    "-cts$": "on whole blocks it is CBC; use the name without -cts",
    "^null$": "it does not encrypt",
}
# Ciphers that some supported version lacks: asking for one is not a typing mistake.
_IN_SOME_BUILDS = re.compile(r"aes-(128|192|256)-(gcm-)?siv|sm4-(cbc|ecb|ctr|cfb|ofb|gcm|ccm|xts)")

# Bit-sliced code starts at eight blocks. It shuffles at least 80 times for them; tables never do.
_TRACED_BYTES = 256
_MIN_SHUFFLES = 40

_AEAD_MODES = ("gcm", "ccm", "ocb", "siv", "gcm-siv")
_ONE_CALL_MODES = ("ccm", "siv", "gcm-siv")
_LONGEST_MESSAGE = {"ccm": (1 << 24) - 1, "xts": 1 << 24}
# From these releases on, `openssl speed` sets the key and IV for every AEAD message.
_FIRST_PATCH_WITH_WHOLE_MESSAGES = {(3, 0): 16, (3, 1): 8, (3, 2): 4, (3, 3): 3, (3, 4): 1}

_UNTRACED = Notice(
    "openssl-path-untraced",
    "OpenSSL's AES code could not be single-stepped here, so its labels rest on the masks alone.",
    "Allow ptrace, and run without an emulator.",
)
_KEY_SET_UP = Notice(
    "openssl-key-set-up",
    "As in this version's `openssl speed`, OpenSSL's authenticated modes are timed with a key"
    " set-up for every message, which slows short messages.",
    "Compare them with other subjects at large sizes.",
)


class OpenSslSubject(ExternalSubject):
    def __init__(self, installation: Installation, asked_name: str, implementation: str) -> None:
        self.installation, machine = installation, installation.machine
        engine = Engine(
            machine,
            ENGINE,
            (f"--library={installation.library}", f"--cipher={asked_name}"),
            tuple(mask_environment(implementation, machine.architecture).items()),
        )
        if (described := _describe(engine)) is None:
            raise _missing_cipher(installation, asked_name)
        self._facts, self.continues = described.facts, described.continues
        self._partial_from = described.partial_from
        cipher = _cipher_from(described, asked_name)
        role: Role = "other"
        self._trace: dict[str, int] = {}
        if cipher.name.startswith("aes-"):
            self._trace = _trace(engine)
            role = proved_role(implementation, cipher.name, self._trace, machine)
        elif implementation in _PROMISED_ROLES:
            raise InputError(f"@{implementation} selects AES code; use {cipher.name}@openssl")
        super().__init__(f"{cipher.name}@{implementation}", cipher, implementation, role, engine)

    def describe(self) -> dict[str, Any]:
        masks = [f"{name}={value}" for name, value in self.engine.env if value is not None]
        return super().describe() | {
            "version": " ".join(self._facts["version"].split()),
            "library_sha256": self.installation.library_sha256,
            "mask": "".join(masks) or None,
            "capabilities": self._facts["capabilities"].partition(" env:")[0] or None,
            "traced": self._trace or None,
            "timed_call": "message with key set-up" if self._restarts() else "update",
        }

    def notices(self, suite: str) -> list[Notice]:
        notices = []
        if self.cipher.name.startswith("aes-") and not self._trace:
            notices.append(_UNTRACED)
        if suite in TIMING_SUITES and self._restarts():
            notices.append(_KEY_SET_UP)
        return notices

    def takes(self, size_bytes: int) -> bool:
        return 0 < self._partial_from <= size_bytes or super().takes(size_bytes)

    def bench_command(self, workload: Workload) -> Command:
        mode, longest = self.cipher.mode.upper(), _LONGEST_MESSAGE.get(self.cipher.mode)
        if longest and workload.size_bytes > longest:
            raise UnavailableError(f"a message in {mode} mode is at most {longest:,} bytes")
        command = super().bench_command(workload)
        return command.with_arguments("--restart") if self._restarts() else command

    def openssl_speed_command(self, workload: Workload, seconds: int) -> Command:
        """Always with -evp: without it, the path depends on the version and -decrypt is ignored."""
        words = ["speed", "-mr", "-seconds", str(seconds), "-bytes", str(workload.size_bytes)]
        if workload.direction == "decrypt":
            words.append("-decrypt")
        if self._facts["legacy"] == "1":
            words += ["-provider", "legacy", "-provider", "default"]
        words += ["-evp", self.cipher.name]
        return self.installation.command(*words, implementation=self.implementation)

    def _restarts(self) -> bool:
        if self.cipher.mode not in _AEAD_MODES:
            return False
        return self.cipher.mode in _ONE_CALL_MODES or times_whole_messages(
            self.installation.version
        )


def times_whole_messages(version: tuple[int, ...]) -> bool:
    major, minor, patch = version
    return major >= 3 and patch >= _FIRST_PATCH_WITH_WHOLE_MESSAGES.get((major, minor), 0)


def implementations(profile: Profile, machine: Machine) -> list[str]:
    return ["openssl", *_PROMISED_ROLES]


def create(
    cipher: str, implementation: str, option: str, profile: Profile, machine: Machine
) -> Subject:
    refuse_option(option, implementation)
    _refuse_unsuitable(cipher)
    return OpenSslSubject(find_installation(profile.openssl, machine), cipher, implementation)


def provides(cipher: str, profile: Profile, machine: Machine) -> bool:
    try:
        return cipher in find_installation(profile.openssl, machine).cipher_names()
    except AeslabError:
        return False


_describe = functools.cache(Engine.describe)


@functools.cache
def _trace(engine: Engine) -> dict[str, int]:
    """How often each kind of instruction ran; empty where single-stepping is not allowed."""
    return dict(json.loads(engine.ask("trace", "--size", _TRACED_BYTES) or b"{}"))


def _refuse_unsuitable(name: str) -> None:
    for pattern, reason in _REFUSED.items():
        if re.search(pattern, name):
            raise InputError(f"{name} cannot be a subject: {reason}")


def _missing_cipher(installation: Installation, name: str) -> InputError:
    names, ours = installation.cipher_names(), builtin.ciphers(installation.machine)
    if name in names or name in ours or _IN_SOME_BUILDS.fullmatch(name):
        version = ".".join(map(str, installation.version))
        return UnavailableError(
            f"this OpenSSL {version} does not provide {name}", "name another with --openssl PATH"
        )
    usable = (each for each in names if not any(re.search(bad, each) for bad in _REFUSED))
    return unknown_name("OpenSSL cipher", name, usable)


def _cipher_from(described: Description, asked_name: str) -> Cipher:
    name = described.name or asked_name
    _refuse_unsuitable(name)
    mode = name.rpartition("-")[2] if name.endswith(("-cfb1", "-cfb8")) else described.mode
    return Cipher(name, mode, described.key_bytes, described.iv_bytes, described.block_bytes)


def proved_role(
    implementation: str, cipher_name: str, trace: dict[str, int], machine: Machine
) -> Role:
    promised = _PROMISED_ROLES.get(implementation)
    if not trace:  # Tracing is forbidden here, or emulated: only the mask is left to go by.
        return promised or ("hardware" if machine.descriptors.available("hardware") else "other")
    seen: Role = "table"
    if trace["aes_rounds"]:
        seen = "hardware"
    elif trace["byte_shuffles"] >= _MIN_SHUFFLES:
        seen = "simd"
    if promised and seen != promised:
        raise UnavailableError(
            f"under the mask of @{implementation}, this OpenSSL runs {cipher_name}"
            f" with {_CODE_OF_ROLE[seen]}, not {_CODE_OF_ROLE[promised]}"
        )
    return seen
