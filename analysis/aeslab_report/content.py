"""The content model, from which every output format is rendered.

Every string here is plain text, never markup: renderers escape it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from matplotlib.figure import Figure as Canvas

from aeslab_report.facts import EnergyCost, Exclusion, JobTiming, LeakTest, Tested, Timing

Status = Literal["good", "neutral", "doubtful", "bad"]
Topic = Literal[
    "own", "choice", "speed", "energy", "structure", "randomness", "diffusion", "leakage", "claims"
]
Fit = Callable[[str], str]
# The web page has all three. What is only there repeats another exhibit, or fills pages.
Place = Literal["paper", "appendix", "web"]


class Block:
    """A piece of the report. The templates tell blocks apart by the name of their class."""

    def as_data(self, fit: Fit) -> dict[str, Any]:
        """Its fields for the templates. A block that may hold users' text passes it to `fit`."""
        return dict(vars(self))


@dataclass(frozen=True)
class Prose(Block):
    text: str

    def as_data(self, fit: Fit) -> dict[str, Any]:
        return {"text": fit(self.text)}


class Heading(Prose):
    """A division within a section."""


class Paragraph(Prose):
    """Running text."""


class Method(Prose):
    """How the section's numbers were obtained, in a few lines."""


class Caution(Prose):
    """Something that limits what the numbers mean: an estimate, emulation, a gap."""


@dataclass(frozen=True)
class Exhibit(Block):
    """A numbered block with files of its own, named by `key`. The caption states the finding."""

    key: str
    caption: str
    place: Place = field(default="appendix", kw_only=True)

    @property
    def anchor(self) -> str:
        return f"{type(self).__name__.lower()}-{self.key}"

    def as_data(self, fit: Fit) -> dict[str, Any]:
        names = {"key": self.key, "anchor": self.anchor, "place": self.place}
        return {**names, "caption": fit(self.caption)}


@dataclass(frozen=True)
class Table(Exhibit):
    """Cells are already formatted. `align` has one letter for each column, l or r."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str

    def __post_init__(self) -> None:
        if {len(self.align), *map(len, self.rows)} != {len(self.header)}:
            raise ValueError(f"the header, alignment and rows of table {self.key} differ in length")

    def as_data(self, fit: Fit) -> dict[str, Any]:
        header, *rows = ([fit(str(cell)) for cell in row] for row in (self.header, *self.rows))
        return {**super().as_data(fit), "header": header, "rows": rows, "align": self.align}


@dataclass(frozen=True)
class Figure(Exhibit):
    """`draw` fills a canvas that is as wide as the page's text and has constrained layout."""

    draw: Callable[[Canvas], None]
    height_inches: float = 2.6


@dataclass(frozen=True)
class Answer:
    """What the paper says of one question, in plain sentences, for all hosts together.

    `opening` has the paragraphs that start its chapter. Subjects may stand by their own names,
    which the paper spells out. `tables` are for an answer that belongs to no one section.
    """

    opening: Sequence[str] = ()
    abstract: str = ""
    conclusion: str = ""
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Finding:
    """One host's result for the terminal and summary.json, and the facts that the advice needs.

    `verdict` is a word or a figure for a table cell: "pass", "4.1×", "estimate". The sentence
    stands alone, does not name the host, and says so if it rests on an estimate.

    One of many findings about single subjects names its `subject`. Those that have the same
    `brief` are joined: it is the sentence for them all, with {} for their names.
    """

    host: str
    topic: Topic
    label: str
    status: Status
    verdict: str
    sentence: str
    rules_out: tuple[Exclusion, ...] = ()
    timings: tuple[Timing, ...] = ()
    energy_costs: tuple[EnergyCost, ...] = ()
    leak_tests: tuple[LeakTest, ...] = ()
    job_timings: tuple[JobTiming, ...] = ()
    subject: str = ""
    brief: str = ""
    tested: tuple[Tested, ...] = ()
