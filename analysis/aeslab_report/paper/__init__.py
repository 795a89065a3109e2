"""The paper's prose: what the whole study says, for a reader who has not seen the manual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aeslab_report import DEFAULT_TITLE
from aeslab_report.content import Answer
from aeslab_report.grouping import group_pairs
from aeslab_report.paper import randomness, shipping
from aeslab_report.paper.absences import why_unanswered
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import brand, is_shipped, new_ciphers, tested
from aeslab_report.sections.base import CHAPTERS, LEAKS, RANDOM, SHIP, Chapter
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap

# These weigh the findings of many sections, and so open their chapters.
_OVERALL = {SHIP: shipping.answer, RANDOM: randomness.answer}


@dataclass(frozen=True)
class Paper:
    study: Study
    answers: dict[Chapter, list[Answer]]

    @property
    def default_title(self) -> str:
        if _has_aes(self.study) or not (designs := new_ciphers(self.study)):
            return DEFAULT_TITLE
        return DEFAULT_TITLE.replace("AES", "New ciphers" if designs[1:] else "A new cipher")

    def opening(self, chapter: Chapter, gaps: Sequence[Gap]) -> list[str]:
        """The chapter's answer, or why there is none."""
        paragraphs = [text for each in self.answers[chapter] for text in each.opening if text]
        return paragraphs or [why_unanswered(self.study, chapter, gaps)]

    def abstract(self, gaps: Sequence[Gap]) -> list[str]:
        costs, security = self._halves(lambda answer: answer.abstract)
        nothing = "" if costs or security else "Its results support no general finding."
        paragraphs = [
            joined([_scope(self.study), costs, nothing]),
            joined([security, _incomplete(gaps)]),
        ]
        return [text for text in paragraphs if text]

    def conclusion(self, gaps: Sequence[Gap]) -> list[str]:
        costs, security = self._halves(lambda answer: answer.conclusion)
        if not costs and not security:
            return [joined(["The results support no conclusion.", _incomplete(gaps)])]
        scope = "All of this holds only for the machines and builds that were tested."
        return [text for text in (costs, security, joined([_incomplete(gaps), scope])) if text]

    def _halves(self, text_of: Callable[[Answer], str]) -> tuple[str, str]:
        """On costs, and on security."""
        texts = group_pairs(
            (chapter in (LEAKS, RANDOM), text_of(answer))
            for chapter, own in self.answers.items()
            for answer in own
        )
        return joined(texts.get(False, ())), joined(texts.get(True, ()))


def write_paper(study: Study) -> Paper:
    answers: dict[Chapter, list[Answer]] = {chapter: [] for chapter in CHAPTERS}
    for chapter, answer in _OVERALL.items():
        with study.guarding(chapter):
            answers[chapter].append(answer(study))
    for section in study.sections:
        if section.name in study:
            with study.guarding(section.title):
                answers[section.chapter].append(section.answer(study))
    return Paper(study, answers)


def _has_aes(study: Study) -> bool:
    return any(subject.startswith("aes-") for _, subject in tested(study))


def _scope(study: Study) -> str:
    designs, subjects = new_ciphers(study), tested(study)
    libraries = {
        brand(h, name) for h, name in subjects if is_shipped(h, name) and "@custom" not in name
    }
    ciphers = (
        [f"{len(designs)} new ciphers" if len(designs) > 1 else "a new cipher"] if designs else []
    )
    if _has_aes(study):
        ciphers.append("the standard cipher AES")
        ciphers[-1] += f" in {len(libraries)} libraries" if len(libraries) > 1 else ""
    said = f"With the test suite aeslab, we studied {listed(ciphers) or 'encryption'}"
    said += f" on {_machines(study)}."
    real = [name for name, host in study.hosts.items() if not host.emulated]
    is_timed = any(name in study for name in ("packets", "speed", "energy"))
    if is_timed and len(real) == 1 < len(study.hosts):
        said += f" Speed and energy are those of {real[0]}."
    return said


def _machines(study: Study) -> str:
    def described(name: str) -> str:
        host = study.hosts[name]
        return f"{name} ({'emulated ' * host.emulated}{host.architecture})"

    count = len(study.hosts)
    if count == 1:
        return f"one computer, or host: {described(next(iter(study.hosts)))}"
    if count <= 3:
        return f"{count} computers, or hosts: {listed(map(described, study.hosts))}"
    kinds = listed(f"{'emulated ' * h.emulated}{h.architecture}" for h in study.hosts.values())
    return f"{count} computers, or hosts, with {kinds} processors"


def _incomplete(gaps: Sequence[Gap]) -> str:
    if any(gap.is_loss for gap in gaps):
        return "Part of the study failed or is missing, so these results are incomplete."
    return ""
