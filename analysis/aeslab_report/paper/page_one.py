"""Page one: the abstract, the advice, and what was not measured. Its figure is a section's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aeslab_report.content import Finding
from aeslab_report.paper import Paper
from aeslab_report.paper.absences import losses, not_measured
from aeslab_report.paper.shipping import notes
from aeslab_report.phrasing import joined, listed, span
from aeslab_report.summary.digest import Line, own_cipher_lines
from aeslab_report.summary.gaps import Gap
from aeslab_report.summary.own import LABEL

_MAX_OWN_CIPHERS = 6


@dataclass(frozen=True)
class PageOne:
    """`leads` stand between the abstract and the advice, and `notes` close the page."""

    date: str
    abstract: list[str]
    leads: list[Line]
    notes: list[Line]


def compose_page_one(paper: Paper, answers: Sequence[Finding], gaps: Sequence[Gap]) -> PageOne:
    study = paper.study
    days = sorted(host.run.manifest.created[:10] for host in study.hosts.values())
    own = own_cipher_lines(answers)
    leads, rest = own[:_MAX_OWN_CIPHERS], own[_MAX_OWN_CIPHERS:]
    if rest:
        names = listed(
            f"{each.label.removeprefix(LABEL).strip()} ({each.verdict})" for each in rest
        )
        leads.append(Line("neutral", "", "Your other ciphers", f"The appendix has {names}."))
    # One failure can explain both a cipher's verdict and the loss. Its cause stands once.
    told = " ".join(lead.sentence for lead in leads)
    shown = [replace(g, reason="the cause is above") if g.reason in told else g for g in gaps]
    closing = (
        Line("bad", "", "What went wrong", joined(losses(study, shown))),
        Line("doubtful", "", "About the advice", joined(notes(study))),
        Line("neutral", "", "Not measured", not_measured(study, gaps)),
    )
    date = f"Measured {span((days[0], days[-1]))}"
    return PageOne(date, paper.abstract(gaps), leads, [line for line in closing if line.sentence])
