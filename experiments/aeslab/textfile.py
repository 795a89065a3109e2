"""Reads text files as people save them: any common encoding, BOM and line end."""

import codecs
import sys
from pathlib import Path

from aeslab.errors import InputError

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_text(path: str | Path, max_bytes: int) -> str:
    """The text of a file, or of stdin for `-`, with every line end as a newline."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(max_bytes + 1)
        else:
            with Path(path).open("rb") as file:
                data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    text = _decode(data)
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def guess_encoding(start: bytes) -> str:
    """The Unicode encoding that a file's first bytes point to."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte of mostly Latin text.
    even, odd = start[0:400:2], start[1:400:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return "utf-8"


def _decode(data: bytes) -> str | None:
    encoding = guess_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace") if encoding == "utf-8" else None
