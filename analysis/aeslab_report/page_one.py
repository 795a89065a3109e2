"""Page one: the answers, one figure, and what was skipped or is in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from aeslab_report.answers import QUESTIONS, gravest
from aeslab_report.content import Finding, Status, Topic
from aeslab_report.gaps import KIND_NAMES, Gap, grouped, in_brief, on_hosts
from aeslab_report.phrasing import UNKNOWN, counted, listed
from aeslab_report.study import Host, Study

_MOST_LINES_UNDER_THE_MATRIX = 5
_QUANTITIES = ("speed", "energy")


@dataclass(frozen=True)
class Line:
    status: Status
    label: str
    verdict: str
    sentence: str


@dataclass(frozen=True)
class Cell:
    status: Status
    verdict: str


@dataclass(frozen=True)
class MatrixRow:
    host: str
    machine: str
    cells: list[Cell]


@dataclass(frozen=True)
class PageOne:
    """One host has a `lead` and a line for each finding; several have `rows` and a few lines."""

    subtitle: str
    lead: Line | None
    questions: list[str]
    rows: list[MatrixRow]
    legend: str
    lines: list[Line]
    doubts: list[Line]


def compose_page_one(study: Study, answers: Sequence[Finding], gaps: Sequence[Gap]) -> PageOne:
    doubts = [
        Line(alike[0].status, KIND_NAMES[alike[0].kind], "", in_brief(study, alike))
        for alike in grouped(gaps, "kind")
    ]
    if emulated := [name for name, host in study.hosts.items() if host.emulated]:
        where = on_hosts(study, emulated)
        sentence = f"The CPU is emulated{where}: its timings describe the emulator, not hardware."
        doubts.insert(0, Line("doubtful", "Emulated", "", sentence))
    subtitle = _subtitle(study)
    if len(study.hosts) > 1:
        questions, rows = _matrix(study, answers)
        highlights = _highlights(study, answers)
        return PageOne(subtitle, None, questions, rows, _legend(answers), highlights, doubts)
    lines = [Line(each.status, each.label, each.verdict, each.sentence) for each in answers]
    lead = lines.pop(0) if answers[0].topic == "choice" else None
    return PageOne(subtitle, lead, [], [], "", lines, doubts)


def _matrix(study: Study, answers: Sequence[Finding]) -> tuple[list[str], list[MatrixRow]]:
    topics = [topic for topic in QUESTIONS if any(each.topic == topic for each in answers)]
    rows = []
    for name, host in study.hosts.items():
        own = [each for each in answers if each.host == name]
        cells = [_cell(study, [each for each in own if each.topic == topic]) for topic in topics]
        architecture = str(host.run.manifest.host.get("architecture", ""))
        rows.append(MatrixRow(name, architecture + ", emulated" * host.emulated, cells))
    return [QUESTIONS[topic] for topic in topics], rows


def _cell(study: Study, findings: Sequence[Finding]) -> Cell:
    if not findings:
        return Cell("neutral", UNKNOWN)
    shown = gravest(findings)
    if (shown.topic, shown.status) == ("leakage", "bad"):
        # Beside the choice, a bare "leak" would seem to be the chosen implementation's.
        rows = study["leakage"]
        subjects = rows.loc[(rows["host"] == shown.host) & (rows["verdict"] == "leak"), "subject"]
        if names := listed((subject.rpartition("@")[2] for subject in subjects), most=2):
            return Cell(shown.status, f"in {names}")
    if shown.topic in _QUANTITIES and shown.status != "bad":
        return Cell(shown.status, " / ".join(each.verdict for each in findings[:2]))
    return Cell(shown.status, shown.verdict)


def _legend(answers: Sequence[Finding]) -> str:
    labels: dict[tuple[Topic, str], list[str]] = defaultdict(list)
    for each in answers:
        if each.topic in _QUANTITIES:
            labels[each.topic, each.host].append(each.label.lower())
    pairs = dict.fromkeys(" / ".join(own[:2]) for own in labels.values() if len(own) > 1)
    if not pairs:
        return "Each cell is the host's gravest finding."
    return f"Pairs are {listed(pairs)}; other cells are the host's gravest finding."


def _highlights(study: Study, answers: Sequence[Finding]) -> list[Line]:
    """One sentence for each thing that went badly, then each host's choice if all of them fit."""
    lines = []
    for label in dict.fromkeys(each.label for each in answers if each.status == "bad"):
        alike = [each for each in answers if each.status == "bad" and each.label == label]
        first = alike[0]
        where = on_hosts(study, (each.host for each in alike)).strip()
        sentence = f"O{where[1:]}: {first.sentence}"
        if len({each.sentence for each in alike}) > 1:
            sentence = f"O{where[1:]}. For example, on {first.host}: {first.sentence}"
        lines.append(Line("bad", label, first.verdict, sentence))
    chosen = [each for each in answers if each.topic == "choice" and each.status != "bad"]
    if len(chosen) + len(lines) <= _MOST_LINES_UNDER_THE_MATRIX:
        lines[:0] = [Line(each.status, each.host, each.verdict, each.sentence) for each in chosen]
    return lines[:_MOST_LINES_UNDER_THE_MATRIX]


def _subtitle(study: Study) -> str:
    hosts = list(study.hosts.values())
    manifests = [host.run.manifest for host in hosts]
    days = sorted({manifest.created[:10] for manifest in manifests})
    who = _machine(hosts[0]) if len(hosts) == 1 else [counted(len(hosts), "host")]
    profiles = listed(str(manifest.profile.get("name", "unnamed")) for manifest in manifests)
    when = days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
    return " · ".join([*who, f"profile {profiles}", when])


def _machine(host: Host) -> list[str]:
    facts = host.run.manifest.host
    kind = "emulated" if host.emulated else "virtual machine" * bool(facts.get("virtual_machine"))
    return [str(part) for part in (host.name, facts.get("cpu"), kind) if part]
