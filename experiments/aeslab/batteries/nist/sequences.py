"""Feeds sequences to a tester, on any number of threads and in constant memory."""

from collections.abc import Container, Generator, Iterator

import numpy as np
from numpy.typing import NDArray

from aeslab.batteries.nist.parameters import MIN_BITS, Parameters
from aeslab.batteries.nist.tester import PValues, Tester
from aeslab.batteries.repeats import RepeatFinder
from aeslab.machine.processes import thread_pool
from aeslab.sources import OutOfDataError, Reader
from aeslab_runs.futures import in_order
from aeslab_runs.nist import BIN_STARTS, ROWS, RowTally, Totals

# A thread needs about 16 bytes for each bit of its sequence.
_MAX_BITS_IN_MEMORY = 1 << 26


def p_values(reader: Reader, sequences: int, parameters: Parameters) -> PValues:
    """Test the next sequences on this thread. Several threads may do so at once."""
    return np.concatenate(list(run_batches(Tester(parameters), reader, sequences)))


def run_batches(
    tester: Tester, reader: Reader, sequences: int, jobs: int = 1, census: "Census | None" = None
) -> Generator[PValues, None, None]:
    """The p-values of the next sequences, in order, a few at a time.

    With several jobs, an error or Ctrl-C ends every child process, so nothing else may be running.
    """
    jobs = min(jobs, _MAX_BITS_IN_MEMORY // tester.parameters.bits)
    size = min(tester.batch_sequences, -(-sequences // jobs))
    batches = _read_batches(reader, sequences, tester.parameters.bits, size)
    if census:
        batches = map(census.add, batches)
    if jobs == 1:
        yield from map(tester.p_values, batches)
        return
    with thread_pool(jobs) as pool:
        yield from in_order(pool, tester.p_values, batches, ahead=2 * jobs)


def shortage(reader: Reader, held_bits: int, sequences: int, bits: int) -> OutOfDataError:
    needed_bits = sequences * reader.bits_taken_by(bits)
    needed_bytes = -(-needed_bits // 8)
    as_text = {"bits": f" ({needed_bits:,} digits)", "hex": f" ({needed_bits // 4:,} digits)"}
    holding = f"ends after {held_bits // 8:,} bytes of data" if held_bits else "is empty"
    need = "1 sequence" if sequences == 1 else f"{sequences:,} sequences"
    read_as = "" if reader.reading.is_plain else f"; it was read as {reader.reading.description}"
    usable_bits = held_bits - held_bits % reader.bits_taken_by(1)
    remedy = ""
    if held := held_bits // reader.bits_taken_by(bits):
        remedy = f"; --sequences {held} tests what there is"
    elif usable_bits >= MIN_BITS:
        options = f"--bits {usable_bits}" + (" --sequences 1" if sequences > 1 else "")
        remedy = f"; {options} tests what there is, with the tests that apply to so few bits"
    return OutOfDataError(
        f"{reader.name} {holding}, but {needed_bytes:,} bytes"
        f"{as_text.get(reader.format, '')} are needed for {need} of {bits:,} bits{read_as}{remedy}"
    )


def _read_batches(reader: Reader, sequences: int, bits: int, size: int) -> Iterator[list[bytes]]:
    for first in range(0, sequences, size):
        batch = []
        for _ in range(min(size, sequences - first)):
            if (sequence := reader.read_sequence(bits)) is None:
                raise shortage(reader, reader.bits_read, sequences, bits)
            batch.append(sequence)
        yield batch


class Census:
    """What no test of single sequences can see: the whole sample's totals, and its repeats."""

    def __init__(self, bits: int) -> None:
        self._bits, self.totals, self.repeats = bits, Totals(), RepeatFinder()

    def add(self, batch: list[bytes]) -> list[bytes]:
        data, bits, count = b"".join(batch), self._bits, len(batch)
        self.repeats.add(data, every=len(batch[0]))
        rows = np.frombuffer(data, np.uint8).reshape(count, -1)
        following = rows + rows
        following[:, :-1] |= rows[:, 1:] >> 7
        ones, changes = _ones(rows, bits), _ones(rows ^ following, bits - 1)
        self.totals = self.totals.joined(Totals(count * bits, ones, count * (bits - 1), changes))
        return batch


def _ones(rows: NDArray[np.uint8], bits: int) -> int:
    """Among the first bits of each row."""
    whole = bits // 64 * 8
    words = np.ascontiguousarray(rows[:, :whole]).view(np.uint64)
    rest = np.unpackbits(rows[:, whole:], axis=1)[:, : bits % 64]
    return int(np.bitwise_count(words).sum() + rest.sum())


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
