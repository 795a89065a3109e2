"""Cells, tables and phrases that several sections print."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pandas as pd

from aeslab_report.content import Block, Caution, Exhibit, Heading, Table
from aeslab_report.dataset import Dataset, Row
from aeslab_report.phrasing import UNKNOWN, listed, rounded, span, with_interval
from aeslab_report.stats.intervals import interval_of

MAX_ROWS_IN_TEXT = 24
# Of more hosts, a row for each subject would only repeat the CSV file, for many pages.
MAX_HOSTS_IN_FULL = 3
MakeExhibits = Callable[[Dataset, pd.DataFrame], Iterable[Exhibit]]


def interval_text(row: Row, column: str, unit: str = "") -> str:
    return with_interval(*interval_of(row, column), unit)


def value_text(row: Row, column: str) -> str:
    return rounded(*interval_of(row, column))


def cell(rows: pd.DataFrame, column: str, unit: str = "") -> str:
    """The first row's value and interval, or a dash if there is no row."""
    return UNKNOWN if rows.empty else interval_text(rows.iloc[0], column, unit)


def on_host(study: Dataset, host: str) -> str:
    """Such as " on pi"; nothing in a study of one host."""
    return f" on {host}" if len(study.hosts) > 1 else ""


def host_label(study: Dataset, host: str) -> str:
    return f"{host} (emulated)" if study.hosts[host].emulated else host


def host_table(
    study: Dataset,
    key: str,
    caption: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    align: str,
    appendix: bool = False,
) -> Table:
    """Each row starts with its host's name, which is left out in a study of one real host.

    A long table goes to the appendix.
    """
    appendix = appendix or len(rows) > MAX_ROWS_IN_TEXT
    if len(study.hosts) == 1 and not any(host.emulated for host in study.hosts.values()):
        return Table(key, caption, header, [row[1:] for row in rows], align, appendix)
    labelled = [[host_label(study, row[0]), *row[1:]] for row in rows]
    return Table(key, caption, ["Host", *header], labelled, f"l{align}", appendix)


def subsection(
    study: Dataset, title: str, *parts: tuple[MakeExhibits, pd.DataFrame]
) -> list[Block]:
    """The exhibits of each part that has rows, under a heading unless all go to the appendix."""
    exhibits = [block for make, rows in parts if len(rows) for block in make(study, rows)]
    heading = [] if all(block.appendix for block in exhibits) else [Heading(title)]
    return [*heading, *exhibits]


def ratio_range(ratios: pd.DataFrame) -> str:
    """Such as "3.1× to 4.0×"."""
    ordered = ratios.sort_values("ratio")
    return span(f"{value_text(ordered.iloc[end], 'ratio')}×" for end in (0, -1))


def repeat_counts(table: pd.DataFrame) -> str:
    return span(map(str, (table["repeats"].min(), table["repeats"].max())))


def timed_calls(study: Dataset, rows: pd.DataFrame) -> list[str]:
    pairs = zip(rows["host"], rows["subject"], strict=True)
    return [study.hosts[host].timed_call(subject) for host, subject in pairs]


def like_calls(study: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows whose subjects were timed with the commonest kind of call, which can be ranked."""
    calls = timed_calls(study, rows)
    return rows[[call == max(calls, key=calls.count) for call in calls]]


def by_call(study: Dataset, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each kind of call, by a note such as " [message]" that is empty if all agree."""
    calls = timed_calls(study, rows)
    if len(set(calls)) < 2:
        return {"": rows}
    return {f" [{kind}]": rows[[call == kind for call in calls]] for kind in dict.fromkeys(calls)}


def marking_calls(study: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """For a printed table: like calls together, and each subject's name followed by its call."""
    parts = by_call(study, rows).items()
    return pd.concat([own.assign(subject=own["subject"] + note) for note, own in parts])


def unlike_call_cautions(study: Dataset, table: pd.DataFrame) -> Iterator[Caution]:
    if len(by_call(study, table)) > 1:
        yield Caution(
            "These subjects were timed with unlike calls, which brackets name: an update continues"
            " a stream, and a message has its own nonce and tag. Do not compare across them. The"
            " packets suite times authenticated ciphers alike."
        )


def emulation_cautions(table: pd.DataFrame) -> Iterator[Caution]:
    if hosts := listed(table.loc[table["emulated"], "host"]):
        yield Caution(
            f"Emulated: {hosts}. Such timings describe the emulator, so they are marked, and take"
            " part in no ratio or ranking."
        )
