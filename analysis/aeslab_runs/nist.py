"""The rows of NIST SP 800-22, and the forms in which a run keeps their p-values."""

import itertools
import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

# Each test under its name in sts-2.1.2, with its number of p-values, in the report's order.
TESTS = {
    "Frequency": 1,
    "BlockFrequency": 1,
    "CumulativeSums": 2,
    "Runs": 1,
    "LongestRun": 1,
    "Rank": 1,
    "FFT": 1,
    "NonOverlappingTemplate": 148,
    "OverlappingTemplate": 1,
    "Universal": 1,
    "ApproximateEntropy": 1,
    "RandomExcursions": 8,
    "RandomExcursionsVariant": 18,
    "Serial": 2,
    "LinearComplexity": 1,
}
EXCURSION_TESTS = ("RandomExcursions", "RandomExcursionsVariant")
ALPHA = 0.01
FIRST, RETEST = "first", "retest"
# Where each bin of p-values starts: decades up to ALPHA, then hundredths. The last includes 1.
BIN_STARTS = (0.0, 1e-6, 1e-5, 1e-4, 1e-3, *(step / 100 for step in range(1, 100)))
_TENTH_EDGES = (*(BIN_STARTS.index(step / 10) for step in range(10)), len(BIN_STARTS))


class Row(NamedTuple):
    test: str
    subtest: int

    def __str__(self) -> str:
        return self.test if TESTS[self.test] == 1 else f"{self.test} {self.subtest}"


ROWS = tuple(Row(test, subtest) for test, count in TESTS.items() for subtest in range(count))


def columns_of(test: str) -> slice:
    """Where a test's rows lie in ROWS."""
    first = ROWS.index(Row(test, 0))
    return slice(first, first + TESTS[test])


class Extremes(NamedTuple):
    """The worst of each statistic over `rows` rows of one test: all that a verdict needs.

    `most_failures` counts p-values under ALPHA. `largest_gap` is the distance between their
    distribution and the uniform one. No `sequences` means that the test did not apply.
    """

    test: str
    rows: int
    sequences: int
    most_failures: int
    largest_gap: float
    smallest_p: float


class Totals(NamedTuple):
    """Over all of a sample. Of `pairs` of neighbouring bits in a sequence, `changes` differ."""

    bits: int = 0
    ones: int = 0
    pairs: int = 0
    changes: int = 0

    def joined(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, self, other))


TOTALS_COLUMNS: Mapping[str, Any] = Totals.__annotations__
EXTREMES_COLUMNS: Mapping[str, Any] = Extremes.__annotations__
TALLY_COLUMNS: Mapping[str, Any] = {"test": str, "subtest": int, "smallest_p": float, "bins": str}


class RowTally(NamedTuple):
    """One row's p-values over any number of sequences, counted in the bins of BIN_STARTS."""

    row: Row
    smallest_p: float
    bins: tuple[int, ...]

    @classmethod
    def from_cells(cls, cells: Mapping[Any, Any]) -> Self:
        row = Row(cells["test"], cells["subtest"])
        return cls(row, cells["smallest_p"], tuple(map(int, cells["bins"].split())))

    def cells(self) -> dict[str, Any]:
        """The values for TALLY_COLUMNS."""
        bins = " ".join(map(str, self.bins))
        return {**self.row._asdict(), "smallest_p": self.smallest_p, "bins": bins}

    @classmethod
    def empty(cls, row: Row) -> Self:
        return cls(row, 1.0, (0,) * len(BIN_STARTS))

    def joined(self, other: "RowTally") -> "RowTally":
        bins = tuple(map(operator.add, self.bins, other.bins))
        return RowTally(self.row, min(self.smallest_p, other.smallest_p), bins)

    @property
    def sequences(self) -> int:
        return sum(self.bins)

    @property
    def failures(self) -> int:
        return sum(self.bins[: BIN_STARTS.index(ALPHA)])

    def tenths(self) -> list[int]:
        return [sum(self.bins[low:high]) for low, high in itertools.pairwise(_TENTH_EDGES)]

    def extremes(self) -> Extremes:
        sequences = self.sequences
        below = zip(itertools.accumulate(self.bins), BIN_STARTS[1:], strict=False)
        gap = max(abs(count / sequences - edge) for count, edge in below) if sequences else 0.0
        return Extremes(self.row.test, 1, sequences, self.failures, round(gap, 6), self.smallest_p)


def extremes_by_test(tallies: Iterable[RowTally]) -> list[Extremes]:
    """One short record for each test that applied. All rows of a test see the same sequences."""
    applied = (tally.extremes() for tally in tallies if tally.sequences)
    groups = (list(rows) for _, rows in itertools.groupby(applied, lambda each: each.test))
    return [
        Extremes(
            rows[0].test,
            len(rows),
            rows[0].sequences,
            max(each.most_failures for each in rows),
            max(each.largest_gap for each in rows),
            min(each.smallest_p for each in rows),
        )
        for rows in groups
    ]
