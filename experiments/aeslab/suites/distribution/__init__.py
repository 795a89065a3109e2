"""Counts the 16-bit words of a repeated message and of its ciphertext, in constant memory."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import msgspec
import numpy as np

from aeslab.lab.budget import allowances
from aeslab.machine.pipes import read_exactly
from aeslab.settings import SuiteSettings
from aeslab.subjects import MESSAGE, Subject, distinct_ciphers
from aeslab.suites.base import PlanItem, Planning, Running, Suite, always_ready
from aeslab.suites.distribution.picture import BYTES_PER_PIXEL, padlock
from aeslab_runs import Table, Task

# Exact sums over the words, and over each word times the next, for the serial correlation.
SUMS = Table(
    "distribution_sums",
    {"subject": str, "role": str}
    | dict.fromkeys(("words", "first", "last", "sum", "sum_squares", "sum_products"), int),
)
# So many `values` occurred exactly `count` times: all that entropy and chi-square need.
SPECTRUM = Table("distribution_spectrum", {"subject": str, "count": int, "values": int})
BANDS = Table("distribution_bands", {"subject": str, "first_value": int, "least": int, "most": int})
POINTS = Table("distribution_points", {"subject": str, "position": int, "value": int})
PICTURE = Table("distribution_picture", {"subject": str, "row": int, "pixels_hex": str})

PLAINTEXT = "plaintext"
CONTROL = "aes-256-ecb@auto"
_WORD_VALUES = 1 << 16
_BAND_VALUES = 256
_POINTS = 1500
# Below this there are too few words for each value for chi-square to hold.
_LEAST_BYTES = 10**6
# Small enough that a piece's sum of products stays below 2**53, and so is exact as a double.
_PIECE_BYTES = 1 << 20


class DistributionSettings(SuiteSettings, frozen=True, kw_only=True):
    bytes: Annotated[int, msgspec.Meta(ge=_LEAST_BYTES, le=10**10, multiple_of=2)] = 100_000_000


def plan(planning: Planning[DistributionSettings]) -> Iterator[PlanItem]:
    wanted, lengths = planning.settings.bytes, {}
    allowed = allowances(planning.lab, "distribution", distinct_ciphers(planning.subjects))
    for subject, allowance in allowed.items():
        if (length := 2 * allowance.fit(wanted // 2, 2, least=_LEAST_BYTES // 2)) < wanted:
            what = f"it gave {length:,} of {wanted:,} bytes" if length else "not even 1 MB fits"
            yield allowance.left_out(what, allowance.pace.seconds(wanted), not length)
        if length:
            lengths[subject] = length
    if allowed and not lengths:
        return
    size = max(lengths.values(), default=wanted)
    yield _task(PLAINTEXT, "plaintext", size)
    for subject, length in lengths.items():
        yield _task(subject.name, "subject", length, allowed[subject].pace.seconds(length))
    control = planning.lab.subject(CONTROL)
    if all(subject.cipher != control.cipher for subject in lengths):
        yield _task(control.name, "control", size)


def _task(name: str, role: str, length: int, seconds: float = 0) -> Task:
    params = {"subject": name, "role": role, "bytes": length}
    return Task("distribution", name, 0.1 + length / 200e6 + seconds, params)


def run(running: Running[DistributionSettings]) -> None:
    name = running.task.params["subject"]
    length = running.task.params.get("bytes", running.settings.bytes)
    if name == PLAINTEXT:
        pieces, picture = _repeated_message(length), padlock()
    else:
        subject = running.subject(name)
        key = running.random_bytes(subject.cipher.key_bytes, "key")
        iv = running.random_bytes(subject.cipher.iv_bytes, "iv")
        command = subject.stream_command(key, iv, subject.battery_input, length)
        pieces = read_exactly(command, length, _PIECE_BYTES)
        picture = _encrypted_picture(subject, key, iv)
    _count_words(running, pieces, length // 2)
    for row, pixels in enumerate(picture):
        running.output.add(PICTURE, subject=name, row=row, pixels_hex=pixels.tobytes().hex())


def _count_words(
    running: Running[DistributionSettings], pieces: Iterable[bytes], total: int
) -> None:
    name, output = running.task.params["subject"], running.output
    # Drawn at random, since evenly spaced points could fall in step with the message.
    sampled = np.sort(running.generator("points").integers(0, total, _POINTS))
    counts = np.zeros(_WORD_VALUES, dtype=np.int64)
    seen = products = first = last = 0
    for piece in pieces:
        words = np.frombuffer(piece, dtype="<u2")
        counts += np.bincount(words, minlength=_WORD_VALUES)
        doubles = words.astype(np.float64)
        products += last * int(words[0]) + int(doubles[:-1] @ doubles[1:])
        for position in sampled[(seen <= sampled) & (sampled < seen + words.size)]:
            output.add(POINTS, subject=name, position=position, value=words[position - seen])
        first, last = first if seen else int(words[0]), int(words[-1])
        seen += words.size
        running.progress(seen / total)
    output.add(
        SUMS,
        subject=name,
        role=running.task.params["role"],
        words=seen,
        first=first,
        last=last,
        sum=sum(value * count for value, count in enumerate(counts.tolist())),
        sum_squares=sum(value**2 * count for value, count in enumerate(counts.tolist())),
        sum_products=products,
    )
    for count, values in zip(*np.unique(counts, return_counts=True), strict=True):
        output.add(SPECTRUM, subject=name, count=count, values=values)
    for index, band in enumerate(counts.reshape(-1, _BAND_VALUES)):
        start = index * _BAND_VALUES
        output.add(BANDS, subject=name, first_value=start, least=band.min(), most=band.max())


def _repeated_message(length: int) -> Iterator[bytes]:
    piece = MESSAGE * (_PIECE_BYTES // len(MESSAGE) // 2 * 2)
    for start in range(0, length, len(piece)):
        yield piece[: length - start]


def _encrypted_picture(subject: Subject, key: bytes, iv: bytes) -> np.ndarray:
    """The first byte of each encrypted pixel."""
    picture = padlock()
    message = np.repeat(picture.reshape(1, -1), BYTES_PER_PIXEL, axis=1)
    keys, ivs = (np.frombuffer(value, dtype=np.uint8).reshape(1, len(value)) for value in (key, iv))
    padded = np.pad(message, [(0, 0), (0, subject.length_for(message.size) - message.size)])
    return subject.encrypt(keys, ivs, padded)[0, : message.size : BYTES_PER_PIXEL].reshape(
        picture.shape
    )


SUITE = Suite(
    "distribution",
    DistributionSettings,
    always_ready,
    plan,
    run,
    streams=True,
    tests_ciphertext=True,
)
