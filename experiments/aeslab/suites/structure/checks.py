"""Looks for exact relations between a cipher's outputs. An ideal cipher has none."""

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aeslab.subjects import ByteRows, Subject
from aeslab.subjects.base import Message
from aeslab.suites.bits import flip_bits, iv_bits
from aeslab_runs import structure
from aeslab_runs.structure import Call, Witness

PARTS = ("key", "IV", "plaintext")
KEY, IV, PLAINTEXT = range(3)
MESSAGE_BYTES = 32
# An output bit passes them all by chance once in 2^64.
AFFINE_TRIALS = 64
COMPLEMENT_TRIALS = 16
# A mode keeps the relation only in its first block.
_COMPLEMENTED_BYTES = 4
# The other modes add a keystream, and so are affine in the plaintext by design.
_MIXING_MODES = ("ecb", "cbc", "xts", "ocb", "siv", "gcm-siv")
_FEEDBACK_MODES = ("cfb", "cfb8", "cfb1")

Inputs = list[ByteRows]
"""Keys, IVs and plaintexts."""


class Seen(NamedTuple):
    """`places` are the bits concerned, out of `of`. With an `obstacle`, nothing was tried."""

    check: str
    part: str = ""
    trials: int = 0
    hits: int = 0
    places: str = ""
    of: int = 0
    witness: str = ""
    obstacle: str = ""


def outputs_of(subject: Subject, inputs: Inputs) -> ByteRows:
    """With the tag, since some of an AEAD's key may serve only that."""
    if not subject.cipher.tag_bytes:
        return subject.encrypt(*inputs)
    rows = zip(*(map(bytes, part) for part in inputs), strict=True)
    sealed = subject.seal([Message(key, iv, b"", text) for key, iv, text in rows])
    return np.frombuffer(b"".join(sealed), np.uint8).reshape(len(sealed), -1)


class Examiner:
    def __init__(self, subject: Subject, generator: np.random.Generator) -> None:
        self._subject, self._generator, cipher = subject, generator, subject.cipher
        self._sizes = cipher.key_bytes, cipher.iv_bytes, subject.length_for(MESSAGE_BYTES)

    def affinity(self) -> Iterator[Seen]:
        """f(a) ⊕ f(b) ⊕ f(c) = f(a ⊕ b ⊕ c), in one input while the others stay."""
        cipher, length = self._subject.cipher, self._sizes[PLAINTEXT]
        for part in (PLAINTEXT, KEY, IV):
            # CFB adds a keystream to its first segment.
            first = cipher.iv_bytes if part == PLAINTEXT and cipher.mode in _FEEDBACK_MODES else 0
            is_mixed = part != PLAINTEXT or cipher.mode in (
                *_MIXING_MODES,
                *_FEEDBACK_MODES,
                "other",
            )
            if not (self._sizes[part] and is_mixed and first < length):
                continue
            inputs = [np.repeat(rows, 4, axis=0) for rows in self._draw(AFFINE_TRIALS)]
            corners = self._draw(4 * AFFINE_TRIALS)[part].reshape(AFFINE_TRIALS, 4, -1)
            corners[:, 3] = np.bitwise_xor.reduce(corners[:, :3], axis=1)
            inputs[part] = corners.reshape(4 * AFFINE_TRIALS, -1)
            outputs = self._subject.encrypt(*inputs)
            sums = np.bitwise_xor.reduce(outputs.reshape(AFFINE_TRIALS, 4, -1), axis=1)
            mask = ~np.bitwise_or.reduce(sums, axis=0)
            mask[:first] = 0
            if part == PLAINTEXT and cipher.mode == "other":
                # An unknown mode may add a keystream to some or all of the message.
                keystreams = outputs[:2] ^ inputs[PLAINTEXT][:2]
                if (keystreams[0] == keystreams[1]).all() or (mask != 0xFF).any():
                    continue
            bits = np.flatnonzero(np.unpackbits(mask))
            seen = Seen(structure.AFFINE, PARTS[part], AFFINE_TRIALS, of=8 * (length - first))
            witness = _witness(inputs, outputs, range(4), bytes(mask))
            yield _with(seen, AFFINE_TRIALS, map(str, bits), witness)

    def keys(self, trials: int) -> Iterator[Seen]:
        """Two neighbours of a key differ in two bits, so its neighbours cover every pair."""
        bits = np.arange(8 * self._sizes[KEY])
        inputs, outputs = self._neighbours(KEY, bits, trials)
        unused = self._unused(structure.UNUSED_KEY_BITS, KEY, bits, inputs, outputs)
        yield unused
        ignored = {int(bit) + 1 for bit in unused.places.split()}
        seen = Seen(structure.EQUIVALENT_KEYS, "key", trials, of=bits.size)
        yield _equal_neighbours(seen, inputs, outputs, ignored)

    def plaintexts(self, trials: int) -> Iterator[Seen]:
        """Two that share a ciphertext could not both be decrypted."""
        bits = np.arange(8 * self._subject.length_for(1))
        seen = Seen(structure.COLLISION, "plaintext", trials, of=bits.size)
        yield _equal_neighbours(seen, *self._neighbours(PLAINTEXT, bits, trials))

    def ivs(self, trials: int) -> Iterator[Seen]:
        if not (bits := iv_bits(self._subject.cipher)).size:
            yield Seen(structure.UNUSED_IV_BITS, obstacle="it has no IV")
        else:
            yield self._unused(
                structure.UNUSED_IV_BITS, IV, bits, *self._neighbours(IV, bits, trials)
            )

    def complementation(self) -> Iterator[Seen]:
        """The key is always among the parts: without it, a mode alone gives such relations."""
        others = [part for part in (IV, PLAINTEXT) if self._sizes[part]]
        choices = [
            (),
            *((KEY, *rest) for n in range(3) for rest in itertools.combinations(others, n)),
        ]
        drawn = self._draw(COMPLEMENT_TRIALS)
        inputs = [
            np.vstack([~rows if part in choice else rows for choice in choices])
            for part, rows in enumerate(drawn)
        ]
        outputs = self._subject.encrypt(*inputs)
        starts = outputs[:, :_COMPLEMENTED_BYTES].reshape(len(choices), COMPLEMENT_TRIALS, -1)
        seen = Seen(structure.COMPLEMENTATION, trials=COMPLEMENT_TRIALS)
        for (index, choice), byte in itertools.product([*enumerate(choices)][1:], (0xFF, 0)):
            if (starts[0] ^ starts[index] == byte).all():
                rows = [0, index * COMPLEMENT_TRIALS]
                # As far as it holds in every trial: the whole message, in some modes.
                others_rows = outputs[rows[1] : rows[1] + COMPLEMENT_TRIALS]
                holds = (outputs[:COMPLEMENT_TRIALS] ^ others_rows == byte).all(axis=0)
                mask = bytes(0xFF * np.logical_and.accumulate(holds).astype(np.uint8))
                witness = _witness(inputs, outputs, rows, mask, mask if byte else b"")
                seen = seen._replace(part=" ".join(PARTS[part] for part in choice))
                yield _with(seen, COMPLEMENT_TRIALS, ["complemented" if byte else "same"], witness)
                return
        yield seen

    def decryption(self, trials: int) -> Iterator[Seen]:
        if not self._subject.can_decrypt:
            yield Seen(structure.DECRYPTION, obstacle="it has no decryption")
            return
        inputs = self._draw(trials)
        outputs = self._subject.decrypted(*inputs)
        wrong = np.flatnonzero((outputs != inputs[PLAINTEXT]).any(axis=1))
        witness = (
            Witness(_calls(inputs, outputs, wrong[:1].tolist())).as_text() if wrong.size else ""
        )
        yield Seen(structure.DECRYPTION, trials=trials, hits=wrong.size, witness=witness)

    def _draw(self, count: int) -> Inputs:
        return [self._generator.integers(0, 256, (count, size), np.uint8) for size in self._sizes]

    def _neighbours(self, part: int, bits: np.ndarray, trials: int) -> tuple[Inputs, ByteRows]:
        """For each trial, a random input and then the same with each bit of one part flipped."""
        inputs = [np.repeat(rows, bits.size + 1, axis=0) for rows in self._draw(trials)]
        is_flipped = np.arange(len(inputs[part])) % (bits.size + 1) > 0
        inputs[part][is_flipped] = flip_bits(inputs[part][is_flipped], np.tile(bits, trials))
        return inputs, outputs_of(self._subject, inputs)

    def _unused(
        self, check: str, part: int, bits: np.ndarray, inputs: Inputs, outputs: ByteRows
    ) -> Seen:
        by_trial = outputs.reshape(-1, bits.size + 1, outputs.shape[1])
        idle = np.flatnonzero((by_trial[:, 1:] == by_trial[:, :1]).all(axis=(0, 2)))
        seen = Seen(check, PARTS[part], len(by_trial), of=bits.size)
        witness = _witness(inputs, outputs, [0, *(idle[:1] + 1)])
        return _with(seen, len(by_trial), map(str, bits[idle]), witness)


def _equal_neighbours(
    seen: Seen, inputs: Inputs, outputs: ByteRows, ignored: Container[int] = ()
) -> Seen:
    pairs: dict[str, tuple[int, int]] = {}
    hits = set()
    for trial, own in enumerate(outputs.reshape(seen.trials, seen.of + 1, -1)):
        first_with: dict[bytes, int] = {}
        for row in (row for row in range(len(own)) if row not in ignored):
            if (other := first_with.setdefault(bytes(own[row]), row)) != row:
                name = "+".join(str(each - 1) for each in (other, row) if each)
                pairs.setdefault(name, (trial * len(own) + other, trial * len(own) + row))
                hits.add(trial)
    return _with(seen, len(hits), pairs, _witness(inputs, outputs, next(iter(pairs.values()), ())))


def _with(seen: Seen, hits: int, places: Iterable[str], witness: Witness) -> Seen:
    listed = " ".join(places)
    return seen._replace(hits=hits, places=listed, witness=witness.as_text()) if listed else seen


def _calls(inputs: Inputs, outputs: ByteRows, rows: Sequence[int]) -> tuple[Call, ...]:
    return tuple(Call(*(bytes(part[row]).hex() for part in (*inputs, outputs))) for row in rows)


def _witness(
    inputs: Inputs, outputs: ByteRows, rows: Sequence[int], mask: bytes = b"", xor: bytes = b""
) -> Witness:
    mask = mask or b"\xff" * outputs.shape[1]
    return Witness(_calls(inputs, outputs, rows), mask.hex(), (xor or bytes(len(mask))).hex())
