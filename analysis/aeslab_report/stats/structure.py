"""Whether a count over many keys shows a bias. The other checks of structure are exact."""

import bisect
import math

from scipy import special

from aeslab_runs.structure import Tally

BIAS_LEVEL = 1e-6
"""How often an ideal cipher shows a biased bit; and likewise, a biased byte."""


def expected_share(tally: Tally) -> float:
    return 0.5 ** tally.mask.bit_count()


def bias_chance(tally: Tally, keys: int) -> float:
    """At most how often an ideal cipher has as extreme a count, at any position and value."""
    share = expected_share(tally)
    tails = special.bdtr(tally.count, keys, share), special.bdtrc(tally.count - 1, keys, share)
    return _anywhere(float(min(tails)), tally)


def is_biased(tally: Tally, keys: int) -> bool:
    return bias_chance(tally, keys) < BIAS_LEVEL


def visible_share(tally: Tally, keys: int) -> float:
    """The share of the keys from which on a value counts as too common; NaN if none would."""
    share = expected_share(tally)

    def is_found(count: int) -> bool:
        return _anywhere(float(special.bdtrc(count - 1, keys, share)), tally) < BIAS_LEVEL

    least = bisect.bisect_left(range(keys + 1), True, lo=1, key=is_found)
    return least / keys if least <= keys else math.nan


def _anywhere(tail: float, tally: Tally) -> float:
    """From one tail of one cell to both tails of all."""
    return min(1.0, 2 * tally.message_bytes * (256 if tally.mask == 0xFF else 8) * tail)
