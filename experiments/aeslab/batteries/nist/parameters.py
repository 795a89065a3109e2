"""The sequence length and block sizes, and the tests that cannot be judged with them."""

import functools
import math
from typing import Annotated

from msgspec import Meta

from aeslab.settings import Settings
from aeslab_runs.nist import TESTS

MIN_BITS, MAX_BITS = 100, 1 << 24
MAX_SEQUENCES = 10**7
_BITS_FOR_500_CYCLES = 1000


class Parameters(Settings, frozen=True, kw_only=True):
    """Lengths in bits, with the defaults of sts-2.1.2. The C code is safe only in these limits."""

    bits: Annotated[int, Meta(ge=MIN_BITS, le=MAX_BITS)] = 1_000_000
    block_frequency: Annotated[int, Meta(ge=2, le=MAX_BITS)] = 128
    non_overlapping: Annotated[int, Meta(ge=2, le=16)] = 9
    overlapping: Annotated[int, Meta(ge=2, le=16)] = 9
    approximate_entropy: Annotated[int, Meta(ge=1, le=19)] = 10
    serial: Annotated[int, Meta(ge=3, le=20)] = 16
    linear_complexity: Annotated[int, Meta(ge=8, le=5000)] = 500

    def not_applicable(self) -> dict[str, str]:
        """The tests whose p-values would be far from uniform even for a perfect source, and why."""
        entropy = self.approximate_entropy
        least_bits = {
            "BlockFrequency": self.block_frequency,
            "LongestRun": 128,
            "Rank": 38 * 1024,
            "FFT": 1000,
            # Twenty matches are expected in each of the eight blocks.
            "NonOverlappingTemplate": 8 * 20 << self.non_overlapping,
            # Five blocks are expected in the rarest class.
            "OverlappingTemplate": 72 * 1032,
            "Universal": 387_840,
            # The second term bounds the bias of the statistic, which the standard's rule does not.
            "ApproximateEntropy": max(64 << entropy, math.ceil(8 * 2 ** (1.5 * entropy))),
            "RandomExcursions": _BITS_FOR_500_CYCLES,
            "RandomExcursionsVariant": _BITS_FOR_500_CYCLES,
            "Serial": 8 << self.serial,
            "LinearComplexity": 200 * self.linear_complexity,
        }
        reasons = {
            test: f"needs sequences of {least:,} bits"
            for test, least in least_bits.items()
            if self.bits < least
        }
        if self.block_frequency < 20:
            reasons["BlockFrequency"] = "needs blocks of 20 bits"
        if self.overlapping != 9:
            reasons["OverlappingTemplate"] = "its approximation is calibrated for 9 bits only"
        return reasons


@functools.cache
def aperiodic_words(length: int) -> tuple[int, ...]:
    """The words that cannot overlap themselves, ascending."""
    return tuple(
        word
        for word in range(1 << length)
        if all(word >> (length - part) != word % (1 << part) for part in range(1, length))
    )


def templates(length: int) -> tuple[int, ...]:
    """At most 148 of the aperiodic words, evenly spaced as sts-2.1.2 takes them."""
    words, most = aperiodic_words(length), TESTS["NonOverlappingTemplate"]
    return words[:: max(1, len(words) // most)][:most]


def largest_prime_factor(number: int) -> int:
    factor = 2
    while factor * factor <= number:
        if number % factor:
            factor += 1
        else:
            number //= factor
    return number
