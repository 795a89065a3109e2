"""What all suites of a run share: the profile, the seed, the machine and the subjects."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from aeslab.errors import AeslabError, UnavailableError
from aeslab.machine import Machine, local_machine
from aeslab.machine.processes import thread_pool
from aeslab.settings import Profile
from aeslab.subjects import Subject, create_subject
from aeslab.subjects.digest import stream_digest
from aeslab.subjects.pace import Pace, measure_pace
from aeslab_runs import Failure, Skip
from aeslab_runs.futures import as_finished

# More than one piece of a stream, so that the way in which it continues counts too.
_COMPARED_BYTES = 70_000
_FEW_SUBJECTS = 4


class Lab:
    def __init__(self, profile: Profile, seed: int, machine: Machine | None = None) -> None:
        self.profile = profile
        self.seed = seed
        self.machine = (machine or local_machine()).on_cores(profile.cores)
        self.say: Callable[[str], None] = lambda line: None
        """For what keeps the user waiting while a run is planned."""
        self.known_subjects: dict[str, Subject] = {}
        """Every subject that a plan or a task has asked for, by its full name."""
        self.digests: dict[str, str] = {}
        """By subject, a short digest that tells whose statistics hold for it."""
        self.paces: dict[str, Pace] = {}
        """Of the subjects that were timed for the plan."""
        self._looked_at: set[str] = set()
        self._faults: dict[str, Failure] = {}
        self._places: dict[tuple[str, str], Failure] = {}
        self._self_test_errors: dict[str, str | None] = {}
        self._self_test_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def subject(self, name: str) -> Subject:
        if name in self.known_subjects:
            return self.known_subjects[name]
        subject = create_subject(name, self.profile, self.machine)
        if self.machine.has_only_aestool and not subject.is_builtin:
            raise UnavailableError(f"{name} is outside aestool, and only aestool is emulated")
        return self.known_subjects.setdefault(subject.name, subject)

    def available_subjects(
        self, suite: str, names: Iterable[str]
    ) -> tuple[list[Subject], list[Skip]]:
        """Those that this host can run, each once, and a skip for each of the rest."""
        subjects, skips, names = [], [], list(names)
        self._look_at([name for name in names if name not in self._looked_at])
        for name in names:
            try:
                subjects.append(self.subject(name))
            except UnavailableError as error:
                skips.append(Skip(suite, error.reason, error.remedy, name))
        return list(dict.fromkeys(subjects)), skips

    def _look_at(self, names: list[str]) -> None:
        """Single-stepping each library's AES takes most of a plan's time, and is remembered."""
        self._looked_at.update(names)
        traced = [name for name in names if name.startswith("aes-") and "@" in name]
        if len(traced) > _FEW_SUBJECTS and not self.machine.has_only_aestool:
            with thread_pool(self.machine.usable_cpus()) as pool:
                # Any error comes again, in order, when the subject is asked for.
                create = partial(create_subject, profile=self.profile, machine=self.machine)
                list(as_finished(pool, create, traced))

    def digest(self, subject: Subject) -> str | None:
        """None for one that fails. Its own tasks will say why."""
        if subject.name not in self.digests:
            with suppress(AeslabError):
                self.digests[subject.name] = stream_digest(subject, _COMPARED_BYTES)
        return self.digests.get(subject.name)

    def pace(self, subject: Subject, where: "Lab") -> Pace:
        """`where` is the lab that does its statistics. A subject that fails counts as fast."""
        if subject.is_timed_first and subject.name not in self.paces:
            self.paces[subject.name] = Pace()
            with suppress(AeslabError):
                self.paces[subject.name] = measure_pace(where.verified_subject(subject.name))
        return self.paces.get(subject.name, Pace())

    def fault(self, subject: Subject) -> Failure | None:
        """What is wrong with a user's block cipher, in whichever mode."""
        if subject.family:
            try:
                self.verified_subject(subject.name)
            except AeslabError as error:
                return self.failure(str(error), subject.name)
        return None

    def failure(self, cause: str, subject_name: str) -> Failure:
        """A block cipher's fault ends its other tasks with those rounds, or with any if it had all.

        The first that is seen in one place stands for the rest, so that it is told once.
        """
        for subject in list(self.known_subjects.values()):
            if fault := subject.fault_in(cause):
                bare, place = _bare_name(subject), (subject.family, fault.split(": ")[1])
                first = self._fault_of(subject) or self._places.setdefault(
                    place, Failure(fault, bare)
                )
                return self._faults.setdefault(bare, first)
        return Failure(cause, subject_name)

    def _fault_of(self, subject: Subject) -> Failure | None:
        return self._faults.get(_bare_name(subject)) or self._faults.get(subject.family)

    def verified_subject(self, name: str) -> Subject:
        subject = self.subject(name)
        if fault := self._fault_of(subject):
            raise AeslabError(fault.cause)
        if subject.family not in ("", subject.name):
            self.verified_subject(subject.family)  # The vectors are for that one.
        with self._self_test_locks[subject.name]:
            if subject.name not in self._self_test_errors:
                try:
                    subject.self_test()
                    self._self_test_errors[subject.name] = None
                except AeslabError as error:
                    self._self_test_errors[subject.name] = str(error)
        if cause := self._self_test_errors[subject.name]:
            raise AeslabError(f"failed its self-test: {cause}")
        return subject


def _bare_name(subject: Subject) -> str:
    return subject.family + "".join(subject.name.partition("/")[1:])
