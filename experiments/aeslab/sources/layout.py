"""Works out from the start of a text how its digits or numbers are laid out."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, compress

from aeslab.errors import InputError
from aeslab.sources.doubts import KEEP_DATA, column_doubt
from aeslab.sources.reading import ReadOptions
from aeslab.sources.stream import SAMPLE_BYTES
from aeslab.sources.words import MAX_WORD_BITS

_SEPARATORS = b" \t\v\f,;:|_[](){}\"'`\x1a"
_CELL_ERRORS = rb"n/a|div/0!|value!|ref!|num!|name\?"  # A spreadsheet puts a # before them.
_COMMENT = re.compile(rb"(?:#(?!%s)|//|%%)[^\n]*|/\*[^\n]{0,200}?\*/" % _CELL_ERRORS)
_NO_VALUE = re.compile(rb"-?(?:nan?|inf|infinity|null|none)|#?(?:%s)" % _CELL_ERRORS)
_MAX_HEADING_LINES = 64

_BY_FORMAT = {"bits": 2, "hex": 16, "decimal": 10}
# Dieharder reads these types with scanf, apart from `b`.
_BY_DIEHARDER_TYPE = {b"b": 2, b"o": 8, b"x": 16, b"d": 10, b"i": 10, b"u": 10}
_DIEHARDER_KEY = re.compile(rb"^\W*(type|numbit)\W+(\w{1,4})\W*$", re.M)
# Such as `bits = [` or `{"data": [`, on the line where the data begins. Without a bracket or a long
# run of data after it, it is a line of the heading, such as `seed: 7`.
_LABEL = re.compile(
    rb"\n(?!\W*np\.)(?=[^\n=:(]*[g-wyz])[^\n#=:(]{1,80}[=:(](?= *[\[{(][ \[\"']*\d|[^\n]{200})"
    rb"|\n0x(?=[\da-f]{1025})|\n0b(?=[01]{1025})"
)
_TYPE_SUFFIX = re.compile(rb"\b(0x[\da-f]+)(?:ul{0,2}|ll?u?)\b")  # As in C's 0x8bU.
_DECIMAL_COMMA = re.compile(rb"-?\d+,(?:0+|\d+e[-+]\d+)")
_CLOCK = re.compile(rb"(?<![:\d])\d\d?:\d\d:\d\d(?![:\w])[^\n]*\w")
_BASE64 = re.compile(rb"[a-z\d+/=-]+")


class UnknownTextError(InputError):
    """It has no digits or numbers in any known form."""


@dataclass(frozen=True)
class Notation:
    format: str
    radix: int
    cell: re.Pattern[bytes]
    characters: bytes
    has_prefix: bool = False
    has_point: bool = False

    def fits(self, cells: Sequence[bytes]) -> bool:
        return all(map(self.cell.fullmatch, set(cells)))


_DIGITS, _HEX_DIGITS = b"0123456789", b"0123456789abcdef"
# The first that fits is the one.
_NOTATIONS = (
    Notation("bits", 2, re.compile(rb"[01]+"), b"01"),
    Notation("bits", 2, re.compile(rb"0b[01]+"), b"01b", has_prefix=True),
    Notation("decimal", 10, re.compile(rb"[-+]?\d+"), _DIGITS + b"-+"),
    Notation("hex", 16, re.compile(rb"[\da-f]+"), _HEX_DIGITS),
    Notation("hex", 16, re.compile(rb"0x[\da-f]+|0+"), _HEX_DIGITS + b"x", has_prefix=True),
    Notation(
        "decimal",
        10,
        re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?"),
        _DIGITS + b"-+.e",
        has_point=True,
    ),
)
_OCTAL = Notation("octal", 8, re.compile(rb"[0-7]+"), b"01234567")


@dataclass(frozen=True)
class Punctuation:
    """What stands between the cells of a line."""

    separators: bytes = _SEPARATORS
    has_decimal_comma: bool = False
    has_comments: bool = True

    def blanked(self, text: bytes) -> bytes:
        """With every separator as a space, and no comments."""
        if self.has_comments and (b"#" in text or b"/" in text or b"%" in text):
            text = _COMMENT.sub(b"", text)
        if b"n" in text:
            text = re.sub(rb"np\.(?:u?int|float)\d+|np\.", b"", text)
        if b"t" in text or b"s" in text:
            text = text.replace(b"false", b"0").replace(b"true", b"1")
        if b"u" in text or b"l" in text:
            text = _TYPE_SUFFIX.sub(rb"\1", text)
        if b"b'" in text:
            text = re.sub(rb"(?<![\w'])b'", b" ", text)  # As Python prints hexlify's result.
        if self.has_decimal_comma:
            text = text.replace(b",", b".")
        return text.translate(bytes.maketrans(self.separators, b" " * len(self.separators)))


@dataclass(frozen=True)
class Layout:
    notation: Notation
    punctuation: Punctuation
    start: int
    """Where in the text the data begins."""
    heading_lines: int
    has_index: bool
    stated_bits: int | None
    """From the heading of Dieharder's format."""
    rows: list[list[bytes]]
    """The sample's cells, without the heading and the index."""


def find_layout(name: str, sample: bytes, is_whole: bool, options: ReadOptions) -> Layout:
    """`sample` is in lower case, with a newline before each line."""
    punctuation = _punctuation(name, sample)
    starts, rows = _split(sample, punctuation, is_whole)
    if not rows:
        raise UnknownTextError(f"{name} is text with no digits in its first {len(sample):,} bytes")
    # Whatever the heading looks like, what lies beyond the middle is data.
    sizes = list(accumulate(sum(map(len, row)) for row in rows))
    body = min(bisect_left(sizes, sizes[-1] / 2), _MAX_HEADING_LINES)
    first = _first_indexed_row(rows, body, sample[starts[0] :])
    has_index, has_label = first is not None, False
    if has_index:
        rows = [row[1:] for row in rows]
    for at in () if has_index else range(body + 1):
        if label := _LABEL.match(sample, starts[at]):
            starts[at], has_label = label.end(), True
            line, end, _ = sample[label.end() :].partition(b"\n")
            rows[at] = next(iter(_split(line, punctuation, is_whole or bool(end))[1]), [])
            break
    radix, stated_bits = _dieharder_heading(name, sample)
    notation = _notation(name, rows[body:], _BY_FORMAT.get(options.format, radix))
    first = int(_has_numbered_columns(rows)) if first is None else first
    while first < body and _is_heading(rows[first], notation):
        first += 1
    heading_lines = max(first, has_label)
    return Layout(
        notation, punctuation, starts[first], heading_lines, has_index, stated_bits, rows[first:]
    )


def _split(
    sample: bytes, punctuation: Punctuation, is_whole: bool
) -> tuple[list[int], list[list[bytes]]]:
    """For each line that has cells: where the newline before it is, and the cells."""
    starts = accumulate((len(line) + 1 for line in sample.split(b"\n")), initial=-1)
    rows = [line.split() for line in punctuation.blanked(sample).split(b"\n")]
    if not is_whole and rows[-1] and len(rows[-1][-1]) < MAX_WORD_BITS // 2:
        rows[-1].pop()  # It may be cut short.
    return list(compress(starts, rows)), list(filter(None, rows))


def _dieharder_heading(name: str, sample: bytes) -> tuple[int | None, int | None]:
    """The radix and the word size, if the text is in Dieharder's format."""
    keys = dict(_DIEHARDER_KEY.findall(sample[:SAMPLE_BYTES]))
    if not keys.get(b"numbit", b"").isdigit():
        return None, None
    if not 0 < (bits := int(keys[b"numbit"])) <= MAX_WORD_BITS:
        raise InputError(f"{name} says numbit: {bits}, and the limits are 1 and {MAX_WORD_BITS:,}")
    return _BY_DIEHARDER_TYPE.get(keys.get(b"type", b""), 10), bits


def _punctuation(name: str, sample: bytes) -> Punctuation:
    # In a text of one line, a stray # would hide all the rest.
    has_comments = b"\n" in sample.strip()
    tail = (_COMMENT.sub(b"", sample) if has_comments else sample)[-2000:]
    if len(_CLOCK.findall(tail)) > max(tail.count(b"\n") / 2, 4):
        raise InputError(f"{name} has the time of day on its lines; {KEEP_DATA}")
    if re.search(rb"(?:\b[\da-f]{1,2}-){7}", tail):
        return Punctuation(_SEPARATORS + b"-", has_comments=has_comments)
    cells = re.split(rb'[\s;"]+', tail)[1:-1]
    # If all are the same it is a stuck source either way.
    if len(set(cells)) < 2 or not all(map(_DECIMAL_COMMA.fullmatch, cells)):
        return Punctuation(has_comments=has_comments)
    if b";" not in tail and all(cell.endswith(b",0") for cell in cells):
        raise InputError(
            f"{name} has lines such as {cells[0][:40].decode()}, which may be one number with a"
            " decimal comma or two numbers; write them as integers, with spaces between them"
        )
    return Punctuation(_SEPARATORS.replace(b",", b""), True, has_comments)


def _first_indexed_row(rows: list[list[bytes]], body: int, text: bytes) -> int | None:
    """Where the data begins, if the first column only numbers the rows."""
    # pandas and R leave the heading of their index empty, whatever order it is in.
    is_unnamed = re.match(rb'\n(?:"")?[,;\t]', text) is not None
    if is_unnamed and len(rows) > 1 and {len(row) for row in rows[1:][:-1]} == {len(rows[0]) + 1}:
        return 1
    counts = [int(row[0]) if row[0].isdigit() and len(row[0]) < 20 else None for row in rows]

    def follows(at: int) -> bool:
        before = counts[at - 1]
        return before is not None and counts[at] == before + 1 and len(rows[at - 1]) > 1

    if not all(map(follows, range(body + 1, len(rows)))):
        return None
    first = next((at for at in range(body, 0, -1) if not follows(at)), 0)
    return first if rows[first][0] in (b"0", b"1") and len(rows) - first > 2 else None


def _notation(name: str, rows: list[list[bytes]], radix: int | None) -> Notation:
    """One stray cell does not hide the notation, so that reading can name its line."""
    known = [each for each in (*_NOTATIONS, _OCTAL) if radix in (None, each.radix)]
    cells = [cell for row in rows for cell in row]
    text = b"".join(cells)
    zeros, ones = text.count(b"0"), text.count(b"1")
    if radix is None and min(zeros, ones) > 0.4 * len(text) and zeros + ones > 0.99 * len(text):
        return next((each for each in known[:2] if each.fits(cells)), known[0])
    if found := next((each for each in known if each.fits(cells)), None):
        return found
    if doubt := column_doubt(rows):
        raise InputError(f"{name} {doubt}")
    for each in known:
        if sum(not each.cell.fullmatch(cell) for cell in cells) < len(cells) / 100:
            return each
    for each in known:
        if len(text.translate(None, each.characters)) < len(text) / 100:
            return each
    if text.count(b"\\x") > len(text) / 10:
        raise InputError(f"{name} looks like Python's repr of bytes; write the bytes themselves")
    if radix:
        return known[0]
    if _BASE64.fullmatch(text) and len(set(text)) >= 30 and len(text) > 16 * len(rows):
        tool = "base32" if len(set(text)) <= 33 else "base64"
        raise InputError(f"{name} looks like {tool}; decode it first, with `{tool} -d`")
    shown = b" ".join(rows[0])[:30].decode(errors="replace")
    raise UnknownTextError(
        f"{name} is text, but not bits, hex or whole numbers: it has {shown!a}; save the"
        " generator's output alone, in one of those forms or as raw bytes"
    )


def _has_numbered_columns(rows: list[list[bytes]]) -> bool:
    """pandas names columns 0, 1, 2. One or two such names stand out only above long words."""
    names, below = rows[0], rows[1:9]
    if not below or names != [b"%d" % column for column in range(len(names))]:
        return False
    if len(names) > 16:  # The sample may end within the next row.
        return True
    if len(below) < 2 or len(below[0]) != len(names):
        return False
    return len(names) > 2 or all(len(cell) > 3 for row in below for cell in row)


def _is_heading(cells: list[bytes], notation: Notation) -> bool:
    # A long line of data with a flaw in it is an error, not a heading.
    text = b"".join(cells)
    is_data = len(text) > 200 and len(text.translate(None, notation.characters)) < len(text) / 10
    return not (notation.fits(cells) or is_data or any(map(_NO_VALUE.fullmatch, cells)))
