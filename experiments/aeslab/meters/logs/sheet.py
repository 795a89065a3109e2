"""Finds the table in a log: delimited text, or lines of JSON or of labelled values."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TextIO

from aeslab.errors import InputError
from aeslab.meters.logs.records import STAMP, find_records
from aeslab.meters.logs.units import NO_UNIT, Unit, unit_named

Row = list[str]
Split = Callable[[Sequence[str]], list[Row]]
"""Gives a row for each line."""

MAX_LINE_CHARACTERS = 60_000
NO_READING = {"", "-", "--", "---", "----", "–", "nan", "na", "n/a", "[n/a]", "null", "none"}
NO_READING |= {"unavailable", "unknown", "ovf", "ol", "#n/a", "#div/0!", "#value!"}
_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 500

_NUMBER = r"[-+−]?(?:\d+(?:[.,'’\s]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_VALUE = re.compile(
    rf"'?(?:{_NUMBER}\s?[^\W\d]{{0,3}}|\d{{1,4}}([-./])\w{{1,3}}\1\d{{1,4}})"
    r"|(?:.{0,30}[\sT_])?'?\d+(?::\d\d?){1,2}(?:[.,:]\d+)?[\sA-Za-z.]*[-+\d:]*"
)
# Between spaces, a date stays with its time, and a number with its unit.
_SPACED_CELL = re.compile(
    r'"[^"]*"|(?:\d{1,4}[-./]\w{1,3}[-./]\d{1,4} )?\d+:\d\d\S*(?: [AaPp][Mm]\b)?'
    r"|\S+(?: +[(\[][^)\]]*[)\]]| m?[VAW]h?\b(?<=\d..))?"
)


class Column(NamedTuple):
    """`cells` are those of the first lines."""

    place: int
    name: str
    cells: list[str]
    unit: Unit = NO_UNIT


@dataclass(frozen=True)
class Sheet:
    """`head` is the text of the first lines, and `headings` the words that come before the data."""

    name: str
    file: TextIO
    head: str
    columns: list[Column]
    split: Split
    first_line: int = 0
    separator: str = ","
    headings: Collection[str] = ()
    least_cells: int = 0

    def batches(self, reading: int) -> Iterator[list[tuple[int, Row]]]:
        """Line numbers and full rows, but no comments, nor headings that come again."""
        numbers, width = itertools.count(1), len(self.columns)
        other_headings = {each.name for each in self.columns} - {self.columns[reading].name}
        for lines in _batches(self.name, self.file):
            batch = []
            for row, number in zip(self.split(lines), numbers, strict=False):
                if number <= self.first_line or not any(row):
                    continue
                if row[0].startswith("#") and row[0].lower() not in NO_READING:
                    continue
                if len(row) > width and any(is_value(cell.strip()) for cell in row[width:]):
                    raise InputError(
                        f"{self.name}, line {number}: {len(row)} cells under {width} headings; with"
                        " a decimal comma, save the log with semicolons or tabs between cells"
                    )
                row = row if len(row) >= self.least_cells else []
                row += [""] * (width - len(row))
                if row[reading] not in self.headings:
                    batch.append((number, row))
                elif row[reading].strip() in other_headings:
                    raise InputError(f"{self.name}, line {number}: the columns change their order")
            yield batch


def is_value(cell: str) -> bool:
    return len(cell) < 60 and bool(_VALUE.fullmatch(cell))


def find_sheet(name: str, file: TextIO, by_position: bool) -> Sheet:
    """`by_position` means that the user counts columns, so labels do not make them."""
    lines = [line for batch in itertools.islice(_batches(name, file), 8) for line in batch]
    numbers = [number for number, line in enumerate(lines) if line.strip()][:_SAMPLE_LINES]
    lines = [lines[number].lstrip("#") for number in numbers]
    if re.match(r"\[\s*[\[{]|{\s*\n", "".join(lines[:2])):
        raise InputError(f"{name} is JSON, but not one record a line: convert it with jq -c '.[]'")
    if records := find_records(lines, by_position):
        header, split = records
        return Sheet(name, file, "".join(lines), _columns(header, split(lines)), split)
    stamps = [stamp for stamp in map(STAMP.match, lines) if stamp and stamp["mark"]]
    # A serial monitor puts the time, and perhaps an arrow, before each line of a table.
    lead = ["Time", *stamps[0]["mark"].strip("]").split()] if 2 * len(stamps) > len(lines) else []
    start = [_unstamp(line)[1] for line in lines] if lead else lines
    separator = max(
        _SEPARATORS, key=lambda each: _share_of_values(_tidy(_split(each, start[-20:])))
    )
    rows = _tidy(_split(separator, start))
    counts = [sum(map(is_value, row)) for row in rows]
    least = 2 if sum(count >= 2 for count in counts) >= 2 else 1
    data = [place for place, count in enumerate(counts) if count >= least]
    if len(data) < 2:
        raise InputError(f"{name} has no table of readings: it needs two rows or more")
    width = sorted(len(rows[place]) for place in data)[len(data) // 2]
    if (place := _header_place(rows, data[len(data) // 2], least)) is None:
        header, first_line = [str(len(lead) + n + 1) for n in range(width)], numbers[data[0]]
    else:
        header, first_line = _header(start, rows, place, separator, width), numbers[place] + 1
    split = partial(_split_stamped, lead, separator) if lead else partial(_split, separator)
    columns = _columns(lead + header, split([lines[n] for n in data if numbers[n] >= first_line]))
    words = {cell for row in split(lines[: (place or 0) + 1]) for cell in row if not is_value(cell)}
    # Between blanks, a cell that is missing moves those after it.
    cells = len(lead) + width if separator == " " or lead else 0
    return Sheet(
        name, file, "".join(lines), columns, split, first_line, separator, words - {""}, cells
    )


def _columns(header: Row, rows: list[Row]) -> list[Column]:
    columns = itertools.zip_longest(header, *_tidy(rows), fillvalue="")
    return [Column(n, name, [*filter(None, cells)]) for n, (name, *cells) in enumerate(columns)][
        : len(header)
    ]


def _batches(name: str, file: TextIO) -> Iterator[list[str]]:
    file.seek(0)
    while lines := file.readlines(MAX_LINE_CHARACTERS):
        if len(lines[-1]) > MAX_LINE_CHARACTERS:
            raise InputError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters")
        yield lines


def _split(separator: str, lines: Sequence[str]) -> list[Row]:
    if separator == " ":
        if not re.search(r"[^-+.,\d\s]", "".join(lines)):
            return [line.split() for line in lines]
        return [[cell.strip('"') for cell in _SPACED_CELL.findall(line)] for line in lines]
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    # A stray quote must not swallow the lines after it.
    return rows if len(rows) == len(lines) else [_split(separator, [line])[0] for line in lines]


def _unstamp(line: str) -> tuple[str, str]:
    stamp = STAMP.match(line)
    time, rest = (stamp["time"], line[stamp.end() :]) if stamp else ("", line)
    return time, re.sub("\t+", "\t", rest.strip())


def _split_stamped(lead: Row, separator: str, lines: Sequence[str]) -> list[Row]:
    times, rests = zip(*map(_unstamp, lines), strict=True)
    rows = zip(times, _split(separator, rests), strict=True)
    return [[time, *lead[1:], *row] if row else [] for time, row in rows]


def _tidy(rows: Sequence[Row]) -> list[Row]:
    return [[unicodedata.normalize("NFKC", cell).strip() for cell in row] for row in rows]


def _share_of_values(rows: Sequence[Row]) -> float:
    """The right separator is the one that leaves the most cells looking like numbers or times."""
    counts = [(sum(map(is_value, row)), sum(map(bool, row))) for row in rows]
    shares = [values / filled for values, filled in counts if values >= 2]
    # Sentences with numbers in them, as in a preamble, count only if there is nothing else.
    return sum(share for share in shares if share > 0.5) or sum(shares) / 100


def _header_place(rows: Sequence[Row], middle: int, least: int) -> int | None:
    """The first row of words that is followed, past any title's numbers, by the bulk of data."""
    worded = [n for n in range(middle) if sum(map(bool, rows[n])) >= least]
    worded = [n for n in worded if not any(map(is_value, rows[n]))]
    fitting = [n for n in worded if len(rows[n]) >= len(rows[middle])] or worded
    # A header may come again further down, as where two logs were joined.
    names = {n: {name.lower() for name in rows[n] if name} for n in fitting if n + 1 not in worded}
    return next((n for n in names if names[n] & names[max(names)]), None)


def _header(lines: Sequence[str], rows: list[Row], place: int, separator: str, width: int) -> Row:
    header, above = rows[place], rows[place - 1] if place else []
    if separator == " " and len(header) != width:
        aligned = re.split(r"\s{2,}", lines[place].strip())
        # The cells under "Date Time" were kept together.
        undated = [name for name in header if name.lower() != "date"]
        header = next((each for each in (aligned, undated) if len(each) == width), header)
    is_named = all(above) and not any(map(is_value, above))
    units = [unit_named(cell.strip("()[]")) for cell in header if cell.strip("-")]
    if len(above) == len(header) and is_named and units.count(None) <= (len(header) > 1):
        # A row of units under a row of names.
        names = (
            f"{name} ({unit.strip('()[]-')})" for name, unit in zip(above, header, strict=True)
        )
        return [name.removesuffix(" ()") for name in names]
    return header
