"""A cipher that is not ours, run by `cipherhost` in a process of its own."""

import hashlib
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aeslab.errors import AeslabError
from aeslab.native import native_file
from aeslab.processes import Command, capture
from aeslab.seeds import derive_generator
from aeslab.subjects import builtin
from aeslab.subjects.base import MESSAGE, ByteRows, Cipher, Pattern, Role, Subject, Workload

# One message of a stream, where a mode cannot continue one; and the piece of it where it can.
STREAM_PIECE_BYTES = 65_536
TIMING_SUITES = ("speed", "energy")
# DES-EDE3-CFB1 on a small board is about this slow.
_SLOWEST_BYTES_PER_SECOND = 20_000
_MAX_TIMED_BYTES = 1 << 28


@dataclass(frozen=True)
class KnownAnswer:
    key: bytes
    iv: bytes
    plaintext: bytes
    ciphertext: bytes


@dataclass(frozen=True)
class Host:
    """How to start cipherhost for one cipher. `leading` words come before the subcommand."""

    options: tuple[str, ...]
    env: tuple[tuple[str, str | None], ...] = ()
    leading: tuple[str, ...] = ()

    def command(self, subcommand: str, *arguments: object) -> Command:
        argv = (str(native_file("cipherhost")), *self.leading, subcommand, *self.options)
        return Command(argv, dict(self.env)).with_arguments(*arguments)


def output_of(command: Command, timeout: float, stdin: bytes = b"") -> bytes:
    """Runs a program that hosts a cipher. An error speaks of the cipher, not of its host."""
    try:
        result = capture(command, timeout=timeout, stdin=stdin, check=False)
    except AeslabError as error:
        if "did not finish" in str(error):
            raise AeslabError(f"the cipher hung: no answer within {timeout:g} s") from None
        raise
    if result.returncode == 0:
        return result.stdout
    said = result.stderr.decode(errors="replace").strip().splitlines()[-2:]
    causes = [line.removeprefix(f"{command.program}: ")[:300] for line in reversed(said)]
    if (number := -result.returncode) > 0:
        causes.insert(0, f"the cipher crashed with signal {number} ({signal.strsignal(number)})")
    raise AeslabError(": ".join(causes[:2]) or f"the cipher exited with status {-number}")


def shape_options(cipher: Cipher) -> tuple[str, ...]:
    return (
        f"--key-bytes={cipher.key_bytes}",
        f"--iv-bytes={cipher.iv_bytes}",
        f"--block-bytes={cipher.block_bytes}",
    )


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class HostedSubject(Subject):
    patience_seconds = 60.0
    seconds_per_message = 0.0
    """What starting a message may cost, at worst."""
    can_decrypt = True
    known_answers: Sequence[KnownAnswer] = ()

    def __init__(
        self, name: str, cipher: Cipher, implementation: str, role: Role, host: Host
    ) -> None:
        super().__init__(name, cipher, implementation, role)
        self.host = host

    def why_not_time(self, workload: Workload) -> str | None:
        if workload.streams > 1:
            return "only aeslab's own back ends interleave streams"
        if workload.key_schedule == "on-the-fly":
            return "only aeslab's own back ends expand keys on the fly"
        if workload.direction == "decrypt" and not self.can_decrypt:
            return "it cannot decrypt"
        if workload.size_bytes > _MAX_TIMED_BYTES:
            return f"a timed message is at most {_MAX_TIMED_BYTES:,} bytes"
        return super().why_not_time(workload)

    def self_test(self) -> None:
        for number, answer in enumerate(self.known_answers, start=1):
            rows = (_one_row(each) for each in (answer.key, answer.iv, answer.plaintext))
            if self._batch(*rows).tobytes() != answer.ciphertext:
                raise AeslabError(f"wrong ciphertext for known answer {number}")
        block = self.cipher.block_bytes
        for length in (block, 1024 + 3 * block):
            self._check_random_messages(length)
        self._check_stream()

    def encrypt(self, keys: ByteRows, ivs: ByteRows, messages: ByteRows) -> ByteRows:
        count, cipher = len(messages), self.cipher
        if keys.shape != (count, cipher.key_bytes) or ivs.shape != (count, cipher.iv_bytes):
            raise ValueError("each message needs one key and one IV of the cipher's sizes")
        if not messages.size:
            return messages.copy()
        working = messages.size / _SLOWEST_BYTES_PER_SECOND + count * self.seconds_per_message
        return self._batch(keys, ivs, messages, extra_seconds=working)

    def stream_command(
        self, key: bytes, iv: bytes, pattern: Pattern, limit_bytes: int | None = None
    ) -> Command:
        command = self.host.command("stream", "--key", key.hex(), "--input", pattern)
        if iv:
            command = command.with_arguments("--iv", iv.hex())
        return command if limit_bytes is None else command.with_arguments("--bytes", limit_bytes)

    def bench_command(self, workload: Workload) -> Command:
        return self.host.command("bench", *workload.arguments())

    def _batch(self, *rows: ByteRows, extra_seconds: float = 0, undo: bool = False) -> ByteRows:
        """`rows` are keys, IVs and messages. With `undo`, each must decrypt again."""
        shape = rows[-1].shape
        command = self.host.command("batch", "--size", shape[1], *(["--round-trip"] * undo))
        records = np.hstack(rows).astype(np.uint8, copy=False).tobytes()
        output = output_of(command, self.patience_seconds + extra_seconds, records)
        if len(output) != rows[-1].size:
            raise AeslabError(
                f"wrong length: {len(output):,} bytes came back for {rows[-1].size:,};"
                " the cipher must neither print to standard output nor exit"
            )
        return np.frombuffer(bytearray(output), dtype=np.uint8).reshape(shape)

    def _random_rows(self, count: int, length: int) -> list[ByteRows]:
        generator = derive_generator(0, "self-test", length)
        sizes = (self.cipher.key_bytes, self.cipher.iv_bytes, length)
        return [generator.integers(0, 256, (count, size), dtype=np.uint8) for size in sizes]

    def _check_random_messages(self, length: int) -> None:
        # Twice in one process, then again in another.
        rows = [np.vstack([each, each]) for each in self._random_rows(2, length)]
        first = self._batch(*rows)
        if (first[:2] != first[2:]).any() or (first != self._batch(*rows)).any():
            raise AeslabError("not deterministic: the same input gave two different ciphertexts")
        if self.cipher.name in builtin.CIPHERS:
            ours = builtin.BuiltinSubject(self.cipher.name, "table").encrypt(*rows)
            if (first != ours).any():
                raise AeslabError(f"its ciphertext is not that of {self.cipher.name}")
        if self.can_decrypt:
            self._batch(*rows, undo=True)

    def _check_stream(self) -> None:
        """A cipher that forgets its place between calls would fail every battery, misleadingly."""
        length = self._stream_check_bytes()
        keys, ivs, _ = self._random_rows(1, 0)
        text = (MESSAGE * (length // len(MESSAGE) + 1))[:length]
        command = self.stream_command(keys.tobytes(), ivs.tobytes(), "text", length)
        streamed = output_of(command, self.patience_seconds)
        if streamed != self._batch(keys, ivs, _one_row(text)).tobytes():
            raise AeslabError("a message encrypted in pieces differs from the same message whole")

    def _stream_check_bytes(self) -> int:
        return STREAM_PIECE_BYTES + 1024


def _one_row(data: bytes) -> ByteRows:
    return np.frombuffer(data, dtype=np.uint8).reshape(1, len(data))
