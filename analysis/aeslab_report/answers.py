"""The study's answers by host and question, for page one, the terminal and summary.json."""

from collections.abc import Iterable, Sequence
from typing import get_args

from aeslab_report.choice import choices
from aeslab_report.content import Finding, Status, Topic
from aeslab_report.gaps import KIND_NAMES, Gap, as_sentence, find_gaps
from aeslab_report.study import Study

QUESTIONS: dict[Topic, str] = {
    "choice": "Use",
    "speed": "Speed",
    "energy": "Energy",
    "randomness": "Randomness",
    "diffusion": "Diffusion",
    "leakage": "Timing leak",
    "claims": "Claims",
}
# Shapes, so that a status does not rest on colour.
STATUS_MARKS: dict[Status, str] = {"good": "✓", "neutral": "•", "doubtful": "?", "bad": "✗"}

# Silence on these would read as "nothing wrong", so their absence is an answer too.
_SUITES_BEHIND: dict[Topic, tuple[str, ...]] = {
    "speed": ("speed",),
    "energy": ("energy",),
    "randomness": ("dieharder", "nist", "distribution"),
    "leakage": ("leakage",),
}
_GRAVITY: dict[Status, int] = {"bad": 0, "doubtful": 1, "good": 2, "neutral": 2}


def answers(study: Study) -> list[Finding]:
    """The sections' findings and the choice of implementation, by host and then by question."""
    found = list(study.findings)
    with study.guarding("Which implementation to use"):
        found += choices(study)
    answered = {(finding.host, finding.topic) for finding in found}
    gaps = find_gaps(study)
    found += [
        _unanswered(study, host, topic, gaps)
        for host in study.hosts
        for topic in _SUITES_BEHIND
        if (host, topic) not in answered
    ]
    places = {host: place for place, host in enumerate(study.hosts)}
    topics = get_args(Topic)
    return sorted(found, key=lambda f: (places.get(f.host, len(places)), topics.index(f.topic)))


def gravest(findings: Iterable[Finding]) -> Finding:
    return min(findings, key=lambda finding: _GRAVITY[finding.status])


def _unanswered(study: Study, host: str, topic: Topic, gaps: Sequence[Gap]) -> Finding:
    suites = _SUITES_BEHIND[topic]
    own = [g for g in gaps if g.host == host and g.suite in suites and g.kind != "warning"]
    status: Status = "neutral"
    if own:
        sentence = as_sentence(f"{KIND_NAMES[own[0].kind]}: {own[0].reason}")
        verdict = KIND_NAMES[own[0].kind].lower()
        status = "neutral" if own[0].kind == "skipped" else own[0].status
    elif any(task.suite in suites for task in study.hosts[host].run.manifest.plan):
        verdict, sentence = "no answer", "It was measured, but the results support no answer."
    else:
        verdict, sentence = "not run", "It was not part of this run."
    return Finding(host, topic, QUESTIONS[topic], status, verdict, sentence)
