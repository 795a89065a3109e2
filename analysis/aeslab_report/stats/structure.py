"""Whether a count over many keys shows a bias. The other checks of structure are exact."""

import math

from scipy import special

from aeslab_runs.structure import Tally

BIAS_LEVEL = 1e-6
"""How often an ideal cipher shows a biased bit; and likewise, a biased byte."""


def expected_share(tally: Tally) -> float:
    return 0.5 ** tally.mask.bit_count()


def bias_chance(tally: Tally, keys: int) -> float:
    """At most how often an ideal cipher has as extreme a count, at any position and value."""
    share, cells = expected_share(tally), tally.message_bytes * (256 if tally.mask == 0xFF else 8)
    tails = special.bdtr(tally.count, keys, share), special.bdtrc(tally.count - 1, keys, share)
    return min(1.0, 2 * cells * float(min(tails)))


def is_biased(tally: Tally, keys: int) -> bool:
    return bias_chance(tally, keys) < BIAS_LEVEL


def visible_share(tally: Tally, keys: int) -> float:
    """The share of the keys from which on a value counts as too common; NaN if none would."""
    share, cells = expected_share(tally), tally.message_bytes * (256 if tally.mask == 0xFF else 8)
    low, high = 0, keys + 1
    while low + 1 < high:
        middle = (low + high) // 2
        is_found = 2 * cells * special.bdtrc(middle - 1, keys, share) < BIAS_LEVEL
        low, high = (low, middle) if is_found else (middle, high)
    return high / keys if high <= keys else math.nan
