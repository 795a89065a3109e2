"""Reads bits, hex and numbers that are written as text."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import repeat

import numpy as np

from aeslab.sources.doubts import column_doubt, constant_doubt, hex_doubt, two_values_doubt
from aeslab.sources.layout import Layout, Notation, find_layout
from aeslab.sources.reading import Decoded, Reading, ReadOptions
from aeslab.sources.stream import PIECE_BYTES, SAMPLE_BYTES, Stream
from aeslab.sources.words import MAX_WORD_BITS, Numbers, choose_word, packed, whole
from aeslab.textfile import best_decoding

MAX_BLANK_START = 1 << 20
_MAX_BLANK_BYTES = 1 << 24
_MAX_CELL_BYTES = MAX_WORD_BITS + 2
_PRINTABLE = bytes([0, *range(9, 14), 0x1A, *range(32, 127), 0xA0])
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19\x1b-\x1f\x7f]")
_PLAIN_DIGITS = re.compile(rb"[01\s]*|(?=.*[a-f])[\da-f\s]*", re.S)
_INDEX = re.compile(rb"\n *[^ \n]+")
_CURLY_QUOTES = re.compile("[\u2018\u2019\u201c\u201d]")


def encoding_of(sample: bytes) -> str | None:
    """None unless it is text that is nearly all ASCII. Random bytes are 39% printable."""
    unprintable = sample.replace(b"\xc2\xa0", b"").translate(None, _PRINTABLE)
    if len(unprintable) > 0.3 * len(sample) or not (match := best_decoding(sample)):
        return None
    text = _plain(str(match))
    is_text = len(_CONTROL.findall(text)) <= len(text) / 100
    return (
        match.encoding
        if is_text and len(text.encode("ascii", "ignore")) > 0.7 * len(text)
        else None
    )


def blank_start(source: Stream) -> int:
    """How many blanks come first, up to a limit. They say nothing of what follows."""
    start = source.peek(SAMPLE_BYTES)
    start = source.peek(MAX_BLANK_START) if start.isspace() else start
    return len(start) - len(start.lstrip())


def read_text(source: Stream, encoding: str, options: ReadOptions) -> Decoded:
    """Takes nothing from `source` if it refuses the text."""
    # Plain digits show their layout at once, and a slow source need not be waited for.
    blanks = blank_start(source)
    sample = _lines_of(source.peek(blanks + SAMPLE_BYTES), encoding)
    is_plain = _PLAIN_DIGITS.fullmatch(sample) and len(set(map(len, sample.split()[:-1]))) < 2
    start = source.peek(wanted := blanks + (SAMPLE_BYTES if is_plain else PIECE_BYTES))
    sample = _lines_of(start, encoding)
    layout = find_layout(source.name, sample, len(start) < wanted, options)
    notation, cells = layout.notation, [cell for row in layout.rows for cell in row]
    stated = options.word_bits or layout.stated_bits
    is_digits = notation.radix in (2, 16) and not notation.has_prefix and not stated
    constant = constant_doubt(layout.rows)
    doubt = column_doubt(layout.rows)
    if is_digits and not doubt and (doubt := _width_doubt(cells, notation)):
        doubt = constant or doubt  # A label is not a word of another width.
    if doubt and options.format == "auto":
        raise source.refusal(doubt)
    doubt = (
        doubt
        or constant
        or (hex_doubt(b"".join(cells)) if notation.radix == 16 and is_digits else "")
    )
    pieces = _pieces(source, encoding, layout, sample.count(b"\n", 0, layout.start), is_digits)
    heading = (
        f"{layout.heading_lines} lines of heading" if layout.heading_lines > 1 else "a heading"
    )
    left_out = {heading: layout.heading_lines > 0, "an index column": layout.has_index}
    names = " and ".join(name for name, is_there in left_out.items() if is_there)
    note = " (Dieharder's format)" if layout.stated_bits else names and f", without {names}"
    if is_digits:
        digits = (piece.translate(None, b" \n") for piece in pieces)
        is_bits = notation.radix == 2
        reading = Reading(notation.format, notation.format + note, is_bits, doubt)
        return reading, Stream.of(source.name, digits if is_bits else _from_hex(digits))
    cells = [cell for cell in cells if notation.cell.fullmatch(cell)]
    numbers = _numbers(source, cells, notation)
    if notation.has_point:
        _refuse_rounded(source, cells)
    if notation.has_prefix and len(widths := set(map(len, cells))) == 1:
        stated = stated or max(widths.pop() - 2, 0) * (notation.radix.bit_length() - 1)
    if options.format == "auto":
        _refuse_unlike_columns(source, layout)
    word = choose_word(source, numbers, stated)
    doubt = doubt or two_values_doubt(numbers)
    base = "base 2" if notation.radix == 2 else notation.format
    reading = Reading(notation.format, f"{word} in {base}{note}", word.is_unpacked, doubt)
    batches = (_numbers(source, piece.split(), notation) for piece in pieces)
    return reading, packed(source, batches, word, options)


def _lines_of(data: bytes, encoding: str) -> bytes:
    return next(_normalised(iter([data]), encoding))


def _normalised(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """In lower case, with one newline before each line."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), True)
    before = "\n"
    for piece in pieces:
        text, before = before + decoder.decode(piece), ""
        yield _plain(text).encode().lower()


def _plain(text: str) -> str:
    """With ASCII for wide digits, no-break spaces and curly quotes."""
    if text.isascii():
        return text
    return _CURLY_QUOTES.sub('"', unicodedata.normalize("NFKC", text.replace("\ufeff", "")))


def _pieces(
    source: Stream, encoding: str, layout: Layout, line: int, is_digits: bool
) -> Iterator[bytes]:
    """The data alone, with spaces and newlines between its cells."""
    text = Stream.of(source.name, _normalised(iter(source.read_some, b""), encoding))
    text.read(layout.start)
    blank_bytes, notation = 0, layout.notation
    allowed = notation.characters + b" \n"
    for piece in _whole_cells(text, layout, is_digits):
        is_clean = not piece.translate(None, allowed)
        data = piece if is_clean else layout.punctuation.blanked(piece)
        data = _INDEX.sub(b"\n", data) if layout.has_index else data
        if not is_clean and (stray := data.translate(None, allowed)):
            at = data.index(stray[:1])
            line += data.count(b"\n", 0, at)
            expected = {2: "0 or 1", 16: "a hex digit"}.get(notation.radix, "part of a number")
            remedy = "correct or remove it"
            if len(stray) > 32 and not notation.has_prefix and re.fullmatch(rb"[\da-f]+", stray):
                other = "decimal" if stray.isdigit() else "hex"
                remedy = f"if all of it is {other}, give --format {other}"
            raise source.refusal(
                f"is read as {notation.format} text, but line {line:,} holds"
                f" {data[at : at + 4].decode(errors='replace')[0]!a}, which is not {expected};"
                f" {remedy}"
            )
        line += data.count(b"\n")
        blank_bytes = 0 if data and not data.isspace() else blank_bytes + len(piece)
        if blank_bytes > _MAX_BLANK_BYTES:
            raise source.refusal(f"has {_MAX_BLANK_BYTES:,} bytes without a digit")
        yield data


def _whole_cells(text: Stream, layout: Layout, is_digits: bool) -> Iterator[bytes]:
    """Cuts before a newline or, in a long line, between cells. A comment is never cut in two."""
    rest = b""
    while piece := text.read_some():
        piece = rest + piece
        cut = max(piece.rfind(b"\n"), 0)
        rest = piece[cut:]
        if len(rest) > SAMPLE_BYTES:
            cut = max(map(piece.rfind, layout.punctuation.separators))
            if len(piece) - cut > _MAX_CELL_BYTES or cut < 0:
                cut = len(piece) if is_digits else len(piece) - _MAX_CELL_BYTES - 1
            if layout.punctuation.has_comments and re.search(rb"#|//|%", rest):
                yield piece
                rest = b"#"
                continue
            rest = piece[cut:]
        yield piece[:cut]
    yield rest


def _from_hex(pieces: Iterator[bytes]) -> Iterator[bytes]:
    odd = b""
    for piece in pieces:
        digits = odd + piece
        even = len(digits) // 2 * 2
        odd = digits[even:]
        yield bytes.fromhex(digits[:even].decode())


def _numbers(source: Stream, cells: list[bytes], notation: Notation) -> Numbers:
    if max(map(len, cells), default=0) > (_MAX_CELL_BYTES if notation.radix != 10 else 310):
        raise source.refusal(
            f"has a run of digits too long for a word (the limit is"
            f" {MAX_WORD_BITS:,} bits); put a space between words, or save bits, hex or raw bytes"
        )
    try:
        if notation.has_point:
            return whole(source, np.array(list(map(float, cells))))
        values = list(map(int, cells, repeat(notation.radix)))
    except ValueError:
        stray = next(cell for cell in cells if not notation.cell.fullmatch(cell))
        raise source.refusal(f"holds {stray[:40].decode()!a}, which is not a number") from None
    try:
        return np.array(values, np.int64)
    except OverflowError:
        return np.array(values, object)


def _refuse_rounded(source: Stream, cells: list[bytes]) -> None:
    """A spreadsheet writes 1.23457E+09. R writes 1e+05 too, but rarely, and it is exact."""
    rounded = [cell for cell in cells[:1000] if int(Decimal(cell.decode()).as_tuple().exponent) > 0]
    if len(rounded) > len(cells[:1000]) / 100:
        raise source.refusal(
            f"holds rounded numbers such as {rounded[0].decode()}, whose low bits are lost; save"
            " the words as integers"
        )


def _refuse_unlike_columns(source: Stream, layout: Layout) -> None:
    """Such as a date or a channel beside the words, or thousands set apart by commas."""
    rows = layout.rows[:-1][:1000]
    if len(rows) < 100 or layout.notation.has_prefix:
        return
    columns = list(zip(*rows, strict=False))[:16]
    if len(columns) > 1 and all(map(layout.notation.fits, columns)):
        tops = [int(abs(_numbers(source, list(each), layout.notation)).max()) for each in columns]
        if max(tops) > 8 * max(min(tops), 1):
            raise source.refusal(
                f"has unlike columns: number {tops.index(min(tops)) + 1} reaches {min(tops)}, and"
                f" another {max(tops)}; keep the random words alone, with no thousands separator"
            )


def _width_doubt(cells: list[bytes], notation: Notation) -> str:
    """Whether joining these digits would lose leading zeros."""
    cells = list(filter(notation.cell.fullmatch, cells[:-1]))
    widths = set(map(len, cells))
    if len(widths) < 2 or (notation.radix == 16 and not any(width % 2 for width in widths)):
        return ""
    if len(cells) >= 24 and not any(cell.startswith(b"0") for cell in cells if len(cell) > 1):
        sizes = [int(cell, notation.radix).bit_length() for cell in cells]
        bits = max(sizes, default=0)
        # Half of all random words have their top bit set.
        is_words = bits <= MAX_WORD_BITS and 0.3 < sizes.count(bits) / len(cells) < 0.7
        return "has numbers of unequal length whose leading zeros seem to be missing; " + (
            f"to restore them, give --word-bits {bits}" if is_words else "write every digit"
        )
    if notation.radix == 16:
        return (
            "holds hex numbers of unequal length; keep the data alone, with all its digits, or if"
            " they are one run of digits cut anywhere, give --format hex"
        )
    return ""
