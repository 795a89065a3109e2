"""The figures that the four papers print."""

import csv
import functools
from dataclasses import dataclass
from importlib import resources

import msgspec

ABDALLAH = "AbdAllah et al. 2020"
AKDEMIR = "Akdemir et al. 2010"
DRUCKER = "Drucker et al. 2018"
PYCRYPTODOME = "PyCryptodome study 2020"
_NUMBERS = ("key_bits", "block_bytes", "threads")


@dataclass(frozen=True)
class Published:
    """A row of published.csv. `value` keeps its printed digits; a number not stated is 0."""

    source: str
    table: str
    host: str
    metric: str
    implementation: str
    mode: str
    direction: str
    key_bits: int
    block_bytes: int
    threads: int
    value: str
    unit: str
    note: str

    @property
    def cores(self) -> int:
        """Akdemir et al. ran twelve threads on their six cores."""
        return min(self.threads, 6)


@functools.cache
def all_published() -> tuple[Published, ...]:
    text = resources.files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    rows = csv.DictReader(text.splitlines())
    filled = [row | {name: row[name] or "0" for name in _NUMBERS} for row in rows]
    return msgspec.convert(filled, tuple[Published, ...], strict=False)


def select(**fields: object) -> list[Published]:
    return [row for row in all_published() if fields.items() <= vars(row).items()]
