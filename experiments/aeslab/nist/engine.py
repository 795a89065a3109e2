"""Our own implementation of the 15 tests."""

import threading
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import special

from aeslab.errors import AeslabError
from aeslab.nist.library import library
from aeslab.nist.parameters import Parameters, templates
from aeslab.nist.spectral import SpectralTest, plan_for
from aeslab.processes import check_not_stopping
from aeslab_runs.nist import ROWS, columns_of

_BATCH_BITS = 4_000_000
_MOST_IN_BATCH = 64


class NativeEngine:
    """Several threads may use one engine at once, and run in parallel."""

    name = "aeslab"

    def __init__(self, parameters: Parameters) -> None:
        # Only conversion checks the limits that the C code relies on.
        self.parameters = msgspec.convert(msgspec.to_builtins(parameters), Parameters)
        self.batch_sequences = min(max(1, _BATCH_BITS // parameters.bits), _MOST_IN_BATCH)
        self._sizes = np.array(msgspec.structs.astuple(self.parameters), dtype=np.uintp)
        self._templates = np.array(templates(parameters.non_overlapping), dtype=np.uint32)
        self._local = threading.local()
        # Made now, or each thread would make its own.
        plan_for(parameters.bits)

    def p_values(self, sequences: Sequence[bytes]) -> NDArray[np.float64]:
        if not hasattr(self._local, "spectral"):
            self._local.spectral = SpectralTest(self.parameters.bits)
        results = np.empty((len(sequences), len(ROWS), 2))
        degrees, values = results[..., 0], results[..., 1]
        for index, sequence in enumerate(sequences):
            check_not_stopping()
            self._run_tests(sequence, results[index])
            values[index, columns_of("FFT")] = self._local.spectral.p_value(sequence)
        tails = special.chdtrc(np.maximum(degrees, 1), np.maximum(values, 0))
        return np.clip(np.where(degrees > 0, tails, values), 0, 1)

    def _run_tests(self, sequence: bytes, results: NDArray[np.float64]) -> None:
        if 8 * len(sequence) < self.parameters.bits:
            raise ValueError("the sequence is shorter than the parameters say")
        status = library().nist_run_tests(
            sequence,
            self._sizes.ctypes.data,
            self._templates.ctypes.data,
            self._templates.size,
            results.ctypes.data,
        )
        if status:
            raise AeslabError("the NIST engine ran out of memory")
