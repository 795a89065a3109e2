"""Turns numbers into bits, once the size of their word is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aeslab.sources.doubts import two_values_doubt
from aeslab.sources.reading import ReadOptions
from aeslab.sources.stream import Stream

Numbers = NDArray[Any]
"""Integers; of Python's own type where 64 bits do not hold them."""

MAX_WORD_BITS = 1024
_USUAL_BITS = (1, 8, 16, 32, 64, 128, 256)
# A generator that is only biased still comes this near both ends of its range.
_USUAL_GAP = 1 / 16


@dataclass(frozen=True)
class Word:
    bits: int
    is_signed: bool = False

    def __str__(self) -> str:
        names = {1: "bits", 8: "bytes"}
        return ("signed " if self.is_signed else "") + names.get(
            self.bits, f"{self.bits}-bit words"
        )

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.is_signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    @property
    def is_unpacked(self) -> bool:
        return self.bits % 8 != 0


def choose_word(stream: Stream, sample: Numbers, stated: int | None, stored_bits: int = 0) -> Word:
    """A size is inferred only if it is a usual one and the numbers span it, or are stored in it.

    Numbers that span 31 bits may be a good generator's, or 32-bit words with a stuck bit.
    """
    low, high = (int(sample.min()), int(sample.max())) if sample.size else (0, 0)
    needed = max(high, ~low).bit_length() + (low < 0)
    if stated:
        return Word(stated, low < 0)
    word = Word(max(needed, 1), low < 0)
    if low == high:  # It fails at any size.
        return Word(next((bits for bits in _USUAL_BITS if bits >= needed), needed), low < 0)
    gap = max(word.highest - high, low - word.lowest) / (1 << word.bits)
    by_chance = 1 - 1e-9 ** (1 / sample.size)
    if word.bits == stored_bits or (word.bits in _USUAL_BITS and gap <= max(by_chance, _USUAL_GAP)):
        return word
    if doubt := two_values_doubt(sample):
        raise stream.refusal(doubt)
    held = f"holds numbers from {low} to {high}"
    if gap <= by_chance:
        raise stream.refusal(
            f"{held}, which span {word.bits} bits; if that is the size of the generator's words,"
            f" give --word-bits {word.bits}"
        )
    raise stream.refusal(
        f"{held}, which span no whole number of bits; save the generator's own words or, if these"
        " are its words, state their size with --word-bits"
    )


def packed(stream: Stream, batches: Iterator[Numbers], word: Word, options: ReadOptions) -> Stream:
    """The numbers' bits: most significant first, unless the options say otherwise."""

    def pieces() -> Iterator[bytes]:
        for numbers in batches:
            for extreme in (numbers.min(), numbers.max()) if numbers.size else ():
                if not word.lowest <= int(extreme) <= word.highest:
                    raise stream.refusal(
                        f"is read as {word}, but holds {int(extreme)}; correct it, or state the"
                        " size of its words with --word-bits"
                    )
            yield _bits_of(numbers, word, options)

    return Stream.of(stream.name, pieces())


def _bits_of(numbers: Numbers, word: Word, options: ReadOptions) -> bytes:
    size = -(-word.bits // 8)
    if size > 8 or numbers.dtype == object:
        data = b"".join((each % 256**size).to_bytes(size) for each in numbers.tolist())
        octets = np.frombuffer(data, np.uint8).reshape(-1, size)
    elif size == 1:
        octets = numbers.astype(np.uint8).reshape(-1, 1)
    else:
        octets = numbers.astype(">u8").view(np.uint8).reshape(-1, 8)[:, -size:]
    if word.is_unpacked and word.bits > 1:
        octets = np.unpackbits(octets, axis=1)[:, -word.bits :]
    elif word.bits in (16, 32, 64) and options.byte_order == "little":
        octets = octets[:, ::-1]
    return octets.tobytes()


def whole(stream: Stream, floats: NDArray[np.floating[Any]]) -> Numbers:
    """Floats as the integers that they stand for."""
    with np.errstate(invalid="ignore"):
        if not (is_whole := np.isfinite(floats) & (floats == np.floor(floats))).all():
            raise stream.refusal(
                f"holds floats such as {floats[~is_whole][0]:.6g}, which do not say what bits they"
                " were made from; save the generator's integers or bytes"
            )
    if floats.size and float(np.abs(floats).max()) > 2.0 ** min(
        np.finfo(floats.dtype).nmant + 1, 62
    ):
        raise stream.refusal(
            "holds floats so large that their low bits are lost; save the words as integers"
        )
    return floats.astype(np.int64)
