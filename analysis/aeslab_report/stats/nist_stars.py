"""NIST's own reading of a row, by proportion and uniformity, and its finalAnalysisReport.txt.

Stars are shown beside the number that chance predicts. They decide nothing.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from scipy import special

from aeslab_report.stats.evidence import known
from aeslab_report.stats.nist import JudgedRow
from aeslab_runs.nist import ALPHA, RowTally, columns_of

UNIFORMITY_LEVEL = 1e-4
_MIN_UNIFORMITY_SEQUENCES = 10
_RULE = "-" * 78
_FOOTER_RULE = " ".join("-" * 41)


def pass_bounds(sequences: int) -> tuple[int, int]:
    """The fewest and most passes without a star, truncated as in sts-2.1.2 but never to none."""
    half_width = 3 * math.sqrt(ALPHA * (1 - ALPHA) / sequences)
    low, high = (int(sequences * (1 - ALPHA + side * half_width)) for side in (-1, 1))
    return max(low, 1), min(high, sequences)


def uniformity(tally: RowTally) -> float:
    """The chi-square test over ten bins; NaN for fewer than ten sequences."""
    if tally.sequences < _MIN_UNIFORMITY_SEQUENCES:
        return math.nan
    expected = tally.sequences / 10
    statistic = sum((count - expected) ** 2 for count in tally.tenths()) / expected
    return float(special.chdtrc(9, statistic))


def is_starred(tally: RowTally) -> bool:
    return _proportion_starred(tally) or uniformity(tally) < UNIFORMITY_LEVEL


def expected_stars(tallies: Iterable[RowTally]) -> float:
    """The mean number of starred rows, were the p-values exactly uniform."""
    return sum(_chance_of_star(tally.sequences) for tally in tallies if tally.sequences)


def passing(tally: RowTally) -> str:
    return f"{tally.sequences - tally.failures}/{tally.sequences}"


def row_record(row: JudgedRow) -> dict[str, Any]:
    """A row for a table or JSON, with None for what is unknown."""
    tally, retest = row.tally, row.retest
    return {
        **tally.row._asdict(),
        "sequences": tally.sequences,
        "passed": tally.sequences - tally.failures,
        "uniformity_p": known(uniformity(tally)),
        "smallest_p": tally.smallest_p if tally.sequences else None,
        "starred": is_starred(tally),
        "chance": known(row.chance),
        "retest_sequences": retest.sequences if retest else None,
        "retest_passed": retest.sequences - retest.failures if retest else None,
        "retest_chance": known(row.retest_chance),
        "outcome": row.outcome,
        "combined_chance": known(row.combined_chance),
    }


def printable(name: str) -> str:
    """A user's name for a source, on one line."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def final_analysis_report(generator: str, tallies: Sequence[RowTally]) -> str:
    """The layout of sts-2.1.2's report. `tallies` has all 188 rows."""
    sequences = tallies[0].sequences
    walks = tallies[columns_of("RandomExcursionsVariant")][0].sequences
    excursion_rate = "The minimum pass rate for the random excursion (variant) test"
    if walks:
        excursion_rate += f"\nis approximately = {pass_bounds(walks)[0]}"
        excursion_rate += f" for a sample size = {walks} binary sequences."
    else:
        excursion_rate += " is undefined."
    lines = [
        _RULE,
        "RESULTS FOR THE UNIFORMITY OF P-VALUES AND THE PROPORTION OF PASSING SEQUENCES",
        _RULE,
        f"   generator is <{printable(generator)}>",
        _RULE,
        " C1  C2  C3  C4  C5  C6  C7  C8  C9 C10  P-VALUE  PROPORTION  STATISTICAL TEST",
        _RULE,
        *map(_report_line, tallies),
        "",
        "",
        _FOOTER_RULE,
        "The minimum pass rate for each statistical test with the exception of the",
        f"random excursion (variant) test is approximately = {pass_bounds(sequences)[0]} for a",
        f"sample size = {sequences} binary sequences.",
        "",
        excursion_rate,
        _FOOTER_RULE,
    ]
    return "\n".join(lines) + "\n"


def _report_line(tally: RowTally) -> str:
    counts = "".join(f"{count:3d} " for count in tally.tenths())
    evenness = uniformity(tally)
    spread = "    ----    "
    if not math.isnan(evenness):
        spread = f" {evenness:8.6f} {_mark(evenness < UNIFORMITY_LEVEL)} "
    proportion = " ------     "
    if tally.sequences:
        passed = tally.sequences - tally.failures
        proportion = f"{passed:4d}/{tally.sequences:<4d} {_mark(_proportion_starred(tally))}  "
    return counts + spread + proportion + tally.row.test


def _mark(starred: bool) -> str:
    return "*" if starred else " "


def _proportion_starred(tally: RowTally) -> bool:
    if not tally.sequences:
        return False
    low, high = pass_bounds(tally.sequences)
    return not low <= tally.sequences - tally.failures <= high


def _chance_of_star(sequences: int) -> float:
    low, high = pass_bounds(sequences)
    within = special.bdtr(high, sequences, 1 - ALPHA) - special.bdtr(low - 1, sequences, 1 - ALPHA)
    uneven = UNIFORMITY_LEVEL if sequences >= _MIN_UNIFORMITY_SEQUENCES else 0
    return float(1 - within * (1 - uneven))
