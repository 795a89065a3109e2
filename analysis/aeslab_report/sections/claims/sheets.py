"""The papers' tables, with the user's hosts as further rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from aeslab_report.content import Table
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, rounded, significant
from aeslab_report.sections.claims.counterparts import placement, whose
from aeslab_report.sections.claims.evidence import Measured
from aeslab_report.sections.claims.published import (
    ABDALLAH,
    AKDEMIR,
    DRUCKER,
    PYCRYPTODOME,
    Published,
    select,
)

# For each of the user's hosts, the counterpart of each published figure, or why there is none.
Results = Mapping[str, Mapping[Published, Measured]]

_COLUMN_NAMES = {
    "diffusion": "Plaintext bit",
    "confusion": "Key bit",
    "iv_change": "IV bit",
    "voltage": "V",
    "current": "A",
    "power": "W",
    "power_above_idle": "W above idle",
    "throughput": "MB/s",
    "energy_above_idle": "J/GB above idle",
}


def _by_metric(row: Published) -> str:
    return _COLUMN_NAMES[row.metric]


def _by_outcome(row: Published) -> str:
    name = "NIST" if row.metric.startswith("nist") else "Dieharder"
    return f"{name} {row.metric.rpartition('_')[2]}"


def _by_key(row: Published) -> str:
    return f"{row.direction.capitalize()} {row.key_bits}"


@dataclass(frozen=True)
class Sheet:
    source: str
    key: str
    tables: tuple[str, ...]
    caption: str
    column: Callable[[Published], str]
    label: Callable[[Published], str] | None = attrgetter("implementation")

    def published(self) -> list[Published]:
        return [row for row in select(source=self.source) if row.table in self.tables]


_abdallah = partial(Sheet, ABDALLAH)
_akdemir = partial(Sheet, AKDEMIR, column=_by_key, label=placement)
_drucker = partial(Sheet, DRUCKER)
SHEETS = (
    _abdallah("avalanche", ("Table 1",), "Table 1: bits changed, %.", _by_metric, None),
    _abdallah(
        "batteries",
        ("Table 2",),
        "Table 2: Dieharder's result rows and NIST's tests, by outcome. A profile may run fewer"
        " than the 114 rows.",
        _by_outcome,
        None,
    ),
    _abdallah(
        "speed",
        ("Table 3", "Table 4", "Table 5", "Table 6", "Table 7"),
        "Tables 3 to 7: AES-256-CBC encryption in MB/s, and the speed-up.",
        lambda row: byte_size(row.block_bytes),
    ),
    _abdallah(
        "energy",
        ("Table 8", "Table 9"),
        "Tables 8 and 9: power and energy at 1 KiB. Meters differ in what they cover.",
        _by_metric,
    ),
    _akdemir(
        "cycles-per-byte",
        ("Table 2",),
        "Table 2: CBC in cycles per byte, by key bits. Theirs are TSC ticks with turbo off.",
    ),
    _akdemir("cycles-per-block", ("Table 3",), "Table 3: CBC in cycles per block, by key bits."),
    _akdemir("short", ("text",), "text: cycles per byte at 64 B."),
    _drucker(
        "instructions",
        ("Table 1",),
        "Table 1: instructions for one call, and their ratio.",
        lambda row: f"{row.mode} {byte_size(row.block_bytes)}",
    ),
    _drucker(
        "bounds", ("text",), "text: AES-128 in cycles per byte.", lambda row: row.mode or "Bound"
    ),
    Sheet(
        PYCRYPTODOME,
        "file-job",
        ("text",),
        "text: seconds for a file of 25 MB (CBC) or 554 MB (CTR), and the speed-up. Ours are for"
        " the job with base64 and JSON. Estimated seconds are scaled from the size that was run.",
        lambda row: row.mode,
    ),
)


def as_table(sheet: Sheet, results: Results) -> Table:
    published = sheet.published()
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in published:
        place = (row.host or "Published", sheet.label(row) if sheet.label else "")
        lines.setdefault(place, {})[sheet.column(row)] = row.value
    reasons = []
    for host, own in results.items():
        for row in published:
            if (result := own[row]).missing_because:
                reasons.append((result.missing_because, host))
            else:
                basis = ", ".join(filter(None, (result.status, result.scope)))
                place = (
                    f"{host} ({basis})",
                    result.label and result.label + whose(row, result.subject),
                )
                lines.setdefault(place, {})[sheet.column(row)] = _text(result)
    columns = list(dict.fromkeys(map(sheet.column, published)))
    labels = 2 if sheet.label else 1
    rows, host_above = [], ""
    for (host, label), line in lines.items():
        names = ["" if host == host_above else host, label][:labels]
        rows.append([*names, *(line.get(column, UNKNOWN) for column in columns)])
        host_above = host
    caption = f"{sheet.source}, {sheet.caption} {_coverage(len(published), len(results), reasons)}"
    header, align = [*("Host", "Case")[:labels], *columns], "l" * labels + "r" * len(columns)
    return Table(f"published-{sheet.key}", caption, header, rows, align)


def _coverage(figures: int, hosts: int, reasons: Sequence[tuple[str, str]]) -> str:
    """A reason names its hosts, unless it holds for all."""
    if not reasons:
        return "Every figure has a counterpart."
    share = "All" if len(reasons) == figures * hosts else "Some"
    placed = (
        reason if len(set(own)) == hosts else f"{reason} ({listed(own, 2)})"
        for reason, own in group_pairs(reasons).items()
    )
    return f"{share} counterparts are missing: {listed(placed, limit=5)}."


def _text(result: Measured) -> str:
    value = result.interval.value
    if not result.exact:
        return rounded(*result.interval)
    return f"{value:,.0f}" if float(value).is_integer() else significant(value)
