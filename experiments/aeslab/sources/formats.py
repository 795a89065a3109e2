"""Recognises what a source holds, and reads any of it as bytes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aeslab.errors import InputError
from aeslab.sources.archives import refuse_after_banner, unpack
from aeslab.sources.arrays import NPY_HEADER, read_bare_array, read_npy
from aeslab.sources.doubts import doubt_about_raw
from aeslab.sources.foreign import refuse_altered_bytes, refuse_other_files
from aeslab.sources.layout import UnknownTextError
from aeslab.sources.reading import Decoded, Reading, ReadOptions
from aeslab.sources.reading import Format as Format
from aeslab.sources.stream import SAMPLE_BYTES, Pull, Stream
from aeslab.sources.text import MAX_BLANK_START, blank_start, encoding_of, read_text

Wanted = Format | ReadOptions


class Reader:
    """Decoded data from the front of a source. `path` is the source, if that is a regular file."""

    def __init__(
        self, name: str, pull: Pull, wanted: Wanted = "binary", path: Path | None = None
    ) -> None:
        options = wanted if isinstance(wanted, ReadOptions) else ReadOptions(wanted)
        self.reading, self._stream = _decode(raw := Stream(name, pull), options, path)
        self.is_verbatim = self._stream is raw
        self.name, self.format = name, self.reading.format
        self.bits_read = 0

    def read(self, count: int) -> bytes:
        """`count` bytes, and fewer only at the end."""
        if self.reading.is_unpacked:
            bits = self._stream.read(8 * count)
            self.bits_read += len(bits)
            return _pack(bits[: len(bits) // 8 * 8])
        data = self._stream.read(count)
        self.bits_read += 8 * len(data)
        return data

    def read_sequence(self, bits: int) -> bytes | None:
        """One NIST sequence, first bit most significant, or None if the data ends within it."""
        if self.reading.is_unpacked:
            digits = self._stream.read(bits)
            self.bits_read += len(digits)
            return _pack(digits) if len(digits) == bits else None
        wanted = self.bits_taken_by(bits) // 8
        data = self.read(wanted)
        return data if len(data) == wanted else None

    def bits_taken_by(self, sequence_bits: int) -> int:
        """NIST's program takes whole 32-bit words for a sequence, unless it reads 0s and 1s."""
        return sequence_bits if self.reading.is_unpacked else -(-sequence_bits // 32) * 32


def _decode(outer: Stream, options: ReadOptions, path: Path | None) -> Decoded:
    if options.format == "binary":
        return Reading(), outer
    contents, archives = unpack(outer, path)
    if archives:
        contents.name = f"{outer.name}, once unpacked from {archives[-1]},"
    reading, decoded = _decode_contents(contents, options)
    description = ", from ".join([reading.description, *archives])
    return replace(reading, description=description), decoded


def _decode_contents(stream: Stream, options: ReadOptions) -> Decoded:
    sample = stream.peek(SAMPLE_BYTES)
    if NPY_HEADER.match(sample):
        return read_npy(stream, options)
    refuse_other_files(stream)
    if options.dtype:
        return read_bare_array(stream, options)
    if not sample:
        return Reading(), stream
    refuse_after_banner(stream)
    blanks = blank_start(stream)
    encoding, doubt = encoding_of(sample), ""
    if sample.isspace() and (after := stream.peek(blanks + SAMPLE_BYTES)[blanks:]):
        encoding, sample = encoding_of(after), after
    if blanks == MAX_BLANK_START:
        doubt = f"starts with {blanks:,} blanks or more; if text follows, remove them"
    if options.format != "auto":
        return read_text(stream, encoding or "utf-8", options)
    # A byte or word over and over, such as 01010101, is a stuck source even if it is printable.
    period = next((size for size in range(1, 9) if sample[size:] == sample[:-size] != b""), None)
    if encoding and (period != 1 or sample[0] in b"01"):
        try:
            return read_text(stream, encoding, options)
        except InputError as error:
            # Noise that stays among the printable values has no lines.
            is_noise = isinstance(error, UnknownTextError) and b"\n" not in sample
            if not (period or is_noise):
                raise
        doubt = doubt if period else "is all printable; if it is encoded text, decode it first"
    refuse_altered_bytes(stream)
    if options.word_bits:
        raise stream.refusal(
            "holds raw bytes, and --word-bits is for numbers; if it is an array, add its --dtype"
        )
    return Reading(doubt=doubt or doubt_about_raw(stream)), stream


def _pack(bits: bytes) -> bytes:
    return np.packbits(np.frombuffer(bits, dtype=np.uint8) & 1).tobytes()
