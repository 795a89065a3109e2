"""Feeds an engine from a source, on any number of threads and in constant memory."""

from collections.abc import Container, Generator, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from aeslab.errors import InputError
from aeslab.nist.parameters import Parameters
from aeslab.processes import thread_pool
from aeslab.sources import Reader
from aeslab_runs.futures import in_order
from aeslab_runs.nist import BIN_STARTS, ROWS, RowTally

PValues = NDArray[np.float64]
"""One line for each sequence and one column for each of ROWS; NaN where there is no result."""

# A thread needs about 16 bytes for each bit of its sequence.
_MOST_BITS_IN_WORK = 1 << 26


class Engine(Protocol):
    name: str
    parameters: Parameters
    batch_sequences: int

    def p_values(self, sequences: Sequence[bytes]) -> PValues: ...


class OutOfDataError(InputError):
    """The source ended before the last sequence."""


def native_engine(parameters: Parameters) -> Engine:
    # It brings in scipy, which a run that only plans should not wait for.
    from aeslab.nist.engine import NativeEngine

    return NativeEngine(parameters)


def p_values(reader: Reader, sequences: int, parameters: Parameters) -> PValues:
    """Test the next sequences on this thread. Several threads may do so at once."""
    return np.concatenate(list(run_batches(native_engine(parameters), reader, sequences)))


def run_batches(
    engine: Engine, reader: Reader, sequences: int, jobs: int = 1
) -> Generator[PValues, None, None]:
    """The p-values of the next sequences, in order, a few at a time.

    With several jobs, an error or Ctrl-C ends every child process of the program.
    """
    jobs = min(jobs, _MOST_BITS_IN_WORK // engine.parameters.bits)
    size = min(engine.batch_sequences, -(-sequences // jobs))
    batches = _read_batches(reader, sequences, engine.parameters.bits, size)
    if jobs == 1:
        yield from map(engine.p_values, batches)
        return
    with thread_pool(jobs) as pool:
        yield from in_order(pool, engine.p_values, batches, ahead=2 * jobs)


def shortage(reader: Reader, held_bits: int, sequences: int, bits: int) -> OutOfDataError:
    needed_bits = sequences * reader.bits_taken_by(bits)
    needed_bytes = -(-needed_bits // 8)
    as_text = {"bits": f" ({needed_bits:,} digits)", "hex": f" ({needed_bits // 4:,} digits)"}
    holding = f"ends after {held_bits // 8:,} bytes of data" if held_bits else "is empty"
    need = "1 sequence" if sequences == 1 else f"{sequences:,} sequences"
    return OutOfDataError(
        f"{reader.name} {holding}, but {needed_bytes:,} bytes{as_text.get(reader.format, '')}"
        f" are needed for {need} of {bits:,} bits"
    )


def _read_batches(reader: Reader, sequences: int, bits: int, size: int) -> Iterator[list[bytes]]:
    for first in range(0, sequences, size):
        batch = []
        for _ in range(min(size, sequences - first)):
            if (sequence := reader.read_sequence(bits)) is None:
                raise shortage(reader, reader.bits_read, sequences, bits)
            batch.append(sequence)
        yield batch


class Tallier:
    """Counts p-values as they come."""

    def __init__(self) -> None:
        self._bins = np.zeros((len(ROWS), len(BIN_STARTS)), dtype=np.int64)
        self._smallest = np.ones(len(ROWS))

    def add(self, values: PValues) -> None:
        counted = ~np.isnan(values)
        bins = np.searchsorted(BIN_STARTS, values[counted], side="right") - 1
        np.add.at(self._bins, (np.nonzero(counted)[1], bins), 1)
        self._smallest = np.minimum(self._smallest, values.min(axis=0, where=counted, initial=1))

    def tallies(self, without: Container[str] = ()) -> list[RowTally]:
        """The rows of the tests in `without` come out empty."""
        return [
            RowTally.empty(row)
            if row.test in without
            else RowTally(row, float(f"{smallest:.4g}"), tuple(bins))
            for row, smallest, bins in zip(ROWS, self._smallest, self._bins.tolist(), strict=True)
        ]


def tally(values: PValues, parameters: Parameters) -> list[RowTally]:
    """What a verdict is made from: it leaves out the tests that do not apply."""
    tallier = Tallier()
    tallier.add(values)
    return tallier.tallies(without=parameters.not_applicable())
