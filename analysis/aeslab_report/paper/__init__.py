"""The paper's prose: what the whole study says, for a reader who has not seen the manual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aeslab_report.content import Answer
from aeslab_report.grouping import group_pairs
from aeslab_report.paper import randomness, shipping
from aeslab_report.paper.absences import why_unanswered
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import brand, is_shipped
from aeslab_report.sections.base import CHAPTERS, LEAKS, RANDOM, SHIP, Chapter
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap

# These weigh the findings of many sections, and so open their chapters.
_OVERALL = {SHIP: shipping.answer, RANDOM: randomness.answer}
_TABLES_OF_SUBJECTS = ("packets", "speed", "energy", "leaks", "identity", "avalanche", "structure")


@dataclass(frozen=True)
class Paper:
    study: Study
    answers: dict[Chapter, list[Answer]]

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


def _scope(study: Study) -> str:
    tested = [
        (study.hosts[host], subject)
        for table in map(study.rows, _TABLES_OF_SUBJECTS)
        for host, subject in zip(table.get("host", ()), table.get("subject", ()), strict=True)
    ]
    designs = {host.design(s).partition("/")[0] for host, s in tested if host.is_own_cipher(s)}
    libraries = {brand(host, s) for host, s in tested if is_shipped(host, s) and "@custom" not in s}
    ciphers = (
        [f"{len(designs)} new ciphers" if len(designs) > 1 else "a new cipher"] if designs else []
    )
    if any(subject.startswith("aes-") for _, subject in tested):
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
