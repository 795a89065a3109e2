"""The short table that closes a run."""

import shutil
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from aeslab_report.content import Status
from aeslab_report.plain import on_hosts
from aeslab_report.render.labels import Labels, printable
from aeslab_report.study import Study
from aeslab_report.summary.answers import STATUS_MARKS, answers
from aeslab_report.summary.digest import Digest, Line, compose_digest
from aeslab_report.summary.gaps import KIND_NAMES, Gap, find_gaps

_STYLES: dict[Status, str] = {"good": "cyan", "neutral": "", "doubtful": "yellow", "bad": "red"}
_ASCII_MARKS: dict[Status, str] = {"good": "+", "neutral": " ", "doubtful": "?", "bad": "x"}
_MAX_WIDTH = 140
_MAX_HOST_WIDTH = 20


def print_summary(study: Study) -> None:
    """To stdout. Users' text goes in as Text, in which rich looks for no markup."""
    found = answers(study)
    page = compose_digest(study, found, find_gaps(study))
    console = Console(width=min(shutil.get_terminal_size((120, 0)).columns, _MAX_WIDTH))
    marks = STATUS_MARKS if console.encoding.startswith("utf") else _ASCII_MARKS
    printer = _Printer(Labels(study.hosts), marks)
    with console.capture() as captured:
        console.print(printer.text(page.subtitle, "bold"))
        if page.rows:
            console.print(printer.matrix(page))
        lines = [*page.leads, *page.lines]
        if lines or page.doubts:
            console.print(printer.lines(lines, page.doubts))
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    print(text.encode(console.encoding, errors="replace").decode(console.encoding))


def to_announce(study: Study, gaps: Sequence[Gap]) -> Iterator[str]:
    """The gaps that only the report detects, in full. The run has printed the others."""
    for gap in gaps:
        if gap.kind in ("problem", "damaged", "mismatch") or gap.item == "missing-glyph":
            what = f" in {gap.item}" if gap.kind == "problem" else on_hosts(study, [gap.host])
            yield printable(f"{KIND_NAMES[gap.kind].lower()}{what}: {gap.reason}")


class _Printer:
    def __init__(self, labels: Labels, marks: dict[Status, str]) -> None:
        self._labels = labels
        self._marks = marks

    def text(self, words: str, style: str = "") -> Text:
        return Text(self._labels.fit(words), style, overflow="fold")

    def marked(self, status: Status, words: str) -> Text:
        return self.text(f"{self._marks[status]} {words}", _STYLES[status])

    def matrix(self, page: Digest) -> Table:
        # Wrap the answers before the hosts' names, which are unreadable when split.
        longest = max(self.text(row.host).cell_len for row in page.rows)
        hosts = Column("Host", width=min(max(longest, len("Host")), _MAX_HOST_WIDTH))
        table = Table(hosts, *page.questions, box=box.SIMPLE_HEAD, show_edge=False)
        table.padding = (0, 0, 0, 1)
        for row in page.rows:
            cells = [self.marked(cell.status, cell.verdict) for cell in row.cells]
            table.add_row(self.text(row.host), *cells)
        table.add_row()
        return table

    def lines(self, found: Sequence[Line], doubts: Sequence[Line]) -> Table:
        table = Table(box=box.HORIZONTALS, show_header=False, padding=(0, 0, 0, 1))
        table.add_column(max_width=26)
        table.add_column()
        for group in (found, doubts):
            for line in group:
                verdict = self.text(f"{line.verdict}  " if line.verdict else "", "bold")
                answer = Text.assemble(verdict, self.text(line.sentence), overflow="fold")
                table.add_row(self.marked(line.status, line.label), answer)
            table.add_section()
        return table
