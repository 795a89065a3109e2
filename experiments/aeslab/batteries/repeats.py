"""Notices, in constant memory, that a stream repeats itself at any distance.

A mark is the 16 bytes that follow one chosen byte value, so a copy has the same marks wherever it
lies. Only the numerically smallest marks are kept, which a copy also shares.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from aeslab_runs.marks import Marks

_MARKER = 0xA7
_MARK_BYTES = 16
_KEPT = 1 << 16


class RepeatFinder:
    def __init__(self) -> None:
        # Each row has a mark's two halves, and its offset.
        self._parts: list[NDArray[np.uint64]] = [np.empty((0, 3), np.uint64)]
        self._held = self._offset = 0
        self._limit = np.uint64(2**64 - 1)
        self._repeat = (-1, -1)

    def add(self, data: bytes, every: int | None = None) -> None:
        """The stream's next bytes. A mark also starts at each multiple of `every` within them."""
        starts = len(data) - _MARK_BYTES + 1
        if starts > 0 and self._repeat[0] < 0:
            places = np.flatnonzero(np.frombuffer(data, np.uint8, starts - 1) == _MARKER) + 1
            if every:
                places = np.union1d(places, np.arange(0, starts, every))
            words: NDArray[np.uint64] = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
            places = places[words[places] <= self._limit]
            offsets = (places + self._offset).astype(np.uint64)
            if places.size:
                self._parts.append(np.column_stack([words[places], words[places + 8], offsets]))
            self._held += places.size
            if self._held > 2 * _KEPT:
                self._compact()
        self._offset += len(data)

    def watching(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.add(piece)
            yield piece

    def marks(self, unit: str, stored: int) -> Marks:
        self._compact()
        sample = " ".join(row.tobytes().hex() for row in self._parts[0][:stored, :2])
        return Marks(unit, *self._repeat, sample)

    def _compact(self) -> None:
        rows = np.concatenate(self._parts)
        rows = rows[np.lexsort(rows.T[::-1])]
        equal = np.flatnonzero((rows[1:, :2] == rows[:-1, :2]).all(axis=1))
        if equal.size and self._repeat[0] < 0:
            earliest = equal[rows[equal + 1, 2].argmin()]
            self._repeat = int(rows[earliest, 2]), int(rows[earliest + 1, 2])
        if len(rows) > _KEPT:
            self._limit = rows[_KEPT - 1, 0]
        self._parts, self._held = [rows[:_KEPT]], min(len(rows), _KEPT)
