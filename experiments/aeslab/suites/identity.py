"""Hashes each subject's ciphertext, to show that all implementations of a cipher agree."""

import hashlib
from collections.abc import Iterator
from typing import Annotated

import msgspec

from aeslab.machine.pipes import read_exactly
from aeslab.seeds import derive_bytes
from aeslab.settings import SuiteSettings
from aeslab.suites.base import PlanItem, Planning, Running, Suite, always_ready
from aeslab_runs import Table, Task

HASHES = Table("identity_hashes", {"subject": str, "cipher": str, "bytes": int, "sha256": str})


class IdentitySettings(SuiteSettings, frozen=True, kw_only=True):
    bytes: Annotated[int, msgspec.Meta(ge=16, le=10**10)] = 4_000_000


def plan(planning: Planning[IdentitySettings]) -> Iterator[PlanItem]:
    seconds = 0.05 + planning.settings.bytes / 200e6
    for subject in planning.subjects:
        yield Task("identity", subject.name, seconds, {"subject": subject.name})


def run(running: Running[IdentitySettings]) -> None:
    subject = running.subject(running.task.params["subject"])
    cipher, length = subject.cipher, running.settings.bytes
    # Not from the run's seed: hashes must be comparable between any two runs and hosts.
    key = derive_bytes(0, cipher.key_bytes, "identity", "key")
    iv = derive_bytes(0, cipher.iv_bytes, "identity", "iv")
    digest = hashlib.sha256()
    for piece in read_exactly(subject.stream_command(key, iv, "text", length), length):
        digest.update(piece)
    running.output.add(
        HASHES, subject=subject.name, cipher=cipher.name, bytes=length, sha256=digest.hexdigest()
    )


SUITE = Suite(
    "identity", IdentitySettings, always_ready, plan, run, needs_only_aestool=True, streams=True
)
