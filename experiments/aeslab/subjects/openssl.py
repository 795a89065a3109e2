"""Any cipher of OpenSSL: `chacha20@openssl`, `aes-256-cbc@openssl-table`."""

import re
from typing import Any

from aeslab.errors import AeslabError, InputError, UnavailableError, unknown_name
from aeslab.machine import Machine
from aeslab.machine.processes import Command
from aeslab.settings import Profile
from aeslab.subjects import code_path, libraries, standard
from aeslab.subjects.base import Cipher, Role, Subject, Workload, refuse_option
from aeslab.subjects.engine import Description, Engine
from aeslab.subjects.external import TIMING_SUITES
from aeslab.subjects.libcrypto import Installation, find_installation, mask_environment
from aeslab_runs import Notice

MASKED: dict[str, Role] = {"openssl-simd": "simd", "openssl-table": "table"}
_CODE_OF_ROLE = {"hardware": "AES instructions", "simd": "vector code", "table": "lookup tables"}
_REFUSED = {
    "wrap": "it wraps keys, and its output is longer than its input",
    "hmac": "it is a TLS record format, not a cipher; use the cipher without the HMAC",
    "-cts$": "on whole blocks it is CBC; use the name without -cts",
    "^null$": "it does not encrypt",
}
# Ciphers that some supported version lacks: asking for one is not a typing mistake.
_IN_SOME_BUILDS = re.compile(r"aes-(128|192|256)-(gcm-)?siv|sm4-(cbc|ecb|ctr|cfb|ofb|gcm|ccm|xts)")

_AEAD_MODES = ("gcm", "ccm", "ocb", "siv", "gcm-siv")
_ONE_CALL_MODES = ("ccm", "siv", "gcm-siv")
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
    "The packets suite times every library with its key set once.",
)


class OpenSslSubject(libraries.LibrarySubject):
    untraced = _UNTRACED
    trace_options = ()

    def __init__(self, installation: Installation, asked_name: str, implementation: str) -> None:
        self.installation, machine = installation, installation.machine
        engine = Engine(
            machine,
            libraries.OPENSSL,
            (f"--library={installation.library}", f"--cipher={asked_name}"),
            tuple(mask_environment(implementation, machine.architecture).items()),
        )
        if (described := libraries.describe(engine)) is None:
            raise _missing_cipher(installation, asked_name)
        cipher = _cipher_from(described, asked_name)
        super().__init__(cipher, implementation, engine, described, installation.library_sha256)
        self.is_timed_first = cipher.name not in standard.ciphers(machine)
        if cipher.name.startswith("aes-"):
            self.role = proved_role(implementation, cipher.name, self.trace, machine)
        elif implementation in MASKED:
            raise InputError(f"@{implementation} selects AES code; use {cipher.name}@openssl")

    def describe(self) -> dict[str, Any]:
        masks = [f"{name}={value}" for name, value in self.engine.env if value is not None]
        return super().describe() | {
            "mask": "".join(masks) or None,
            "capabilities": self.facts["capabilities"].partition(" env:")[0] or None,
        }

    @property
    def timed_call(self) -> str:
        return "message with key set-up" if self._restarts() else "update"

    def notices(self, suite: str) -> list[Notice]:
        is_slowed = suite in TIMING_SUITES and self._restarts()
        return super().notices(suite) + [_KEY_SET_UP] * is_slowed

    def bench_command(self, workload: Workload) -> Command:
        command = super().bench_command(workload)
        restarts = self._restarts() and not workload.packets
        return command.with_arguments("--restart") if restarts else command

    def openssl_speed_command(self, workload: Workload, seconds: int) -> Command:
        """Always with -evp: without it, the path depends on the version and -decrypt is ignored."""
        words = ["speed", "-mr", "-seconds", str(seconds), "-bytes", str(workload.size_bytes)]
        if workload.direction == "decrypt":
            words.append("-decrypt")
        if self.facts["legacy"] == "1":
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
    return ["openssl", *MASKED]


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


def _refuse_unsuitable(name: str) -> None:
    for pattern, reason in _REFUSED.items():
        if re.search(pattern, name):
            raise InputError(f"{name} cannot be a subject: {reason}")


def _missing_cipher(installation: Installation, name: str) -> InputError:
    names, ours = installation.cipher_names(), standard.ciphers(installation.machine)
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
    sizes = described.key_bytes, described.iv_bytes, described.block_bytes
    return Cipher(name, mode, *sizes, tag_bytes=described.tag_bytes)


def proved_role(
    implementation: str, cipher_name: str, trace: dict[str, int], machine: Machine
) -> Role:
    promised = MASKED.get(implementation)
    if not trace:  # Tracing is forbidden here, or emulated: only the mask is left to go by.
        return promised or ("hardware" if machine.descriptors.available("hardware") else "other")
    seen = code_path.seen_role(trace)
    if promised and seen != promised:
        raise UnavailableError(
            f"under the mask of @{implementation}, this OpenSSL runs {cipher_name}"
            f" with {_CODE_OF_ROLE[seen]}, not {_CODE_OF_ROLE[promised]}"
        )
    return seen
