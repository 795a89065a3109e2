"""A cipher that is not ours, and the self-test that it must pass."""

import hashlib
from pathlib import Path

import numpy as np

from aeslab.errors import AeslabError, UnavailableError
from aeslab.machine.processes import Command
from aeslab.seeds import derive_generator
from aeslab.settings import Profile
from aeslab.subjects import builtin
from aeslab.subjects.base import MESSAGE, ByteRows, Subject, Workload
from aeslab.subjects.engine import output_of
from aeslab.subjects.known_answers import KNOWN_ANSWERS, KnownAnswer

TIMING_SUITES = ("speed", "energy")
# The probe encrypts a stream in pieces of this size.
_STREAM_PIECE_BYTES = 65_536
_MAX_TIMED_BYTES = 1 << 28


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ExternalSubject(Subject):
    can_decrypt = True
    continues = True
    """If not, each piece of a stream is a message of its own."""
    own_answers: tuple[KnownAnswer, ...] = ()
    """The user's vectors, besides the published ones."""

    def bench_command(self, workload: Workload) -> Command:
        if workload.streams > 1:
            raise UnavailableError("only aeslab's own back ends interleave streams")
        if workload.key_schedule == "on-the-fly":
            raise UnavailableError("only aeslab's own back ends expand keys on the fly")
        if workload.direction == "decrypt" and not self.can_decrypt:
            raise UnavailableError("it cannot decrypt")
        if workload.size_bytes > _MAX_TIMED_BYTES:
            raise UnavailableError(f"a timed message is at most {_MAX_TIMED_BYTES:,} bytes")
        return super().bench_command(workload)

    def self_test(self) -> None:
        answers = (*self.own_answers, *KNOWN_ANSWERS.get(self.cipher.name, ()))
        for number, answer in enumerate(answers, start=1):
            rows = [_one_row(each) for each in (answer.key, answer.iv, answer.plaintext)]
            if self._batch(rows).tobytes() != answer.ciphertext:
                raise AeslabError(f"wrong ciphertext for known answer {number}")
        block = self.cipher.block_bytes
        for length in (block, 1024 + 3 * block):
            self._check_random_messages(length)
        self._check_stream()

    def _random_rows(self, count: int, length: int) -> list[ByteRows]:
        generator = derive_generator(0, "self-test", length)
        sizes = (self.cipher.key_bytes, self.cipher.iv_bytes, length)
        return [generator.integers(0, 256, (count, size), dtype=np.uint8) for size in sizes]

    def _check_random_messages(self, length: int) -> None:
        # Twice in one process, then again in another.
        rows = [np.vstack([each, each]) for each in self._random_rows(2, length)]
        first = self._batch(rows)
        if (first[:2] != first[2:]).any() or (first != self._batch(rows)).any():
            raise AeslabError("not deterministic: the same input gave two different ciphertexts")
        if self.cipher.name in builtin.ciphers(machine := self.engine.machine):
            ours = builtin.create(self.cipher.name, "table", "", Profile(), machine)
            if (first != ours.encrypt(*rows)).any():
                raise AeslabError(f"its ciphertext is not that of {self.cipher.name}")
        if self.can_decrypt:
            self._batch(rows, "--round-trip")

    def _check_stream(self) -> None:
        """A cipher that loses its state between calls would fail every battery, misleadingly."""
        length = _STREAM_PIECE_BYTES + (1024 if self.continues else 0)
        keys, ivs, _ = self._random_rows(1, 0)
        text = (MESSAGE * (length // len(MESSAGE) + 1))[:length]
        command = self.stream_command(keys.tobytes(), ivs.tobytes(), "text", length)
        streamed = output_of(command, self.timeout_seconds)
        if streamed != self._batch((keys, ivs, _one_row(text))).tobytes():
            raise AeslabError("a message encrypted in pieces differs from the same message whole")


def _one_row(data: bytes) -> ByteRows:
    return np.frombuffer(data, dtype=np.uint8).reshape(1, len(data))
