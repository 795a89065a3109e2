"""What a profile's `[ciphers.NAME]` table declares, and what all such ciphers share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from aeslab.errors import InputError, unknown_name
from aeslab.machine import Machine
from aeslab.settings import Settings
from aeslab.subjects import standard
from aeslab.subjects.base import Cipher, Role
from aeslab.subjects.engine import Engine
from aeslab.subjects.external import ExternalSubject
from aeslab.subjects.installed import file_hash
from aeslab.subjects.known_answers import KnownAnswer

IMPLEMENTATION = "custom"
ENGINES = PLUGIN_ENGINE, COMMAND_ENGINE = "plugin", "command"
MAX_ROUNDS = 1024
_SHAPE = ("mode", "key_bytes", "iv_bytes", "block_bytes", "tag_bytes")

# The modes that a user can declare, whose diffusion the analysis knows.
Mode = Literal["cbc", "ecb", "ctr", "ofb", "cfb", "cfb8", "cfb1", "stream", "other"]
_Hex = Annotated[str, msgspec.Meta(max_length=16_384)]
_Word = Annotated[str, msgspec.Meta(max_length=4096, pattern=r"^[^\x00]*$")]


class NoFileError(InputError):
    """Another host may have it."""


class Vector(Settings, frozen=True, kw_only=True):
    key: _Hex
    iv: _Hex = ""
    plaintext: _Hex
    ciphertext: _Hex
    aad: _Hex = ""
    tag: _Hex = ""


class CustomCipher(Settings, frozen=True, kw_only=True):
    """A `[ciphers.NAME]` table. docs/subjects.md explains the keys."""

    library: Path | None = None
    python: Path | None = None
    program: Path | None = None
    command: Annotated[tuple[_Word, ...], msgspec.Meta(max_length=256)] = ()
    implements: str | None = None
    mode: Mode | None = None
    key_bytes: Annotated[int, msgspec.Meta(ge=1, le=256)] | None = None
    iv_bytes: Annotated[int, msgspec.Meta(ge=0, le=256)] | None = None
    block_bytes: Annotated[int, msgspec.Meta(ge=1, le=64)] | None = None
    rounds: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROUNDS)] | None = None
    tag_bytes: Annotated[int, msgspec.Meta(ge=0, le=64)] | None = None
    role: Role = "other"
    vectors: Annotated[tuple[Vector, ...], msgspec.Meta(max_length=64)] = ()
    timeout_seconds: Annotated[float, msgspec.Meta(ge=0.1, le=3600)] = 10.0


class CustomSubject(ExternalSubject):
    def __init__(
        self,
        name: str,
        cipher: Cipher,
        table: CustomCipher,
        engine: Engine,
        files: list[str],
        has_vectors: bool = True,
    ) -> None:
        super().__init__(f"{name}@{IMPLEMENTATION}", cipher, IMPLEMENTATION, table.role, engine)
        self.timeout_seconds = table.timeout_seconds
        self.own_answers = tuple(
            _known_answer(name, cipher, each) for each in table.vectors if has_vectors
        )
        try:
            self._hashes = {Path(file).name: file_hash(engine.machine.path(file)) for file in files}
        except OSError as error:
            raise InputError(f"ciphers.{name}: {error.filename}: {error.strerror}") from error
        self.is_timed_first = True

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"sha256": self._hashes}


def existing_file(name: str, kind: str, path: Path | None, machine: Machine) -> str:
    file = str(Path(path or "").absolute())
    if not machine.path(file).is_file():
        raise NoFileError(f"ciphers.{name}: the {kind} {file!r} is not a file")
    return file


def resolve(name: str, tables: Mapping[str, CustomCipher]) -> tuple[str, CustomCipher]:
    """The cipher of the profile that this one implements, or else itself; and its whole table."""
    table = tables[name]
    original = (table.implements or "").lower()
    if original not in tables or original == name:
        return name, table
    model = tables[original]
    if (model.implements or "").lower() in tables.keys() - {original}:
        raise InputError(f"ciphers.{name}: {original} implements another cipher; name that one")
    if is_block_cipher(table) and not is_block_cipher(model):
        raise InputError(f"ciphers.{name} is a block cipher, and {original} is not")
    shared = {key: getattr(model, key) for key in (*_SHAPE, "rounds")}
    for key, value in shared.items():
        if getattr(table, key) not in (None, value):
            raise InputError(
                f"ciphers.{name}: {original} has {f'{key} = {value}' if value else f'no {key}'}"
            )
    shared |= {"implements": model.implements, "vectors": (*table.vectors, *model.vectors)}
    return original, msgspec.structs.replace(table, **shared)


def is_block_cipher(table: CustomCipher) -> bool:
    return bool(table.python or table.rounds)


def size_options(cipher: Cipher) -> tuple[str, ...]:
    return (
        f"--key-bytes={cipher.key_bytes}",
        f"--iv-bytes={cipher.iv_bytes}",
        f"--block-bytes={cipher.block_bytes}",
    )


def cipher_from(name: str, original: str, table: CustomCipher, machine: Machine) -> Cipher:
    if table.implements is not None:
        if (claimed := standard.ciphers(machine).get(table.implements.lower())) is None:
            kind = f"cipher in ciphers.{name}.implements:"
            raise unknown_name(kind, table.implements, standard.ciphers(machine))
        for key in _SHAPE:
            if getattr(table, key) not in (None, expected := getattr(claimed, key)):
                raise InputError(f"ciphers.{name}: {claimed.name} has {key} = {expected}")
        return claimed
    if table.mode is None or table.key_bytes is None:
        raise InputError(f"ciphers.{name} needs 'mode' and 'key_bytes', or else 'implements'")
    if (table.block_bytes or 1).bit_count() != 1:
        raise InputError(f"ciphers.{name}: with a 'mode', 'block_bytes' must be a power of two")
    mode = machine.descriptors.mode(table.mode)
    if mode and mode.block_bytes > 1 and (table.block_bytes or 1) == 1:
        raise InputError(f"ciphers.{name}: mode {table.mode} needs 'block_bytes' of 2 or more")
    if table.iv_bytes is None and (mode is None or mode.iv_bytes):
        raise InputError(f"ciphers.{name} needs 'iv_bytes', which may be 0")
    # Equal names promise equal ciphertext, which only `implements` may claim.
    sizes = table.key_bytes, table.iv_bytes or 0, table.block_bytes or 1
    return Cipher(
        f"{original}@{IMPLEMENTATION}", table.mode, *sizes, tag_bytes=table.tag_bytes or 0
    )


def _known_answer(name: str, cipher: Cipher, vector: Vector) -> KnownAnswer:
    try:
        key, iv, text, ciphertext, aad, tag = map(bytes.fromhex, msgspec.structs.astuple(vector))
    except ValueError:
        raise InputError(f"ciphers.{name}.vectors: values must be pairs of hex digits") from None
    if (len(key), len(iv)) != (cipher.key_bytes, cipher.iv_bytes):
        sizes = f"a key of {cipher.key_bytes} bytes and an IV of {cipher.iv_bytes}"
        raise InputError(f"ciphers.{name}.vectors: each needs {sizes}")
    if not text or len(text) % cipher.block_bytes or len(text) != len(ciphertext):
        raise InputError(
            f"ciphers.{name}.vectors: plaintext and ciphertext must be equally many whole blocks"
        )
    if len(tag) != cipher.tag_bytes or (aad and not tag):
        needs = f"a 'tag' of {cipher.tag_bytes} bytes" if cipher.tag_bytes else "no 'tag' or 'aad'"
        raise InputError(f"ciphers.{name}.vectors: each needs {needs}")
    return KnownAnswer(key, iv, text, ciphertext + tag, aad)
