"""The same good random bits in many shapes, and ways to read them back."""

import io
import zipfile

import numpy as np

from aeslab.errors import InputError
from aeslab.sources import Reader
from aeslab.sources.reading import ReadOptions

RAW = np.random.default_rng(7).bytes(40_000)
OCTETS = np.frombuffer(RAW, np.uint8)
BITS = np.unpackbits(OCTETS)
WORDS = np.frombuffer(RAW, ">u4").astype(np.uint32)
DIGITS = (BITS + 48).tobytes().decode()


def biased(share_of_ones, size, seed=1):
    return np.packbits(np.random.default_rng(seed).random(8 * size) < share_of_ones).tobytes()


def lines(items, end="\n"):
    return "".join(f"{item}{end}" for item in items)


def wrapped(text, width, end="\n"):
    return lines((text[start : start + width] for start in range(0, len(text), width)), end)


def npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def reader_of(content, most=1 << 20, **options):
    """As from a pipe, which gives at `most` so many bytes at once."""
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return Reader("data", lambda count: file.read(min(count, most)), ReadOptions(**options))


def decoded(content, **options):
    return reader_of(content, **options).read(1 << 26)


def refusal_of(content, **options):
    try:
        reader = reader_of(content, **options)
        while reader.read(1 << 20):
            pass
    except InputError as error:
        return str(error)
    raise AssertionError(f"it was read as {reader.reading.description}")
