"""Opens gzip, xz, bzip2 and zip by their contents, as a stream and in bounded memory."""

import bz2
import io
import lzma
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from aeslab.machine.processes import check_not_stopping
from aeslab.sources.scratch import scratch_file
from aeslab.sources.stream import PIECE_BYTES, SAMPLE_BYTES, Stream

# NumPy's savetxt spends 200 bits on each bit, so no good data in a usual form shrinks further.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 1 << 26
MAX_DEPTH = 3
# Each joined part takes time to open, even if it is empty.
FREE_PARTS, MIN_PART_BYTES = 100_000, 1 << 10
MAX_DECODER_BYTES = 1 << 27  # `xz -9` needs 65 MiB.
MAX_PIPED_ZIP_BYTES = 1 << 32
_MAX_DIRECTORY_BYTES = 1 << 17

# After the magic number: a version, flags, a method, the file's facts and the length of its name.
_ZIP_HEADER = re.compile(
    rb"PK\x03\x04[\0-\x3f][\0-\x14]..[\0-\x63]\0.{16}(?!\0\0).[\0-\x0f]|PK\x05\x06\0{18}\Z", re.S
)
_NOT_TEXT = re.compile(rb"[\0-\x06\x0e-\x1a]")
_ZIP_ENCRYPTED, _ZIP_LZMA_END_MARK = 1, 2


class _DamagedError(Exception):
    pass


@dataclass(frozen=True)
class _Codec:
    """Data that starts with `magic` is of this kind if it opens, or if it has a whole `header`.

    Chance gives no such header, so data that has one and does not open is damaged.
    """

    name: str
    decompressor: Callable[[], Any]
    magic: bytes
    header: bytes | None = None

    def starts(self, sample: bytes) -> bool:
        if not re.match(self.magic, sample) or (sample.isascii() and not self.header):
            return False
        if self.header and re.match(self.magic + self.header, sample, re.S):
            return True
        decompressor = self.decompressor()
        try:
            opened = decompressor.decompress(sample, SAMPLE_BYTES)
        except (zlib.error, lzma.LZMAError, OSError):
            return False
        return bool(decompressor.eof) or len(opened) > SAMPLE_BYTES // 2


_XZ = partial(lzma.LZMADecompressor, memlimit=MAX_DECODER_BYTES)
_XZ_FLAGS = (bytes([0, check]) for check in range(lzma.CHECK_ID_MAX + 1))
_XZ_HEADER = b"|".join(re.escape(each + struct.pack("<I", zlib.crc32(each))) for each in _XZ_FLAGS)
_ZLIB_STARTS = (each for each in range(0x8000) if each & 0xF20 == 0x800 and each % 31 == 0)
_ZLIB_HEADER = b"|".join(re.escape(each.to_bytes(2)) for each in _ZLIB_STARTS)
_CODECS = (
    _Codec(
        "gzip",
        partial(zlib.decompressobj, 16 + zlib.MAX_WBITS),
        rb"\x1f\x8b\x08",
        rb"[\0\x08].{4}[\0\x02\x04][\0\x03\x07\x0a\x0b\x13\xff]",
    ),
    _Codec("xz", _XZ, rb"\xfd7zXZ\0", b"(?:%s)" % _XZ_HEADER),
    _Codec("bzip2", bz2.BZ2Decompressor, rb"BZh[1-9]", rb"1AY&SY"),
    # It has no magic number, only properties, a dictionary's size and a length, often unknown.
    _Codec(
        "lzma", _XZ, rb"(?:\x5d\0[\0-\xff]{3}|[\0-\xe0]\0[\0-\xff]{3}(?=\xff{8}))", rb"\xff{8}\0"
    ),
    _Codec("zlib", zlib.decompressobj, b"(?:%s)" % _ZLIB_HEADER),
)


def unpack(outer: Stream, path: Path | None) -> tuple[Stream, list[str]]:
    """The contents, and the archives around them from the inside out. `path` is a regular file."""
    stream, kinds = outer, list[str]()
    while True:
        sample = stream.peek(SAMPLE_BYTES)
        if codec := next((each for each in _CODECS if each.starts(sample)), None):
            kind, pieces = codec.name, _members(stream, codec.decompressor)
        elif _ZIP_HEADER.match(sample):
            kind, pieces = "zip", _zipped(stream, None if kinds else path)
        else:
            return stream, kinds
        kinds.insert(0, kind)
        if len(kinds) > MAX_DEPTH:
            raise outer.refusal(f"has archives nested past the limit of {MAX_DEPTH}; unpack it")
        stream = Stream.of(outer.name, _checked(pieces, kind, outer))


def refuse_after_banner(stream: Stream) -> None:
    """Text before an archive, as a login adds, would leave its packed bytes to pass the tests."""
    sample = stream.peek(SAMPLE_BYTES)
    banner = _NOT_TEXT.split(sample, 1)[0]
    kinds: dict[str, tuple[bytes, Callable[[bytes], object]]] = {"zip": (b"PK", _ZIP_HEADER.match)}
    for each in _CODECS:
        # Without a whole header to go by, so many places would let chance in.
        kinds[each.name] = (each.magic if each.header else rb"(?<=\n)" + each.magic, each.starts)
    for kind, (magic, starts) in kinds.items():
        for at in (found.start() for found in re.finditer(magic, sample[: len(banner) + 16])):
            if 0 < at <= len(banner) and starts(stream.peek(at + SAMPLE_BYTES)[at:]):
                raise stream.refusal(
                    f"has {kind} data after {at:,} bytes of text; remove them, with"
                    f" `tail -c +{at + 1}` for example"
                )


def _checked(pieces: Iterator[bytes], kind: str, outer: Stream) -> Iterator[bytes]:
    """Each layer is measured against the outermost, so that nesting multiplies nothing."""
    total = 0
    try:
        for piece in pieces:
            check_not_stopping()
            total += len(piece)
            if total > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * outer.position):
                raise outer.refusal(
                    f"is {kind} data that expands past the limit of {MAX_EXPANSION} times its size"
                    f" (above {FREE_EXPANSION_BYTES >> 20} MiB), which random bits never do;"
                    " to test it anyway, unpack it"
                )
            yield piece
    except EOFError:
        raise outer.refusal(f"is truncated {kind} data: it ends too soon") from None
    except _DamagedError as error:
        if "Memory usage limit" in str(error):
            raise outer.refusal(
                f"is {kind} data whose dictionary needs more memory than the limit of"
                f" {MAX_DECODER_BYTES >> 20} MiB; unpack it"
            ) from None
        raise outer.refusal(f"is damaged {kind} data: {error}") from None


def _members(stream: Stream, decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """`cat a.gz b.gz` is one stream, and zeros may pad each part.

    The standard library's files would set no limit on memory, and ignore a damaged later part.
    """
    parts = total = 0
    while piece := stream.read_some(SAMPLE_BYTES):
        if start := piece.lstrip(b"\0") if parts else piece:  # lzma may start with a 0.
            if (parts := parts + 1) > max(FREE_PARTS, total // MIN_PART_BYTES):
                raise stream.refusal(
                    f"is joined from small archives past the limit of {FREE_PARTS:,}; unpack it"
                )
            stream.unread(start)
            for opened in _inflate(stream, decompressor()):
                total += len(opened)
                yield opened


def _inflate(stream: Stream, decompressor: Any) -> Iterator[bytes]:
    data = b""
    while not decompressor.eof:
        try:
            piece = decompressor.decompress(data, PIECE_BYTES)
        except (zlib.error, lzma.LZMAError, OSError) as error:
            raise _DamagedError(error) from None
        data = getattr(decompressor, "unconsumed_tail", b"")
        if piece:
            yield piece
        elif not decompressor.eof and not (data := stream.read_some(PIECE_BYTES // 8)):
            raise EOFError
    stream.unread(decompressor.unused_data)


def _zipped(stream: Stream, path: Path | None) -> Iterator[bytes]:
    """A zip lists its files at its end, so one that is not a file of its own is copied to one."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb") if path else scratch_file())
        while not path and (piece := stream.read_some()):
            if stream.position > MAX_PIPED_ZIP_BYTES:
                limit = MAX_PIPED_ZIP_BYTES >> 30
                raise stream.refusal(f"is a zip past the limit of {limit} GiB; save it as a file")
            file.write(piece)
        stream.position = file.seek(0, io.SEEK_END)  # What its expansion is measured against.
        member, checksum = _only_member(stream, file), 0
        for piece in _member_pieces(stream, file, member):
            checksum = zlib.crc32(piece, checksum)
            yield piece
        if checksum != member.CRC:
            raise _DamagedError("its checksum is wrong")


def _only_member(stream: Stream, file: IO[bytes]) -> zipfile.ZipInfo:
    class Directory(io.FileIO):
        """ZipFile reads the whole list of files at once, however long it is."""

        def read(self, size: int | None = -1, /) -> bytes:
            if (size or 0) > _MAX_DIRECTORY_BYTES:
                raise stream.refusal("is a zip that holds many files; unpack the one to test")
            return super().read(size)

    try:
        with Directory(file.fileno(), closefd=False) as directory:
            listed = zipfile.ZipFile(directory).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise stream.refusal("is a truncated or damaged zip: it has no list of files") from None
    members = [each for each in listed if _is_users_file(each.filename)]
    if len(members) != 1:
        names = ", ".join(ascii(each.filename[:40]) for each in members[:3])
        more = ", ..." if len(members) > 3 else ""
        held = f"{len(members)} files ({names}{more}); unpack the one to test"
        raise stream.refusal(f"is a zip that holds {held if members else 'no file'}")
    if members[0].flag_bits & _ZIP_ENCRYPTED:
        raise stream.refusal("is a zip with a password; unpack it")
    return members[0]


def _is_users_file(name: str) -> bool:
    """Not a folder, nor what macOS adds to every zip."""
    return not (name.endswith("/") or {"__MACOSX", ".DS_Store"} & set(PurePosixPath(name).parts))


def _member_pieces(stream: Stream, file: IO[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    """ZipFile.open would expand bzip2 and LZMA with no limit on memory."""
    descriptor, start = file.fileno(), member.header_offset
    header = os.pread(descriptor, 30, start) if 0 <= start < stream.position else b""
    if len(header) < 30 or not header.startswith(b"PK\x03\x04"):
        raise _DamagedError("its file is not where its list says")
    start += len(header) + sum(struct.unpack("<HH", header[26:]))
    end = min(start + member.compress_size, stream.position)
    places = range(start, end, PIECE_BYTES)
    pieces = (os.pread(descriptor, min(PIECE_BYTES, end - at), at) for at in places)
    packed = Stream.of(stream.name, pieces)
    match member.compress_type:
        case zipfile.ZIP_STORED:
            return pieces
        case zipfile.ZIP_DEFLATED:
            return _inflate(packed, zlib.decompressobj(-zlib.MAX_WBITS))
        case zipfile.ZIP_BZIP2:
            return _inflate(packed, bz2.BZ2Decompressor())
        case zipfile.ZIP_LZMA:
            # The header of an .lzma file: the same five bytes of properties, and a size.
            size = 2**64 - 1 if member.flag_bits & _ZIP_LZMA_END_MARK else member.file_size
            packed.unread(packed.read(9)[4:] + struct.pack("<Q", size))
            return _inflate(packed, _XZ(lzma.FORMAT_ALONE))
    raise stream.refusal(f"is a zip with the unusual method {member.compress_type}; unpack it")
