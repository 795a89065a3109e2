"""The digest that shows two subjects, on any hosts, to compute one function."""

import hashlib

import numpy as np

from aeslab.machine.pipes import read_exactly
from aeslab.seeds import derive_bytes, derive_generator
from aeslab.subjects.base import Pattern, Subject

_KEYS = 256


def stream_digest(subject: Subject, length: int) -> str:
    # Not from the run's seed: digests must be comparable between any two runs and hosts.
    key = derive_bytes(0, subject.cipher.key_bytes, "identity", "key")
    iv = derive_bytes(0, subject.cipher.iv_bytes, "identity", "iv")
    # A counter would leave most of a bare block's bits at zero.
    pattern: Pattern = "bit-flip" if subject.battery_input == "counter" else "text"
    digest = hashlib.sha256()
    for piece in read_exactly(subject.stream_command(key, iv, pattern, length), length):
        digest.update(piece)
    if subject.family:
        # A port goes wrong in its key schedule as easily as in its rounds.
        draw, cipher = derive_generator(0, "identity", "keys").integers, subject.cipher
        sizes = cipher.key_bytes, cipher.iv_bytes, subject.length_for(1)
        digest.update(
            subject.encrypt(*(draw(0, 256, (_KEYS, n), np.uint8) for n in sizes)).tobytes()
        )
    return digest.hexdigest()
