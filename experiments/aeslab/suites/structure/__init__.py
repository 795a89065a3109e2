"""Direct checks for flaws that the batteries miss or cannot explain."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated

import msgspec

from aeslab.lab.budget import Allowance, allowances
from aeslab.settings import SuiteSettings
from aeslab.subjects import Subject, distinct_ciphers
from aeslab.suites.base import PlanItem, Planning, Running, Suite, always_ready
from aeslab.suites.packets.field import field_of
from aeslab.suites.structure import bias
from aeslab.suites.structure.checks import MESSAGE_BYTES, Examiner, Seen
from aeslab_runs import Table, Task
from aeslab_runs.structure import Witness

RELATIONS = Table("structure_relations", {"subject": str, **Seen.__annotations__})
# `keys` are the distinct ones among the witness's.
TALLIES = Table("structure_tallies", {"subject": str, "keys": int, "witness": str})

_SECONDS_PER_KEY = 2e-6
# Of the checks whose size is fixed.
_FIXED_MESSAGES = 850


class StructureSettings(SuiteSettings, frozen=True, kw_only=True):
    trials: Annotated[int, msgspec.Meta(ge=2, le=256)] = 8
    keys: Annotated[int, msgspec.Meta(ge=64, le=1 << 22)] = 1 << 16
    round_trips: Annotated[int, msgspec.Meta(ge=16, le=1 << 20)] = 4096


def plan(planning: Planning[StructureSettings]) -> Iterator[PlanItem]:
    lab, subjects = planning.lab, list(planning.subjects)
    if not lab.profile.subjects and planning.settings.subjects is None:
        subjects = distinct_ciphers(field_of(lab))
        for subject in subjects if lab.machine.site else ():
            lab.digest(subject)  # So that this computer can stand in for it.
    chosen = distinct_ciphers(subjects)
    # Each implementation of a user's block cipher has a decryption of its own.
    others = [each for each in subjects if each.family and each.can_decrypt and each not in chosen]
    for subject, allowance in allowances(lab, "structure", [*chosen, *others]).items():
        yield from _plan_subject(subject, planning.settings, allowance, subject in chosen)


def _plan_subject(
    subject: Subject, settings: StructureSettings, allowance: Allowance, is_chosen: bool
) -> Iterator[PlanItem]:
    """The least of each check runs however slow the cipher is."""
    length, cipher = subject.length_for(MESSAGE_BYTES), subject.cipher
    neighbours = 8 * (cipher.key_bytes + cipher.iv_bytes + cipher.block_bytes) + 3
    # Each has its name in the manual, its least, its share, and the bytes and messages of one.
    work = {
        "trials": ("trials of each bit", 2, 0.25, neighbours * length, neighbours),
        "keys": ("keys for a bias", 64, 0.65, bias.message_bytes(subject), 1),
        "round_trips": ("decryptions", 16, 0.1, 2 * length, 2),
    }
    amounts, cuts = {}, []
    seconds = whole = allowance.pace.seconds(_FIXED_MESSAGES * length, _FIXED_MESSAGES) * is_chosen
    for key, (what, least, share, *size) in work.items():
        if is_chosen or key == "round_trips":
            wanted = getattr(settings, key)
            amounts[key] = max(least, allowance.part(share).fit(wanted, *size))
            seconds += amounts[key] * allowance.pace.seconds(*size)
            whole += wanted * allowance.pace.seconds(*size)
            if amounts[key] < wanted and (subject.can_decrypt or key != "round_trips"):
                cuts.append(f"{amounts[key]:,} of {wanted:,} {what}")
    if cuts:
        yield allowance.left_out(f"it had only {', '.join(cuts)}", whole)
    seconds += 0.2 + amounts.get("keys", 0) * _SECONDS_PER_KEY
    yield Task("structure", subject.name, seconds, {"subject": subject.name, **amounts})


def run(running: Running[StructureSettings]) -> None:
    params = running.task.params
    subject = running.subject(params["subject"])
    examiner = Examiner(subject, running.generator())
    checks = [examiner.decryption(params["round_trips"])]
    if trials := params.get("trials"):
        checks[:0] = [
            examiner.affinity(),
            examiner.keys(trials),
            examiner.ivs(trials),
            examiner.plaintexts(trials),
        ]
        checks.append(examiner.complementation())
    for seen in chain(*checks):
        running.output.add(RELATIONS, subject=subject.name, **seen._asdict())
    running.progress(0.4)
    if keys := params.get("keys"):
        seed = running.random_bytes(8, "keys").hex()
        counts = bias.count_values(subject, seed, keys, bias.message_bytes(subject))
        for tally in bias.extremes(counts, seed, keys):
            witness = Witness(tally=tally).as_text()
            running.output.add(TALLIES, subject=subject.name, keys=counts[0].sum(), witness=witness)


SUITE = Suite("structure", StructureSettings, always_ready, plan, run, tests_ciphertext=True)
