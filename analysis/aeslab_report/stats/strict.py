"""The strict-avalanche and bit-independence criteria, on a bare block.

Each is tested over all its cells by chi-square, and at its worst cell, which finds a local flaw.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

FAIL_BELOW = 1e-5
# Runs of the first release have AES alone, and do not give the block's size.
_AES_BLOCK_BITS = 128

Counts = NDArray[np.int64]


class Criterion(NamedTuple):
    """At the worst cell, `bits` are the input bit and the output bits, and `share` should be ½."""

    p_value: float
    bits: tuple[int, ...]
    share: float


def flips_of(row: Mapping[Any, Any]) -> Counts:
    """How often each input bit (rows) changed each output bit (columns)."""
    bits = row.get("block_bits", math.nan)
    flips = np.fromstring(row["flips"], dtype=np.int64, sep=" ")
    return flips.reshape(-1, _AES_BLOCK_BITS if math.isnan(bits) else int(bits))


def chi_square_p_value(flips: Counts, trials: int) -> float:
    return float(special.chdtrc(flips.size, ((2 * flips - trials) ** 2).sum() / trials))


def strict_avalanche(flips: Counts, trials: int) -> Criterion:
    """Whether each input bit changed each output bit half of the time."""
    worst = divmod(int(np.abs(2 * flips - trials).argmax()), flips.shape[1])
    p_value = _either(chi_square_p_value(flips, trials), int(flips[worst]), trials, flips.size)
    return Criterion(p_value, worst, int(flips[worst]) / trials)


def bit_independence(row: Mapping[Any, Any]) -> Criterion | None:
    """Whether, for each input bit, any two output bits changed alike half of the time."""
    if not isinstance(text := row.get("worst_pair"), str) or not text:
        return None
    *bits, agreement = map(int, text.split())
    trials, block_bits = int(row["trials"]), int(row["block_bits"])
    cells, alike = block_bits * math.comb(block_bits, 2), (trials + agreement) // 2
    overall = float(special.chdtrc(cells, row["pair_squares"] / trials))
    return Criterion(_either(overall, alike, trials, cells), tuple(bits), alike / trials)


def _either(overall: float, worst_count: int, trials: int, cells: int) -> float:
    tail = float(special.bdtr(min(worst_count, trials - worst_count), trials, 0.5))
    return min(1.0, 2 * min(overall, 2 * cells * tail))
