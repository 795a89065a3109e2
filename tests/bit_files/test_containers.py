"""Archives and arrays: what they hold, and what must not be opened."""

import bz2
import gzip
import io
import lzma
import pickle
import struct
import zipfile
import zlib

import numpy as np
import pytest

from aeslab.sources import FileSource
from support.bits import (
    BITS,
    DIGITS,
    OCTETS,
    RAW,
    WORDS,
    biased,
    decoded,
    lines,
    npy,
    reader_of,
    refusal_of,
    zipped,
)


def lzma_with(data, **properties):
    filters = [{"id": lzma.FILTER_LZMA1, **properties}]
    return lzma.compress(data, lzma.FORMAT_ALONE, filters=filters)


PACKERS = {
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "lzma, 3 MiB": lambda data: lzma_with(data, dict_size=3 << 20),
    "lzma, lc=0": lambda data: lzma_with(data, lc=0, pb=0),
    "zlib": zlib.compress,
    "zlib, small window": lambda data: zlib.compress(data, wbits=12),
    "zip": lambda data: zipped({"a": data}),
    "zip, stored": lambda data: zipped({"a": data}, zipfile.ZIP_STORED),
    "zip, bzip2": lambda data: zipped({"a": data}, zipfile.ZIP_BZIP2),
    "zip, LZMA": lambda data: zipped({"a": data}, zipfile.ZIP_LZMA),
    "zip, macOS": lambda data: zipped({"d/": "", "d/a": data, "__MACOSX/d/._a": "x"}),
}
CONTENTS = {
    "binary": RAW,
    "hex": RAW.hex().encode(),
    "32-bit words in a .npy array of uint32": npy(WORDS),
}


@pytest.mark.parametrize("inside", CONTENTS)
@pytest.mark.parametrize("packer", PACKERS)
def test_an_archive_gives_its_contents_from_a_file_or_a_pipe(packer, inside, tmp_path):
    (path := tmp_path / "no-extension").write_bytes(content := PACKERS[packer](CONTENTS[inside]))
    source = FileSource(path)
    assert source.reading.description == f"{inside}, from {packer.split(',')[0]}"
    assert (source.size_bytes, source.binary_file) == (len(RAW), None)
    with source.open() as reader:
        assert reader.read(10**6) == decoded(content, most=1001) == RAW
    assert decoded(content, format="binary") == content


@pytest.mark.parametrize("packer", ["gzip", "xz", "bzip2"])
def test_joined_and_padded_parts_are_one_stream(packer):
    pack = PACKERS[packer]
    assert decoded(pack(RAW[:99]) + bytes(8) + pack(RAW[99:]) + bytes(512)) == RAW
    assert f"is damaged {packer} data" in refusal_of(pack(RAW) + b"rubbish, and more of it")


@pytest.mark.parametrize("packer", PACKERS)
def test_an_archive_after_a_banner_is_named_with_where_it_starts(packer):
    message = refusal_of(b"Welcome to host\n" + PACKERS[packer](biased(0.4, 40_000)))
    assert f"has {packer.split(',')[0]} data after 16 bytes" in message
    assert "`tail -c +17`" in message


@pytest.mark.parametrize("packer", ["gzip", "xz", "bzip2", "lzma", "zlib"])
def test_only_small_parts_have_a_limit(packer, monkeypatch):
    monkeypatch.setattr("aeslab.sources.archives.FREE_PARTS", 5)
    pack = PACKERS[packer]
    assert "small archives past the limit of 5" in refusal_of(gzip.compress(pack(b"") * 6))
    assert decoded(pack(RAW[:2000]) * 20) == RAW[:2000] * 20


def test_gzip_with_an_unusual_header_is_confirmed_by_opening_it():
    content = bytearray(gzip.compress(DIGITS.encode()))
    content[8:10] = b"\x09\x2a"
    assert decoded(bytes(content)) == RAW


@pytest.mark.parametrize("packer", PACKERS)
def test_a_truncated_or_damaged_archive_is_named(packer):
    content, kind = PACKERS[packer](biased(0.4, 40_000)), packer.split(",")[0]
    for cut in (content[:5000], content[:-3]):
        assert {"truncated", kind} <= set(refusal_of(cut).replace(":", "").split())
    middle = len(content) // 2
    message = refusal_of(content[:middle] + bytes(9) + content[middle + 9 :])
    assert f"damaged {kind} data" in message or f"truncated {kind} data" in message


@pytest.mark.parametrize("packer", ["gzip", "xz", "bzip2", "zip"])
def test_damage_at_the_very_start_is_named_too(packer):
    content = PACKERS[packer](RAW)
    start = 31 if packer == "zip" else 12
    assert f"damaged {packer} data" in refusal_of(
        content[:start] + bytes(20) + content[start + 20 :]
    )


def test_archives_nest_up_to_a_limit():
    content = gzip.compress(zipped({"a.xz": lzma.compress(RAW)}))
    assert reader_of(content).reading.description == "binary, from xz, from zip, from gzip"
    assert decoded(content) == RAW
    assert "nested past the limit of 3" in refusal_of(gzip.compress(content))


def test_a_zip_must_hold_one_file_without_a_password():
    assert "holds 2 files ('a', 'b\\n')" in refusal_of(zipped({"a": RAW, "b\n": RAW}))
    assert "holds many files" in refusal_of(zipped(dict.fromkeys(map(str, range(3000)), "")))
    assert "holds no file" in refusal_of(zipped({}))
    content = bytearray(zipped({"a": RAW}))
    content[content.rindex(b"PK\1\2") + 8] |= 1
    assert "with a password" in refusal_of(bytes(content))


def test_a_piped_zip_has_a_limit(monkeypatch):
    monkeypatch.setattr("aeslab.sources.archives.MAX_PIPED_ZIP_BYTES", 30_000)
    assert "save it as a file" in refusal_of(zipped({"a": RAW}))


def test_good_bits_at_their_most_wasteful_are_within_the_limit(monkeypatch):
    monkeypatch.setattr("aeslab.sources.archives.FREE_EXPANSION_BYTES", 0)
    text = lines(f"{bit:.18e}" for bit in BITS[:40_000].tolist())
    assert decoded(bz2.compress(text.encode())) == RAW[:5000]
    assert "expands past the limit" in refusal_of(bz2.compress(bytes(10**6)))


ARRAYS = {
    "bits in a .npy array of bool": BITS.astype(bool),
    "bits in a .npy array of uint8": BITS,
    "bits in a .npy array of int64": BITS.astype("<i8"),
    "bits in a .npy array of float16": BITS.astype("<f2"),
    "bits in a .npy array of big-endian float64": BITS.astype(">f8"),
    "bytes in a .npy array of uint8": OCTETS.reshape(10, 20, -1),
    "signed bytes in a .npy array of int8": OCTETS.view(np.int8),
    "bytes in a .npy array of int64": OCTETS.astype("<i8"),
    "bytes in a .npy array of big-endian int16": OCTETS.astype(">i2"),
    "bytes in a .npy array of int32": np.asfortranarray(OCTETS.astype("<i4").reshape(8, 50, -1)),
    "32-bit words in a .npy array of big-endian uint32": WORDS.astype(">u4"),
    "32-bit words in a .npy array of int64": WORDS.astype("<i8"),
    "signed 32-bit words in a .npy array of int32": WORDS.view(np.int32),
    "64-bit words in a .npy array of uint64": np.frombuffer(RAW, ">u8").astype("<u8"),
    "signed 64-bit words in a .npy array of int64": np.frombuffer(RAW, ">i8").astype("<i8"),
}


@pytest.mark.parametrize("description", ARRAYS)
def test_an_array_gives_the_bytes_that_it_was_made_from(description):
    reader = reader_of(npy(ARRAYS[description]), most=4099)
    assert reader.reading.description == description
    assert reader.read(10**6) == RAW


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_is_a_zip(save):
    save(one := io.BytesIO(), bits=BITS)
    save(two := io.BytesIO(), bits=BITS, words=WORDS)
    assert decoded(one.getvalue()) == RAW
    assert "2 files ('bits.npy', 'words.npy')" in refusal_of(two.getvalue())


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions_of_npy(version):
    np.lib.format.write_array(file := io.BytesIO(), OCTETS, version)
    assert decoded(file.getvalue()) == RAW


def claiming(shape, fortran_order=False):
    header = {"descr": "|u1", "fortran_order": fortran_order, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + RAW


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(WORDS / 2**32), "floats such as 0.5"),
        (npy(np.append(BITS[:99], np.nan)), "floats such as nan"),
        (npy(WORDS.astype(np.float32)), "low bits are lost"),
        (npy(WORDS.astype(np.int64) >> 1), "give --word-bits 31"),
        (npy(np.array(["0101", "1"])), "file of str"),
        (npy(np.zeros(9, "u1,u1")), "file of void"),
        (npy(OCTETS)[:-1], "truncated .npy file: its array ends after 39,999 bytes"),
        (npy(OCTETS)[:50], "header is truncated or damaged"),
        (b"\x93NUMPY\2\0" + struct.pack("<I", 2**32 - 1) + b"{'a'" + RAW, "header is truncated"),
        (npy(OCTETS) * 2, "more after its array"),
        (claiming((10**30,)), "truncated .npy"),
        (claiming((10**9, 10**9), fortran_order=True), "Fortran order past the limit of 256 MiB"),
        (claiming((-5,)), "shape is damaged"),
        (claiming((True, 200, 200), fortran_order=True), "shape is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_array_that_cannot_be_read_is_named(content, cause):
    assert cause in refusal_of(content)


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return mark.mkdir, ()

    mark = tmp_path / "mark"
    content = npy(np.array([Marker()]), allow_pickle=True)
    for each in (content, zipped({"a.npy": content}), pickle.dumps(Marker())):
        assert "never loaded" in refusal_of(each)
    assert not mark.exists()
    np.load(io.BytesIO(content), allow_pickle=True)
    assert mark.exists()


def test_what_unpackbits_gives_is_read_without_doubt():
    assert reader_of(npy(BITS.astype(np.uint8))).reading.doubt == ""
