"""The spectral test, with the count of a double-precision transform at a fraction of its cost.

The long transform is split into short ones over the rows and columns of a matrix, which scipy
runs side by side in single precision. The few bins that land too near the threshold are computed
again, one by one, in double precision.
"""

import ctypes
import functools
import math

import numpy as np
import scipy
from numpy.typing import NDArray

from aeslab.batteries.nist.library import library
from aeslab.batteries.nist.parameters import largest_prime_factor

Bins = NDArray[np.complex64]
Signs = NDArray[np.float32]

_THRESHOLD_POWER_PER_BIT = 2.995732274
_SHORTEST_SPLIT = 1 << 12
_LARGEST_QUICK_FACTOR = 100
_MAX_DOUBTFUL_BINS = 256


class _Split:
    """The four-step transform. Row r, column c of the result is bin r + c * rows, or its mirror."""

    # Errors as a share of the largest modulus; each is about five times the worst seen.
    tolerance = 1e-6

    def __init__(self, bits: int) -> None:
        self._rows = _divisor_near_root(bits)
        self._columns = bits // self._rows
        kept_rows = self._rows // 2 + 1
        self._twiddles = _twiddles(kept_rows, self._columns, bits).astype(np.complex64)
        bins = self.bin_at(np.arange(kept_rows * self._columns))
        # Rows that mirror onto themselves hold each of their bins twice.
        repeated = (2 * bins % self._rows == 0) & (bins > bits // 2)
        self.unwanted = np.flatnonzero(repeated | (np.minimum(bins, bits - bins) == bits // 2))

    def transform(self, signs: Signs) -> Bins:
        matrix = scipy.fft.rfft(signs.reshape(self._rows, self._columns), axis=0)
        matrix *= self._twiddles
        bins: Bins = scipy.fft.fft(matrix, axis=1, overwrite_x=True).reshape(-1)
        return bins

    def bin_at(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        return positions // self._columns + positions % self._columns * self._rows


class _Chirp:
    """Bluestein's convolution, for a length with a large prime factor. Only moduli are right."""

    tolerance = 3e-6

    def __init__(self, bits: int) -> None:
        self._wanted = bits // 2
        self._rows = scipy.fft.next_fast_len(math.isqrt(bits + self._wanted), real=True)
        self._columns = scipy.fft.next_fast_len(-(-(bits + self._wanted) // self._rows), real=True)
        length = self._rows * self._columns
        chirp = np.exp(-1j * np.pi / bits * (np.arange(bits, dtype=np.int64) ** 2 % (2 * bits)))
        kernel = np.zeros(length, dtype=np.complex128)
        kernel[: self._wanted] = chirp[: self._wanted].conj()
        kernel[length - bits + 1 :] = chirp[:0:-1].conj()
        response = scipy.fft.fft(kernel, overwrite_x=True).reshape(self._columns, self._rows).T
        self._response = response.astype(np.complex64, order="C")
        self._chirp = chirp.astype(np.complex64)
        self._twiddles = _twiddles(self._rows, self._columns, length).astype(np.complex64)
        self._inverse_twiddles = self._twiddles.conj()
        self.unwanted = np.empty(0, dtype=np.intp)

    def transform(self, signs: Signs) -> Bins:
        matrix = np.zeros((self._rows, self._columns), dtype=np.complex64)
        np.multiply(signs, self._chirp, out=matrix.reshape(-1)[: signs.size])
        matrix = scipy.fft.fft(matrix, axis=0, overwrite_x=True)
        matrix *= self._twiddles
        matrix = scipy.fft.fft(matrix, axis=1, overwrite_x=True)
        matrix *= self._response
        matrix = scipy.fft.ifft(matrix, axis=1, overwrite_x=True)
        matrix *= self._inverse_twiddles
        bins: Bins = scipy.fft.ifft(matrix, axis=0, overwrite_x=True).reshape(-1)[: self._wanted]
        return bins

    def bin_at(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        return positions


class SpectralTest:
    """Has a buffer of its own, so it serves one thread."""

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._threshold = math.sqrt(_THRESHOLD_POWER_PER_BIT * bits)
        self._signs = np.empty(bits, dtype=np.float32)
        self._plan = plan_for(bits)

    def p_value(self, sequence: bytes) -> float:
        excess = self.count_low_bins(sequence) - 0.475 * self._bits
        return math.erfc(abs(excess) / math.sqrt(self._bits * 0.95 * 0.05 / 2))

    def count_low_bins(self, sequence: bytes) -> int:
        library().nist_expand(sequence, self._bits, self._signs.ctypes.data)
        if self._plan is None:
            return self._count_in_double_precision()
        bins = self._plan.transform(self._signs)
        bins[self._plan.unwanted] = 2 * self._threshold
        positions = np.empty(_MAX_DOUBTFUL_BINS, dtype=np.intp)
        doubtful = ctypes.c_size_t(positions.size)
        count: int = library().nist_count_low_bins(
            bins.ctypes.data,
            bins.size,
            self._threshold,
            self._plan.tolerance,
            positions.ctypes.data,
            ctypes.byref(doubtful),
        )
        if doubtful.value > positions.size:
            return self._count_in_double_precision()
        for doubtful_bin in self._plan.bin_at(positions[: doubtful.value]).tolist():
            count += (
                library().nist_bin_modulus(sequence, self._bits, doubtful_bin) < self._threshold
            )
        return count

    def _count_in_double_precision(self) -> int:
        moduli = np.abs(scipy.fft.rfft(self._signs.astype(np.float64))[: self._bits // 2])
        return int(np.count_nonzero(moduli < self._threshold))


@functools.lru_cache(maxsize=2)
def plan_for(bits: int) -> _Split | _Chirp | None:
    """Read-only tables, which all threads share. A short sequence needs none."""
    if bits < _SHORTEST_SPLIT:
        return None
    return _Split(bits) if largest_prime_factor(bits) <= _LARGEST_QUICK_FACTOR else _Chirp(bits)


def _divisor_near_root(number: int) -> int:
    return next(each for each in range(math.isqrt(number), 0, -1) if number % each == 0)


def _twiddles(rows: int, columns: int, length: int) -> NDArray[np.complex128]:
    turns = np.outer(np.arange(rows), np.arange(columns)) / length
    return np.asarray(np.exp(-2j * np.pi * turns))
