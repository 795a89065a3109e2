"""What a suite is."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic

from aeslab.lab import Lab
from aeslab.lab.tasks import PlanItem, Planning, Readiness, Running, S
from aeslab.settings import SuiteSettings
from aeslab.subjects import Subject
from aeslab_runs import Skip

__all__ = ["PlanItem", "Planning", "Readiness", "Running", "Suite", "always_ready"]


@dataclass(frozen=True)
class Suite(Generic[S]):
    """`run` adds raw observations to `output`, never a ratio or a verdict.

    A task about one subject names it in `params["subject"]`, so that a failure is put down to it.
    """

    name: str
    settings: type[S]
    check: Callable[[Lab, S], Readiness]
    plan: Callable[[Planning[S]], Iterable[PlanItem]]
    run: Callable[[Running[S]], None]
    needs_only_aestool: bool = False
    """It only streams or times its subjects, and so can run on an emulated aestool."""
    streams: bool = False
    """It reads each subject's ciphertext as a stream."""
    tests_ciphertext: bool = False
    """Its results hold for a cipher on any machine, so it runs once, on this computer."""
    describes_host: bool = False
    """Its results hold only for this CPU and these libraries, so no cluster may run its tasks."""
    aes_beside: tuple[str, ...] = ()
    """Our back ends whose AES joins a user's block cipher, in the same mode."""
    check_on_resume: bool = True
    """A resumed run repeats `check`, to see that no tool has changed."""


def with_extras(
    planning: Planning[S], suite: str, names: Sequence[str]
) -> Generator[Skip, None, list[Subject]]:
    """The suite's subjects and, unless the user chose those, the extra ones that are available."""
    subjects = list(planning.subjects)
    if not planning.lab.profile.subjects_chosen and planning.settings.subjects is None:
        extras, unavailable = planning.lab.available_subjects(suite, names)
        subjects += [subject for subject in extras if subject not in subjects]
        yield from unavailable
    return subjects


def always_ready(lab: Lab, settings: SuiteSettings) -> Readiness:
    return Readiness(True, "needs nothing beyond aeslab")
