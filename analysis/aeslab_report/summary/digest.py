"""The digest that closes a run: the answers, and what was skipped or is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aeslab_report.content import Finding, Status
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import Fault
from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import UNKNOWN, counted, listed, span
from aeslab_report.plain import on_hosts
from aeslab_report.study import Study
from aeslab_report.summary.advice import LABELS, NOTHING, advice_in_brief
from aeslab_report.summary.answers import QUESTIONS
from aeslab_report.summary.gaps import KIND_NAMES, Gap, as_sentence, grouped, in_brief
from aeslab_report.summary.subjects import subjects_joined

_MAX_HIGHLIGHTS = 5
_MAX_LINES = 10
_MAX_OWN_CIPHERS = 3
_QUANTITIES = ("speed", "energy")
_SEVERITY: dict[Status, int] = {"bad": 0, "doubtful": 1, "good": 2, "neutral": 2}
_RANK_OF_OWN = _SEVERITY | {"neutral": 3}


@dataclass(frozen=True)
class Line:
    """A cell of the matrix has only a status and a verdict."""

    status: Status
    verdict: str
    label: str = ""
    sentence: str = ""


@dataclass(frozen=True)
class MatrixRow:
    host: str
    cells: list[Line]


@dataclass(frozen=True)
class Digest:
    """One host has `leads` and a line for each finding; several have `rows` and a few lines."""

    subtitle: str
    leads: list[Line]
    questions: list[str]
    rows: list[MatrixRow]
    lines: list[Line]
    doubts: list[Line]


def compose_digest(study: Study, answers: Sequence[Finding], gaps: Sequence[Gap]) -> Digest:
    # One failure can leave every question unanswered. Its cause stands once.
    failed = next((gap for gap in gaps if gap.kind == "failed"), None)
    is_above = failed and any(failed.reason in e.sentence for e in answers if e.topic == "own")
    if failed and is_above:
        gaps = [replace(gap, reason="the cause is above") if gap is failed else gap for gap in gaps]
    doubts = [
        Line(alike[0].status, "", KIND_NAMES[alike[0].kind], in_brief(study, alike))
        for alike in grouped(gaps, "kind")
    ]
    if emulated := [name for name, host in study.hosts.items() if host.emulated]:
        where = on_hosts(study, emulated)
        sentence = f"The CPU is emulated{where}: its timings describe the emulator, not hardware."
        doubts.insert(0, Line("doubtful", "", "Emulated", sentence))
    pointer = f"The cause is {'above' if is_above else 'below'}."
    answers = [
        replace(each, sentence=pointer) if failed and each.sentence == failed.sentence else each
        for each in subjects_joined(study, answers)
    ]
    subtitle, own = _subtitle(study), own_cipher_lines(answers)
    # A run that times no library has no advice, which a cipher's designer did not come for.
    answers = [
        each
        for each in answers
        if each.topic != "own" and not (own and (each.label, each.verdict) == ("Use", NOTHING))
    ]
    own, more = own[:_MAX_OWN_CIPHERS], own[_MAX_OWN_CIPHERS:]
    if len(study.hosts) > 1:
        questions, rows = _matrix(study, answers)
        highlights = _highlights(study, answers)
        return Digest(subtitle, own, questions, rows, more + highlights, doubts)
    leads = [*own, *(_line(each) for each in answers if _is_advice(each))]
    lines = _skips_joined([_line(each) for each in answers if not _is_advice(each)])
    return Digest(subtitle, leads, [], [], more + lines, doubts)


def own_cipher_lines(answers: Sequence[Finding]) -> list[Line]:
    """Each once, from the host on which it did worst."""
    by_cipher = group_pairs((each.label, each) for each in answers if each.topic == "own")
    worst = [min(own, key=lambda each: _RANK_OF_OWN[each.status]) for own in by_cipher.values()]
    worst.sort(key=lambda each: _RANK_OF_OWN[each.status])
    lines = [_line(each) for each in worst]
    # The first sentence has the main reason.
    for at, line in enumerate(lines[_MAX_OWN_CIPHERS:], start=_MAX_OWN_CIPHERS):
        lines[at] = replace(line, sentence=as_sentence(line.sentence.partition(". ")[0]))
    return lines


def _is_advice(finding: Finding) -> bool:
    return finding.topic == "choice" and finding.label in ("Use", *LABELS.values())


def _line(finding: Finding) -> Line:
    return Line(finding.status, finding.verdict, finding.label, finding.sentence)


def _skips_joined(lines: Sequence[Line]) -> list[Line]:
    """A profile that asks one question would otherwise skip each of the others on a line."""
    keyed = (
        (each.sentence if each.verdict == "skipped" else at, each) for at, each in enumerate(lines)
    )
    joined = []
    for first, *others in group_pairs(keyed).values():
        if len(others) < 2:
            joined += [first, *others]
        else:
            topics = listed((each.label.lower() for each in (first, *others)), len(QUESTIONS))
            sentence = f"{first.sentence} These are the suites for {topics}."
            joined.append(replace(first, verdict="", label="Other questions", sentence=sentence))
    return joined


def _matrix(study: Study, answers: Sequence[Finding]) -> tuple[list[str], list[MatrixRow]]:
    topics = [topic for topic in QUESTIONS if any(each.topic == topic for each in answers)]
    rows = []
    for name in study.hosts:
        own = [each for each in answers if each.host == name]
        cells = [_cell([each for each in own if each.topic == topic]) for topic in topics]
        rows.append(MatrixRow(name, cells))
    return [QUESTIONS[topic] for topic in topics], rows


def _cell(findings: Sequence[Finding]) -> Line:
    if not findings:
        return Line("neutral", UNKNOWN)
    findings = [each for each in findings if _is_advice(each)] or findings
    shown = min(findings, key=lambda finding: _SEVERITY[finding.status])
    if len(findings) > 1 and _is_advice(shown):
        advised = (implementation_of(each.verdict) for each in findings if each.verdict != NOTHING)
        return Line(shown.status, ", ".join(dict.fromkeys(advised)) or NOTHING)
    # Beside the choice, a bare "leak" would seem to be the chosen implementation's.
    if leaking := [each.subject for each in shown.rules_out if each.fault == Fault.LEAK]:
        return Line(shown.status, f"in {listed(map(implementation_of, leaking), limit=2)}")
    if shown.topic in _QUANTITIES and shown.status != "bad":
        return Line(shown.status, " / ".join(each.verdict for each in findings[:2]))
    return Line(shown.status, shown.verdict)


def _highlights(study: Study, answers: Sequence[Finding]) -> list[Line]:
    """Each host's advice, in brief if there is much, and a sentence for each thing gone badly."""
    lines = []
    bad = (((f.label, f.subject and f.verdict), f) for f in answers if f.status == "bad")
    for (label, _), alike in group_pairs(bad).items():
        first = alike[0]
        where = on_hosts(study, (each.host for each in alike)).removeprefix(" on ")
        sentence = f"On {where}: {first.sentence}"
        if len({each.sentence for each in alike}) > 1:
            sentence = f"On {where}. For example, on {first.host}: {first.sentence}"
        lines.append(Line("bad", first.verdict, label, sentence))
    chosen = [
        replace(_line(each), label=f"{each.host}: {each.label.removeprefix('Use for ')}")
        for each in answers
        if each.topic == "choice"
        and each.label not in ("Use", "Libraries")
        and each.verdict != NOTHING
    ]
    if len(chosen) + len(lines) > _MAX_LINES:
        briefs = {name: advice_in_brief(study, host) for name, host in study.hosts.items()}
        chosen = [Line("neutral", "", name, brief) for name, brief in briefs.items() if brief]
    return [*chosen, *lines[:_MAX_HIGHLIGHTS]]


def _subtitle(study: Study) -> str:
    hosts = list(study.hosts.values())
    manifests = [host.run.manifest for host in hosts]
    days = sorted({manifest.created[:10] for manifest in manifests})
    who = _machine(hosts[0]) if len(hosts) == 1 else [counted(len(hosts), "host")]
    profiles = listed(str(manifest.profile.get("name", "unnamed")) for manifest in manifests)
    return " · ".join([*who, f"profile {profiles}", span((days[0], days[-1]))])


def _machine(host: Host) -> list[str]:
    facts = host.run.manifest.host
    virtual = "virtual machine" if facts.get("virtual_machine") else ""
    kind = "emulated" if host.emulated else virtual
    return [str(part) for part in (host.name, facts.get("cpu"), kind) if part]
