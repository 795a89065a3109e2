"""All randomness derives from the run's seed and a few labels, so order and host do not matter."""

import hashlib
import json
import secrets

import numpy as np

MAX_SEED = 2**63 - 1


def fresh_seed() -> int:
    """Short enough to type."""
    return secrets.randbelow(10**9)


def derive_bytes(seed: int, count: int, *labels: str | int) -> bytes:
    """SHAKE-256 output: the same on every platform, and independent of the cipher under test."""
    return hashlib.shake_256(json.dumps([seed, *labels]).encode()).digest(count)


def derive_generator(seed: int, *labels: str | int) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(derive_bytes(seed, 16, *labels)))
