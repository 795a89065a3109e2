"""A user's own cipher, described in a profile as a shared library or a command."""

import functools
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from aeslab.errors import AeslabError, InputError, UnavailableError, unknown_name
from aeslab.processes import Command
from aeslab.settings import Profile, Settings
from aeslab.subjects import builtin
from aeslab.subjects.base import Cipher, Role, Subject, Workload
from aeslab.subjects.hosted import (
    TIMING_SUITES,
    Host,
    HostedSubject,
    KnownAnswer,
    file_hash,
    output_of,
    shape_options,
)
from aeslab.subjects.known_answers import KNOWN_ANSWERS
from aeslab_runs import Notice

IMPLEMENTATION = "custom"

Mode = Literal["cbc", "ecb", "ctr", "ofb", "cfb", "cfb8", "cfb1", "stream", "other"]
_Hex = Annotated[str, msgspec.Meta(max_length=16_384)]
_Word = Annotated[str, msgspec.Meta(max_length=4096, pattern=r"^[^\x00]*$")]


class Vector(Settings, frozen=True, kw_only=True):
    key: _Hex
    iv: _Hex = ""
    plaintext: _Hex
    ciphertext: _Hex


class CustomCipher(Settings, frozen=True, kw_only=True):
    """A `[ciphers.NAME]` table. docs/subjects.md explains the keys."""

    library: Path | None = None
    program: Path | None = None
    command: Annotated[tuple[_Word, ...], msgspec.Meta(max_length=256)] = ()
    implements: str | None = None
    mode: Mode | None = None
    key_bytes: Annotated[int, msgspec.Meta(ge=1, le=256)] | None = None
    iv_bytes: Annotated[int, msgspec.Meta(ge=0, le=256)] | None = None
    block_bytes: Literal[1, 2, 4, 8, 16, 32, 64] | None = None
    role: Role = "other"
    vectors: Annotated[tuple[Vector, ...], msgspec.Meta(max_length=64)] = ()
    timeout_seconds: Annotated[float, msgspec.Meta(ge=0.1, le=3600)] = 10.0


class CustomSubject(HostedSubject):
    def __init__(
        self, name: str, cipher: Cipher, table: CustomCipher, host: Host, files: list[Path]
    ) -> None:
        super().__init__(f"{name}@{IMPLEMENTATION}", cipher, IMPLEMENTATION, table.role, host)
        self.patience_seconds = table.timeout_seconds
        self.known_answers = [_known_answer(name, cipher, each) for each in table.vectors]
        self.known_answers += KNOWN_ANSWERS.get(cipher.name, [])
        try:
            self._hashes = {file.name: file_hash(file) for file in files}
        except OSError as error:
            raise InputError(f"ciphers.{name}: {error.filename}: {error.strerror}") from error

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"sha256": self._hashes}


class PluginSubject(CustomSubject):
    def __init__(self, name: str, cipher: Cipher, table: CustomCipher, library: Path) -> None:
        if not library.is_file():
            raise InputError(f"ciphers.{name}: the library {str(library)!r} is not a file")
        host = Host(("--plugin", str(library.absolute()), *shape_options(cipher)))
        super().__init__(name, cipher, table, host, [library])
        self.can_decrypt = _exports_decrypt(host, self.patience_seconds, *self._hashes.values())

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"kind": "library", "timed_call": "update"}


class CommandSubject(CustomSubject):
    can_decrypt = False

    def __init__(self, name: str, cipher: Cipher, table: CustomCipher) -> None:
        words = [*([str(table.program)] if table.program else []), *table.command]
        if not (program := shutil.which(words[0])):
            if "/" in words[0]:
                raise InputError(f"ciphers.{name}: {words[0]!r} is not an executable file")
            raise UnavailableError(f"ciphers.{name}: there is no program {words[0]!r} on PATH")
        for placeholder in ("{key}", "{iv}") if cipher.iv_bytes else ("{key}",):
            if not any(placeholder in word for word in words[1:]):
                raise InputError(
                    f"ciphers.{name}: 'command' must pass {placeholder} to the program"
                )
        leading = ("--command", str(len(words)), program, *words[1:])
        files = [Path(program), *(Path(word) for word in words[1:] if _is_file(word))]
        super().__init__(name, cipher, table, Host(shape_options(cipher), (), leading), files)
        self.seconds_per_message = min(1.0, table.timeout_seconds)
        self._shown = [Path(word).name if word.startswith("/") else word for word in words]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "kind": "command",
            "command": self._shown,
            "timed_call": "message with process start-up",
        }

    def notices(self, suite: str) -> list[Notice]:
        if suite not in TIMING_SUITES:
            return []
        message = (
            f"{self.name} is a command that is started for every message, so its speed and energy"
            " include starting a process."
        )
        remedy = "Time large messages, or wrap the cipher as a plug-in library."
        return [Notice("command-start-up", message, remedy)]

    def bench_command(self, workload: Workload) -> Command:
        return super().bench_command(workload).with_arguments("--restart")


def implementations(profile: Profile) -> list[str]:
    return [IMPLEMENTATION]


def create(cipher: str, implementation: str, option: str, profile: Profile) -> Subject:
    if not profile.ciphers:
        raise InputError(f"the profile has no [ciphers.{cipher}] table; see docs/subjects.md")
    if cipher not in profile.ciphers:
        raise unknown_name("cipher of the profile", cipher, profile.ciphers)
    if option:
        raise InputError(f"unknown subject option {option!r}; @{implementation} takes none")
    table: CustomCipher = profile.ciphers[cipher]
    if bool(table.library) == bool(table.command or table.program):
        raise InputError(f"ciphers.{cipher} needs either 'library' or 'command', and not both")
    shape = _cipher_from(cipher, table)
    if table.library:
        return PluginSubject(cipher, shape, table, table.library)
    return CommandSubject(cipher, shape, table)


def _cipher_from(name: str, table: CustomCipher) -> Cipher:
    given = {key: getattr(table, key) for key in ("mode", "key_bytes", "iv_bytes", "block_bytes")}
    if table.implements is not None:
        standard = _standard_cipher(name, table.implements)
        for key, value in given.items():
            if value not in (None, expected := getattr(standard, key)):
                raise InputError(f"ciphers.{name}: {standard.name} has {key} = {expected}")
        return standard
    if table.mode is None or table.key_bytes is None:
        raise InputError(f"ciphers.{name} needs 'mode' and 'key_bytes', or else 'implements'")
    if table.mode in ("cbc", "ecb") and (table.block_bytes or 1) == 1:
        raise InputError(f"ciphers.{name}: mode {table.mode} needs 'block_bytes' of 2 or more")
    if table.iv_bytes is None and table.mode != "ecb":
        raise InputError(f"ciphers.{name} needs 'iv_bytes', which may be 0")
    # Equal names promise equal ciphertext, which only `implements` may claim.
    own_name = f"{name}@{IMPLEMENTATION}"
    return Cipher(
        own_name, table.mode, table.key_bytes, table.iv_bytes or 0, table.block_bytes or 1
    )


def _standard_cipher(name: str, standard: str) -> Cipher:
    ours = (builtin.BuiltinSubject(each, "table").cipher for each in builtin.CIPHERS)
    known = {cipher.name: cipher for cipher in ours if cipher.mode in ("cbc", "ctr", "ecb")}
    known["chacha20"] = Cipher("chacha20", "stream", 32, 16, 1)
    if standard.lower() not in known:
        raise unknown_name(f"cipher in ciphers.{name}.implements:", standard, known)
    return known[standard.lower()]


def _known_answer(name: str, cipher: Cipher, vector: Vector) -> KnownAnswer:
    try:
        answer = KnownAnswer(*map(bytes.fromhex, msgspec.structs.astuple(vector)))
    except ValueError:
        raise InputError(f"ciphers.{name}.vectors: values must be pairs of hex digits") from None
    length = len(answer.plaintext)
    if (len(answer.key), len(answer.iv)) != (cipher.key_bytes, cipher.iv_bytes):
        sizes = f"a key of {cipher.key_bytes} bytes and an IV of {cipher.iv_bytes}"
        raise InputError(f"ciphers.{name}.vectors: each needs {sizes}")
    if not length or length % cipher.block_bytes or length != len(answer.ciphertext):
        raise InputError(
            f"ciphers.{name}.vectors: plaintext and ciphertext must be equally many whole blocks"
        )
    return answer


@functools.cache
def _exports_decrypt(host: Host, patience_seconds: float, library_hash: str) -> bool:
    """The hash only keeps a rebuilt library from meeting the old one's answer."""
    try:
        return b"decrypts=1" in output_of(host.command("describe"), patience_seconds).splitlines()
    except AeslabError:
        return False  # The self-test meets the same fault, and fails this subject's tasks alone.


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:
        return False
