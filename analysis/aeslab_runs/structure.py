"""The checks of the structure suite, and the form in which a run keeps their witnesses."""

from typing import Self

import msgspec

AFFINE = "affine"
UNUSED_KEY_BITS = "unused-key-bits"
UNUSED_IV_BITS = "unused-iv-bits"
EQUIVALENT_KEYS = "equivalent-keys"
COLLISION = "collision"
COMPLEMENTATION = "complementation"
BIASED_BIT = "biased-bit"
BIASED_BYTE = "biased-byte"
DECRYPTION = "decryption"


class Call(msgspec.Struct, frozen=True):
    """All in hex. `output` is the ciphertext and any tag, or else what decrypting it gave."""

    key: str
    iv: str
    plaintext: str
    output: str


class Tally(msgspec.Struct, frozen=True):
    """The keys are the pieces of SHAKE-256 of `seed`, each once.

    The plaintext is zeros, and the IV is the bytes 0, 1, 2 and so on. Under `count` of the keys,
    byte `position` of the ciphertext has `value` in the bits of `mask`.
    """

    seed: str
    keys: int
    message_bytes: int
    position: int
    mask: int
    value: int
    count: int


class Witness(msgspec.Struct, frozen=True, omit_defaults=True):
    """The XOR of the calls' outputs is `xor` in the bits of `mask`.

    One call without a mask is a plaintext that did not come back. A bias has a `tally` instead.
    """

    calls: tuple[Call, ...] = ()
    mask: str = ""
    xor: str = ""
    tally: Tally | None = None

    def as_text(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        return msgspec.json.decode(text, type=cls)
