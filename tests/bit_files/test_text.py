"""Bits, bytes and words as text."""

import base64
import json
import subprocess

import numpy as np
import pandas as pd
import pytest

from aeslab.sources import Reader
from support.bits import (
    BITS,
    DIGITS,
    OCTETS,
    RAW,
    WORDS,
    biased,
    decoded,
    lines,
    reader_of,
    refusal_of,
    wrapped,
)

LONG_WORDS = np.frombuffer(RAW, ">u8")
DIEHARDER = "#====\n# generator mine  seed = 7\n#====\ntype: {}\ncount: 10000\nnumbit: {}\n"
HEADING, INDEX = ", without a heading", ", without a heading and an index column"


def savetxt(bits, zero="0.000000e+00", one="1.000000e+00"):
    return lines((zero, one)[bit] for bit in bits.tolist())


def dump(layout, *grouping):
    starts = range(0, len(RAW), 16)
    return lines(layout.format(at, RAW[at : at + 16].hex(" ", *grouping)) for at in starts)


def table(values, columns=1):
    return pd.DataFrame(values.reshape(-1, columns))


READ = {
    "plain": (lambda: DIGITS, "bits"),
    "8 a line": (lambda: wrapped(DIGITS, 8), "bits"),
    "CRLF": (lambda: wrapped(DIGITS, 64, "\r\n"), "bits"),
    "blank lines first": (lambda: "\n" * 5000 + DIGITS, "bits"),
    "many blank lines first": (lambda: "\r\n" * 150_000 + lines(OCTETS), "bytes in decimal"),
    "spaces": (lambda: " ".join(DIGITS), "bits"),
    "UTF-16": (lambda: DIGITS.encode("utf-16"), "bits"),
    "Ctrl-Z": (lambda: DIGITS + "\r\n\x1a", "bits"),
    "commas": (lambda: ",".join(DIGITS) + "\n", "bits"),
    "semicolons, quotes": (lambda: ";".join(f'"{bit}"' for bit in DIGITS), "bits"),
    "no-break spaces": (lambda: "\xa0".join(DIGITS), "bits"),
    "list": (lambda: str(BITS.tolist()), "bits"),
    "nested list": (lambda: json.dumps(BITS.reshape(-1, 8).tolist(), indent=2), "bits"),
    "list of NumPy's": (lambda: str(list(BITS)), "bits"),
    "booleans": (lambda: str(BITS.astype(bool).tolist()), "bits"),
    "comments": (lambda: "# résumé 1\n" + wrapped(DIGITS, 3000, " // 0 or 1\n% 2\n"), "bits"),
    "long comment": (lambda: f"# {'10 ' * 3000}\n{DIGITS}\n# {'01' * 200_000}\n", "bits"),
    "heading": (lambda: "bit\n" + lines(DIGITS), "bits" + HEADING),
    "heading of hex letters": (lambda: "a\n" + lines(DIGITS), "bits" + HEADING),
    "title": (
        lambda: "Board 1, 2026-01-01\n=====\n\nbits:\n" + DIGITS,
        "bits, without 3 lines of heading",
    ),
    "wide digits": (lambda: "\uff11\n" + lines(DIGITS[1:]), "bits"),
    "count first": (lambda: f"{len(DIGITS)}\n{DIGITS}\n", "bits" + HEADING),
    "JSON object": (lambda: json.dumps({"bits": BITS.tolist()}), "bits" + HEADING),
    "assignment": (lambda: "bits = [" + wrapped(DIGITS, 64, ",\n") + "]", "bits" + HEADING),
    "savetxt": (lambda: savetxt(BITS), "bits in decimal"),
    "decimal commas": (lambda: savetxt(BITS, "0,00", "1,00"), "bits in decimal"),
    "pandas": (lambda: table(BITS).to_csv(), "bits" + INDEX),
    "pandas, wide": (lambda: table(BITS, 1000).to_csv(), "bits" + INDEX),
    "pandas, no index": (lambda: table(BITS, 8).to_csv(index=False), "bits" + HEADING),
    "pandas, words alone": (
        lambda: table(WORDS).to_csv(index=False),
        "32-bit words in decimal" + HEADING,
    ),
    "pandas, no heading": (
        lambda: table(BITS, 8).to_csv(header=False, sep="\t"),
        "bits, without an index column",
    ),
    "pandas, shuffled": (
        lambda: table(OCTETS).set_axis(np.random.default_rng(1).permutation(len(RAW))).to_csv(),
        "bytes in decimal" + INDEX,
    ),
    "pandas, words": (
        lambda: table(WORDS).to_csv(index_label="n"),
        "32-bit words in decimal" + INDEX,
    ),
    "R": (
        lambda: '"","x"\n' + lines(f'"{n}",{octet}' for n, octet in enumerate(OCTETS, 1)),
        "bytes in decimal" + INDEX,
    ),
    "0b": (lambda: lines(map(bin, RAW)), "bytes in base 2"),
    "hex": (lambda: RAW.hex(), "hex"),
    "hexlify": (lambda: lines(word.encode() for word in RAW.hex(" ", 16).split()), "hex"),
    "hex with colons": (lambda: wrapped(RAW.hex(":"), 48), "hex"),
    "hex with dashes": (lambda: RAW.hex("-").upper(), "hex"),
    "hex with a heading": (lambda: "Value\n" + RAW.hex("\n", 4), "hex" + HEADING),
    "0x": (lambda: lines(f"0x{word:08x}" for word in WORDS), "32-bit words in hex"),
    "0x, suffix": (lambda: lines(f"0x{word:08x}UL," for word in WORDS), "32-bit words in hex"),
    "0x, unpadded": (lambda: ", ".join(map(hex, WORDS)), "32-bit words in hex"),
    "0x, blocks": (lambda: "0x" + RAW.hex(" ", 16).replace(" ", " 0X"), "128-bit words in hex"),
    "0x, once": (lambda: "0x" + RAW.hex(), "hex" + HEADING),
    "0b, once": (lambda: "0b" + DIGITS, "bits" + HEADING),
    "C array": (
        lambda: (
            "unsigned char x[] = {\n" + wrapped(lines((f"{o:#04x}" for o in RAW), ", "), 72) + "};"
        ),
        "bytes in hex" + HEADING,
    ),
    "bytes": (lambda: lines(OCTETS), "bytes in decimal"),
    "bytes, savetxt": (lambda: lines(f"{octet:.18e}" for octet in RAW), "bytes in decimal"),
    "16 bits": (lambda: " ".join(map(str, np.frombuffer(RAW, ">u2"))), "16-bit words in decimal"),
    "32 bits": (lambda: lines(WORDS), "32-bit words in decimal"),
    "signed": (lambda: lines(WORDS.view(np.int32)), "signed 32-bit words in decimal"),
    "64 bits": (lambda: lines(LONG_WORDS), "64-bit words in decimal"),
    "Dieharder": (
        lambda: DIEHARDER.format("d", 32) + lines(f"{word:10d}" for word in WORDS),
        "32-bit words in decimal (Dieharder's format)",
    ),
    "Dieharder, octal": (
        lambda: DIEHARDER.format("o", 32) + lines(f"{word:o}" for word in WORDS),
        "32-bit words in octal (Dieharder's format)",
    ),
    "Dieharder, 4 bits": (
        lambda: DIEHARDER.format("x", 4) + lines(RAW.hex()),
        "4-bit words in hex (Dieharder's format)",
    ),
}


@pytest.mark.parametrize("form", READ)
def test_text_gives_the_bytes_that_it_was_made_from(form):
    make, description = READ[form]
    reader = reader_of(make(), most=30_011)
    assert reader.reading.description == description
    assert reader.read(7) + reader.read(10**6) == RAW


NAMED = {
    "prose": (lambda: "The quick brown fox\n" * 50, "is text, but not bits"),
    "base64": (lambda: base64.encodebytes(RAW), "`base64 -d`"),
    "base64, one line": (lambda: base64.urlsafe_b64encode(RAW), "`base64 -d`"),
    "base32": (lambda: base64.b32encode(RAW), "`base32 -d`"),
    "bytes' repr": (lambda: repr(RAW), "Python's repr"),
    "xxd": (lambda: dump("{:08x}: {}", 2), "dump with offsets"),
    "xxd with text": (lambda: dump("{:08x}: {}  .#x?Z.", 2), "dump with offsets"),
    "hexdump": (lambda: dump("{:07x} {}", 2), "dump with offsets"),
    "od": (lambda: dump("{:06x} {}"), "dump with offsets"),
    "od, octal offsets": (lambda: dump("{:07o} {}"), "dump with offsets"),
    "od, wide": (
        lambda: lines(f"{at:06x} {RAW[at : at + 250].hex(' ')}" for at in range(0, len(RAW), 250)),
        "dump with offsets",
    ),
    "times": (lambda: lines(f"{n / 50},{bit}" for n, bit in enumerate(BITS)), "in column 1"),
    "clock": (lambda: lines(f"12:45:37 {octet:02x}" for octet in RAW), "the time of day"),
    "times last": (lambda: lines(f"{w},{4 * 10**9 + n}" for n, w in enumerate(WORDS)), "column 2"),
    "channel": (lambda: lines(f"3;{word}" for word in WORDS), "unlike columns"),
    "label": (lambda: lines(f"ADC: {octet}" for octet in RAW), "'adc' in column 1"),
    "JSON lines": (lambda: lines(f'{{"a": {word}}}' for word in WORDS), "'a' in column 1"),
    "thousands": (lambda: lines(f'"{word:,}"' for word in WORDS), "from 0 to 999"),
    "fractions": (lambda: lines(f"{w / 2**32:.10f}" for w in WORDS), "floats such as 0.5"),
    "fractions, one line": (lambda: str((WORDS / 2**32).tolist()), "floats such as 0.5"),
    "rounded": (lambda: lines(f"{word:.5E}" for word in WORDS), "low bits are lost"),
    "64 bits as floats": (lambda: lines(f"{w:.18e}" for w in LONG_WORDS), "low bits are lost"),
    "1,0": (lambda: savetxt(BITS, "0,0", "1,0"), "decimal comma or two numbers"),
    "dice": (lambda: lines(WORDS % 6 + 1), "from 1 to 6, which span no whole number of bits"),
    "digits": (lambda: lines(WORDS % 10, ""), "too long for a word"),
    "no reading": (lambda: lines([*OCTETS, -1]), "from -1 to 255"),
    "late large number": (lambda: lines([*OCTETS] * 3 + [256]), "as bytes, but holds 256"),
    "no first value": (lambda: "bit\nNaN\n" + lines(DIGITS), "line 2 holds 'n'"),
    "error cell": (lambda: lines([*OCTETS, "#N/A"]), "holds '#'"),
    "late stray": (lambda: lines(DIGITS) + "nan", f"line {len(DIGITS) + 1:,} holds 'n'"),
    "early stray": (lambda: "0101\n" * 99 + "01?1\n" + wrapped(DIGITS, 4), "line 100 holds '?'"),
    "flawed first line": (lambda: "x" + wrapped(DIGITS, 500), "line 1 holds 'x'"),
    "NumPy's summary": (lambda: str(BITS), "holds '...'"),
    "stray hex digit": (lambda: DIGITS[:999] + "a" + DIGITS, "holds 'a'"),
    "blanks for ever": (lambda: DIGITS + "\n" * 17_200_000, "without a digit"),
}


@pytest.mark.parametrize("form", NAMED)
def test_other_text_is_named_and_no_option_that_would_misread_it(form):
    make, cause = NAMED[form]
    message = refusal_of(make())
    assert cause in message
    assert "--format" not in message
    assert "give --word-bits" not in message


@pytest.mark.parametrize(
    ("layout", "values", "bits", "cause"),
    [
        ("{:b}", WORDS, 32, "leading zeros seem to be missing"),
        ("{:b}", OCTETS, 8, "leading zeros seem to be missing"),
        ("{:x}", WORDS, 32, "leading zeros seem to be missing"),
        ("{:x}", OCTETS, 8, "leading zeros seem to be missing"),
        ("{}", BITS.reshape(-1, 10) @ (1 << np.arange(10)[::-1]), 10, "span 10 bits"),
    ],
)
def test_the_advised_word_size_gives_the_right_bytes(layout, values, bits, cause):
    text = lines(map(layout.format, values))
    assert cause in (message := refusal_of(text))
    assert message.endswith(f"give --word-bits {bits}")
    assert decoded(text, word_bits=bits) == RAW


def test_a_heading_of_very_many_numbered_columns_is_left_out():
    text = lines(",".join(map(str, row)) for row in (range(30_000), WORDS.tolist() * 3))
    assert decoded(text) == RAW * 3


def test_hex_that_looks_like_something_else_names_the_format_that_reads_it():
    ragged = lines(wrapped(line, 37) for line in RAW.hex(" ", 40).split())
    stuck_first = "00000000\n" * 1000 + RAW.hex("\n", 4)
    for text, data in ((ragged, RAW), (stuck_first, bytes(4000) + RAW)):
        assert refusal_of(text).endswith("give --format hex")
        assert decoded(text, format="hex") == data


def test_a_stuck_top_bit_is_not_dropped_unasked():
    assert "span 31 bits" in refusal_of(text := lines(WORDS >> 1))
    assert decoded(text, word_bits=32) == (WORDS >> 1).astype(">u4").tobytes()


@pytest.mark.parametrize("data", [biased(0.3, 20_000), bytes(20_000), b"U" * 20_000])
def test_bad_data_as_text_is_read_as_it_is(data):
    assert decoded(data.hex("\n"), format="hex") == data
    assert decoded(wrapped(lines((f"{octet:08b}" for octet in data), ""), 8)) == data
    assert set(decoded(lines(data))) == set(data)


def test_a_stated_format_reads_doubtful_digits_with_a_warning():
    reader = reader_of(dump("{:08x}: {}"), format="hex")
    assert reader.read(20) == bytes(4) + RAW[:16]
    assert "offsets" in reader.reading.doubt


def test_plain_digits_are_read_without_waiting_for_more_than_is_needed():
    pieces = iter([DIGITS[:4096].encode(), DIGITS[4096:9000].encode()])
    assert Reader("slow", lambda _: next(pieces), "auto").read(1000) == RAW[:1000]


def test_dieharders_own_files_give_the_words_of_its_binary_output(require_tool, tmp_path):
    program, contents = require_tool("dieharder"), []
    for kind in "01":
        words = ["-g", "13", "-S", "1", "-t", "3000", "-o", "-O", kind, "-f", tmp_path / kind]
        subprocess.run([program, *words], check=True, capture_output=True)
        contents.append((tmp_path / kind).read_bytes())
    assert decoded(contents[1], byte_order="little") == contents[0]
