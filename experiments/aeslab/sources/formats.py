"""Tells binary data from bits or hex written as text, and reads all three as bytes."""

import codecs
import re
from collections.abc import Callable
from typing import Literal

import numpy as np

from aeslab.errors import InputError
from aeslab.textfile import best_decoding

Format = Literal["auto", "binary", "bits", "hex"]
Pull = Callable[[int], bytes]
"""Gives so many raw bytes, and fewer only at the end."""

_SAMPLE_BYTES = 1 << 12
_TEXT_PIECE_BYTES = 1 << 18
_MAX_BLANK_BYTES = 1 << 24
_SPACE = b" \t\r\n\v\f"
_DIGITS = {"bits": b"01", "hex": b"0123456789abcdefABCDEF"}
_UNPRINTABLE = re.compile(r"[^\t-\r -~]")


class Reader:
    """Decoded data from the front of a source. `format` is what the source turned out to hold."""

    def __init__(self, name: str, pull: Pull, wanted: Format = "binary") -> None:
        self.name = name
        self._pull = pull
        self._unread = b"" if wanted == "binary" else pull(_SAMPLE_BYTES)
        match = best_decoding(self._unread)
        text = str(match or "")
        self.format: Format = recognise(name, self._unread, text) if wanted == "auto" else wanted
        self._decoder = codecs.getincrementaldecoder(match.encoding if match else "utf-8")(
            "replace"
        )
        self._digits = bytearray()
        self.bits_read = 0

    def read(self, count: int) -> bytes:
        """`count` bytes, and fewer only at the end."""
        if self.format == "bits":
            digits = self._read_digits(8 * count)
            self.bits_read += len(digits)
            return _pack(digits[: len(digits) // 8 * 8])
        if self.format == "hex":
            digits = self._read_digits(2 * count)
            data = bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
        else:
            data = self._read_raw(count)
        self.bits_read += 8 * len(data)
        return data

    def read_sequence(self, bits: int) -> bytes | None:
        """One NIST sequence, first bit most significant, or None if the data ends within it."""
        if self.format == "bits":
            digits = self._read_digits(bits)
            self.bits_read += len(digits)
            return _pack(digits) if len(digits) == bits else None
        wanted = self.bits_taken_by(bits) // 8
        data = self.read(wanted)
        return data if len(data) == wanted else None

    def bits_taken_by(self, sequence_bits: int) -> int:
        """NIST's program takes whole 32-bit words for a sequence, unless it reads 0s and 1s."""
        return sequence_bits if self.format == "bits" else -(-sequence_bits // 32) * 32

    def _read_raw(self, count: int) -> bytes:
        data, self._unread = self._unread[:count], self._unread[count:]
        return data + self._pull(count - len(data)) if len(data) < count else data

    def _read_digits(self, count: int) -> bytes:
        blank_bytes = 0
        while len(self._digits) < count:
            missing = count - len(self._digits)
            if not (raw := self._read_raw(min(max(missing, 64), _TEXT_PIECE_BYTES))):
                break
            digits = self._digits_in(raw)
            blank_bytes = 0 if digits else blank_bytes + len(raw)
            if blank_bytes > _MAX_BLANK_BYTES:
                raise InputError(f"{self.name} has {_MAX_BLANK_BYTES:,} bytes without a digit")
            self._digits += digits
        digits = bytes(self._digits[:count])
        del self._digits[:count]
        return digits

    def _digits_in(self, raw: bytes) -> bytes:
        text = self._decoder.decode(raw).replace("\ufeff", "")
        digits = text.encode().translate(None, _SPACE)
        if stray := digits.translate(None, _DIGITS[self.format]):
            expected = "0 or 1" if self.format == "bits" else "a hex digit"
            raise InputError(
                f"{self.name} is read as {self.format} text, but holds {stray.decode()[0]!a},"
                f" which is not {expected}; correct it, or choose another --format"
            )
        return digits


def recognise(name: str, sample: bytes, text: str) -> Format:
    """The format of data that starts with `sample`, decoded as `text`. Doubtful text is refused."""
    if set(sample) == {0, 1} and 0.4 < sample.count(1) / len(sample) < 0.6:
        raise InputError(
            f"{name} seems to hold one bit in each byte; pack eight to a byte or,"
            " to test its bytes as they are, use --format binary"
        )
    # Random bytes are 39% printable; a few accents do not make text binary.
    if not text or len(_UNPRINTABLE.findall(text)) > 0.2 * len(text):
        return "binary"
    words = text.split()
    characters = set("".join(words).lower())
    if characters <= set("01"):
        return "bits"
    # One byte over and over, such as 01010101, is a stuck source that happens to be printable.
    if len(set(sample)) == 1:
        return "binary"
    if not characters <= set("0123456789abcdef"):
        raise InputError(
            f"{name} looks like text, but is neither 0s and 1s nor plain hex;"
            " to test its bytes as they are, use --format binary"
        )
    if characters <= set("0123456789"):
        raise InputError(f"{name} looks like decimal numbers; if it is hex, use --format hex")
    lengths = {len(word) for word in words[:-1]}
    if len(lengths) > 1 and any(length % 2 for length in lengths):
        raise InputError(
            f"{name} holds hex numbers of unequal length, which may be offsets or lack leading"
            " zeros; to join them as they are, use --format hex"
        )
    return "hex"


def _pack(digits: bytes) -> bytes:
    return np.packbits(np.frombuffer(digits, dtype=np.uint8) & 1).tobytes()
