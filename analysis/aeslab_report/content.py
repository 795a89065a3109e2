"""The content model, from which every output format is rendered.

Every string here is plain text, never markup: renderers escape it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from matplotlib.figure import Figure as Canvas

Status = Literal["good", "neutral", "doubtful", "bad"]
Topic = Literal["choice", "speed", "energy", "randomness", "diffusion", "leakage", "claims"]


@dataclass(frozen=True)
class Heading:
    """A division within a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Method:
    """How the section's numbers were obtained, in a few lines."""

    text: str


@dataclass(frozen=True)
class Caution:
    """Something that limits what the numbers mean: an estimate, emulation, a gap."""

    text: str


@dataclass(frozen=True)
class Table:
    """`key` names its files. The caption states the finding. Cells are already formatted.

    `align` has one letter for each column, l or r. Long tables belong in the `appendix`.
    """

    key: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    appendix: bool = False


@dataclass(frozen=True)
class Figure:
    """`draw` fills a canvas that is as wide as the page's text and has constrained layout."""

    key: str
    caption: str
    draw: Callable[[Canvas], None]
    height_inches: float = 2.6
    appendix: bool = False


Block = Heading | Paragraph | Method | Caution | Table | Figure


@dataclass(frozen=True)
class Finding:
    """One answer for page one, the terminal and summary.json.

    `verdict` is a word or a figure for a table cell: "pass", "4.1×", "estimate". The sentence
    stands alone, does not name the host, and says so if it rests on an estimate.
    """

    host: str
    topic: Topic
    label: str
    status: Status
    verdict: str
    sentence: str
