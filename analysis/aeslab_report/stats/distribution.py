"""Entropy, chi-square and serial correlation of 16-bit words, against a random source's."""

import math

import numpy as np
from scipy import special

from aeslab_report.stats.avalanche import Z_LIMIT

WORD_VALUES = 1 << 16
CHI_SQUARE_MEAN = WORD_VALUES - 1
CHI_SQUARE_SD = math.sqrt(2 * CHI_SQUARE_MEAN)


def entropy_bits(counts: np.ndarray, values: np.ndarray) -> float:
    """`values[i]` different words occurred `counts[i]` times each."""
    shares = counts / float(counts @ values)
    return float(special.entr(shares) @ values) / math.log(2)


def ideal_entropy_bits(words: int) -> float:
    """What a random source gives on average; a finite sample always falls short of 16."""
    mean = words / WORD_VALUES
    half_width = 12 * math.sqrt(mean) + 12
    counts = np.arange(max(0, int(mean - half_width)), min(words, int(mean + half_width)) + 1)
    at_most = special.bdtr(counts, words, 1 / WORD_VALUES)
    chances = np.diff(at_most, prepend=0)
    return entropy_bits(counts.astype(float), chances * WORD_VALUES)


def chi_square(counts: np.ndarray, values: np.ndarray) -> float:
    expected = float(counts @ values) / WORD_VALUES
    return float((counts - expected) ** 2 @ values) / expected


def serial_correlation(words: int, total: int, squares: int, circular_products: int) -> float:
    """In whole numbers up to the last step, since the terms cancel almost entirely."""
    spread = words * squares - total**2
    return (words * circular_products - total**2) / spread if spread else math.nan


def judge(words: int, chi_square_value: float, correlation: float) -> str:
    chi_square_z = (chi_square_value - CHI_SQUARE_MEAN) / CHI_SQUARE_SD
    looks_random = abs(chi_square_z) < Z_LIMIT and abs(correlation) * math.sqrt(words) < Z_LIMIT
    return "pass" if looks_random else "fail"
