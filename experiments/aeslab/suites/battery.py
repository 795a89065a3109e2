"""Makes a suite of a battery: chooses its sources, adds the controls and runs its retests."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic

from aeslab.batteries.base import SUBJECT, Battery, Observed, Target, Trial
from aeslab.lab import Lab
from aeslab.lab.tasks import PlanItem, Planning, Running, S
from aeslab.sources import OutOfDataError, Source, SubjectSource, bad_control, good_control
from aeslab.sources.shared import SharedStream
from aeslab.subjects import Pattern, distinct_ciphers
from aeslab.suites.base import Suite
from aeslab_runs import Table

PLAINTEXT: Pattern = "text"
"""What a battery's subjects encrypt: a repeated message, as in the published study."""
RETESTS = "retests"


class BatterySuite(Generic[S]):
    """Tests each distinct cipher of a run or, given a `source`, that alone.

    Whoever gives a source that is not seeded opens it as `stream`, and runs the task RETESTS last.
    """

    def __init__(self, battery: Battery[S], source: Source | None = None) -> None:
        self._battery, self._source = battery, source
        self.stream: SharedStream | None = None
        self.stored: Observed = lambda table: []
        self.suite = Suite(
            battery.name,
            battery.settings,
            lambda lab, settings: battery.check(settings),
            self._plan,
            self._run,
            needs_only_aestool=True,
            streams=True,
            tests_ciphertext=True,
        )

    def _plan(self, planning: Planning[S]) -> Iterator[PlanItem]:
        battery, lab = self._battery, planning.lab
        sources: dict[str, Source] = {"source": self._source} if self._source else {}
        sources = sources or {
            subject.cipher.name: SubjectSource(subject, PLAINTEXT, lab.seed)
            for subject in distinct_ciphers(planning.subjects)
        }
        targets = [
            Target(battery.name, source, SUBJECT, title, is_first=index == 0)
            for index, (title, source) in enumerate(sources.items())
        ]
        if not targets:
            return
        for role in battery.control_roles:
            targets.append(Target(battery.name, self._control(lab, role), role, role))
        for target in targets:
            yield from battery.units(planning.settings, target)
        if not targets[0].source.is_seeded:
            yield targets[0].unit(RETESTS, 0.1)

    def _control(self, lab: Lab, role: str) -> Source:
        battery = self._battery
        seed = lab.seed if battery.control_seed is None else battery.control_seed
        return good_control(seed) if role == battery.control_roles[0] else bad_control(lab, seed)

    def _run(self, running: Running[S]) -> None:
        params, lab = running.task.params, running.lab
        if params["role"] != SUBJECT:
            source = self._control(lab, params["role"])
        elif self._source:
            source = self._source
        else:
            source = SubjectSource(running.subject(params["subject"]), PLAINTEXT, lab.seed)
        stream = None if source.is_seeded else self.stream
        trial = Trial(**vars(running), source=source, stream=stream)

        def own_rows(table: Table) -> list[dict[str, Any]]:
            rows = running.output.rows.get(table.name, [])
            return [dict(zip(table.columns, row, strict=True)) for row in rows]

        if stream and running.task.name == RETESTS:
            self._retest(trial, self.stored)
            return
        self._battery.run(trial)
        if not stream:
            self._retest(trial, own_rows)

    def _retest(self, trial: Trial[S], observed: Observed) -> None:
        # If the data runs out, the first results stand and their suspect rows stay suspect.
        with suppress(OutOfDataError):
            for params in self._battery.retests(trial, observed):
                unit = replace(trial.task, params=trial.task.params | params)
                again = replace(trial, task=unit)
                if "role" in params:
                    control = self._control(trial.lab, params["role"])
                    unit.params["subject"] = control.name
                    again = replace(again, source=control, stream=None)
                self._battery.run(again)
