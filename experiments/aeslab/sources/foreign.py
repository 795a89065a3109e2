"""Names files whose bytes are not the generator's own, since testing them would mislead.

A magic number alone names nothing: each check needs structure that chance does not give.
"""

import codecs
import lzma
import re
import struct
import tarfile
import zlib
from collections.abc import Callable

from aeslab.sources.stream import SAMPLE_BYTES, Stream

_UNPACK = "unpack it, and test the file inside"
_PIXELS = "save its pixels as raw bytes or as .npy"
_VALUES = "save its values as raw bytes, .npy or text"


def _starts(pattern: bytes) -> Callable[[Stream, bytes], object]:
    compiled = re.compile(pattern, re.S)
    return lambda _, sample: compiled.match(sample)


def _is_tar(_: Stream, sample: bytes) -> bool:
    try:
        return sample[257:262] == b"ustar" and bool(
            tarfile.TarInfo.frombuf(sample[: tarfile.BLOCKSIZE], "latin-1", "strict")
        )
    except tarfile.HeaderError:
        return False


def _has_crc(sample: bytes, at: int, length: int) -> bool:
    return sample[at : at + 4] == struct.pack("<I", zlib.crc32(sample[at + 4 : at + 4 + length]))


def _is_7z(_: Stream, sample: bytes) -> bool:
    return sample.startswith(b"7z\xbc\xaf\x27\x1c") and _has_crc(sample, 8, 20)


def _is_rar(_: Stream, sample: bytes) -> object:
    if sample.startswith(b"Rar!\x1a\x07\x01\0"):
        return _has_crc(sample, 8, 1 + int.from_bytes(sample[12:13]))
    return re.match(rb"Rar!\x1a\x07\0..s..\r\0", sample, re.S)


def _is_zstd(stream: Stream, sample: bytes) -> bool:
    """Follows the chain of blocks (RFC 8878) for a while, or to the end of the frame."""
    magic, most = b"\x28\xb5\x2f\xfd", 1 << 17
    if re.match(rb"\x50\x2a\x4d\x18\x04\0\0\0....\x28\xb5\x2f\xfd", sample, re.S):
        return True  # From pzstd, which puts a frame to skip first.
    if not sample.startswith(magic) or len(sample) < 6:
        return False
    flags, data = sample[4], stream.peek(5 * most)
    is_single = flags >> 5 & 1
    at = 6 - is_single + (0, 1, 2, 4)[flags & 3] + (is_single, 2, 4, 8)[flags >> 6]
    for _ in range(4):
        block = int.from_bytes(data[at : at + 3], "little")
        kind, size = block >> 1 & 3, block >> 3
        if at + 3 > len(data) or kind == 3 or not (block & 1 or size) or size > most:
            return False
        at += 3 + (1 if kind == 1 else size)
        if block & 1:
            at += flags & 4  # A checksum, of as many bytes.
            return at == len(data) or data.startswith(magic, at)
    return True


def _is_compress(_: Stream, sample: bytes) -> bool:
    """LZW's first codes have 9 bits, and none can name an entry that has not been made."""
    if not sample.startswith(b"\x1f\x9d"):
        return False
    codes = int.from_bytes(sample[3:60], "little")
    return all(codes >> 9 * index & 511 <= 256 + index for index in range(48))


def _is_gif(_: Stream, sample: bytes) -> object:
    if not re.match(rb"GIF8[79]a.{7}", sample, re.S):
        return False
    palette = 6 << (sample[10] & 7) if sample[10] & 128 else 0
    return re.match(rb"!\xf9\x04|!\xff\x0b|!\xfe.[ -~]{4}|,\0{4}", sample[13 + palette :], re.S)


def _is_tiff(stream: Stream, sample: bytes) -> bool:
    """Its first directory, which may follow the pixels, begins with one of three tags."""
    order = {b"II*\0": "<", b"MM\0*": ">"}.get(sample[:4])
    if not order or len(sample) < 8 or (at := struct.unpack_from(f"{order}I", sample, 4)[0]) >> 26:
        return False
    tag = stream.peek(at + 6)[at + 2 :]
    return tag in {
        struct.pack(f"{order}HH", name, kind) for name in (254, 255, 256) for kind in (3, 4)
    }


def _is_lzip(_: Stream, sample: bytes) -> bool:
    if not sample.startswith(b"LZIP\1"):
        return False
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1}])
    try:
        return bool(decompressor.decompress(sample[6:], SAMPLE_BYTES))
    except lzma.LZMAError:
        return False


def _is_pickle(stream: Stream, sample: bytes) -> object:
    """One long string that ends where it says; else a frame, a class, a list or a dict."""
    if text := re.match(rb"\x80[\2-\5][BTX](...[\0-\3])", sample, re.S):
        end = text.end() + int.from_bytes(text[1], "little")
        return re.match(rb"q[\0\1]\.|\x94\.|\x95.\0{7}", stream.peek(end + 9)[end:], re.S)
    return re.match(
        rb"\x80[\2-\5](?:\x95...\0{5}|c[\w.]{4,}\n\w+\n|[\]}](?:q[\0\1]|\x94\x8c))", sample, re.S
    )


_FILES = (
    ("a tar archive", _is_tar, _UNPACK),
    ("a 7z archive", _is_7z, _UNPACK),
    ("a RAR archive", _is_rar, _UNPACK),
    ("zstd data", _is_zstd, "pipe it through `zstd -dc`"),
    ("lzip data", _is_lzip, "pipe it through `lzip -dc`"),
    ("LZW data from compress", _is_compress, "pipe it through `gzip -dc`"),
    (
        "LZ4 data",
        _starts(rb'\x04"M\x18[\x40-\x7d][@P`p](?:.{8})?...[\0-\x40][\0\x80]'),
        "pipe it through `lz4 -dc`",
    ),
    ("a PNG image", _starts(rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), _PIXELS),
    ("a BMP image", _starts(rb"BM.{8}..\0\0[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"), _PIXELS),
    (
        "a JPEG image",
        _starts(rb"\xff\xd8\xff(?:...(?:JFIF|Exif|Adobe)|\xdb\0[C\x84]\0)"),
        "save the generator's own bytes",
    ),
    ("a GIF image", _is_gif, _PIXELS),
    ("a TIFF image", _is_tiff, _PIXELS),
    ("a WebP image", _starts(rb"RIFF....WEBPVP8"), _PIXELS),
    ("a Netpbm image", _starts(rb"P[1-6]\s+(?:#[^\n]*\n\s*)*\d+ \d+\s"), _PIXELS),
    ("a WAV sound", _starts(rb"RIFF....WAVE(?:fmt |JUNK|bext|LIST)"), _VALUES),
    ("a PDF document", _starts(rb"%PDF-\d\.\d\s"), _VALUES),
    ("an HDF5 file", _starts(rb"\x89HDF\r\n\x1a\n(?:[\0\1]\0\0\0|[\2\3]\x08\x08)"), _VALUES),
    ("a MATLAB file", _starts(rb"MATLAB \d\.\d MAT-file"), _VALUES),
    ("a Parquet file", _starts(rb"PAR1\x15[\0\x04\x06]\x15"), _VALUES),
    ("an SQLite database", _starts(rb"SQLite format 3\0..[\1\2]{2}.@  "), _VALUES),
    ("an old Office document", _starts(rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0{16}"), _VALUES),
    ("a Python pickle, which is never loaded", _is_pickle, _VALUES),
    ("an R data file", _starts(rb"(?:RDX[23]\n)?X\n\0\0\0[\2\3]\0...\0[\2\3]"), _VALUES),
)


def refuse_other_files(stream: Stream) -> None:
    sample = stream.peek(SAMPLE_BYTES)
    for name, matches, remedy in _FILES:
        if matches(stream, sample):
            raise stream.refusal(f"is {name}; {remedy}")


def refuse_altered_bytes(stream: Stream) -> None:
    """For data that is not digits: bytes that were written as if they were text."""
    sample = stream.peek(SAMPLE_BYTES)
    if len(set(sample)) < 32:
        return  # A stuck word can look like anything.
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = sample.decode("utf-16", "replace")
        if sum(" " <= letter <= "~" for letter in text) > len(text) / 4:
            raise stream.refusal(
                "is UTF-16 text, as `>` in Windows PowerShell makes of any bytes; capture them"
                " again with `>` in cmd.exe, or have the program write the file"
            )
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        text = ""
    if not text.isascii() and sum(not letter.isascii() for letter in set(text)) >= 16:
        raise stream.refusal(
            "is valid UTF-8, which random bytes never are, so they seem to have been written as"
            " text; write them again in binary mode"
        )
    if sample.count(b"\r\n") == sample.count(b"\n", 1) >= 6 and len(set(sample)) > 200:
        raise stream.refusal(
            "has a CR before every LF, as text mode on Windows adds to bytes; write them again in"
            " binary mode"
        )
