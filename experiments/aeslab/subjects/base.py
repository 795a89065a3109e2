"""What a suite can ask of the thing it evaluates."""

import csv
import itertools
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from aeslab.errors import AeslabError, InputError, UnavailableError
from aeslab.machine.processes import Command
from aeslab.seeds import derive_generator
from aeslab.subjects.engine import Engine, output_of
from aeslab_runs import Notice

T = TypeVar("T")

ByteRows = NDArray[np.uint8]
Direction = Literal["encrypt", "decrypt"]
KeySchedule = Literal["outside", "inside", "on-the-fly"]
Pattern = Literal["zeros", "counter", "text", "low-weight", "bit-flip"]
Role = Literal["table", "simd", "hardware", "other"]

# What `--input text` repeats: 45 bytes, so that it does not line up with any block size.
MESSAGE = b"The quick brown fox jumps over the lazy dog.\n"
# DES-EDE3-CFB1 on a small board is about this slow.
_SLOWEST_BYTES_PER_SECOND = 20_000


@dataclass(frozen=True)
class Cipher:
    """A function from key, IV and plaintext to ciphertext, whoever implements it.

    `name` includes any round count, so subjects whose ciphers are equal give equal ciphertext.
    `block_bytes` is 1 where a message may have any length.
    """

    name: str
    mode: str
    key_bytes: int
    iv_bytes: int
    block_bytes: int
    rounds: int | None = None
    tag_bytes: int = 0

    @property
    def takes_whole_messages(self) -> bool:
        return self.tag_bytes > 0 or self.mode == "xts"


class Message(NamedTuple):
    key: bytes
    iv: bytes
    aad: bytes
    plaintext: bytes


@dataclass(frozen=True)
class Workload:
    """What a timed loop does. `cpus` pins one thread to each; empty leaves the choice open.

    With `packets`, each call is a whole message as the packets suite times it.
    """

    size_bytes: int
    direction: Direction = "encrypt"
    streams: int = 1
    threads: int = 1
    cpus: tuple[int, ...] = ()
    key_schedule: KeySchedule = "outside"
    misalign: int = 0
    packets: bool = False

    def arguments(self) -> list[str]:
        words = ["--size", self.size_bytes, "--streams", self.streams, "--threads", self.threads]
        words += ["--key-schedule", self.key_schedule, "--misalign", self.misalign]
        if self.direction == "decrypt":
            words.append("--decrypt")
        if self.packets:
            words.append("--packets")
        if self.cpus:
            words += ["--cpus", ",".join(map(str, self.cpus))]
        return [str(word) for word in words]


class Subject(ABC):
    """One implementation of one cipher, run by the probe. Methods raise AeslabError with the cause.

    For each job, a `*_command` method gives the command that does it, or raises UnavailableError
    with the reason why this subject cannot.

    `role` says how it computes, which decides what it is compared with: `table` (lookups),
    `simd` (constant-time vector code), `hardware` (AES instructions) or `other`.
    """

    is_builtin = False
    can_decrypt = True
    runs_in_the_probe = True
    timeout_seconds = 60.0
    start_up_seconds = 0.0
    """What starting one message may cost at worst, where each needs a process of its own."""
    why_no_cold_cache = ""
    battery_input: Pattern = "text"
    """What it encrypts for the tests of its ciphertext."""
    is_timed_first = False
    """It may be so slow that its statistics must be planned from its speed."""
    is_model = False
    """It is far slower than any other implementation of its cipher."""
    family = ""
    """For a user's block cipher in any mode, the subject that is its bare block with all rounds."""
    full_rounds = 0

    def __init__(
        self, name: str, cipher: Cipher, implementation: str, role: Role, engine: Engine
    ) -> None:
        self.name = name
        self.cipher = cipher
        self.implementation = implementation
        self.role = role
        self.engine = engine

    def describe(self) -> dict[str, Any]:
        """The manifest's entry. A resumed run must find the same one."""
        shape = asdict(self.cipher)
        return {
            "cipher": shape.pop("name"),
            **shape,
            "implementation": self.implementation,
            "role": self.role,
            "timed_call": self.timed_call,
        }

    @property
    def timed_call(self) -> str:
        """What one call of `bench_command` does. Only like calls can be compared."""
        return "message" if self.cipher.tag_bytes else "update"

    def notices(self, suite: str) -> list[Notice]:
        """What a reader of that suite's results should know about this subject."""
        return []

    @abstractmethod
    def self_test(self) -> None:
        """Check known answers. The runner calls this before any suite gets the subject."""

    def fault_in(self, cause: str) -> str:
        """The part of an error that its family's own code is known to have caused, if any."""
        return ""

    def encrypt(self, keys: ByteRows, ivs: ByteRows, messages: ByteRows) -> ByteRows:
        """Encrypt each row under its own key and IV, without padding or tag."""
        return self._checked_batch(keys, ivs, messages)

    def decrypted(self, keys: ByteRows, ivs: ByteRows, messages: ByteRows) -> ByteRows:
        """What it makes of each row by encrypting and then decrypting it."""
        return self._checked_batch(keys, ivs, messages, "--decrypted")

    def _checked_batch(
        self, keys: ByteRows, ivs: ByteRows, messages: ByteRows, *flags: str
    ) -> ByteRows:
        count, cipher = len(messages), self.cipher
        if keys.shape != (count, cipher.key_bytes) or ivs.shape != (count, cipher.iv_bytes):
            raise ValueError("each message needs one key and one IV of the cipher's sizes")
        if not messages.size:
            return messages.copy()
        working = messages.size / _SLOWEST_BYTES_PER_SECOND + count * self.start_up_seconds
        return self._batch((keys, ivs, messages), *flags, extra_seconds=working)

    def seal(self, messages: Sequence[Message]) -> list[bytes]:
        """Each ciphertext with its tag, once it has opened and its forgeries have not."""
        records = b"".join(
            struct.pack("<II", len(each.aad), len(each.plaintext)) + b"".join(each)
            for each in messages
        )
        lengths = [len(each.plaintext) + self.cipher.tag_bytes for each in messages]
        seconds = self.timeout_seconds + sum(lengths) / _SLOWEST_BYTES_PER_SECOND
        output = output_of(self.keyless_engine.command("seal"), seconds, records)
        _check_length(output, sum(lengths))
        ends = itertools.accumulate(lengths)
        return [output[end - length : end] for end, length in zip(ends, lengths, strict=True)]

    def check_sealing(self, sizes: Sequence[int]) -> None:
        """As in the self-test, on messages of these lengths."""
        self.seal(random_messages(self.cipher, sizes))

    def why_no_stream(self) -> str:
        return ""

    def stream_command(
        self, key: bytes, iv: bytes, pattern: Pattern, limit_bytes: int | None = None
    ) -> Command:
        """Writes the pattern's ciphertext to stdout, without end unless limited."""
        if reason := self.why_no_stream():
            raise UnavailableError(reason)
        command = self.engine.command("stream", "--key", key.hex(), "--input", pattern)
        if iv:
            command = command.with_arguments("--iv", iv.hex())
        return command if limit_bytes is None else command.with_arguments("--bytes", limit_bytes)

    def takes(self, size_bytes: int) -> bool:
        """Whether a timed message may have that length."""
        return size_bytes % self.cipher.block_bytes == 0

    def bench_command(self, workload: Workload) -> Command:
        """Behaves as `aestool bench`, and takes its --seconds, --handshake and --no-cycles."""
        size, block = workload.size_bytes, self.cipher.block_bytes
        if not self.takes(size):
            raise UnavailableError(f"{size} bytes is not a whole number of {block}-byte blocks")
        return self.keyless_engine.command("bench", *workload.arguments())

    def seconds_for(self, size_bytes: int) -> float:
        """One message with its key's set-up, roughly. It is CPU time, which others do not sway."""
        words = "--size", size_bytes, "--restart", "--seconds", 0.003, "--no-cycles"
        timeout = self.timeout_seconds + size_bytes / _SLOWEST_BYTES_PER_SECOND
        printed = output_of(self.keyless_engine.command("bench", *words), timeout)
        try:
            (row,) = csv.DictReader(printed.decode().splitlines())
            return float(row["cpu_seconds"]) * size_bytes / int(row["bytes"])
        except (ValueError, KeyError) as error:
            raise AeslabError("its timing is garbled: it must not print or exit") from error

    def packets_command(self, sizes: Sequence[int]) -> Command:
        """`probe packets`, still without its --seconds."""
        if not self.cipher.takes_whole_messages:
            raise UnavailableError(
                "it does not authenticate, so it does none of the three jobs",
                "choose a cipher with a tag, such as aes-256-gcm",
            )
        for size in sizes:
            self.bench_command(Workload(size))
        return self.keyless_engine.command("packets", *(f"--size={size}" for size in sizes))

    def length_for(self, size_bytes: int) -> int:
        """That length if a message may have it, or else the fewest whole blocks that hold it."""
        return size_bytes + (0 if self.takes(size_bytes) else -size_bytes % self.cipher.block_bytes)

    def leakage_command(self, message_bytes: int) -> Command:
        return self._in_the_probe("leakage", message_bytes)

    def record_command(self, longest_bytes: int) -> Command:
        return self._in_the_probe("record", longest_bytes)

    def openssl_speed_command(self, workload: Workload, seconds: int) -> Command:
        """OpenSSL's own benchmark of the same code."""
        raise UnavailableError("it is not OpenSSL's")

    def _in_the_probe(self, subcommand: str, size_bytes: int) -> Command:
        if not self.runs_in_the_probe:
            raise UnavailableError(
                "it is a command, whose single calls can be neither traced nor timed",
                "wrap it as a plug-in library",
            )
        return self.keyless_engine.command(subcommand, "--size", self.length_for(size_bytes))

    @property
    def keyless_engine(self) -> Engine:
        """For the subcommands that take no --key, from which to tell its size."""
        return self.engine

    def _batch(self, rows: Sequence[ByteRows], *flags: str, extra_seconds: float = 0) -> ByteRows:
        """`rows` are keys, IVs and messages."""
        messages = rows[-1]
        command = self.keyless_engine.command("batch", "--size", messages.shape[1], *flags)
        records = np.hstack(rows).astype(np.uint8, copy=False).tobytes()
        output = output_of(command, self.timeout_seconds + extra_seconds, records)
        _check_length(output, messages.size)
        return np.frombuffer(bytearray(output), dtype=np.uint8).reshape(messages.shape)


def _check_length(output: bytes, expected: int) -> None:
    if len(output) != expected:
        raise AeslabError(
            f"wrong length: {len(output):,} bytes came back for {expected:,};"
            " the cipher must neither print to standard output nor exit"
        )


def random_messages(cipher: Cipher, sizes: Sequence[int]) -> tuple[Message, ...]:
    """Under one key. Most have 13 bytes of associated data, as timed ones do."""
    draw = derive_generator(0, "self-test", cipher.name).bytes
    key = draw(cipher.key_bytes)
    aad_sizes = itertools.cycle((13, 13, 0, 13, 40) if cipher.tag_bytes else (0,))
    return tuple(Message(key, draw(cipher.iv_bytes), draw(next(aad_sizes)), draw(n)) for n in sizes)


def why_not(job: Callable[[T], Command], work: T) -> UnavailableError | None:
    """The reason why a subject cannot do this work: `why_not(subject.bench_command, workload)`."""
    try:
        job(work)
    except UnavailableError as error:
        return error
    return None


def parse_rounds(option: str, full: int) -> int | None:
    """None for all of them."""
    if not option:
        return None
    match = re.fullmatch(r"rounds=([0-9]{1,4})", option)
    if not match or not 1 <= int(match[1]) <= full:
        raise InputError(f"unknown subject option {option!r}; use rounds=1 to rounds={full}")
    return None if int(match[1]) == full else int(match[1])


def refuse_option(option: str, implementation: str) -> None:
    if option:
        raise InputError(f"unknown subject option {option!r}; @{implementation} takes none")
