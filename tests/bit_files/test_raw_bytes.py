"""Raw bytes stay raw, however they start and however bad they are; other files are named."""

import io
import lzma
import pickle
import struct
import subprocess
import tarfile
import wave
import zlib

import numpy as np
import pytest
from PIL import Image

from support.bits import BITS, DIGITS, OCTETS, RAW, WORDS, biased, decoded, reader_of, refusal_of

MAGIC_NUMBERS = [
    *(b"\x1f\x8b", b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"BZh", b"BZh9", b"\x5d\0\0", b"\x78\x9c"),
    *(b"PK\3\4", b"PK\5\6", b"\x93NUMPY", b"\x93NUMPY\1\0", b"\x28\xb5\x2f\xfd", b"\x04\x22M\x18"),
    *(b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\7\0", b"Rar!\x1a\7\1\0", b"\x1f\x9d\x90", b"%PDF-"),
    *(b"\x89PNG\r\n\x1a\n", b"BM", b"\xff\xd8\xff\xe0", b"GIF89a", b"II*\0", b"MM\0*", b"RIFF"),
    *(b"P5\n", b"\x89HDF\r\n\x1a\n", b"PAR1", b"SQLite format 3\0", b"\x80\4\x95", b"Salted__"),
    *(b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\xff\xfe\0\0", b"0x", b"# ", b"type: d\n"),
    *(b"LZIP\1\x17", b"\x80\2", b"\x80\3B", b"X\n\0\0\0\3", b"\x48\x89", b"Hello\n\x1f\x8b"),
]


def is_read_raw(data):
    reader = reader_of(data)
    return reader.is_verbatim and not reader.reading.doubt and reader.read(len(data) + 1) == data


def test_ten_thousand_random_files_are_raw_bytes():
    for seed in range(10_000):
        random = np.random.default_rng(seed)
        assert is_read_raw(random.bytes(int(2 ** random.uniform(6, 14)))), seed


@pytest.mark.parametrize("magic", MAGIC_NUMBERS, ids=bytes.hex)
def test_a_magic_number_before_random_data_names_nothing(magic):
    for seed in range(100):
        assert is_read_raw(magic + np.random.default_rng(seed).bytes(6000)), seed


def test_every_stuck_byte_and_any_stuck_word_is_tested():
    for value in set(range(256)) - set(b"01"):
        assert is_read_raw(bytes([value]) * 5000), value
    for word in (
        b"y\n",
        b"\xff\xfe",
        "é".encode(),
        b"\r\n",
        b"\0\1",
        b"\1\0\0\0",
        b"12",
        b"Oops!\n",
    ):
        assert is_read_raw(word * 5000), word


@pytest.mark.parametrize("share_of_ones", [0.0001, 0.001, 0.01, 0.1, 0.4, 0.9, 0.99, 0.999])
def test_a_biased_source_is_tested(share_of_ones):
    for seed in range(10):
        data = biased(share_of_ones, 5000, seed)
        assert is_read_raw(data)
        assert is_read_raw(b"\xff\xfe" + data)


@pytest.mark.parametrize(
    "values",
    [
        OCTETS & 0x7F,
        OCTETS & 0x3F | 0x40,
        OCTETS & 0x1F | 0x20,
        OCTETS & 0x0F | 0x30,
        OCTETS & 0x03,
        OCTETS | 0x80,
        WORDS & 0xFFFF,
        np.random.default_rng(1).normal(80, 8, 9000).astype(np.uint8),
        np.random.default_rng(1).normal(80, 8, 9000).astype(np.uint16),
        np.random.default_rng(1).normal(40, 12, 9000).astype(np.uint8),
    ],
)
def test_stuck_bits_and_narrow_noise_are_tested(values):
    assert decoded(values.tobytes()) == values.tobytes()
    assert decoded(like_zlib := b"HK" + values.tobytes()) == like_zlib


@pytest.mark.parametrize("dtype", ["u1", "<i2", "<i4", ">i4", "<i8", "<f4", "<f8"])
def test_one_bit_in_each_value_is_named_with_the_option_that_reads_it(dtype):
    message = refusal_of(content := BITS.astype(dtype).tobytes())
    assert "one bit in each" in message
    assert decoded(content, dtype=message.split("--dtype ")[1].strip("'")) == RAW
    assert decoded(content, format="binary") == content


@pytest.mark.parametrize("dtype", ["<i8", ">i8", "<f8", ">f8"])
@pytest.mark.parametrize("values", [OCTETS, WORDS, WORDS.view(np.int32)])
def test_narrow_values_in_a_wide_type_are_tested_with_a_warning(values, dtype):
    reader = reader_of(content := values.astype(dtype).tobytes())
    assert reader.is_verbatim
    assert decoded(content, dtype=reader.reading.doubt.split("--dtype ")[1].strip("'")) == RAW


def test_fractions_are_tested_with_a_warning():
    assert "float64 below 1" in reader_of((WORDS / 2**32).tobytes()).reading.doubt


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (RAW.decode("cp437").encode("utf-16"), "is UTF-16 text"),
        (RAW.decode("utf-8", "replace").encode("utf-16"), "is UTF-16 text"),
        (RAW.decode("latin-1").encode(), "is valid UTF-8"),
        (RAW.decode("utf-8", "replace").encode(), "is valid UTF-8"),
        (RAW.replace(b"\n", b"\r\n"), "a CR before every LF"),
    ],
    ids=["PowerShell", "PowerShell in UTF-8", "chr", "replaced", "text mode"],
)
def test_bytes_written_as_text_are_named(content, cause):
    assert cause in refusal_of(content)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, kind) for kind in ("PNG", "BMP", "JPEG", "GIF", "TIFF", "WebP", "PDF")]
    + [("PPM", "Netpbm")],
)
def test_an_image_is_named(kind, name):
    Image.init()
    Image.fromarray(OCTETS.reshape(200, -1)).save(file := io.BytesIO(), kind)
    assert f"data is a {name} " in refusal_of(file.getvalue())


@pytest.mark.parametrize("data", [RAW, biased(0.4, 700_000)], ids=["short", "biased"])
@pytest.mark.parametrize("tool", ["zstd", "lz4"])
def test_other_compressors_are_named(tool, data, require_tool):
    content = subprocess.check_output([require_tool(tool), "-c"], input=data)
    assert f"`{tool} -dc`" in refusal_of(content)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_tar_is_named(mode):
    (member := tarfile.TarInfo("a")).size = len(RAW)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        archive.addfile(member, io.BytesIO(RAW))
    assert "is a tar archive" in refusal_of(file.getvalue())


def test_lzip_is_named():
    packed = lzma.compress(data := biased(0.4, 40_000), lzma.FORMAT_ALONE)[13:]
    end = struct.pack("<IQQ", zlib.crc32(data), len(data), len(packed) + 26)
    assert "`lzip -dc`" in refusal_of(b"LZIP\1\x17" + packed + end)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_pickle_is_named(protocol):
    for value in (RAW, RAW * 3, DIGITS, list(RAW), OCTETS, {"data": RAW * 3}):
        assert "is a Python pickle" in refusal_of(pickle.dumps(value, protocol))


def test_an_r_file_is_named():
    versions = b"X\n" + struct.pack(">4I", 3, 0x040301, 0x030500, 5) + b"UTF-8"
    content = versions + struct.pack(">II", 24, len(RAW)) + RAW
    for start in (b"", b"RDX3\n"):
        assert "is an R data file" in refusal_of(lzma.compress(start + content))


def test_7z_and_wav_are_named():
    start = struct.pack("<QQI", len(RAW), 0, 0)
    content = b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<I", zlib.crc32(start)) + start + RAW
    assert "is a 7z archive" in refusal_of(content)
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(RAW)
    assert "is a WAV sound" in refusal_of(file.getvalue())
