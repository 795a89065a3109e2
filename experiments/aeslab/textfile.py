"""Reads text files as people save them: any common encoding, BOM and line end."""

import codecs
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

import charset_normalizer

from aeslab.errors import InputError

# Offered every code page, the library takes the µ of a short heading for Chinese. Latin-1 stands
# for the rest, whose digits and units it keeps.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
# Logs are full of symbols, which the default would count against the right encoding.
_MESS_THRESHOLD = 2.0
_SAMPLE_BYTES = 1 << 20


def read_text(path: str | Path, max_bytes: int) -> str:
    with open_text(path, max_bytes) as file:
        return file.read()


@contextmanager
def open_text(path: str | Path, max_bytes: int) -> Iterator[TextIO]:
    """A file, or stdin for `-`, with every line end as a newline. It can be rewound."""
    with _seekable(path, max_bytes) as file:
        if file.seek(0, os.SEEK_END) > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        file.seek(0)
        # Ends between two characters, in every encoding.
        sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
        sample += file.read(-len(sample) % 4)
        if sample.endswith(bytes(8)):  # As a power cut leaves a log.
            sample = sample.rstrip(b"\0")
        # HWiNFO follows a heading in UTF-8 with cells in the system's code page.
        match = best_decoding(codecs.BOM_UTF8 if sample.startswith(codecs.BOM_UTF8) else sample)
        if match is None or "\0" in str(match):
            raise InputError(f"{path} is not a text file")
        file.seek(0)
        yield io.TextIOWrapper(file, match.encoding.replace("utf_8", "utf_8_sig"), "replace")


@contextmanager
def _seekable(path: str | Path, max_bytes: int) -> Iterator[BinaryIO]:
    """The file itself, or a temporary copy of a pipe that stops soon after `max_bytes`."""
    with ExitStack() as files:
        step = "read"
        try:
            is_stdin = str(path) == "-"
            file = sys.stdin.buffer if is_stdin else files.enter_context(Path(path).open("rb"))
            if is_stdin or not Path(path).is_file():
                step = f"keep in {tempfile.gettempdir()} a copy of"
                pipe, file = file, files.enter_context(tempfile.TemporaryFile())
                while file.tell() <= max_bytes and (piece := pipe.read(_SAMPLE_BYTES)):
                    file.write(piece)
                    file.flush()
        except OSError as error:
            raise InputError(f"cannot {step} {path}: {error.strerror}") from error
        yield file


def best_decoding(data: bytes) -> charset_normalizer.CharsetMatch | None:
    """None if the data is not text."""
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=_MESS_THRESHOLD
    )
    # They come best first, but that can rank a code page above valid UTF-8 with Greek in it, or
    # take a table for one endless line of Chinese in UTF-16.
    return min(matches, key=lambda m: (m.encoding != "utf_8", "\n" not in str(m)), default=None)
