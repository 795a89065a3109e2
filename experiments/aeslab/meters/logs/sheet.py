"""Finds the table in a log's text: its separator, its header and its rows."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from aeslab.errors import InputError
from aeslab.meters.logs.units import unit_named

SPACES = " "
MAX_COLUMNS = 256
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_SAMPLE_LINES = 500
_MAX_LINE_CHARACTERS = 20_000

_NUMBER = r"[-+−]?(?:\d+(?:[.,'’\s]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_VALUE = re.compile(rf"'?(?:{_NUMBER}\s?[^\W\d]{{0,3}}|\d{{1,4}}([-./])\w{{1,3}}\1\d{{1,4}})")
_MOMENT = re.compile(r"(?:.{0,30}[\sT_])?'?\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?[\sA-Za-z.]*[-+\d:]*")
# Between spaces, a date stays with its time, and a number with its unit.
_SPACED_CELL = re.compile(
    r'"[^"]*"|(?:\d{1,4}[-./]\w{1,3}[-./]\d{1,4} )?\d+:\d\d\S*(?: [AaPp][Mm]\b)?'
    r"|\S+(?: +[(\[][^)\]]*[)\]]| m?[VAW]h?\b(?<=\d..))?"
)


@dataclass(frozen=True)
class Sheet:
    """`sample` holds the first rows of data. Without a header, the columns are named by number."""

    name: str
    separator: str
    header: list[str]
    sample: list[list[str]]
    lines: list[str]
    first_line: int
    simply_spaced: bool

    def cells_of(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row) and row[column]]

    def columns(self, wanted: Sequence[int]) -> tuple[list[int], list[list[str]]]:
        """Line numbers and cells, of every row that has something in each wanted column."""
        numbers: list[int] = []
        columns: list[list[str]] = [[] for _ in wanted]
        body = self.lines[self.first_line :]
        rows = map(str.split, body) if self.simply_spaced else _split(body, self.separator)
        width, needed = len(self.header), max(wanted)
        for number, row in enumerate(rows, self.first_line + 1):
            if len(row) <= needed or row[0].startswith("#"):
                continue
            if len(row) > width and any(is_value(cell.strip()) for cell in row[width:]):
                raise InputError(
                    f"{self.name}, line {number}: {len(row)} cells under {width} headings; with"
                    " a decimal comma, save the log with semicolons or tabs between cells"
                )
            numbers.append(number)
            for column, index in zip(columns, wanted, strict=True):
                column.append(row[index])
        return numbers, columns


def is_value(cell: str) -> bool:
    return len(cell) < 60 and bool(_VALUE.fullmatch(cell) or _MOMENT.fullmatch(cell))


def find_sheet(name: str, text: str) -> Sheet:
    lines = text.split("\n")
    if max(map(len, lines)) > _MAX_LINE_CHARACTERS:
        raise InputError(f"{name} has a line of over {_MAX_LINE_CHARACTERS:,} characters")
    filled = (number for number, line in enumerate(lines) if line.strip())
    numbers = list(itertools.islice(filled, _SAMPLE_LINES))
    start = [lines[number] for number in numbers]
    splits = {each: [_tidy(line, each) for line in start] for each in _SEPARATORS}
    separator = max(splits, key=lambda each: _share_of_values(splits[each]))
    rows = splits[separator]
    data = [place for place, row in enumerate(rows) if sum(map(is_value, row)) >= 2]
    if len(data) < 2:
        raise InputError(f"{name} has no table of readings: it needs two rows or more")
    width = sorted(len(rows[place]) for place in data)[len(data) // 2]
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS} columns")
    place = _header_place(rows, data)
    sample = [rows[each] for each in data if place is None or each > place]
    if place is None:
        header, first_line = [str(column + 1) for column in range(width)], numbers[data[0]]
    else:
        header, first_line = _header(start, rows, place, separator, width), numbers[place] + 1
    simply_spaced = separator == SPACES and all(start[at].split() == rows[at] for at in data)
    return Sheet(name, separator, header, sample, lines, first_line, simply_spaced)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    for line in lines:
        if separator == SPACES:
            yield [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
        elif '"' in line:
            # Line by line, so that a stray quote cannot swallow the rows after it.
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            yield line.split(separator)


def _tidy(line: str, separator: str) -> list[str]:
    cells = next(_split([line.lstrip("#") if line.startswith("#") else line], separator))
    return [unicodedata.normalize("NFKC", cell).strip() for cell in cells[: MAX_COLUMNS + 1]]


def _share_of_values(rows: Sequence[Sequence[str]]) -> float:
    """The right separator is the one that leaves the most cells looking like numbers or times."""
    total = 0.0
    for row in rows[-60:]:
        if (values := sum(map(is_value, row))) >= 2:
            total += values / sum(map(bool, row))
    return total


def _header_place(rows: Sequence[Sequence[str]], data: Sequence[int]) -> int | None:
    """The first row of words that is followed, past any title's numbers, by the bulk of data."""
    middle = data[len(data) // 2]
    worded = [
        place
        for place, row in enumerate(rows[:middle])
        if sum(map(bool, row)) >= 2 and not any(map(is_value, row))
    ]
    if not worded:
        return None
    width = len(rows[middle])
    fitting = [place for place in worded if len(rows[place]) >= width] or worded
    # A header may come again further down, as where two logs were joined.
    return next(place for place in fitting if rows[place] == rows[fitting[-1]])


def _header(
    lines: Sequence[str], rows: Sequence[list[str]], place: int, separator: str, width: int
) -> list[str]:
    header = rows[place]
    if separator == SPACES and len(header) != width:
        aligned = re.split(r"\s{2,}", lines[place].lstrip("#").strip())
        # The cells under "Date Time" were kept together.
        undated = [name for name in header if name.lower() != "date"]
        header = next((each for each in (aligned, undated) if len(each) == width), header)
    above = rows[place - 1] if place else []
    units = [unit_named(cell.strip("()[]")) for cell in header if cell]
    if len(above) == len(header) and all(above) and sum(map(bool, units)) >= len(units) - 1:
        # A row of units under a row of names.
        return [f"{name} ({unit.strip('()[]')})" for name, unit in zip(above, header, strict=True)]
    return header
