"""Flips one bit of the plaintext, key or IV, and counts the ciphertext bits that change."""

import re
from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np

from aeslab.errors import InputError
from aeslab.lab.budget import Allowance, allowances
from aeslab.settings import SuiteSettings
from aeslab.subjects import Cipher, Subject, distinct_ciphers
from aeslab.suites import bits
from aeslab.suites.base import PlanItem, Planning, Running, Suite, always_ready
from aeslab.suites.bits import flip_bits as flip_bits
from aeslab_runs import Table, Task

# A histogram: in so many `trials`, exactly `changed_bits` of the ciphertext changed.
COUNTS = Table(
    "avalanche_counts",
    {"subject": str, "flip": str, "message_bytes": int, "changed_bits": int, "trials": int},
)
STRICT = Table("avalanche_flips", {"subject": str, "flip": str, **bits.STRICT_COLUMNS})

_STRICT_FLIPS = ("block", "key")
_LEAST_TRIALS, _LEAST_STRICT_TRIALS = 100, 30
# A stream cipher has no block, so its "first block" is as long as one of AES.
_STREAM_BLOCK_BYTES = 16
_BATCH_BYTES = 2_000_000


class AvalancheSettings(SuiteSettings, frozen=True, kw_only=True):
    trials: Annotated[int, msgspec.Meta(ge=100, le=10_000_000)] = 10_000
    message_bytes: Annotated[int, msgspec.Meta(ge=16, le=65_536)] = 1024
    # A user's command is started anew for every message.
    command_trials: Annotated[int, msgspec.Meta(ge=100, le=10_000_000)] = 200
    strict_trials: Annotated[int, msgspec.Meta(ge=100, le=100_000)] = 1000

    def trials_for(self, subject: Subject) -> int:
        return min(self.trials, self.command_trials) if subject.start_up_seconds else self.trials


def plan(planning: Planning[AvalancheSettings]) -> Iterator[PlanItem]:
    settings, distinct = planning.settings, distinct_ciphers(planning.subjects)
    subjects = [each for each in planning.subjects if not each.is_model or each in distinct]
    # Every mode of a cipher has the same bare block.
    bare: dict[str, Subject] = {}
    for subject in filter(bits.bare_block_bytes, distinct):
        bare.setdefault(re.sub(r"-(ecb|cbc|ctr)\b", "", subject.cipher.name), subject)
    for subject, allowance in allowances(planning.lab, "avalanche", subjects).items():
        if subject in bare.values():
            allowance = allowance.part(1 / 2)
            yield from _plan_strict(subject, settings.strict_trials, allowance)
        length, wanted = _message_bytes(subject, settings), settings.trials_for(subject)
        messages = 2 * len(_flips(subject))
        seconds = allowance.pace.seconds(messages * length, messages) + length / 25e6
        trials = wanted
        if not subject.start_up_seconds:
            trials = allowance.fit(wanted, messages * length, messages, _LEAST_TRIALS)
        if trials < wanted:
            what = f"it had {trials:,} of {wanted:,} trials" if trials else "too few trials fit"
            yield allowance.left_out(what, wanted * seconds, not trials)
        if trials:
            params = {"subject": subject.name, "trials": trials}
            yield Task("avalanche", subject.name, 0.1 + trials * seconds, params)


def _plan_strict(subject: Subject, wanted: int, allowance: Allowance) -> Iterator[PlanItem]:
    sizes = [bits.trial_size(subject, flip) for flip in _STRICT_FLIPS]
    size, messages = map(sum, zip(*sizes, strict=True))
    seconds = allowance.pace.seconds(size, messages) + size / 10e6
    if (trials := allowance.fit(wanted, size, messages, _LEAST_STRICT_TRIALS)) < wanted:
        what = f"it had {trials:,} of {wanted:,} trials of the strict criteria"
        yield allowance.left_out(what, wanted * seconds, not trials)
    if trials:
        params = {"subject": subject.name, "strict_trials": trials}
        yield Task("avalanche", f"{subject.name}/strict", 0.1 + trials * seconds, params)


def _is_bare(subject: Subject) -> bool:
    return bool(subject.family) and subject.cipher.mode == "ecb"


def _message_bytes(subject: Subject, settings: AvalancheSettings) -> int:
    if subject.family:
        return subject.length_for(1 if _is_bare(subject) else settings.message_bytes)
    if settings.message_bytes % subject.cipher.block_bytes:
        raise InputError(
            f"avalanche.message_bytes must be a multiple of {subject.cipher.block_bytes}"
            f" for {subject.name}"
        )
    return settings.message_bytes


def _flips(subject: Subject) -> list[str]:
    plaintext = ["block"] if _is_bare(subject) else ["first-block", "anywhere"]
    return [*plaintext, "key"] + (["iv"] if subject.cipher.iv_bytes else [])


def run(running: Running[AvalancheSettings]) -> None:
    params = running.task.params
    subject = running.subject(params["subject"])
    if "strict_trials" in params:
        for flip in _STRICT_FLIPS:
            generator = running.generator(flip)
            cells = bits.count_flips(
                subject, flip, params["strict_trials"], generator, running.progress
            )
            running.output.add(STRICT, subject=subject.name, flip=flip, **cells)
        return
    trials = params.get("trials") or running.settings.trials_for(subject)
    length, flips = _message_bytes(subject, running.settings), _flips(subject)
    batch = max(1, _BATCH_BYTES // length)
    for done, flip in enumerate(flips):
        histogram = np.zeros(8 * length + 1, dtype=np.int64)
        generator = running.generator(flip)
        for start in range(0, trials, batch):
            changed = _changed_bits(subject, flip, min(batch, trials - start), length, generator)
            histogram += np.bincount(changed, minlength=histogram.size)
            running.progress((done + start / trials) / len(flips))
        for count in np.flatnonzero(histogram):
            running.output.add(
                COUNTS,
                subject=subject.name,
                flip=flip,
                message_bytes=length,
                changed_bits=count,
                trials=histogram[count],
            )


def _changed_bits(
    subject: Subject, flip: str, count: int, length: int, generator: np.random.Generator
) -> np.ndarray:
    cipher = subject.cipher
    inputs = [
        generator.integers(0, 256, (count, size), dtype=np.uint8)
        for size in (cipher.key_bytes, cipher.iv_bytes, length)
    ]
    before = subject.encrypt(*inputs)
    which, positions = _positions(cipher, flip, length)
    inputs[which] = flip_bits(inputs[which], generator.choice(positions, count))
    changed: np.ndarray = np.bitwise_count(before ^ subject.encrypt(*inputs)).sum(1, dtype=np.int64)
    return changed


def _positions(cipher: Cipher, flip: str, length: int) -> tuple[int, np.ndarray]:
    """Which of key, IV and message is changed, and the bits of it that may be."""
    if flip == "key":
        return 0, bits.key_bits(cipher)
    if flip == "iv":
        return 1, bits.iv_bits(cipher)
    block = cipher.block_bytes if cipher.block_bytes > 1 else _STREAM_BLOCK_BYTES
    return 2, np.arange(8 * (min(block, length) if flip == "first-block" else length))


SUITE = Suite("avalanche", AvalancheSettings, always_ready, plan, run, tests_ciphertext=True)
