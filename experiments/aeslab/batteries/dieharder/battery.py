"""Dieharder as a battery: one unit for each shard."""

import sys
from collections.abc import Iterator
from typing import Any

from aeslab.batteries.base import SUBJECT, Battery, Observed, Target, Trial
from aeslab.batteries.dieharder.observations import ROWS, looks_odd, record
from aeslab.batteries.dieharder.program import find_dieharder
from aeslab.batteries.dieharder.running import Result, run_on_bytes, run_seeded
from aeslab.batteries.dieharder.shards import Shard, all_shards, fit_shards, select_shards
from aeslab.batteries.dieharder.slices import Slice, allot, check_enough, run_on_slice
from aeslab.batteries.repeats import RepeatFinder
from aeslab.errors import UnavailableError
from aeslab.lab.tasks import PlanItem, Readiness
from aeslab.settings import SuiteSettings
from aeslab_runs import Skip


class DieharderSettings(SuiteSettings, frozen=True, kw_only=True):
    """`tests` is for the first cipher, and for the others too unless `other_tests` is set."""

    tests: str = "quick"
    other_tests: str | None = None
    control_tests: str = "tiny"
    buffer: bool = True


class Dieharder(Battery[DieharderSettings]):
    name = "dieharder"
    settings = DieharderSettings
    byte_order = sys.byteorder

    def check(self, settings: DieharderSettings) -> Readiness:
        try:
            program = find_dieharder(settings.buffer)
        except UnavailableError as error:
            return Readiness(False, error.reason, error.remedy)
        buffer = "with" if program.buffered else "without"
        detail = f"dieharder {program.version}, {buffer} the input buffer"
        remedy = " ".join(notice.remedy for notice in program.warnings)
        return Readiness(True, detail, remedy, {"dieharder": program.version})

    def units(self, settings: DieharderSettings, target: Target) -> Iterator[PlanItem]:
        first = select_shards(settings.tests)
        others = first if settings.other_tests is None else select_shards(settings.other_tests)
        shards = first if target.is_first else others
        if target.role != SUBJECT:
            shards = select_shards(settings.control_tests)
        yield from find_dieharder(settings.buffer).warnings
        pace, wanted = target.allowance.pace, {shard.key: shard for shard in shards}
        if (fitted := fit_shards(shards, target.allowance)) != shards:
            whole = sum(each.expected_seconds + pace.seconds(each.usual_bytes) for each in shards)
            yield target.allowance.left_out(_what_was_cut(wanted, fitted), whole, not fitted)
        starts: dict[Shard, dict[str, int]] = {
            each: {} if each == wanted[each.key] else {"psamples": each.psamples} for each in fitted
        }
        if not target.source.is_seeded:
            slices, left_out = allot(shards, target.source.size_bytes)
            check_enough(target.source, shards, left_out)
            starts = {each.shard: {"start": each.start} for each in slices}
            for shard in left_out:
                yield Skip(self.name, f"{shard.name} (test {shard.key}) {needs(shard)}")
        for shard, start in starts.items():
            name = f"{target.title}/{shard.name}-{shard.key}"
            seconds = shard.expected_seconds + pace.seconds(shard.usual_bytes)
            yield target.unit(name, seconds, shard=shard.key, **start)

    def run(self, trial: Trial[DieharderSettings]) -> None:
        params, program = trial.task.params, find_dieharder(trial.settings.buffer)
        shard, attempt = all_shards()[params["shard"]], params.get("attempt", 1)
        shard = shard.with_psamples(params.get("psamples", shard.psamples))
        # The bad control must be failed by the tests themselves, or it would hide a broken program.
        repeats = RepeatFinder() if params["role"] == SUBJECT else None
        if trial.stream:
            needed = sum(each.budget_bytes for each in select_shards(trial.settings.tests))

            def run(pieces: Iterator[bytes]) -> Result:
                watched = repeats.watching(pieces) if repeats else pieces
                return run_on_bytes(program, shard, watched, trial.progress)

            result = run_on_slice(run, trial, Slice(shard, params["start"]), needed)
        else:
            labels = trial.labels(shard.key, attempt)
            result = run_seeded(program, shard, trial.source, labels, trial.progress, repeats)
        if result:
            record(trial, shard, attempt, result, repeats)

    def retests(
        self, trial: Trial[DieharderSettings], observed: Observed
    ) -> Iterator[dict[str, Any]]:
        role = trial.task.params["role"]
        keys = {
            row["shard"]
            for row in observed(ROWS)
            if (row["role"], row["attempt"]) == (role, 1)
            and looks_odd([*map(float, row["first_level"].split())])
        }
        odd = [shard for shard in all_shards().values() if shard.key in keys and shard.is_reliable]
        # The good control takes every test that may count against the subject, at the same size.
        covered = select_shards(trial.settings.control_tests)
        for shard in odd if role == SUBJECT else ():
            if shard not in covered:
                yield {"shard": shard.key, "role": self.control_roles[0]}
        if trial.stream:
            size = trial.source.size_bytes
            used = allot(select_shards(trial.settings.tests), size)[0][-1].end
            for each in allot(odd, size, used)[0]:
                yield {"shard": each.shard.key, "attempt": 2, "start": each.start}
        elif odd and role != self.control_roles[1]:
            yield {"attempt": 2}


def _what_was_cut(wanted: dict[str, Shard], fitted: list[Shard]) -> str:
    if not fitted:
        return "not even its shortest test fits"
    parts = []
    if left_out := [key for key in wanted if key not in {shard.key for shard in fitted}]:
        parts.append(
            f"{len(left_out)} of {len(wanted)} tests were left out ({', '.join(left_out)})"
        )
    if shorter := [shard.psamples for shard in fitted if shard != wanted[shard.key]]:
        parts.append(f"{len(shorter)} ran with fewer p-values, {min(shorter)} at the least")
    return " and ".join(parts)


def needs(shard: Shard) -> str:
    return f"needs {shard.budget_bytes:,} bytes of its own"
