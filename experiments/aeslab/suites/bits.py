"""Flips bits of a cipher's inputs, and counts how each bit of its bare block responds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aeslab.subjects import ByteRows, Cipher, Subject
from aeslab.subjects.block import BLOCK_BYTES
from aeslab_runs.schema import CellType

# A trial flips each input bit in turn. `flips` holds the counts of changes for each input bit and
# output bit, separated by spaces, and `changed_squares` sums the square of each trial's total.
# For an input bit and two output bits, the agreement is how often both changed or neither did,
# less how often only one did. `pair_squares` sums its square; `worst_pair` has the three bits and
# the agreement where it is furthest from zero. Flips of the key have no pairs.
STRICT_COLUMNS: dict[str, CellType] = {
    "trials": int,
    "changed_squares": int,
    "flips": str,
    "block_bits": int,
    "pair_squares": int,
    "worst_pair": str,
}
_BITS_AT_ONCE = 1 << 22


def flip_bits(rows: ByteRows, positions: np.ndarray) -> ByteRows:
    """A copy with one bit of each row flipped; position 0 is the first byte's highest bit."""
    flipped = rows.copy()
    flipped[np.arange(len(rows)), positions // 8] ^= (0x80 >> positions % 8).astype(np.uint8)
    return flipped


def key_bits(cipher: Cipher) -> np.ndarray:
    """Those that should spread. The structure suite reports the others."""
    # DESX's whitening keys are only added, so a flip in one need not spread.
    bits = np.arange(64 if cipher.name.startswith("desx-") else 8 * cipher.key_bytes)
    # DES ignores the lowest bit of each key byte, which is for parity.
    return bits[bits % 8 != 7] if cipher.name.startswith(("des-", "desx-")) else bits


def iv_bits(cipher: Cipher) -> np.ndarray:
    # These modes shift the IV out from the front, so an early bit often leaves no trace.
    shifts_out = cipher.mode in ("cfb1", "cfb8") and cipher.iv_bytes > 4
    return np.arange(32 if shifts_out else 0, 8 * cipher.iv_bytes)


def bare_block_bytes(subject: Subject) -> int:
    """0 unless the block cipher can be reached through the subject's mode."""
    cipher = subject.cipher
    if subject.family and cipher.mode == "ctr":
        return cipher.iv_bytes
    is_open = cipher.mode in ("ecb", "cbc") and not cipher.tag_bytes
    return cipher.block_bytes if is_open and cipher.block_bytes in BLOCK_BYTES else 0


def trial_size(subject: Subject, flip: str) -> tuple[int, int]:
    """The bytes and the messages of one trial."""
    block = bare_block_bytes(subject)
    blocks = 1 + (key_bits(subject.cipher).size if flip == "key" else 8 * block)
    return blocks * block, 1 if flip == "block" and subject.cipher.mode == "ecb" else blocks


def changed_bits(
    subject: Subject, trials: int, generator: np.random.Generator, flip: str = "block"
) -> np.ndarray:
    """For each trial, input bit and output bit, 1 if flipping the one changed the other."""
    cipher, size = subject.cipher, bare_block_bytes(subject)
    keys, blocks = (
        generator.integers(0, 256, (trials, 1, n), dtype=np.uint8) for n in (cipher.key_bytes, size)
    )
    varied, bits = (keys, key_bits(cipher)) if flip == "key" else (blocks, np.arange(8 * size))
    # The first mask is empty, so each trial is an input followed by its neighbours.
    masks = np.zeros((bits.size + 1, varied.shape[2]), np.uint8)
    masks[1:] = flip_bits(masks[1:], bits)
    keys, blocks = (keys ^ masks, blocks) if flip == "key" else (keys, blocks ^ masks)
    if flip == "block" and cipher.mode == "ecb":
        keys, blocks = keys[:, 0], blocks.reshape(trials, -1)
    else:
        shape = trials, len(masks)
        keys, blocks = (
            np.broadcast_to(each, (*shape, each.shape[2])).reshape(-1, each.shape[2])
            for each in (keys, blocks)
        )
    zeros = np.zeros((len(keys), cipher.iv_bytes), np.uint8)
    ivs, texts = (blocks, zeros) if cipher.mode == "ctr" else (zeros, blocks)
    outputs = subject.encrypt(keys, ivs, texts).reshape(trials, len(masks), size)
    return np.unpackbits(outputs[:, 1:] ^ outputs[:, :1], axis=2)


def count_flips(
    subject: Subject,
    flip: str,
    trials: int,
    generator: np.random.Generator,
    progress: Callable[[float], None],
) -> dict[str, Any]:
    """The cells of STRICT_COLUMNS."""
    bits = 8 * bare_block_bytes(subject)
    inputs = key_bits(subject.cipher).size if flip == "key" else bits
    flips, squares = np.zeros((inputs, bits), np.int64), 0
    agreements = np.zeros((inputs if flip == "block" else 0, bits, bits), np.float32)
    step = max(1, _BITS_AT_ONCE // flips.size)
    for start in range(0, trials, step):
        progress(start / trials)
        changed = changed_bits(subject, min(step, trials - start), generator, flip)
        flips += changed.sum(axis=0, dtype=np.uint16)
        squares += int((changed.sum(axis=(1, 2), dtype=np.int64) ** 2).sum())
        for bit, sums in enumerate(agreements):
            signs = changed[:, bit].astype(np.float32) * 2 - 1  # Exact up to 2^24 trials.
            sums += signs.T @ signs
    cells = {"trials": trials, "changed_squares": squares, "block_bits": bits}
    return cells | {"flips": " ".join(map(str, flips.ravel().tolist()))} | _pairs(agreements)


def _pairs(agreements: np.ndarray) -> dict[str, Any]:
    if not agreements.size:
        return {"pair_squares": 0, "worst_pair": ""}
    first, second = np.triu_indices(agreements.shape[1], 1)
    pairs = agreements[:, first, second].astype(np.int64)
    bit, pair = divmod(int(np.abs(pairs).argmax()), first.size)
    worst = bit, first[pair], second[pair], pairs[bit, pair]
    return {"pair_squares": int((pairs**2).sum()), "worst_pair": " ".join(map(str, worst))}
