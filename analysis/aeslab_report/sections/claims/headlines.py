"""The papers' headline claims, each with the rule that judges it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import median
from typing import Any

from aeslab_report.names import implementation_of
from aeslab_report.phrasing import significant
from aeslab_report.sections.claims import published as papers
from aeslab_report.sections.claims.counterparts import battery, counterpart, cycles_row, quotient
from aeslab_report.sections.claims.evidence import (
    NOT_MEASURABLE,
    NOT_RUN,
    Evidence,
    Measured,
    NoResultError,
)
from aeslab_report.sections.claims.published import Published, select
from aeslab_report.sections.dieharder import ALL_ROWS

REPRODUCED, DIFFERS = "reproduced", "differs"
VERDICTS = (REPRODUCED, DIFFERS, NOT_MEASURABLE, NOT_RUN)
# Relative tolerances.
LOOSE, TIGHT = 0.25, 0.10
# Two standard deviations of one trial on 1 KiB: the paper gives no trial count.
AVALANCHE_POINTS = 1.1
ENERGY_POINTS = 5


@dataclass(frozen=True)
class Claim:
    """Reproduced if the value is from `least` to `most` or, for a `battery`, if it passes."""

    source: str
    text: str
    published: float
    unit: str
    least: float
    most: float
    measure: Callable[[Evidence], Measured]
    battery: str = ""

    @property
    def rule(self) -> str:
        if self.battery:
            return "the battery passes"
        return f"{significant(self.least)} to {significant(self.most)}"

    def judge(self, evidence: Evidence) -> dict[str, Any]:
        """A row of the table `claims`."""
        try:
            result = self.measure(evidence)
            if math.isnan(result.interval.value):
                raise NoResultError("the measurement gave no usable value", NOT_RUN)
            verdict, reason = self._by_battery(evidence) if self.battery else self._by_range(result)
        except NoResultError as error:
            result, verdict, reason = Measured.missing(error), error.verdict, str(error)
        return {
            "host": evidence.host.name,
            "source": self.source,
            "claim": self.text,
            "published": self.published,
            "unit": self.unit,
            "rule": self.rule,
            "subject": result.subject,
            **result.interval.columns("value"),
            "verdict": verdict,
            "reason": reason,
        }

    def _by_battery(self, evidence: Evidence) -> tuple[str, str]:
        result = battery(evidence, self.battery)
        verdict = result["verdict"]
        if self.battery == "dieharder" and verdict == "pass" and result["rows"] < ALL_ROWS:
            return NOT_RUN, f"only {result['rows']} of {ALL_ROWS} rows were run, and they pass"
        outcome = {"pass": REPRODUCED, "inconclusive": NOT_RUN}.get(verdict, DIFFERS)
        return outcome, f"the battery's verdict is {verdict}"

    def _by_range(self, result: Measured) -> tuple[str, str]:
        value, low, high = result.interval
        is_unsure = low < self.least < high or low < self.most < high
        doubt = ", but the interval crosses the limit" if is_unsure else ""
        if result.flags:
            doubt += f"; flagged: {result.flags.replace(' ', ', ')}"
        if self.least <= value <= self.most:
            return REPRODUCED, f"within {self.rule}{doubt}"
        return DIFFERS, f"{'below' if value < self.least else 'above'} {self.rule}{doubt}"


def _within(text: str, row: Published, margin: float) -> Claim:
    value = float(row.value)
    measure = partial(counterpart, row=row)
    return Claim(row.source, text, value, row.unit, value - margin, value + margin, measure)


def _roughly(text: str, row: Published) -> Claim:
    if row.unit == "x":
        return _ratio(row.source, text, float(row.value), LOOSE, partial(counterpart, row=row))
    return _within(text, row, LOOSE * float(row.value))


def _ratio(
    source: str, text: str, value: float, share: float, measure: Callable[[Evidence], Measured]
) -> Claim:
    """At least half of the published effect must remain, so that 1× never reproduces a ratio."""
    least = max(value * (1 - share), (1 + value) / 2)
    return Claim(source, text, value, "×", least, value * (1 + share), measure)


def _abdallah() -> Iterator[Claim]:
    flipped = {"diffusion": "plaintext", "confusion": "key", "iv_change": "IV"}
    for metric, part in flipped.items():
        text = f"One {part} bit changes half the ciphertext"
        yield _within(text, select(metric=metric)[0], AVALANCHE_POINTS)
    for name, title, metric in (
        ("dieharder", "Dieharder", "dieharder_pass"),
        ("nist", "NIST SP 800-22", "nist_sts_pass"),
    ):
        claim = _within(f"The ciphertext passes {title}", select(metric=metric)[0], 0)
        yield replace(claim, battery=name)
    yield _roughly("Best speed-up from AES instructions", select(metric="speedup_max")[0])
    at_1_kib = select(source=papers.ABDALLAH, metric="speedup", block_bytes=1024)
    ratios = sorted(float(row.value) for row in at_1_kib)
    text = "Speed-up at 1 KiB (median and range of five hosts)"
    measure = partial(counterpart, row=at_1_kib[0])
    yield Claim(papers.ABDALLAH, text, median(ratios), "×", ratios[0], ratios[-1], measure)
    yield _within("Energy saved above idle", select(metric="energy_saving")[0], ENERGY_POINTS)


def _akdemir() -> Iterator[Claim]:
    def figure(**case: object) -> Published:
        usual = {"direction": "encrypt", "key_bits": 128, "threads": 1, "block_bytes": 32768}
        return select(source=papers.AKDEMIR, metric="cycles_per_byte", **{**usual, **case})[0]

    def between(text: str, over: Published, under: Published, share: float) -> Claim:
        def measure(evidence: Evidence) -> Measured:
            divisor = counterpart(evidence, under)  # First, as it may need cores that are lacking.
            return quotient(counterpart(evidence, over), divisor)

        factor = round(float(over.value) / float(under.value), 2)
        return _ratio(papers.AKDEMIR, text, factor, share, measure)

    yield _roughly("AES-128-CBC encryption", figure())
    yield _roughly("AES-128-CBC decryption", figure(direction="decrypt"))
    yield between("Cost of a 256-bit key against 128", figure(key_bits=256), figure(), TIGHT)
    yield between("Cost of 64 B against 32 KiB", figure(block_bytes=64), figure(), LOOSE)
    yield between("Speed-up on two cores", figure(), figure(threads=2), TIGHT)
    yield between("Speed-up on six cores", figure(), figure(threads=6), TIGHT)
    gain = float(figure(threads=6).value) / float(figure(threads=12).value)
    text = "Encryption's gain from hyper-threads"
    yield _ratio(papers.AKDEMIR, text, gain, TIGHT, _hyper_threads)


def _hyper_threads(evidence: Evidence) -> Measured:
    evidence.require_cpus(cores=1, threads=2)
    pair = cycles_row(evidence, "cores", direction="encrypt", key_bits=128, cores=1, threads=2)
    return Measured.of(pair, "ratio")


def _at_four_blocks(row: Published, power: int, evidence: Evidence) -> Measured:
    """The paper's vectors hold four blocks; narrower ones are judged for each block."""
    result = counterpart(evidence, row)
    blocks = evidence.backends[implementation_of(result.subject)].lanes
    return result.times((4 / blocks) ** power)


def _drucker() -> Iterator[Claim]:
    for mode, size in (("CTR", 8192), ("POLYVAL", 16384)):
        row = select(implementation="legacy-x8/vectorized-x8", mode=mode, block_bytes=size)[0]
        claim = _roughly(f"Fewer {mode} instructions with VAES (scaled to 512 bits)", row)
        yield replace(claim, measure=partial(_at_four_blocks, row, 1))
    row = select(source=papers.DRUCKER, table="text", implementation="vectorized")[0]
    claim = _roughly("Bound for AES-128 with VAES (scaled to 512 bits)", row)
    yield replace(claim, measure=partial(_at_four_blocks, row, -1))
    yield _roughly("AES-128-GCM without VAES", select(mode="GCM", implementation="hardware")[0])


@cache
def all_claims() -> tuple[Claim, ...]:
    jobs = [
        _roughly(f"Speed-up of a whole {row.mode} file job", row)
        for row in select(source=papers.PYCRYPTODOME, metric="speedup")
    ]
    return (*_abdallah(), *_akdemir(), *_drucker(), *jobs)
