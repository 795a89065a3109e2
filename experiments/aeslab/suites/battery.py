"""Makes a suite of a battery: chooses its sources, adds the controls and runs its retests."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic

from aeslab.batteries.base import SUBJECT, Battery, Observed, Target, Trial
from aeslab.lab import Lab
from aeslab.lab.budget import Allowance, allowances
from aeslab.lab.tasks import PlanItem, Planning, Running, S
from aeslab.sources import OutOfDataError, Source, SubjectSource, bad_control, good_control
from aeslab.sources.shared import SharedStream
from aeslab.subjects import distinct_ciphers
from aeslab.suites.base import Suite
from aeslab_runs import Table, Task

RETESTS = "retests"


def allowances_of(
    lab: Lab, battery: str, sources: Mapping[str, Source], is_alone: bool
) -> dict[str, Allowance]:
    """A battery that runs alone has the whole budget. Only a subject can be timed beforehand."""
    subjects = {name: s.subject for name, s in sources.items() if isinstance(s, SubjectSource)}
    allowed = allowances(lab, battery, [*subjects.values()], 1 if is_alone else None)
    return {name: allowed[subjects[name]] if name in subjects else Allowance() for name in sources}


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
            subject.cipher.name: SubjectSource(subject, subject.battery_input, lab.seed)
            for subject in distinct_ciphers(planning.subjects)
        }
        allowed = allowances_of(lab, battery.name, sources, is_alone=bool(self._source))
        targets = [
            Target(battery.name, source, SUBJECT, title, index == 0, allowed[title])
            for index, (title, source) in enumerate(sources.items())
        ]
        planned = [item for target in targets for item in battery.units(planning.settings, target)]
        yield from planned
        if not any(isinstance(item, Task) for item in planned):
            return
        for role in battery.control_roles:
            control = Target(battery.name, self._control(lab, role), role, role)
            yield from battery.units(planning.settings, control)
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
            subject = running.subject(params["subject"])
            source = SubjectSource(subject, subject.battery_input, lab.seed)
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
