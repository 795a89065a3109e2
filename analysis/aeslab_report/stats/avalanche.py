"""What an ideal cipher in each mode does when one bit is flipped, and whether a sample agrees."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

# A correct cipher exceeds this z-score by chance in 7 of a million comparisons.
Z_LIMIT = 4.5

_INDEPENDENT_BLOCKS = ("ecb", "xts", "ocb")
_KEYSTREAM = ("ctr", "ofb", "gcm", "ccm", "stream")
_WHOLE_MESSAGE = ("gcm-siv", "siv")
_FIRST_BLOCK_BITS_OF_A_STREAM = 128
_CHAINED = ("cbc", "cfb", "cfb8", "cfb1")
# A mode that is not listed gets no expectation and no verdict. `other` is what a profile calls
# the mode of a user's cipher, of which only this is assumed: key and IV affect every bit.
KNOWN_MODES = (*_INDEPENDENT_BLOCKS, *_KEYSTREAM, *_WHOLE_MESSAGE, *_CHAINED, "other")
NO_EXPECTATION = "no-expectation"


@dataclass(frozen=True)
class Expectation:
    """`certain_bits` change, and n more are coin flips, with n drawn evenly from `random_bits`."""

    certain_bits: int
    random_bits: np.ndarray

    @property
    def mean(self) -> float:
        return self.certain_bits + float(self.random_bits.mean()) / 2

    @property
    def variance(self) -> float:
        return float(self.random_bits.var() + self.random_bits.mean()) / 4

    @property
    def kurtosis(self) -> float:
        offset = (self.random_bits - self.random_bits.mean()) / 2
        within = self.random_bits / 4
        fourth_moment = offset**4 + 6 * offset**2 * within + 3 * within**2 - within / 2
        return float(fourth_moment.mean()) / self.variance**2

    def probability_up_to(self, bits: np.ndarray) -> np.ndarray:
        heads = np.asarray(bits)[:, None] - self.certain_bits
        flips = self.random_bits[None, :]
        below = np.where(heads < 0, 0.0, special.bdtr(np.clip(heads, 0, flips), flips, 0.5))
        return np.asarray(below.mean(axis=1))


def expectation(
    mode: str, flip: str, message_bytes: int, block_bytes: int, iv_bytes: int
) -> Expectation | None:
    """None for a mode whose behaviour we do not know."""
    if mode not in KNOWN_MODES:
        return None
    total = 8 * message_bytes
    feedback_bits = {"cfb": 8 * iv_bytes, "cfb8": 8, "cfb1": 1}
    if flip in ("key", "iv") or mode in _WHOLE_MESSAGE:
        return Expectation(0, np.array([total]))
    if mode in _KEYSTREAM:
        return Expectation(1, np.array([0]))
    if mode in _INDEPENDENT_BLOCKS:
        return Expectation(0, np.array([8 * block_bytes if block_bytes > 1 else 128]))
    if mode == "cbc":
        reach = 8 * block_bytes if flip == "first-block" else total
        return Expectation(0, total - np.arange(0, reach, 8 * block_bytes))
    if step := feedback_bits.get(mode):
        # The flipped bit passes straight through, and everything after its segment is new.
        reach = _FIRST_BLOCK_BITS_OF_A_STREAM if flip == "first-block" else total
        return Expectation(1, np.maximum(0, total - step - np.arange(0, reach, step)))
    return None


def judge(expected: Expectation | None, trials: int, mean: float, variance: float) -> str:
    """Compares both mean and spread, since a weak cipher can be right on average."""
    if expected is None:
        return NO_EXPECTATION
    if expected.variance == 0:
        return "pass" if (mean, variance) == (expected.mean, 0) else "fail"
    if variance == 0:
        return "fail"
    mean_z = (mean - expected.mean) / math.sqrt(expected.variance / trials)
    spread_z = math.log(variance / expected.variance) / math.sqrt((expected.kurtosis - 1) / trials)
    return "pass" if max(abs(mean_z), abs(spread_z)) < Z_LIMIT else "fail"
