"""Finds signs of a mistake in saving. A faulty source can show them too, so most only warn."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aeslab.sources.stream import SAMPLE_BYTES, Stream

MAX_ROWS_COMPARED = 2000
_MIN_COMPARED = 40  # So many fair bits are not all equal by chance.
KEEP_DATA = "keep the columns of random data alone, with `cut` for example"
_WIDE_TYPES = (
    *("uint64", "uint32", "uint16", "int64", "int32", "int16", "float64", "float32"),
    *(">u8", ">u4", ">u2", ">i8", ">i4", ">i2", ">f8", ">f4"),
)


def column_doubt(rows: list[list[bytes]]) -> str:
    """Whether some column holds offsets or times, beside others that hold data."""
    rows = rows[:-1][:MAX_ROWS_COMPARED]
    rising = [_rises(column) for column in zip(*(row[:16] for row in rows), strict=False)]
    if True not in rising or False not in rising:
        return ""
    if rising[0] and max(map(len, rows)) > 3:
        return (
            "looks like a dump with offsets, since its first column only rises; test the file that"
            " was dumped, or remove that column (`xxd -r` undoes xxd)"
        )
    return (
        f"has offsets, times or a count in column {rising.index(True) + 1}, which only rises;"
        f" {KEEP_DATA}"
    )


def _rises(column: Sequence[bytes]) -> bool | None:
    """None if it says nothing, as a column that hardly changes."""
    if len(set(column)) < 12:
        return None if list(column) == sorted(column) else False
    for number in (lambda cell: int(cell, 16), float):
        try:
            return all(a <= b for a, b in pairwise(map(number, column)))
        except ValueError:
            continue
    return False


def constant_doubt(rows: list[list[bytes]]) -> str:
    """Whether some column never changes, beside others that do."""
    rows = rows[:-1][:MAX_ROWS_COMPARED]
    is_constant = [len(set(column)) == 1 for column in zip(*rows, strict=False)]
    if len(rows) < _MIN_COMPARED or all(is_constant) or not any(is_constant):
        return ""
    at = is_constant.index(True)
    return (
        f"has {rows[0][at][:40].decode(errors='replace')!a} in column {at + 1} of row after row;"
        f" if that is a label or a setting and not stuck data, {KEEP_DATA}"
    )


def two_values_doubt(numbers: NDArray[Any]) -> str:
    """Such as fair bits saved as -1 and 1, or as 0 and 255."""
    values, counts = np.unique(numbers[:SAMPLE_BYTES], return_counts=True)
    is_fair = len(values) == 2 and counts.min() > max(_MIN_COMPARED, counts.max() / 2)
    if not is_fair or values.tolist() == [0, 1]:
        return ""
    return "has only two different values; if they stand for bits, save them as 0 and 1"


def hex_doubt(digits: bytes) -> str:
    """Whether bytes were printed with C's %x, which widens signed ones and drops a leading 0."""
    if len(re.findall(rb"[0-7].ffffff[89a-f]", digits)) > len(digits) / 40 > 4:
        return "has many bytes after ffffff, as C prints a signed char; if so, print them unsigned"
    zeros, *others = map(digits.count, b"0123456789abcdef")
    usual = sum(others) / len(others)
    if usual > 200 and zeros < 0.65 * usual and all(0.7 < each / usual < 1.3 for each in others):
        return "has too few of the digit 0 alone; if it was printed with %x, print it with %02x"
    return ""


def doubt_about_raw(stream: Stream) -> str:
    """Whether raw bytes look like an array from `tofile`. One of fair bits is refused.

    Wider values may as well be the words of a source with stuck bits, which must be tested.
    """
    sample = stream.peek(SAMPLE_BYTES)
    sample = sample[: len(sample) // 8 * 8]
    if len(sample) < 256 or sample[8:] == sample[:-8]:
        return ""
    for name in ("uint8", "uint16", "uint32", "uint64", "float32", "float64", ">u2", ">u4", ">u8"):
        values = np.frombuffer(sample, name)
        with np.errstate(invalid="ignore"):
            is_bits = bool(((values == 0) | (values == 1)).all())
            is_fractions = name.startswith("f") and bool(((values > 1e-9) & (values < 1)).all())
        if is_bits and 0.4 < values.mean() < 0.6:
            each = "byte" if values.itemsize == 1 else f"{values.itemsize} bytes"
            raise stream.refusal(
                f"seems to hold one bit in each {each}, as NumPy's tofile writes bits; to read it"
                f" so, give --dtype {shlex.quote(name)}"
            )
        if is_fractions:
            return f"looks like an array of {name} below 1; if so, save the generator's integers"
    for size in (1, 2, 4, 8):
        if doubt := two_values_doubt(np.frombuffer(sample, f"u{size}")):
            return doubt
    for name in _WIDE_TYPES:
        values = np.frombuffer(sample, name)
        with np.errstate(invalid="ignore"):
            if not (np.isfinite(values) & (values == np.floor(values))).all():
                continue
        low, high = int(values.min()), int(values.max())
        bits, sizes = max(high, ~low).bit_length() + (low < 0), np.abs(values.astype(float))
        if (
            bits in (8, 16, 32)
            and bits < 8 * values.itemsize
            and np.median(sizes) > sizes.max() / 4
        ):
            return (
                f"has stuck bits, or is {bits}-bit values stored as {name}; if the generator's"
                f" words have {bits} bits, give --dtype {shlex.quote(name)}"
            )
    return ""
