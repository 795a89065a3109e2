"""What `aeslab nist` prints and writes."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TextIO

import msgspec

from aeslab.errors import InputError
from aeslab.nist import Parameters
from aeslab.nist.assess import Agreement
from aeslab.nist.battery import PValues
from aeslab_report.phrasing import counted, p_value
from aeslab_report.verdicts import nist_stars as stars
from aeslab_report.verdicts.nist import JudgedRow, Judgement, Verdict, controls_hold, overall
from aeslab_runs.nist import EXCURSION_TESTS, ROWS, TESTS, RowTally, columns_of

STDOUT_NAMES = (Path("-"), Path("/dev/stdout"))
_MOST_ROWS_LISTED = 10
_TABLE_LINE = "{:<24} {:>4}  {:>15}  {:>16}  {:>7}  {}"


@contextmanager
def output_file(path: Path) -> Iterator[TextIO]:
    """Appears whole or not at all. A pipe or device is written directly."""
    if path in STDOUT_NAMES:
        yield sys.stdout
        return
    direct = path.exists() and not path.is_file()
    target = Path(os.path.realpath(path))
    draft = path if direct else target.with_name(f".aeslab-{os.urandom(6).hex()}")
    try:
        file = draft.open("w", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        with file:
            yield file
        if not direct:
            draft.replace(target)
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


class PValueWriter:
    """As in sts-2.1.2, an excursion test with too few cycles is 0.000000. No true p-value is."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._sequence = 0
        file.write("sequence,test,subtest,p_value\n")

    def add(self, values: PValues) -> None:
        for line in values.tolist():
            self._file.writelines(
                f"{self._sequence},{row.test},{row.subtest},{_printed(value)}\n"
                for row, value in zip(ROWS, line, strict=True)
                if not math.isnan(value) or row.test in EXCURSION_TESTS
            )
            self._sequence += 1


def _printed(value: float) -> str:
    # A seventh decimal keeps our rounding from adding to the reference's in a comparison.
    return "0.000000" if math.isnan(value) else f"{value:.3e}" if value < 1e-6 else f"{value:.7f}"


@dataclass(frozen=True)
class Result:
    source: str
    seed: int | None
    data_format: str
    engine: str
    parameters: Parameters
    sequences: int
    judgement: Judgement
    controls: Mapping[str, Verdict]
    agreement: Agreement | None

    @property
    def verdict(self) -> Verdict:
        trusted = controls_hold(self.controls["good control"], self.controls["bad control"])
        return self.judgement.verdict if trusted else "inconclusive"

    @property
    def _tallies(self) -> list[RowTally]:
        return [row.tally for row in self.judgement.rows]

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "source": self.source,
            "seed": self.seed,
            "format": self.data_format,
            "engine": self.engine,
            "parameters": msgspec.to_builtins(self.parameters),
            "sequences": self.sequences,
            "starred_rows": sum(map(stars.is_starred, self._tallies)),
            "expected_starred_rows": stars.expected_stars(self._tallies),
            "not_applicable": self.parameters.not_applicable(),
            "controls": dict(self.controls),
            "cross_check": asdict(self.agreement) if self.agreement else None,
            "rows": [stars.row_record(row) for row in self.judgement.rows],
        }

    def as_lines(self) -> Iterator[str]:
        origin = f"read as {self.data_format}" if self.seed is None else f"seed {self.seed}"
        yield f"NIST SP 800-22 on {stars.printable(self.source)} ({origin})"
        size = f"{counted(self.sequences, 'sequence')} of {self.parameters.bits:,} bits"
        yield f"{size}, engine: {self.engine}"
        yield ""
        header = ("test", "rows", "fewest passing", "least uniformity", "starred", "outcome")
        yield _TABLE_LINE.format(*header)
        for test in TESTS:
            yield self._test_line(test, self.judgement.rows[columns_of(test)])
        yield ""
        if self.judgement.verdict != "fail" or any(row.retest for row in self.judgement.rows):
            flagged = self.judgement.rows_with("suspect", "cleared", "fail")
            yield from map(self._suspect_line, flagged[:_MOST_ROWS_LISTED])
            if len(flagged) > _MOST_ROWS_LISTED:
                yield f"and {len(flagged) - _MOST_ROWS_LISTED} more, which --json lists"
        starred = sum(map(stars.is_starred, self._tallies))
        yield f"starred rows: {starred}; chance predicts {stars.expected_stars(self._tallies):.2f}"
        good, bad = self.controls["good control"], self.controls["bad control"]
        yield f"controls: known-good stream {good}, ECB of repeated text {bad} (it must fail)"
        if agreement := self.agreement:
            yield (
                f"cross-check: {agreement.differing:,} of {agreement.compared:,} p-values differ"
                f" from aeslab's by over 1e-6; at most by {agreement.largest_difference:.1e}"
            )
        yield f"verdict: {self.verdict}"

    def _test_line(self, test: str, rows: Sequence[JudgedRow]) -> str:
        tallies = [row.tally for row in rows if row.tally.sequences]
        if not tallies:
            reason = self.parameters.not_applicable().get(test, "no sequence has enough cycles")
            return _TABLE_LINE.format(test, "-", "-", "-", "-", f"not applicable: {reason}")
        return _TABLE_LINE.format(
            test,
            len(tallies),
            stars.passing(max(tallies, key=lambda tally: tally.failures)),
            _plain(min(map(stars.uniformity, tallies))),
            sum(map(stars.is_starred, tallies)),
            overall(row.outcome for row in rows),
        )

    def _suspect_line(self, row: JudgedRow) -> str:
        first = f"{row.tally.row} was suspect: {_evidence(row.tally, row.chance)}"
        if row.retest is None:
            return f"{first}; not retested, for lack of {self.sequences:,} more sequences"
        return f"{first}; on fresh data {_evidence(row.retest, row.retest_chance)}: {row.outcome}"


def _evidence(tally: RowTally, chance: float) -> str:
    return f"{stars.passing(tally)} passed, chance {_plain(chance)}"


def _plain(value: float) -> str:
    """ASCII, for terminals and logs in any encoding."""
    return p_value(value).replace("−", "-").replace("–", "-")
