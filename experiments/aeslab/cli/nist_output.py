"""What `aeslab nist` prints and writes."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from aeslab.batteries.base import SUBJECT, Observed
from aeslab.batteries.nist.battery import FIRST, MARKS, SAMPLES, TALLIES, TOTALS, Nist, NistSettings
from aeslab.batteries.nist.tester import Agreement, PValues
from aeslab.cli.battery import pooled_lines
from aeslab.errors import InputError
from aeslab.machine.sysfs import PROC
from aeslab.sources import Source
from aeslab.sources.scratch import naming
from aeslab_report.phrasing import counted, p_value
from aeslab_report.stats import nist_stars as stars
from aeslab_report.stats.nist import JudgedRow, Judgement, controls_hold, overall
from aeslab_report.stats.nist_samples import joined_tallies, judge_stored
from aeslab_runs import Table
from aeslab_runs.files import atomic_file
from aeslab_runs.nist import EXCURSION_TESTS, ROWS, TESTS, RowTally, columns_of

# What the command shows, beyond what a run stores. --report includes the tests that do not apply.
DETAILS = Table(
    "nist_details", dict.fromkeys(("subject", "role", "sample", "format", "worst_row"), str)
)
UNJUDGED = Table("nist_unjudged_tallies", TALLIES.columns)

Write = Callable[[str], object]

_MAX_ROWS_LISTED = 10
_TABLE_LINE = "{:<24} {:>4}  {:>15}  {:>16}  {:>7}  {}"


def is_stdout(path: Path | None) -> bool:
    """Also under another name, such as /dev/fd/1."""
    with suppress(OSError):
        if path and path.is_symlink() and os.path.samestat(path.stat(), os.fstat(1)):
            return True
    return path in (Path("-"), Path("/dev/stdout"))


@contextmanager
def output_file(path: Path) -> Iterator[Write]:
    """Appears whole or not at all. A pipe, a device or an open descriptor is appended to."""
    if is_stdout(path):
        yield sys.stdout.write
        return
    is_open = path == Path("/dev/stderr") or path.parent.resolve() == (PROC / "self/fd").resolve()
    direct = is_open or (path.exists() and not path.is_file())
    target = path if direct else Path(os.path.realpath(path))
    opener: Any = open if direct else atomic_file
    with naming(path), ExitStack() as stack:
        try:
            file = stack.enter_context(
                opener(target, "a", encoding="utf-8", errors="backslashreplace")
            )
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error

        def write(text: str) -> None:
            # Named at once, or the error would take the name of another file that is open.
            with naming(path):
                file.write(text)

        yield write


class PValueWriter:
    """As in sts-2.1.2, an excursion test with too few cycles is 0.000000. No true p-value is."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._sequence = 0
        write("sequence,test,subtest,p_value\n")

    def add(self, values: PValues) -> None:
        for line in values.tolist():
            rows = (
                f"{self._sequence},{row.test},{row.subtest},{_printed(value)}\n"
                for row, value in zip(ROWS, line, strict=True)
                if not math.isnan(value) or row.test in EXCURSION_TESTS
            )
            self._write("".join(rows))
            self._sequence += 1


def _printed(value: float) -> str:
    # A seventh decimal keeps our rounding from adding to the reference's in a comparison.
    return "0.000000" if math.isnan(value) else f"{value:.3e}" if value < 1e-6 else f"{value:.7f}"


def _of_role(rows: list[dict[str, Any]], role: str) -> list[dict[str, Any]]:
    return [row for row in rows if row["role"] == role]


def judge_role(observed: Observed, role: str) -> Judgement:
    samples, *rows = (_of_role(observed(each), role) for each in (SAMPLES, TALLIES, TOTALS, MARKS))
    return judge_stored(samples[0]["bits"], *rows)


class Result:
    def __init__(
        self, source: Source, seed: int | None, settings: NistSettings, observed: Observed
    ):
        self.source, self.reading = source.name, source.reading
        self.seed, self.settings, self._observed = seed, settings, observed
        self.judgement = judge_role(observed, SUBJECT)
        self._tallies = [row.tally for row in self.judgement.rows]
        self.controls = {role: judge_role(observed, role).verdict for role in Nist.control_roles}
        trusted = controls_hold(*self.controls.values())
        self.verdict = self.judgement.verdict if trusted else "inconclusive"
        pairs = zip(observed(SAMPLES), observed(DETAILS), strict=True)
        own = [sample | details for sample, details in pairs if sample["role"] == SUBJECT]
        self.data_format, self.engine = own[0]["format"], own[0]["engine"]
        compared, differing = (sum(each[key] for each in own) for key in ("compared", "differing"))
        worst = max(own, key=lambda each: each["largest_difference"])
        agreement = Agreement(compared, differing, worst["largest_difference"], worst["worst_row"])
        self.agreement = agreement if settings.assess else None

    def final_report(self) -> str:
        rows = _of_role(self._observed(TALLIES) + self._observed(UNJUDGED), SUBJECT)
        # For raw bytes and plain digits it stays, to the letter, what sts-2.1.2 writes.
        note = "" if self.reading.is_plain else f" (read as {self.reading.description})"
        return stars.final_analysis_report(self.source + note, joined_tallies(rows, FIRST))

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "source": self.source,
            "seed": self.seed,
            "format": self.data_format,
            "read_as": self.reading.description,
            "input_doubt": self.reading.doubt or None,
            "engine": self.engine,
            "parameters": msgspec.to_builtins(self.settings.parameters),
            "sequences": self.settings.sequences,
            "starred_rows": sum(map(stars.is_starred, self._tallies)),
            "expected_starred_rows": stars.expected_stars(self._tallies),
            "not_applicable": self.settings.parameters.not_applicable(),
            "controls": self.controls,
            "cross_check": asdict(self.agreement) if self.agreement else None,
            "pooled": [check.record() for check in self.judgement.pooled],
            "rows": [stars.row_record(row) for row in self.judgement.rows],
        }

    def as_lines(self) -> Iterator[str]:
        origin = f"read as {self.reading.description}" if self.seed is None else f"seed {self.seed}"
        yield f"NIST SP 800-22 on {stars.printable(self.source)} ({origin})"
        sequences = counted(self.settings.sequences, "sequence")
        yield f"{sequences} of {self.settings.parameters.bits:,} bits, engine: {self.engine}"
        yield ""
        header = ("test", "rows", "fewest passing", "least uniformity", "starred", "outcome")
        yield _TABLE_LINE.format(*header)
        for test in TESTS:
            yield self._test_line(test, self.judgement.rows[columns_of(test)])
        yield ""
        if self.judgement.verdict != "fail" or any(row.retest for row in self.judgement.rows):
            flagged = self.judgement.rows_with("suspect", "cleared", "fail")
            yield from map(self._suspect_line, flagged[:_MAX_ROWS_LISTED])
            if len(flagged) > _MAX_ROWS_LISTED:
                yield f"and {len(flagged) - _MAX_ROWS_LISTED} more, which --json lists"
        yield from pooled_lines(check.record() for check in self.judgement.pooled)
        starred = sum(map(stars.is_starred, self._tallies))
        yield f"starred rows: {starred}; chance predicts {stars.expected_stars(self._tallies):.2f}"
        good, bad = self.controls.values()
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
            reason = self.settings.parameters.not_applicable().get(
                test, "no sequence has enough cycles"
            )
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
        if row.retest_chance < row.chance:
            first = f"{row.tally.row}: {_evidence(row.tally, row.chance)}"
        if not self.settings.retest:
            return f"{first}; not retested, since the profile turns retests off"
        if row.retest is None:
            return f"{first}; not retested, for lack of {self.settings.sequences:,} more sequences"
        return f"{first}; on fresh data {_evidence(row.retest, row.retest_chance)}: {row.outcome}"


def _evidence(tally: RowTally, chance: float) -> str:
    return f"{stars.passing(tally)} passed, chance {_plain(chance)}"


def _plain(value: float) -> str:
    """ASCII, for terminals and logs in any encoding."""
    return p_value(value).replace("−", "-").replace("–", "-")
