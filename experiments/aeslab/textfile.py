"""Reads text files as people save them: any common encoding, BOM and line end."""

import sys
from pathlib import Path

import charset_normalizer

from aeslab.errors import InputError

# Offered every code page, the library takes the µ of a short heading for Chinese. Latin-1 stands
# for the rest, whose digits and units it keeps.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
# Logs are full of symbols, which the default would count against the right encoding.
_MESS_THRESHOLD = 2.0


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
    if (match := best_decoding(data)) is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def best_decoding(data: bytes) -> charset_normalizer.CharsetMatch | None:
    """None if the data is not text."""
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=_MESS_THRESHOLD
    )
    # They come best first, but that can rank a code page above valid UTF-8 with Greek in it.
    return min(matches, key=lambda match: match.encoding != "utf_8", default=None)
