"""Whether each subject leaks, by the trace and the timing test together."""

from collections.abc import Iterator, Sequence

from aeslab_report.content import Block, Method, Table
from aeslab_report.dataset import Dataset
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import UNKNOWN, listed
from aeslab_report.plain import brand, is_shipped, on_hosts
from aeslab_report.sections.base import LEAKS, Section
from aeslab_report.sections.leaks.answer import answer
from aeslab_report.sections.leaks.evidence import (
    KEY_SETUP,
    MESSAGES,
    NOT_TESTED,
    VERDICTS,
    Evidence,
    analyse,
    gather,
)
from aeslab_report.sections.leaks.findings import findings
from aeslab_report.sections.printing import host_table
from aeslab_report.sections.trace.analysis import OPERATIONS

_READING = (
    "A cell names the ciphers that it holds for, unless it holds for all that were tested; AES is"
    " named by its mode."
)


def compose(study: Dataset) -> Iterator[Block]:
    by_library = group_pairs(
        ((each.host, study.hosts[each.host].library(each.subject)), each) for each in gather(study)
    )
    yield Method(
        "The worse of the trace’s verdict and the timing test’s stands. A timing test that could"
        " not decide takes nothing from a clean trace, unless it saw a hint of a leak."
    )
    yield _in_brief(study)
    rows = []
    for (name, library), own in by_library.items():
        host = study.hosts[name]
        cells = [_cell(host, [each.of([operation]) for each in own]) for operation in OPERATIONS]
        rows.append([name, library, *cells, *_tested(host, own)])
    caption = f"Leaks by library and operation. {_READING}"
    header = ["Library", "Key set-up", "Encrypt", "Decrypt", "Reject", "Traced", "Timed"]
    yield host_table(study, "leaks", caption, header, rows, "lllllll", "web")


def _in_brief(study: Dataset) -> Table:
    """The libraries that people ship come first. Hosts that agree in every cell share a row."""
    tested = sorted(gather(study), key=lambda e: not is_shipped(study.hosts[e.host], e.subject))
    by_library = group_pairs((brand(study.hosts[each.host], each.subject), each) for each in tested)
    rows = []
    for library, everywhere in by_library.items():
        lines = []
        for name, own in group_pairs((each.host, each) for each in everywhere).items():
            host = study.hosts[name]
            cells = [_cell(host, [each.of(part) for each in own]) for part in (KEY_SETUP, MESSAGES)]
            lines.append(((*cells, *_tested(host, own)), name))
        for at, (line, hosts) in enumerate(group_pairs(lines).items()):
            where = on_hosts(study, hosts).removeprefix(" on ")
            rows.append([library * (at == 0), *filter(None, [where]), *line])
    header = [
        "Library",
        *["Host"] * (len(study.hosts) > 1),
        "When a key is set",
        "With every message",
    ]
    header += ["Ciphers traced", "Ciphers timed"]
    caption = f"What leaks, by the trace and the timing test together. {_READING}"
    if any(study.hosts[each.host].emulated for each in tested if each.traces):
        caption += " A trace holds under emulation too."
    return Table("leaks-libraries", caption, header, rows, "l" * len(header), place="paper")


def _tested(host: Host, own: Sequence[Evidence]) -> tuple[str, str]:
    traced, timed = [each for each in own if each.traces], [each for each in own if each.timings]
    return _ciphers(host, traced), _ciphers(host, timed)


def _cell(host: Host, own: Sequence[Evidence]) -> str:
    by_verdict = group_pairs((each.verdict, each) for each in own if each.verdict != NOT_TESTED)
    if len(by_verdict) < 2:
        return next(iter(by_verdict), UNKNOWN).replace("no-evidence", "none found")
    bad = (verdict for verdict in VERDICTS[:3] if verdict in by_verdict)
    return "; ".join(f"{verdict} in {_ciphers(host, by_verdict[verdict])}" for verdict in bad)


def _ciphers(host: Host, own: Sequence[Evidence]) -> str:
    names = (host.family(each.subject).removeprefix("AES-") for each in own)
    return listed(names, 6).replace(" and ", ", ") or UNKNOWN


SECTION = Section(
    LEAKS,
    "What leaks",
    "leaks",
    analyse,
    compose,
    findings,
    answer=answer,
)
