"""Our own implementation of the 15 tests."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import scipy  # Loads its submodules on first use, so that planning does not wait for them.
from numpy.typing import NDArray

from aeslab.batteries.nist.library import library
from aeslab.batteries.nist.parameters import Parameters, templates
from aeslab.batteries.nist.spectral import SpectralTest, plan_for
from aeslab.machine.processes import check_not_stopping
from aeslab_runs.nist import ROWS, columns_of

PValues = NDArray[np.float64]
"""One line for each sequence and one column for each of ROWS; NaN where there is no result."""

_TOLERANCE = 1e-6
_BATCH_BITS = 4_000_000
_MAX_IN_BATCH = 64


@dataclass
class Agreement:
    """How another program's p-values compare with ours on the same sequences."""

    compared: int = 0
    differing: int = 0
    largest_difference: float = 0.0
    worst_row: str = ""

    def add(self, theirs: PValues, ours: PValues) -> None:
        written = ~np.isnan(theirs)
        differences = np.where(written, np.nan_to_num(np.abs(theirs - ours), nan=1.0), 0.0)
        self.compared += int(written.sum())
        self.differing += int((differences > _TOLERANCE).sum())
        if differences.max() > self.largest_difference:
            self.largest_difference = float(differences.max())
            self.worst_row = str(ROWS[differences.max(axis=0).argmax()])


class Tester:
    """Several threads may use one tester at once, and run in parallel."""

    name = "aeslab"

    def __init__(self, parameters: Parameters) -> None:
        # Only conversion checks the limits that the C code relies on.
        self.parameters = msgspec.convert(msgspec.to_builtins(parameters), Parameters)
        self.batch_sequences = min(max(1, _BATCH_BITS // parameters.bits), _MAX_IN_BATCH)
        self._sizes = np.array(msgspec.structs.astuple(self.parameters), dtype=np.uintp)
        self._templates = np.array(templates(parameters.non_overlapping), dtype=np.uint32)
        self._local = threading.local()
        self._library = library()
        self.agreement = Agreement()
        # Made now, or each thread would make its own.
        plan_for(parameters.bits)

    def p_values(self, sequences: Sequence[bytes]) -> PValues:
        if not hasattr(self._local, "spectral"):
            self._local.spectral = SpectralTest(self.parameters.bits)
        results = np.empty((len(sequences), len(ROWS), 2))
        degrees, values = results[..., 0], results[..., 1]
        for index, sequence in enumerate(sequences):
            check_not_stopping()
            self._run_tests(sequence, results[index])
            values[index, columns_of("FFT")] = self._local.spectral.p_value(sequence)
        tails = scipy.special.chdtrc(np.maximum(degrees, 1), np.maximum(values, 0))
        return np.clip(np.where(degrees > 0, tails, values), 0, 1)

    def _run_tests(self, sequence: bytes, results: NDArray[np.float64]) -> None:
        if 8 * len(sequence) < self.parameters.bits:
            raise ValueError("the sequence is shorter than the parameters say")
        status = self._library.nist_run_tests(
            sequence,
            self._sizes.ctypes.data,
            self._templates.ctypes.data,
            self._templates.size,
            results.ctypes.data,
        )
        if status:
            raise MemoryError("the NIST tests ran out of memory")
