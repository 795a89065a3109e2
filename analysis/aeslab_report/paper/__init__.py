"""The paper's prose: what the whole study says, for a reader who has not seen the manual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aeslab_report.content import Answer
from aeslab_report.grouping import group_pairs
from aeslab_report.paper import randomness, scope, shipping
from aeslab_report.paper.absences import why_unanswered
from aeslab_report.phrasing import joined
from aeslab_report.sections.base import CHAPTERS, LEAKS, RANDOM, SHIP, Chapter
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap

# These weigh the findings of many sections, and so open their chapters.
_OVERALL = {SHIP: shipping.answer, RANDOM: randomness.answer}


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
            joined([scope.sentence(self.study), costs, nothing]),
            joined([security, _incomplete(gaps)]),
        ]
        return [text for text in paragraphs if text]

    def conclusion(self, gaps: Sequence[Gap]) -> list[str]:
        costs, security = self._halves(lambda answer: answer.conclusion)
        if not costs and not security:
            return [joined(["The results support no conclusion.", _incomplete(gaps)])]
        limit = "All of this holds only for the machines and builds that were tested."
        return [text for text in (costs, security, joined([_incomplete(gaps), limit])) if text]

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


def _incomplete(gaps: Sequence[Gap]) -> str:
    if any(gap.is_loss for gap in gaps):
        return "Part of the study failed or is missing, so these results are incomplete."
    return ""
