"""The secrets that are compared, and what each operation is given for one of them."""

import functools
from collections.abc import Callable
from typing import Literal

from aeslab.subjects import Subject, custom
from aeslab.tracing.recorder import Call, Recorder, RefusedError, Request

Operation = Literal["key-setup", "encrypt", "decrypt", "reject", "planted-branch", "planted-lookup"]
CONTROLS: dict[Operation, Call] = {
    "planted-branch": Call.PLANTED_BRANCH,
    "planted-lookup": Call.PLANTED_LOOKUP,
}

# Secrets go by number. These two repeat a byte, and the others are random.
ZEROS, ONES = 1, 2
_EXTREMES = {ZEROS: 0x00, ONES: 0xFF}


_PACKET_AAD_BYTES = 13
# A plug-in's stream is continued by multiples of this.
_LEAD_BYTES = 64


def secret_name(secret: int) -> str:
    return {ZEROS: "all zeros", ONES: "all ones"}.get(secret, f"random secret {secret}")


class Inputs:
    """The nonce, the associated data and the length are the same for every secret."""

    def __init__(self, subject: Subject, recorder: Recorder, draw: Callable[..., bytes]) -> None:
        self._cipher, self._recorder, self._draw = subject.cipher, recorder, draw
        # One library takes no more than 46 bytes in CCM.
        self._most_aad_blocks = 32 if subject.implementation == custom.IMPLEMENTATION else 2
        self._key = functools.cache(self._accepted_key)
        self._sealed = functools.cache(self._authentic)
        self._encrypt = functools.cache(self._run_encryption)
        self._lead_bytes = subject.length_for(_LEAD_BYTES)
        self.refused_keys = 0

    def request(self, operation: Operation, secret: int, size: int) -> Request:
        if operation in CONTROLS:
            return Request(CONTROLS[operation], self._wanted_key(secret))
        key = self._key(secret)
        if operation == "key-setup":
            return Request(Call.KEY_SETUP, key)
        if size >= self._lead_bytes and not self._cipher.takes_whole_messages:
            size += self._lead_bytes
        if operation == "encrypt":
            return self._message(Call.ENCRYPT, secret, self._plaintext(secret, size), size)
        sealed = self._sealed(secret, size)
        if operation == "reject":
            sealed = sealed[:size] + self._forged(sealed[size:], secret)
        return self._message(Call.DECRYPT, secret, sealed, size)

    def _message(self, call: Call, secret: int, text: bytes, size: int) -> Request:
        """A longer one has whole blocks of associated data too, or continues a stream."""
        if size < self._lead_bytes:
            return Request(call, self._key(secret), text, _PACKET_AAD_BYTES)
        aad_bytes = _PACKET_AAD_BYTES + 16 * min(size // 16, self._most_aad_blocks)
        return Request(call, self._key(secret), text, aad_bytes, self._lead_bytes)

    def _wanted_key(self, secret: int) -> bytes:
        length = self._cipher.key_bytes
        if (byte := _EXTREMES.get(secret)) is None:
            return self._draw(length, "key", secret)
        if self._cipher.mode == "xts":  # Its two keys must differ.
            return bytes([byte] * (length // 2) + [byte ^ 0xFF] * (length // 2))
        return bytes([byte] * length)

    def _accepted_key(self, secret: int) -> bytes:
        """A cipher may refuse a weak key, and then gets a random one."""
        key = self._wanted_key(secret)
        try:
            if secret in _EXTREMES:
                self._recorder.run(Request(Call.KEY_SETUP, key))
        except RefusedError:
            self.refused_keys += 1
            return self._draw(len(key), "key", secret)
        return key

    def _plaintext(self, secret: int, size: int) -> bytes:
        if secret in _EXTREMES:
            return bytes([_EXTREMES[secret]] * size)
        return self._draw(size, "plaintext", secret)

    def _run_encryption(self, secret: int, plaintext: bytes) -> bytes:
        request = self._message(Call.ENCRYPT, secret, plaintext, len(plaintext))
        return self._recorder.run(request).output

    def _authentic(self, secret: int, size: int) -> bytes:
        """The ciphertext is public, so all keys get the same one where the mode allows it.

        Under the key of zeros, its plaintext is zeros.
        """
        shared = self._encrypt(ZEROS, bytes(size))[:size]
        if not self._cipher.tag_bytes:
            return shared
        # A mode that only adds a keystream undoes itself.
        sealed = self._encrypt(secret, self._encrypt(secret, shared)[:size])
        return (
            sealed
            if sealed[:size] == shared
            else self._encrypt(secret, self._plaintext(secret, size))
        )

    def _forged(self, tag: bytes, secret: int) -> bytes:
        """Wrong in its first byte, its last, all of them, or one at random."""
        places = {0: [0], ZEROS: [len(tag) - 1], ONES: list(range(len(tag)))}
        wrong = places.get(secret) or [self._draw(1, "forgery", secret)[0] % len(tag)]
        flips = self._draw(len(tag), "flips", secret)
        return bytes(each ^ (flips[at] or 1) * (at in wrong) for at, each in enumerate(tag))
