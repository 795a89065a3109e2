import hashlib
import io
import sys

import pytest

from aeslab.errors import CrashError, InputError
from aeslab.lab import Lab
from aeslab.machine.processes import Command, capture
from aeslab.settings import Profile
from aeslab.sources import CommandSource, FileSource, Reader, bad_control, good_control

DATA = hashlib.shake_256(b"sources").digest(20_000)
BITS = "".join(f"{byte:08b}" for byte in DATA)


def wrapped(text, width, end="\n"):
    return "".join(text[start : start + width] + end for start in range(0, len(text), width))


def reader_of(content, wanted="auto"):
    return Reader("data", io.BytesIO(content).read, wanted)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        BITS,
        wrapped(BITS, 25, "\r\n   "),
        wrapped(BITS, 1, "\r"),
        DATA.hex(),
        DATA.hex(" ").upper(),
        wrapped(DATA.hex(), 75, "\r\n"),
    ],
    ids=["bits", "indented", "one-a-line", "hex", "spaced", "wrapped"],
)
def test_text_gives_the_same_bytes_however_it_was_saved(text, encoding, tmp_path):
    path = tmp_path / "data"
    path.write_bytes(text.encode(encoding))
    source = FileSource(path)
    assert source.size_bytes == len(DATA)
    with source.open() as reader:
        assert reader.read(7) + reader.read(10**6) == DATA


@pytest.mark.parametrize(
    "content", [DATA, b"\xff\xfe" + DATA, b"\xef\xbb\xbf" + DATA, bytes(9000), b"U" * 9000, b""]
)
def test_binary_is_left_as_it_is(content):
    assert reader_of(content).read(10**6) == content


def test_a_stray_character_far_into_the_text_is_named():
    with pytest.raises(InputError, match="'2', which is not 0 or 1"):
        reader_of(f"{BITS}2".encode()).read(10**6)


def test_a_sequence_takes_whole_words_of_binary_but_exact_digits_of_text():
    binary, text = reader_of(DATA), reader_of(BITS[:208].encode())
    assert [binary.read_sequence(104) for _ in range(2)] == [DATA[:16], DATA[16:32]]
    assert [text.read_sequence(104) for _ in range(3)] == [DATA[:13], DATA[13:26], None]


@pytest.mark.parametrize("source", [good_control(1), bad_control(Lab(Profile(), 1), 1)])
def test_a_seeded_source_gives_one_stream_for_each_label(source):
    with source.open("a") as first, source.open("b") as second:
        data = first.read(13) + first.read(70_003)
        assert second.read(16) != data[:16]
    assert capture(source.command("a", limit_bytes=len(data)), timeout=60).stdout == data


def test_a_producer_that_dies_is_an_error():
    program = "import sys; print('01' * 9000); sys.exit('out of entropy')"
    source = CommandSource("producer", Command((sys.executable, "-c", program)))
    with source.open() as reader, pytest.raises(CrashError, match="status 1: out of entropy"):
        reader.read(10**6)
