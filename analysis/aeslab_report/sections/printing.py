"""Cells, tables and phrases that several sections print."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pandas as pd

from aeslab_report.content import Block, Caution, Exhibit, Heading, Place, Table
from aeslab_report.dataset import Dataset, Row, by_host, where
from aeslab_report.phrasing import UNKNOWN, listed, rounded, span, with_interval
from aeslab_report.stats.intervals import interval_of

MAX_ROWS_IN_TEXT = 24
# Of more hosts, a row for each subject would only repeat the CSV file, for many pages.
MAX_HOSTS_IN_FULL = 3
_SHARED_BELOW = 0.8
_ROUND_BY_ROUND = (
    "A figure is their geometric mean, with a 95% Student interval; a ratio is taken within each"
    " round."
)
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
    place: Place = "appendix",
) -> Table:
    """Each row starts with its host's name, which is left out in a study of one real host."""
    if len(study.hosts) == 1 and not any(host.emulated for host in study.hosts.values()):
        return Table(key, caption, header, [row[1:] for row in rows], align, place=place)
    labelled = [[host_label(study, row[0]), *row[1:]] for row in rows]
    return Table(key, caption, ["Host", *header], labelled, f"l{align}", place=place)


def paper_table(
    study: Dataset,
    key: str,
    caption: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    align: str,
) -> Table:
    """As `host_table`, but a host is named once, and in the caption if it is the only one."""
    hosts = [row[0] for row in rows]
    if len(set(hosts)) == 1:
        caption += f" The host is {hosts[0]}." * (len(study.hosts) > 1)
        return Table(key, caption, header, [row[1:] for row in rows], align, place="paper")
    named = [[row[0] * (row[0] not in hosts[:at]), *row[1:]] for at, row in enumerate(rows)]
    return Table(key, caption, ["Host", *header], named, f"l{align}", place="paper")


def subsection(
    study: Dataset, title: str, *parts: tuple[MakeExhibits, pd.DataFrame]
) -> list[Block]:
    """The exhibits of each part that has rows, under a heading."""
    exhibits = [block for make, rows in parts if len(rows) for block in make(study, rows)]
    return [Heading(title), *exhibits] if exhibits else []


def listing_place(is_repeated: bool) -> Place:
    """For a table whose rows another exhibit may sum up."""
    return "web" if is_repeated else "appendix"


def ratio_range(ratios: pd.DataFrame) -> str:
    """Such as "3.1× to 4.0×"."""
    ordered = ratios.sort_values("ratio")
    return span(f"{value_text(ordered.iloc[end], 'ratio')}×" for end in (0, -1))


def repeat_counts(table: pd.DataFrame) -> str:
    return span(map(str, (table["repeats"].min(), table["repeats"].max())))


def how_averaged(study: Dataset, suite: str, without_visits: str = _ROUND_BY_ROUND) -> str:
    """A stored run may have timed all its rounds at one go."""
    repeats = study.observations(f"{suite}_repeats")
    if "visit" not in repeats or repeats["visit"].isna().all():
        return without_visits
    others = listed(repeats.loc[repeats["visit"].isna(), "host"])
    return (
        "The rounds are spread over the run in visits, and a visit's best stands for it, since"
        " other programs only ever add time. A figure is the geometric mean of the visits, with a"
        " 95% Student interval that includes the drift between them; a ratio is taken within each"
        " visit."
    ) + (f" On {others} the rounds were not spread. {without_visits}" if others else "")


def sharing_cautions(study: Dataset, suite: str) -> Iterator[Caution]:
    """Says why intervals are wide, where a neighbour had the core for whole visits."""
    repeats = study.observations(f"{suite}_repeats")
    if "issue_width" not in repeats:
        return
    alone = where(repeats, threads=1) if "threads" in repeats else repeats
    hosts = []
    for host, own in by_host(alone[~study.emulated(alone)].dropna(subset="issue_width")):
        widths = own["issue_width"].astype(float)
        is_shared = widths < _SHARED_BELOW * widths.quantile(0.98)
        visits = is_shared.groupby(own["visit"]).mean() > 0.5
        hosts += [f"{host} ({visits.sum()} of {len(visits)} visits)"] if visits.any() else []
    if hosts:
        yield Caution(
            "Something ran on the core's other hyper-thread, perhaps another virtual machine, on"
            f" {listed(hosts)}. That slows some kinds of work up to twofold, and others hardly."
            " The figures include it, and their intervals are wider for it."
        )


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
