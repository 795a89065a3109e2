"""How the user asks for input to be read, and how it was read."""

from dataclasses import dataclass
from typing import Literal

from aeslab.sources.stream import Stream

Format = Literal["auto", "binary", "bits", "hex", "decimal"]


@dataclass(frozen=True)
class ReadOptions:
    format: Format = "auto"
    word_bits: int | None = None
    dtype: str | None = None
    """Of an array that has no header, as NumPy's `tofile` writes it."""
    byte_order: Literal["big", "little"] = "big"
    """In which a number of 16, 32 or 64 bits is handed to the battery."""


@dataclass(frozen=True)
class Reading:
    format: str = "binary"
    """A `Format` other than `auto`, or `array`."""
    description: str = "binary"
    """Completes "read as". Two readings of the same bytes differ in it."""
    is_unpacked: bool = False
    """The decoded stream has one bit in each byte, its lowest."""
    doubt: str = ""
    """Why this may not be what the user meant. It follows the source's name."""

    @property
    def is_plain(self) -> bool:
        """Raw bytes or bare digits, of which the format's name says all."""
        return self.description == self.format


Decoded = tuple[Reading, Stream]
