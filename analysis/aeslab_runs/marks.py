"""The form in which a run keeps what shows that a battery's source repeats itself."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self


class Marks(NamedTuple):
    """Of one unit of a battery. Offsets count from the unit's first byte.

    The 16 bytes at `first_byte` came again at `again_byte`; both are -1 if none did. `marks` is a
    sample of the unit's 16-byte strings, in hex, that another unit with the same data would share.
    """

    unit: str
    first_byte: int
    again_byte: int
    marks: str

    @classmethod
    def from_cells(cls, cells: Mapping[Any, Any]) -> Self:
        return cls(*(cells[name] for name in cls._fields))


MARKS_COLUMNS: Mapping[str, Any] = Marks.__annotations__


def find_repeat(units: Iterable[Marks]) -> str:
    """Where data came twice, in words; empty if nowhere."""
    owners: dict[str, str] = {}
    for each in units:
        if each.again_byte >= 0:
            places = f"byte {each.first_byte:,} comes again at byte {each.again_byte:,}"
            return f"in {each.unit}, the data at {places}"
        for mark in each.marks.split():
            if owners.setdefault(mark, each.unit) != each.unit:
                return f"{owners[mark]} and {each.unit} hold some of the same data"
    return ""
