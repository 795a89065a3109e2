"""The papers' headline claims, each with the rule that judges it."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import median
from typing import Any

from aeslab_report.names import implementation_of
from aeslab_report.phrasing import significant
from aeslab_report.sections.claims import published as papers
from aeslab_report.sections.claims.counterparts import battery, counterpart, cycles_row
from aeslab_report.sections.claims.evidence import (
    NOT_MEASURABLE,
    NOT_RUN,
    OPENSSL,
    Evidence,
    Measured,
    NoResultError,
)
from aeslab_report.sections.claims.published import Published, select
from aeslab_report.sections.dieharder import ALL_ROWS

REPRODUCED, DIFFERS = "reproduced", "differs"
UNDECIDED, OTHER_HARDWARE = "undecided", "different hardware"
JUDGED = (REPRODUCED, DIFFERS, UNDECIDED, OTHER_HARDWARE)
VERDICTS = (*JUDGED, NOT_MEASURABLE, NOT_RUN)
# Relative tolerances.
LOOSE, TIGHT = 0.25, 0.10
# Two standard deviations of one trial on 1 KiB: the paper gives no trial count.
AVALANCHE_POINTS = 1.1
ENERGY_POINTS = 5
BEST_SPEED_UP = "Best speed-up from AES instructions"

# The published CPUs, as patterns for a host's. Where a paper names none, none can match.
_PENTIUM, _WESTMERE, _UNNAMED = "J5005", "i7.*980", "(?!)"
_ABDALLAHS = f"{_PENTIUM}|i5-8250U|Cortex-A57"


@dataclass(frozen=True)
class Claim:
    """Reproduced if the whole interval is from `least` to `most`, or if the `battery` passes.

    A claim that depends on the CPU can differ only on one that matches `cpus`. If it `is_cost`,
    in that CPU's own cycles, no other can reproduce it either. `topic` names it in a sentence.
    """

    source: str
    text: str
    published: float
    unit: str
    least: float
    most: float
    measure: Callable[[Evidence], Measured]
    battery: str = ""
    topic: str = ""
    cpus: str = ""
    is_cost: bool = False
    needs_openssl: bool = False

    @property
    def rule(self) -> str:
        if self.battery:
            return "the battery passes"
        return f"{significant(self.least)} to {significant(self.most)}"

    def judge(self, evidence: Evidence) -> dict[str, Any]:
        """A row of the table `claims`."""
        try:
            result = self.measure(evidence)
            if self.needs_openssl and result.subject != OPENSSL["hardware"]:
                raise NoResultError(
                    "OpenSSL was not run with and without AES instructions", NOT_RUN
                )
            if math.isnan(result.interval.value):
                raise NoResultError("the measurement gave no usable value", NOT_RUN)
            cpu = str(evidence.host.run.manifest.host.get("cpu"))
            verdict, reason = (
                self._by_battery(evidence) if self.battery else self._by_range(result, cpu)
            )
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
            "basis": "" if result.missing_because else result.status,
        }

    def _by_battery(self, evidence: Evidence) -> tuple[str, str]:
        result = battery(evidence, self.battery)
        verdict = result["verdict"]
        if self.battery == "dieharder" and verdict == "pass" and result["rows"] < ALL_ROWS:
            return NOT_RUN, f"only {result['rows']} of {ALL_ROWS} rows were run, and they pass"
        outcome = {"pass": REPRODUCED, "fail": DIFFERS}.get(verdict, UNDECIDED)
        return outcome, f"the battery's verdict is {verdict}"

    def _by_range(self, result: Measured, cpu: str) -> tuple[str, str]:
        value, low, high = result.interval
        low, high = (value, value) if result.exact else (low, high)
        is_alike = re.search(self.cpus, cpu)
        flags = f"; flagged: {result.flags.replace(' ', ', ')}" if result.flags else ""
        if self.is_cost and not is_alike:
            return OTHER_HARDWARE, "the published figure is in another CPU's cycles"
        if math.isnan(low):
            return UNDECIDED, f"there is no interval to set against {self.rule}{flags}"
        if self.least <= low and high <= self.most:
            return REPRODUCED, f"within {self.rule}{flags}"
        if self.least <= high and low <= self.most:
            return UNDECIDED, f"the interval crosses a limit of {self.rule}{flags}"
        reason = f"{'below' if value < self.least else 'above'} {self.rule}"
        if is_alike:
            return DIFFERS, reason + flags
        return OTHER_HARDWARE, f"{reason}, on another CPU{flags}"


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
        yield replace(_within(text, select(metric=metric)[0], AVALANCHE_POINTS), topic="diffusion")
    for name, title, metric in (
        ("dieharder", "Dieharder", "dieharder_pass"),
        ("nist", "NIST SP 800-22", "nist_sts_pass"),
    ):
        claim = _within(f"The ciphertext passes {title}", select(metric=metric)[0], 0)
        yield replace(claim, battery=name, topic=f"passing {title}")
    of_openssl = partial(replace, cpus=_ABDALLAHS, needs_openssl=True)
    claim = _roughly(BEST_SPEED_UP, select(metric="speedup_max")[0])
    yield of_openssl(claim, topic="the best speed-up from AES instructions", cpus=_PENTIUM)
    at_1_kib = select(source=papers.ABDALLAH, metric="speedup", block_bytes=1024)
    ratios = sorted(float(row.value) for row in at_1_kib)
    text = "Speed-up at 1 KiB (median and range of five hosts)"
    measure = partial(counterpart, row=at_1_kib[0])
    claim = Claim(papers.ABDALLAH, text, median(ratios), "×", ratios[0], ratios[-1], measure)
    yield of_openssl(claim, topic="the speed-up at 1 KiB")
    claim = _within("Energy saved above idle", select(metric="energy_saving")[0], ENERGY_POINTS)
    yield of_openssl(claim, topic="the energy saved")


def _akdemir() -> Iterator[Claim]:
    def figure(**case: object) -> Published:
        usual = {"direction": "encrypt", "key_bits": 128, "threads": 1, "block_bytes": 32768}
        return select(source=papers.AKDEMIR, metric="cycles_per_byte", **{**usual, **case})[0]

    def between(text: str, over: Published, under: Published, share: float) -> Claim:
        def measure(evidence: Evidence) -> Measured:
            divisor = counterpart(evidence, under)  # First, as it may need cores that are lacking.
            result = counterpart(evidence, over)
            return replace(result, interval=result.interval.over(divisor.interval))

        factor = round(float(over.value) / float(under.value), 2)
        return _ratio(papers.AKDEMIR, text, factor, share, measure)

    for direction in ("encrypt", "decrypt"):
        claim = _roughly(f"AES-128-CBC {direction}ion", figure(direction=direction))
        yield replace(claim, topic="the cycles for each byte", cpus=_WESTMERE, is_cost=True)
    claim = between("Cost of a 256-bit key against 128", figure(key_bits=256), figure(), TIGHT)
    yield replace(claim, topic="the cost of a longer key")
    claim = between("Cost of 64 B against 32 KiB", figure(block_bytes=64), figure(), LOOSE)
    yield replace(claim, topic="the cost of short messages", cpus=_WESTMERE)
    for cores, count in ((2, "two"), (6, "six")):
        claim = between(f"Speed-up on {count} cores", figure(), figure(threads=cores), TIGHT)
        yield replace(claim, topic=f"the speed-up on {count} cores")
    gain = float(figure(threads=6).value) / float(figure(threads=12).value)
    text = "Encryption's gain from hyper-threads"
    claim = _ratio(papers.AKDEMIR, text, gain, TIGHT, _hyper_threads)
    yield replace(claim, topic="the gain from a second thread on a core", cpus=_WESTMERE)


def _hyper_threads(evidence: Evidence) -> Measured:
    evidence.require_cpus(cores=1, threads=2)
    pair = cycles_row(evidence, "cores", direction="encrypt", key_bits=128, cores=1, threads=2)
    return Measured.of(pair, "ratio")


def _at_four_blocks(row: Published, power: int, evidence: Evidence) -> Measured:
    """The paper's vectors hold four blocks; narrower ones are judged for each block."""
    result = counterpart(evidence, row)
    blocks = evidence.backends[implementation_of(result.subject)].lanes
    if blocks == 4:
        return result
    return replace(result.times((4 / blocks) ** power), status="scaled")


def _drucker() -> Iterator[Claim]:
    for mode, size in (("CTR", 8192), ("POLYVAL", 16384)):
        row = select(implementation="legacy-x8/vectorized-x8", mode=mode, block_bytes=size)[0]
        claim = _roughly(f"Fewer {mode} instructions with VAES (scaled to 512 bits)", row)
        topic = "the instructions that wider vectors save"
        yield replace(claim, measure=partial(_at_four_blocks, row, 1), topic=topic)
    cost = partial(replace, topic="the cycles for each byte", cpus=_UNNAMED, is_cost=True)
    row = select(source=papers.DRUCKER, table="text", implementation="vectorized")[0]
    claim = _roughly("Bound for AES-128 with VAES (scaled to 512 bits)", row)
    yield cost(claim, measure=partial(_at_four_blocks, row, -1))
    row = select(mode="GCM", implementation="hardware")[0]
    yield cost(_roughly("AES-128-GCM without VAES", row))


def _pycryptodome() -> Iterator[Claim]:
    for row in select(source=papers.PYCRYPTODOME, metric="speedup"):
        claim = _roughly(f"Speed-up of a whole {row.mode} file job", row)
        yield replace(claim, topic=f"the speed-up of a {row.mode} file job", cpus=_UNNAMED)


@cache
def all_claims() -> tuple[Claim, ...]:
    return (*_abdallah(), *_akdemir(), *_drucker(), *_pycryptodome())
