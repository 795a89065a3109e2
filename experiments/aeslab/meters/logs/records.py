"""Lines that name each of their values: JSON, tegrastats, and `Power: 5 W` on a serial port."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

STAMP = re.compile(
    r"^\[?(?P<time>(?:[\w./-]+[ T]){0,3}\d\d?:\d\d:\d\d[\d.,]*(?:Z|[-+][\d:]+)?|\d{10}[\d.]*)"
    r"(?P<mark>\]| +-?>)?:?\s"
)
_JSON = json.JSONDecoder(parse_float=str)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RAIL = re.compile(r" ([A-Z]\w+) (\d+)(?:mW)?(?:/\d+(?:mW)?)+(?!\S)")
_LABELLED = re.compile(
    r"(?<![\w:.])((?:[^\W\d]\w{0,30} ){0,3}[^\W\d]\w{0,30}(?: ?[(\[]\w+[)\]])?) ?[:=]\s*"
    r"((?:[-+]?\d[\d.]*(?:,\d+(?= ?[^\W\d]))?(?:e[-+]?\d+)?|nan|ovf)"
    r"(?: ?[^\W\d]{1,3}\b(?! ?[:=]))?)"
)


def find_records(
    lines: Sequence[str], by_position: bool
) -> tuple[list[str], Callable[[Sequence[str]], list[list[str]]]] | None:
    """The names of the values, and what turns lines into rows of them."""
    for parse in (_json, _rails) if by_position else (_json, _rails, _labelled):
        if 2 * sum(bool(parse(line)) for line in lines) > len(lines):
            break
    else:
        return None

    def fields(line: str) -> dict[str, str]:
        stamp = STAMP.match(line := _COLOUR.sub("", line).replace("\u00a0", " "))
        return {"Line time": stamp["time"], **parse(line)} if stamp else parse(line)

    def split(lines: Sequence[str]) -> list[list[str]]:
        rows = [[record.get(name, "") for name in names] for record in map(fields, lines)]
        # A line that gives nothing must still be counted as left out.
        return [[*row, "?" if line.strip() else ""] for row, line in zip(rows, lines, strict=True)]

    names = list(dict.fromkeys(name for line in lines for name in fields(line)))
    return names, split


def _json(line: str) -> dict[str, str]:
    before, brace, rest = STAMP.sub("", line).partition("{")
    try:
        record = _JSON.raw_decode(brace + rest)[0]
        topic = re.findall(r"\S+/.*[^\s=]", before) or before.split()  # As MQTT clients print it.
        fields = dict(_flatten({"topic": topic[0], **record} if topic else record))
        return {} if re.search(r'[,;|\t]\s*"?$', before) else fields  # That is a table's cell.
    except (ValueError, RecursionError):
        return {}


def _flatten(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flatten(inner, f"{name}.{key}" if name else str(key))
    else:
        yield name, str(value)


def _rails(line: str) -> dict[str, str]:
    """Each has its milliwatts, and then their mean so far."""
    return {rail: f"{now} mW" for rail, now in _RAIL.findall(line)} if "RAM " in line else {}


def _labelled(line: str) -> dict[str, str]:
    line = STAMP.sub("", line)
    fields: dict[str, str] = {}
    for label, value in _LABELLED.findall(line):
        fields[f"{label} {len(fields) + 1}" if label in fields else label] = value
    return {} if re.search(r"\d", _LABELLED.sub("", line)) else fields
