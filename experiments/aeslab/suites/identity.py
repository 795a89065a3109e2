"""Hashes each subject's ciphertext, to show that all implementations of a cipher agree."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import msgspec

from aeslab.lab.budget import allowances
from aeslab.lab.stand_ins import stand_ins
from aeslab.settings import SubjectNames, SuiteSettings
from aeslab.subjects.digest import stream_digest
from aeslab.suites.base import PlanItem, Planning, Running, Suite, always_ready, with_extras
from aeslab_runs import Table, Task

HASHES = Table("identity_hashes", {"subject": str, "cipher": str, "bytes": int, "sha256": str})
# For a remote host's subject, the digest of its counterpart on the computer that drove the run.
COUNTERPARTS = Table("identity_counterparts", HASHES.columns)

_LEAST_BYTES = 4096


class IdentitySettings(SuiteSettings, frozen=True, kw_only=True):
    bytes: Annotated[int, msgspec.Meta(ge=16, le=10**10)] = 4_000_000
    extra_subjects: SubjectNames = ()


def plan(planning: Planning[IdentitySettings]) -> Iterator[PlanItem]:
    lab, wanted = planning.lab, planning.settings.bytes
    subjects = yield from with_extras(planning, "identity", planning.settings.extra_subjects)
    # The sweep runs on a port, so a port must also match its model with fewer rounds.
    ciphers = Counter(each.cipher for each in subjects)
    for each in [s for s in subjects if s.name == s.family and ciphers[s.cipher] > 1]:
        subjects.append(lab.subject(f"{each.name}/rounds={-(-each.full_rounds // 2)}"))
    allowed = allowances(lab, "identity", list(dict.fromkeys(subjects)))
    for subject, allowance in allowed.items():
        # Digests can be compared only over equal lengths.
        alike = (own for each, own in allowed.items() if each.cipher == subject.cipher)
        length = max(min(wanted, _LEAST_BYTES), min(own.fit(wanted, 1) for own in alike))
        if length < wanted and allowance.fit(wanted, 1) < wanted:
            what = f"it hashed {length:,} of {wanted:,} bytes"
            yield allowance.left_out(what, allowance.pace.seconds(wanted))
        seconds = 0.05 + length / 200e6 + allowance.pace.seconds(length)
        yield Task("identity", subject.name, seconds, {"subject": subject.name, "bytes": length})


def run(running: Running[IdentitySettings]) -> None:
    subject = running.subject(running.task.params["subject"])
    length = running.task.params.get("bytes", running.settings.bytes)
    hashed = [(HASHES, subject)]
    if running.lab.machine.site and (ours := stand_ins(running.lab).counterpart(subject.name)):
        hashed.append((COUNTERPARTS, ours))
    for table, each in hashed:
        cells = {"subject": each.name, "cipher": each.cipher.name, "bytes": length}
        running.output.add(table, **cells, sha256=stream_digest(each, length))


SUITE = Suite(
    "identity", IdentitySettings, always_ready, plan, run, needs_only_aestool=True, streams=True
)
