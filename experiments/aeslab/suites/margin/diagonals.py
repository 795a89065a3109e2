"""A property of four-round AES that is known from cryptanalysis, as a reference for the sweep.

Two plaintexts that differ only in one diagonal never give ciphertexts that agree on a whole
anti-diagonal, if the fourth round has no MixColumns.
"""

import numpy as np

from aeslab.subjects import Subject

BLOCKS = 1 << 19
ROUNDS = 4

# Byte 4c + r of a block is in row r and column c.
_DIAGONAL = [4 * row + row for row in range(4)]
_ANTI_DIAGONALS = [[4 * ((column - row) % 4) + row for row in range(4)] for column in range(4)]


def agreeing_pairs(subject: Subject, generator: np.random.Generator) -> int:
    """Over the four anti-diagonals, among distinct blocks that vary one diagonal."""
    key, block = (
        generator.integers(0, 256, (1, n), np.uint8) for n in (subject.cipher.key_bytes, 16)
    )
    values = generator.choice(1 << 32, BLOCKS, replace=False).astype("<u4")
    blocks = np.repeat(block, BLOCKS, axis=0)
    blocks[:, _DIAGONAL] = values.view(np.uint8).reshape(-1, 4)
    outputs = subject.encrypt(key, np.empty((1, 0), np.uint8), blocks.reshape(1, -1)).reshape(
        -1, 16
    )
    words = (np.ascontiguousarray(outputs[:, each]).view(np.uint32) for each in _ANTI_DIAGONALS)
    counts = (np.unique(each, return_counts=True)[1] for each in words)
    return sum(int((each * (each - 1) // 2).sum()) for each in counts)
