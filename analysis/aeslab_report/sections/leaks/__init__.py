"""Whether each subject leaks, by the trace and the timing test together."""

from collections.abc import Iterator, Sequence

from aeslab_report.content import Block, Paragraph, Table
from aeslab_report.dataset import Dataset
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import UNKNOWN, listed
from aeslab_report.sections.base import Section
from aeslab_report.sections.leaks.evidence import NOT_TESTED, VERDICTS, Evidence, analyse, gather
from aeslab_report.sections.leaks.findings import UNSEEN, findings
from aeslab_report.sections.printing import host_table
from aeslab_report.sections.trace.analysis import OPERATIONS


def compose(study: Dataset) -> Iterator[Block]:
    yield Paragraph(
        "A leak is what either test found. One in key set-up happens once for each key, and one in"
        " the other operations with every message; only the latter rules a subject out. Neither"
        f" means that a key was recovered. Finding none does not prove constant time. {UNSEEN}"
    )
    yield _matrix(study)


def _matrix(study: Dataset) -> Table:
    by_library = group_pairs(
        ((each.host, study.hosts[each.host].library(each.subject)), each) for each in gather(study)
    )
    rows = []
    for (name, library), own in by_library.items():
        host = study.hosts[name]
        cells = [_cell(host, [each.of([operation]) for each in own]) for operation in OPERATIONS]
        traced = _ciphers(host, [each for each in own if each.traces])
        timed = _ciphers(host, [each for each in own if each.timings])
        rows.append([name, library, *cells, traced, timed])
    caption = (
        "Leaks by library and operation. A cell names the ciphers that it holds for, unless it"
        " holds for all that were tested; AES is named by its mode."
    )
    header = ["Library", "Key set-up", "Encrypt", "Decrypt", "Reject", "Traced", "Timed"]
    return host_table(study, "leaks", caption, header, rows, "lllllll")


def _cell(host: Host, own: Sequence[Evidence]) -> str:
    by_verdict = group_pairs((each.verdict, each) for each in own if each.verdict != NOT_TESTED)
    if len(by_verdict) < 2:
        return next(iter(by_verdict), UNKNOWN).replace("no-evidence", "none found")
    bad = (verdict for verdict in VERDICTS[:3] if verdict in by_verdict)
    return "; ".join(f"{verdict} in {_ciphers(host, by_verdict[verdict])}" for verdict in bad)


def _ciphers(host: Host, own: Sequence[Evidence]) -> str:
    names = (host.family(each.subject).removeprefix("AES-") for each in own)
    return listed(names, 6).replace(" and ", ", ") or UNKNOWN


SECTION = Section("Security", "What leaks", "leaks", analyse, compose, findings)
