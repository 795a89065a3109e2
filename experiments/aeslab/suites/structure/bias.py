"""Counts the values of each of a cipher's first output bytes, over many keys."""

import hashlib
from collections.abc import Iterator

import numpy as np

from aeslab.machine.processes import check_not_stopping
from aeslab.subjects import Subject
from aeslab_runs.structure import Tally

_POSITIONS = 64
_KEYS_AT_ONCE = 1 << 15
# Longer keys are not drawn twice often enough to matter.
_SHORT_KEY_BYTES = 6


def message_bytes(subject: Subject) -> int:
    """ECB would only repeat its first block."""
    return subject.length_for(1 if subject.cipher.mode == "ecb" else _POSITIONS)


def count_values(subject: Subject, seed: str, wanted_keys: int, length: int) -> np.ndarray:
    """By position and value. A key that came twice would look like a bias, so it counts once."""
    size, counts = subject.cipher.key_bytes, np.zeros(256 * length, np.int64)
    drawn = hashlib.shake_256(seed.encode()).digest(wanted_keys * size)
    keys = np.frombuffer(drawn, np.uint8).reshape(-1, size)
    keys = np.unique(keys, axis=0) if size <= _SHORT_KEY_BYTES else keys
    # With an IV of zeros too, CFB8 of any cipher stays at zero under one key in 256.
    iv = np.arange(subject.cipher.iv_bytes).astype(np.uint8)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        check_not_stopping()
        some = keys[start : start + _KEYS_AT_ONCE]
        ivs, zeros = np.tile(iv, (len(some), 1)), np.zeros((len(some), length), np.uint8)
        cells = subject.encrypt(some, ivs, zeros) + 256 * np.arange(length)
        counts += np.bincount(cells.ravel(), minlength=counts.size)
    return counts.reshape(length, 256)


def matching(counts: np.ndarray, position: int, mask: int, value: int) -> int:
    return int(counts[position, np.arange(256) & mask == value].sum())


def extremes(counts: np.ndarray, seed: str, wanted_keys: int) -> Iterator[Tally]:
    """The commonest and the rarest value of any byte, and the commonest of any bit."""
    cells = [
        (cell // 256, 0xFF, cell % 256) for cell in map(int, (counts.argmax(), counts.argmin()))
    ]
    bits = [
        (position, 1 << bit, value << bit)
        for position in range(len(counts))
        for bit in range(8)
        for value in (0, 1)
    ]
    for cell in (*cells, max(bits, key=lambda each: matching(counts, *each))):
        yield Tally(seed, wanted_keys, len(counts), *cell, matching(counts, *cell))
