"""What a suite can ask of the thing it evaluates."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from aeslab.processes import Command
from aeslab_runs import Notice

ByteRows = NDArray[np.uint8]
Direction = Literal["encrypt", "decrypt"]
KeySchedule = Literal["outside", "inside", "on-the-fly"]
Pattern = Literal["zeros", "counter", "text", "low-weight", "bit-flip"]
Role = Literal["table", "simd", "hardware", "other"]

# What `--input text` repeats: 45 bytes, so that it does not line up with any block size.
MESSAGE = b"The quick brown fox jumps over the lazy dog.\n"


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


@dataclass(frozen=True)
class Workload:
    """What a timed loop does. `cpus` pins one thread to each; empty leaves the choice open."""

    size_bytes: int
    direction: Direction = "encrypt"
    streams: int = 1
    threads: int = 1
    cpus: tuple[int, ...] = ()
    key_schedule: KeySchedule = "outside"
    misalign: int = 0

    def arguments(self) -> list[str]:
        words = ["--size", self.size_bytes, "--streams", self.streams, "--threads", self.threads]
        words += ["--key-schedule", self.key_schedule, "--misalign", self.misalign]
        if self.direction == "decrypt":
            words.append("--decrypt")
        if self.cpus:
            words += ["--cpus", ",".join(map(str, self.cpus))]
        return [str(word) for word in words]


class Subject(ABC):
    """One implementation of one cipher. Methods raise AeslabError with the cause.

    `role` says how it computes, which decides what it is compared with: `table` (lookups),
    `simd` (constant-time vector code), `hardware` (AES instructions) or `other`.
    """

    def __init__(self, name: str, cipher: Cipher, implementation: str, role: Role) -> None:
        self.name = name
        self.cipher = cipher
        self.implementation = implementation
        self.role = role

    def describe(self) -> dict[str, Any]:
        """The manifest's entry. A resumed run must find the same one."""
        shape = asdict(self.cipher)
        return {
            "cipher": shape.pop("name"),
            **shape,
            "implementation": self.implementation,
            "role": self.role,
        }

    def notices(self, suite: str) -> list[Notice]:
        """What a reader of that suite's results should know about this subject."""
        return []

    def why_not_time(self, workload: Workload) -> str | None:
        """The reason that `bench_command` cannot do this work, if there is one."""
        block = self.cipher.block_bytes
        if workload.size_bytes % block:
            return f"{workload.size_bytes} bytes is not a whole number of {block}-byte blocks"
        return None

    @abstractmethod
    def self_test(self) -> None:
        """Check known answers. The runner calls this before any suite gets the subject."""

    @abstractmethod
    def encrypt(self, keys: ByteRows, ivs: ByteRows, messages: ByteRows) -> ByteRows:
        """Encrypt each row under its own key and IV, without padding or tag."""

    @abstractmethod
    def stream_command(
        self, key: bytes, iv: bytes, pattern: Pattern, limit_bytes: int | None = None
    ) -> Command:
        """Writes the pattern's ciphertext to stdout, without end unless limited."""

    @abstractmethod
    def bench_command(self, workload: Workload) -> Command:
        """Behaves as `aestool bench`, and takes its --seconds, --handshake and --no-cycles."""
