"""The study's answers by host and question, for the terminal, the appendix and summary.json."""

import itertools
from collections.abc import Sequence
from typing import get_args

from aeslab_report.content import Finding, Status, Topic
from aeslab_report.study import Study
from aeslab_report.summary.advice import choices
from aeslab_report.summary.gaps import KIND_NAMES, Gap, find_gaps
from aeslab_report.summary.own import LABEL, own_ciphers

QUESTIONS: dict[Topic, str] = {
    "choice": "Use",
    "speed": "Speed",
    "energy": "Energy",
    "structure": "Structure",
    "randomness": "Randomness",
    "diffusion": "Diffusion",
    "leakage": "Timing leak",
    "claims": "Claims",
}
# Shapes, so that a status does not rest on colour.
STATUS_MARKS: dict[Status, str] = {"good": "✓", "neutral": "•", "doubtful": "?", "bad": "✗"}


def answers(study: Study) -> list[Finding]:
    """The sections' findings and the advice, by host and then by question."""
    found: list[Finding] = []
    with study.guarding("What to ship"):
        found += choices(study)
    found += study.findings
    answered = {(finding.host, finding.topic) for finding in found}
    gaps = find_gaps(study)
    with study.guarding(LABEL):
        found += own_ciphers(study, gaps)
    # A missing answer would read as "nothing wrong", so the digest says why it is missing.
    expected = dict.fromkeys(section.answers for section in study.sections if section.answers)
    for host, topic in itertools.product(study.hosts, expected):
        if (host, topic) not in answered:
            found.append(_unanswered(study, host, topic, gaps))
    places = {host: place for place, host in enumerate(study.hosts)}
    topics = get_args(Topic)
    return sorted(found, key=lambda f: (places.get(f.host, len(places)), topics.index(f.topic)))


def _unanswered(study: Study, host: str, topic: Topic, gaps: Sequence[Gap]) -> Finding:
    suites = [section.name for section in study.sections if section.answers == topic]
    own = [g for g in gaps if g.host == host and g.suite in suites and g.kind != "warning"]
    status: Status = "neutral"
    if own:
        sentence = own[0].sentence
        verdict = KIND_NAMES[own[0].kind].lower()
        status = "neutral" if own[0].kind == "skipped" else own[0].status
    elif any(task.suite in suites for task in study.hosts[host].run.manifest.plan):
        verdict, sentence = "no answer", "It was measured, but the results support no answer."
    else:
        verdict, sentence = "not run", "It was not part of this run."
    return Finding(host, topic, QUESTIONS[topic], status, verdict, sentence)
