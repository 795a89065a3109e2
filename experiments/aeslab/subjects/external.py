"""A cipher that is not ours, and the self-test that it must pass."""

from collections.abc import Sequence

import numpy as np

from aeslab.errors import AeslabError, UnavailableError
from aeslab.machine.processes import Command
from aeslab.seeds import derive_generator
from aeslab.settings import Profile
from aeslab.subjects import builtin, standard
from aeslab.subjects.base import MESSAGE, ByteRows, Message, Subject, Workload, random_messages
from aeslab.subjects.engine import Description, output_of
from aeslab.subjects.known_answers import KNOWN_ANSWERS, KnownAnswer

TIMING_SUITES = ("speed", "energy")
# The probe encrypts a stream in pieces of this size.
_STREAM_PIECE_BYTES = 65_536
_MAX_TIMED_BYTES = 1 << 28
# Either side of a block, and of the widths at which libraries change to other code.
_SEALED_SIZES = (1, 15, 16, 17, 64, 100, 128, 255, 257, 576, 769, 1420, 4096, 16_384)


class ExternalSubject(Subject):
    continues = True
    """If not, each piece of a stream is a message of its own."""
    own_answers: tuple[KnownAnswer, ...] = ()
    """The user's vectors, besides the published ones."""

    _partial_from = 0
    _max_bytes = _MAX_TIMED_BYTES

    def adopt(self, said: Description) -> None:
        self.can_decrypt, self.continues = said.decrypts, said.continues
        self._partial_from, self._max_bytes = said.partial_from, said.max_bytes or _MAX_TIMED_BYTES

    @property
    def timed_call(self) -> str:
        return "update" if self.continues else "message"

    def takes(self, size_bytes: int) -> bool:
        return 0 < self._partial_from <= size_bytes or super().takes(size_bytes)

    def why_no_stream(self) -> str:
        if self._max_bytes >= _STREAM_PIECE_BYTES:
            return ""
        return f"its messages are at most {self._max_bytes:,} bytes, and a stream's are longer"

    def bench_command(self, workload: Workload) -> Command:
        if workload.streams > 1:
            raise UnavailableError("only aeslab's own back ends interleave streams")
        if workload.key_schedule == "on-the-fly":
            raise UnavailableError("only aeslab's own back ends expand keys on the fly")
        if workload.direction == "decrypt" and not self.can_decrypt:
            raise UnavailableError("it cannot decrypt")
        if workload.size_bytes > self._max_bytes:
            raise UnavailableError(f"a timed message is at most {self._max_bytes:,} bytes")
        return super().bench_command(workload)

    def self_test(self) -> None:
        self.check_answers()
        block = self.cipher.block_bytes
        if not self.continues:
            self.check_sealing([size for size in _SEALED_SIZES if size % block == 0])
        for length in (block, 1024 + 3 * block):
            self._check_random_messages(length)
        if not self.why_no_stream():
            self._check_stream()

    def check_answers(self) -> None:
        answers = (*self.own_answers, *KNOWN_ANSWERS.get(self.cipher.name, ()))
        for number, answer in enumerate(answers, start=1):
            self._check_answer(number, answer)

    def check_determinism(self, length: int, count: int = 2) -> tuple[list[ByteRows], ByteRows]:
        """Twice in one process, then again in another. Gives the inputs and their ciphertext."""
        rows = [np.vstack([each, each]) for each in self._random_rows(count, length)]
        first = self._batch(rows)
        if (first[:count] != first[count:]).any() or (first != self._batch(rows)).any():
            raise AeslabError("not deterministic: the same input gave two different ciphertexts")
        return rows, first

    def check_sealing(self, sizes: Sequence[int]) -> None:
        messages, machine = random_messages(self.cipher, sizes), self.engine.machine
        sealed = self.seal(messages)
        if not (self.cipher.takes_whole_messages and self.cipher.name in standard.ciphers(machine)):
            return
        expected = standard.seal(self.cipher.name, messages, machine)
        for size, own, right in zip(sizes, sealed, expected, strict=True):
            if own != right:
                part = _wrong_part(own, right, size)
                raise AeslabError(
                    f"its {part} for {size:,} bytes is not that of {self.cipher.name}"
                )

    def _check_answer(self, number: int, answer: KnownAnswer) -> None:
        key, iv, plaintext, right, aad = answer
        if self.continues:
            own = self._batch([_one_row(each) for each in (key, iv, plaintext)]).tobytes()
        else:
            (own,) = self.seal([Message(key, iv, aad, plaintext)])
        if own != right:
            part = _wrong_part(own, right, len(plaintext))
            both = f"{own[:32].hex()} in place of {right[:32].hex()}"
            shown = f": {both}" if self.family else ""
            raise AeslabError(f"wrong {part} for known answer {number}{shown}")

    def _random_rows(self, count: int, length: int) -> list[ByteRows]:
        generator = derive_generator(0, "self-test", length)
        sizes = (self.cipher.key_bytes, self.cipher.iv_bytes, length)
        return [generator.integers(0, 256, (count, size), dtype=np.uint8) for size in sizes]

    def _check_random_messages(self, length: int) -> None:
        rows, first = self.check_determinism(length)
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


def _wrong_part(own: bytes, right: bytes, text_bytes: int) -> str:
    return "tag" if own[:text_bytes] == right[:text_bytes] else "ciphertext"


def _one_row(data: bytes) -> ByteRows:
    return np.frombuffer(data, dtype=np.uint8).reshape(1, len(data))
