"""Chooses the ciphers, the numbers of rounds and the amounts of the sweep."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from aeslab.batteries import nist
from aeslab.batteries.dieharder.program import find_dieharder
from aeslab.batteries.dieharder.shards import Shard, fit_shards, select_shards
from aeslab.errors import InputError, UnavailableError, unknown_name
from aeslab.lab.budget import Allowance, allowances
from aeslab.subjects import Subject, builtin, custom, distinct_ciphers
from aeslab.subjects.pace import Pace
from aeslab.suites.base import PlanItem, Planning
from aeslab.suites.bits import trial_size
from aeslab.suites.margin import diagonals
from aeslab.suites.margin.settings import MarginSettings, spread_rounds
from aeslab_runs import Skip, Task

_SEQUENCE_BYTES = nist.Parameters().bits // 8
# Each number of rounds is a subject of its own, with a self-test.
_START_SECONDS = 0.15
_LEAST_TRIALS = 30
_LEAST_ROUND_COUNTS = 3


def plan(planning: Planning[MarginSettings]) -> Iterator[PlanItem]:
    settings, shards = planning.settings, shards_of(planning.settings)
    ciphers = _ciphers(planning)
    if not ciphers:
        reason = "no subject is AES, or a block cipher with a number of rounds"
        yield Skip("margin", reason, 'add --set margin.ciphers=["aes-256"]')
        return
    try:
        yield from find_dieharder().warnings
    except UnavailableError as error:
        shards = []
        for cipher in ciphers:
            yield Skip("margin", f"its Dieharder tests: {error.reason}", error.remedy, cipher)
    own = {name: planning.lab.subject(name) for name in ciphers if not is_aes(name)}
    allowed = allowances(planning.lab, "margin", [*own.values()])
    for cipher, full in ciphers.items():
        if cipher in own:
            yield from _plan_own(own[cipher], settings, shards, allowed[own[cipher]])
            continue
        asked = sorted({count for count in settings.rounds or settings.aes_rounds if count <= full})
        # The whole cipher is the control, which no test should tell from random.
        points = _points(asked, settings) | {(full, settings.inputs[0], 0)}
        yield from _battery_tasks(cipher, points, settings.nist_sequences, shards)
        yield from _avalanche_tasks(cipher, {*asked, full}, settings.avalanche_trials)
        yield Task(
            "margin", f"{cipher}/diagonals", 0.5, {"cipher": cipher, "rounds": diagonals.ROUNDS}
        )


def _plan_own(
    subject: Subject, settings: MarginSettings, shards: list[Shard], allowance: Allowance
) -> Iterator[PlanItem]:
    """The whole cipher is itself in question, so it gets every input."""
    full, pace, trial = subject.full_rounds, allowance.pace, trial_size(subject, "block")
    wanted = {count for count in settings.rounds or () if count < full}
    wanted = {*(wanted if settings.rounds else spread_rounds(full, settings.round_counts)), full}
    half = allowance.part(1 / 2)
    fitting = half.part(1 / _LEAST_TRIALS).fit(len(wanted), *trial, _LEAST_ROUND_COUNTS)
    rounds = wanted
    if fitting < len(wanted) and not settings.rounds:
        rounds = {*spread_rounds(full, fitting - 1), full} if fitting else set()
    # Fewer rounds are quicker, though a call costs something whatever their number.
    cost = sum(0.25 + 0.75 * count / full for count in rounds) or 1
    trials = (
        half.part(1 / cost).fit(settings.avalanche_trials, *trial, _LEAST_TRIALS) if rounds else 0
    )
    points = _points(sorted(rounds), settings)
    each = half.part(len(rounds) / cost / max(1, len(points)))
    # NIST sees more in a few bytes, so it comes first.
    sequences = each.fit(settings.nist_sequences, _SEQUENCE_BYTES) if rounds else 0
    fitted = fit_shards(shards, each) if sequences == settings.nist_sequences else []
    if sequences:
        yield from _battery_tasks(subject.name, points, sequences, fitted, pace)
    if trials:
        yield from _avalanche_tasks(
            subject.name, rounds, trials, _START_SECONDS + trials * pace.seconds(*trial)
        )
    if (rounds, trials, sequences, fitted) != (
        wanted,
        settings.avalanche_trials,
        settings.nist_sequences,
        shards,
    ):
        size = _point_bytes(settings.nist_sequences, shards) * len(_points([*wanted], settings))
        whole = pace.seconds(size) + len(wanted) * settings.avalanche_trials * pace.seconds(*trial)
        what = (
            f"it had {len(rounds)} of {len(wanted)} round counts, each with {trials:,} of"
            f" {settings.avalanche_trials:,} avalanche trials, {sequences} of"
            f" {settings.nist_sequences} NIST sequences and {len(fitted)} of {len(shards)}"
            " Dieharder tests"
        )
        is_all = not (trials or sequences)
        yield allowance.left_out("it is too slow" if is_all else what, whole, is_all)


def _points(rounds: Sequence[int], settings: MarginSettings) -> set[tuple[int, str, int]]:
    return set(itertools.product(rounds, settings.inputs, range(settings.seeds)))


def _point_bytes(sequences: int, shards: Sequence[Shard]) -> int:
    return sequences * _SEQUENCE_BYTES + sum(shard.usual_bytes for shard in shards)


def _battery_tasks(
    cipher: str,
    points: set[tuple[int, str, int]],
    sequences: int,
    shards: list[Shard],
    pace: Pace | None = None,
) -> Iterator[Task]:
    seconds = 0.02 * sequences + sum(shard.expected_seconds for shard in shards)
    amounts: dict[str, Any] = {"dieharder": bool(shards)}
    if pace:
        seconds += _START_SECONDS + pace.seconds(_point_bytes(sequences, shards))
        amounts |= {"sequences": sequences, "psamples": {s.key: s.psamples for s in shards}}
    for rounds, pattern, repeat in sorted(points):
        params = {"cipher": cipher, "rounds": rounds, "input": pattern, "repeat": repeat}
        yield Task(
            "margin", f"{cipher}/rounds={rounds}/{pattern}/{repeat}", seconds, params | amounts
        )


def _avalanche_tasks(
    cipher: str, counts: set[int], trials: int, seconds: float = 0
) -> Iterator[Task]:
    for rounds in sorted(counts):
        params = {"cipher": cipher, "rounds": rounds, "trials": trials}
        yield Task("margin", f"{cipher}/rounds={rounds}/avalanche", seconds + trials / 8000, params)


def is_aes(cipher: str) -> bool:
    return "@" not in cipher


def _ciphers(planning: Planning[MarginSettings]) -> dict[str, int]:
    """Each with its full number of rounds. A user's cipher goes by the name of its subject."""
    lab = planning.lab
    known = {
        name.removesuffix("-ecb"): builtin.full_rounds(cipher.key_bytes)
        for name, cipher in builtin.ciphers(lab.machine).items()
        if cipher.mode == "ecb"
    }
    if planning.settings.ciphers is None:
        own = [each.family for each in planning.subjects if each.family]
        families = (
            each.cipher.name[: len("aes-256")] for each in planning.subjects if not each.family
        )
        names = [name for name in families if name in known]
    else:
        blocks = custom.block_ciphers(lab.profile.ciphers)
        names = [each.lower().removesuffix("@custom") for each in planning.settings.ciphers]
        own = [f"{name}@custom" for name in names if name in blocks]
        names = [name.removesuffix("-ecb") for name in names if name not in blocks]
        for name in (name for name in names if name not in known):
            raise unknown_name("block cipher in margin.ciphers:", name, [*known, *blocks])
    working = [each for each in lab.available_subjects("margin", own)[0] if not lab.fault(each)]
    found = {each.name: each.full_rounds for each in distinct_ciphers(working)}
    return found | {name: known[name] for name in names}


def shards_of(settings: MarginSettings) -> list[Shard]:
    shards = [shard for shard in select_shards(settings.dieharder_tests) if shard.is_reliable]
    if not shards:
        raise InputError("margin.dieharder_tests names only tests that Dieharder marks unreliable")
    return [shard.shortened(settings.dieharder_percent / 100) for shard in shards]
