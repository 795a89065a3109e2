"""Reads NumPy arrays, with the header of .npy or without one. Nothing is ever unpickled."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.lib import format as npy

from aeslab.sources.doubts import MAX_ROWS_COMPARED, column_doubt, constant_doubt, two_values_doubt
from aeslab.sources.reading import Decoded, Reading, ReadOptions
from aeslab.sources.stream import PIECE_BYTES, SAMPLE_BYTES, Stream
from aeslab.sources.words import Numbers, choose_word, packed, whole

NPY_HEADER = re.compile(rb"\x93NUMPY(?:\x01\0..|[\x02\x03]\0....)\{['\"]", re.S)
MAX_FORTRAN_BYTES = 1 << 28
NUMERIC_KINDS = "biuf"


def read_npy(stream: Stream, options: ReadOptions) -> Decoded:
    header = io.BytesIO(stream.peek(4 * SAMPLE_BYTES))
    is_first_version = npy.read_magic(header) == (1, 0)
    parse = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, is_fortran, dtype = parse(header)
    except Exception:  # NumPy passes on whatever Python's parser raises.
        raise stream.refusal("is a .npy file whose header is truncated or damaged") from None
    if dtype.hasobject:
        raise stream.refusal(
            "is a .npy file of pickled objects, which are never loaded; save an array of integers"
        )
    if dtype.kind not in NUMERIC_KINDS:
        raise stream.refusal(f"is a .npy file of {dtype.name}; save an array of integers")
    if any(length < 0 or isinstance(length, bool) for length in shape) or len(shape) > 64:
        raise stream.refusal("is a .npy file whose shape is damaged")
    stream.read(header.tell())
    size = math.prod(shape) * dtype.itemsize
    pieces = _exactly(stream, size)
    if is_fortran and size and sum(length > 1 for length in shape) > 1:
        if size > MAX_FORTRAN_BYTES:
            raise stream.refusal(
                f"is a .npy file in Fortran order past the limit of {MAX_FORTRAN_BYTES >> 20} MiB;"
                " save np.ascontiguousarray of it"
            )
        pieces = _by_rows(pieces, shape, dtype)
    return _read(Stream.of(stream.name, pieces), dtype, "a .npy array", options, shape)


def read_bare_array(stream: Stream, options: ReadOptions) -> Decoded:
    return _read(stream, np.dtype(options.dtype), "an array", options)


def _read(
    stream: Stream,
    dtype: np.dtype[Any],
    kind: str,
    options: ReadOptions,
    shape: tuple[int, ...] = (),
) -> Decoded:
    batches = _batches(stream, dtype)
    first = next(batches, np.zeros(0, np.uint8))
    stated = options.word_bits or (1 if options.format == "bits" else None)
    word = choose_word(stream, first, stated, 8 * dtype.itemsize if dtype.kind in "iu" else 0)
    order = "big-endian " if dtype.byteorder == ">" else ""
    doubt = _table_doubt(first, shape[-1]) if len(shape) == 2 and first.size else ""
    doubt = doubt or two_values_doubt(first)
    # One bit in a uint8 is what np.unpackbits gives.
    is_narrow = word.bits < 8 * dtype.itemsize and (word.bits, dtype.itemsize) != (1, 1)
    if not (doubt or stated) and dtype.kind == "u" and is_narrow:
        doubt = (
            f"uses only {word.bits} of the {8 * dtype.itemsize} bits of each value, and the rest"
            f" are not tested; if they are padding and not stuck, --word-bits {word.bits} says so"
        )
    reading = Reading("array", f"{word} in {kind} of {order}{dtype.name}", word.is_unpacked, doubt)
    return reading, packed(stream, chain([first], batches), word, options)


def _table_doubt(numbers: Numbers, columns: int) -> str:
    table = numbers[: numbers.size // columns * columns].reshape(-1, columns)
    rows = [[b"%d" % value for value in row] for row in table[:MAX_ROWS_COMPARED].tolist()]
    return column_doubt(rows) or constant_doubt(rows)


def _batches(stream: Stream, dtype: np.dtype[Any]) -> Iterator[Numbers]:
    while data := stream.read(PIECE_BYTES):
        if len(data) % dtype.itemsize:
            raise stream.refusal(f"ends within a value, so it is not an array of {dtype.name}")
        values = np.frombuffer(data, dtype)
        yield whole(stream, values) if dtype.kind == "f" else values


def _exactly(stream: Stream, size: int) -> Iterator[bytes]:
    """The header's size is only compared, so a false one allocates nothing."""
    left = size
    while left:
        if not (piece := stream.read_some(min(left, PIECE_BYTES))):
            held = size - left
            raise stream.refusal(f"is a truncated .npy file: its array ends after {held:,} bytes")
        left -= len(piece)
        yield piece
    if stream.peek(1):
        raise stream.refusal("is a .npy file with more after its array; save one array alone")


def _by_rows(
    pieces: Iterator[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Iterator[bytes]:
    """The order of `array.ravel()`, which does not depend on how the array was stored."""
    data = bytearray()
    for piece in pieces:
        data += piece
    array = np.frombuffer(data, dtype).reshape(shape, order="F")
    step = PIECE_BYTES // dtype.itemsize
    for start in range(0, array.size, step):
        yield array.flat[start : start + step].tobytes()
