"""Any cipher of OpenSSL: `chacha20@openssl`, `aes-256-cbc@openssl-table`."""

import functools
import re
from typing import Any

from aeslab.aestool import hardware_backends
from aeslab.errors import AeslabError, InputError, UnavailableError, unknown_name
from aeslab.processes import Command, capture, describe_exit
from aeslab.settings import Profile
from aeslab.subjects import builtin
from aeslab.subjects.base import Cipher, Role, Subject, Workload
from aeslab.subjects.hosted import STREAM_PIECE_BYTES, TIMING_SUITES, Host, HostedSubject
from aeslab.subjects.known_answers import KNOWN_ANSWERS
from aeslab.subjects.libcrypto import Installation, find_installation, mask_environment
from aeslab_runs import Notice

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
_NO_SUCH_CIPHER = 3

# Bit-sliced code starts at eight blocks. It shuffles at least 80 times for them; tables never do.
_TRACED_BYTES = 256
_FEWEST_SHUFFLES = 40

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


class OpenSslSubject(HostedSubject):
    """`evp_name` is the cipher's name for `openssl speed -evp`."""

    def __init__(self, installation: Installation, evp_name: str, implementation: str) -> None:
        self.installation = installation
        host = Host(
            ("--libcrypto", str(installation.library), "--cipher", evp_name),
            tuple(mask_environment(implementation).items()),
        )
        if (facts := _ask(host, "describe")) is None:
            raise _missing_cipher(installation, evp_name)
        self._facts = facts
        cipher = _cipher_from(facts, evp_name)
        self.evp_name = cipher.name
        is_aes = cipher.name.startswith("aes-")
        if not is_aes and implementation in _PROMISED_ROLES:
            raise InputError(f"@{implementation} selects AES code; use {cipher.name}@openssl")
        self._trace = (_ask(host, "trace", "--size", _TRACED_BYTES) or {}) if is_aes else {}
        role = proved_role(implementation, cipher.name, self._trace) if is_aes else "other"
        super().__init__(f"{cipher.name}@{implementation}", cipher, implementation, role, host)
        self.known_answers = KNOWN_ANSWERS.get(cipher.name, ())

    def speed_command(self) -> Command:
        """The `openssl` program under this subject's mask, with no arguments yet."""
        return self.installation.command(self.implementation)

    @property
    def provider_arguments(self) -> tuple[str, ...]:
        """What `openssl speed` needs, before `-evp`, to find this cipher."""
        is_legacy = self._facts["legacy"] == "1"
        return ("-provider", "legacy", "-provider", "default") if is_legacy else ()

    def describe(self) -> dict[str, Any]:
        masks = [f"{name}={value}" for name, value in self.host.env if value is not None]
        return super().describe() | {
            "version": " ".join(self._facts["version"].split()),
            "library_sha256": self.installation.library_sha256,
            "mask": "".join(masks) or None,
            "capabilities": self._facts["capabilities"].partition(" env:")[0] or None,
            "traced": {kind: int(count) for kind, count in self._trace.items()} or None,
            "timed_call": "message with key set-up" if self._restarts() else "update",
        }

    def notices(self, suite: str) -> list[Notice]:
        notices = []
        if self.cipher.name.startswith("aes-") and not self._trace:
            notices.append(_UNTRACED)
        if suite in TIMING_SUITES and self._restarts():
            notices.append(_KEY_SET_UP)
        return notices

    def why_not_time(self, workload: Workload) -> str | None:
        longest = _LONGEST_MESSAGE.get(self.cipher.mode)
        if longest and workload.size_bytes > longest:
            return f"a message in {self.cipher.mode.upper()} mode is at most {longest:,} bytes"
        return super().why_not_time(workload)

    def bench_command(self, workload: Workload) -> Command:
        command = super().bench_command(workload)
        return command.with_arguments("--restart") if self._restarts() else command

    def _restarts(self) -> bool:
        if self.cipher.mode not in _AEAD_MODES:
            return False
        return self.cipher.mode in _ONE_CALL_MODES or times_whole_messages(
            self.installation.version
        )

    def _stream_check_bytes(self) -> int:
        return STREAM_PIECE_BYTES


def times_whole_messages(version: tuple[int, ...]) -> bool:
    major, minor, patch = version
    return major >= 3 and patch >= _FIRST_PATCH_WITH_WHOLE_MESSAGES.get((major, minor), 0)


def implementations(profile: Profile) -> list[str]:
    return ["openssl", *_PROMISED_ROLES]


def create(cipher: str, implementation: str, option: str, profile: Profile) -> Subject:
    if option:
        raise InputError(f"unknown subject option {option!r}; @{implementation} takes none")
    _refuse_unsuitable(cipher)
    return OpenSslSubject(find_installation(profile.openssl), cipher, implementation)


def provides(cipher: str, profile: Profile) -> bool:
    try:
        return cipher in find_installation(profile.openssl).cipher_names()
    except AeslabError:
        return False


@functools.cache
def _ask(host: Host, *words: object) -> dict[str, str] | None:
    """cipherhost's NAME=VALUE lines, or None if the library has no such cipher."""
    command = host.command(*map(str, words))
    try:
        result = capture(command, timeout=60, check=False)
    except AeslabError as error:
        raise UnavailableError(str(error)) from error
    if result.returncode == _NO_SUCH_CIPHER:
        return None
    if result.returncode:
        raise UnavailableError(describe_exit(command, result.returncode, result.stderr))
    return dict(re.findall(r"^(\w+)=(.*)$", result.stdout.decode(errors="replace"), re.MULTILINE))


def _refuse_unsuitable(name: str) -> None:
    for pattern, reason in _REFUSED.items():
        if re.search(pattern, name):
            raise InputError(f"{name} cannot be a subject: {reason}")


def _missing_cipher(installation: Installation, name: str) -> InputError:
    names = installation.cipher_names()
    if name in names or name in builtin.CIPHERS or _IN_SOME_BUILDS.fullmatch(name):
        version = ".".join(map(str, installation.version))
        return UnavailableError(
            f"this OpenSSL {version} does not provide {name}", "name another with --openssl PATH"
        )
    usable = (each for each in names if not any(re.search(bad, each) for bad in _REFUSED))
    return unknown_name("OpenSSL cipher", name, usable)


def _cipher_from(facts: dict[str, str], asked_name: str) -> Cipher:
    name = facts["name"].lower() or asked_name
    _refuse_unsuitable(name)
    mode = name.rpartition("-")[2] if name.endswith(("-cfb1", "-cfb8")) else facts["mode"]
    sizes = (int(facts[size]) for size in ("key_bytes", "iv_bytes", "block_bytes"))
    return Cipher(name, mode, *sizes)


def proved_role(implementation: str, cipher_name: str, trace: dict[str, str]) -> Role:
    promised = _PROMISED_ROLES.get(implementation)
    if not trace:  # Tracing is forbidden here, or emulated: only the mask is left to go by.
        return promised or ("hardware" if hardware_backends() else "other")
    seen: Role = "table"
    if int(trace["aes_rounds"]):
        seen = "hardware"
    elif int(trace["byte_shuffles"]) >= _FEWEST_SHUFFLES:
        seen = "simd"
    if promised and seen != promised:
        raise UnavailableError(
            f"under the mask of @{implementation}, this OpenSSL runs {cipher_name}"
            f" with {_CODE_OF_ROLE[seen]}, not {_CODE_OF_ROLE[promised]}"
        )
    return seen
