"""x86 against ARM, and any hosts side by side."""

from collections.abc import Iterator, Sequence

import pandas as pd

from aeslab_report.content import Answer, Block
from aeslab_report.dataset import Dataset, Record, matching, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.phrasing import joined, listed, roughly, times
from aeslab_report.plain import cipher_title
from aeslab_report.sections.architectures import exhibits
from aeslab_report.sections.architectures.analysis import WORK, analyse
from aeslab_report.sections.base import ARCHITECTURES, Section
from aeslab_report.stats.intervals import interval_of


def _pair(study: Dataset) -> tuple[Host, Host] | None:
    """The first host of each kind, and a real one if there is any."""
    hosts = sorted(study.hosts.values(), key=lambda host: host.emulated)
    x86, arm = (next((h for h in hosts if h.architecture == k), None) for k in ("x86", "ARM"))
    return (x86, arm) if x86 and arm else None


def _arm_against_x86(study: Dataset) -> pd.DataFrame:
    if "architectures_work" not in study:
        return pd.DataFrame()
    rows = where(exhibits.shown_work(study), architecture="ARM")
    return rows[[study.hosts[name].architecture == "x86" for name in rows["baseline_host"]]]


def compose(study: Dataset) -> Iterator[Block]:
    if "architectures_work" in study:
        rows = exhibits.shown_work(study)
        yield exhibits.figure(study, rows)
        yield exhibits.ratios(study, rows)
    if pair := _pair(study):
        is_timed = len(_arm_against_x86(study))
        yield from exhibits.untimed(study, pair, "appendix" if is_timed else "paper")


def answer(study: Dataset) -> Answer:
    if not (pair := _pair(study)):
        kinds = listed(host.architecture for host in study.hosts.values())
        said = f"This study cannot set x86 against ARM, since its hosts are all {kinds}."
        shown = "They are set side by side instead." if "architectures_work" in study else ""
        return Answer([joined([said, shown])])
    untimed = joined(_untimed(study, pair))
    if (rows := _arm_against_x86(study)).empty:
        cause = "they timed no work in common"
        if emulated := [host.architecture for host in pair if host.emulated]:
            cause = f"no real {' or '.join(emulated)} processor took part"
        said = f"The speed and energy of x86 and ARM cannot be compared, since {cause}."
        conclusion = "How x86 and ARM compare in speed and energy remains open."
        return Answer([joined([said, untimed])], said, conclusion)
    first = records(matching(rows, rows.iloc[0], *WORK, "baseline_host"))
    energy = _for_each_joule(study, rows)
    brief = _for_each_core(study, first, in_full=False)
    opening = [joined([_for_each_core(study, first, in_full=True), energy or _no_joules(study)])]
    opening.append(joined([*_limits(study, rows), untimed]))
    conclusion = joined([brief, energy, "That compares these machines, not the architectures."])
    return Answer(opening, joined([brief, energy]), conclusion)


def _ratio(rows: Sequence[Record], column: str, in_full: bool = False) -> str:
    ratios = [interval_of(row, column) for row in rows if pd.notna(row[column])]
    if in_full and len(ratios) == 1:
        return times(ratios[0])
    return f"{roughly(*ratios)} times" if ratios else ""


def _task(study: Dataset, row: Record) -> str:
    name = exhibits.work_name(study, row)
    return f"{row['direction'].capitalize()}ing {row['size_bytes']:,} bytes with {name}"


def _arm_hosts(rows: Sequence[Record]) -> str:
    return f"{listed((row['host'] for row in rows), 3)} (ARM)"


def _for_each_core(study: Dataset, rows: Sequence[Record], in_full: bool) -> str:
    core, cycle = (_ratio(rows, f"{kind}_ratio", in_full) for kind in ("core", "cycle"))
    said = (
        f"{_task(study, rows[0])}, a core of {_arm_hosts(rows)} is {core} as fast as one of"
        f" {rows[0]['baseline_host']} (x86)"
    )
    return f"{said}, and does {cycle} as much in each clock cycle." if cycle else f"{said}."


def _for_each_joule(study: Dataset, rows: pd.DataFrame) -> str:
    if (metered := rows[rows["joule_ratio"].notna()]).empty:
        return ""
    alike = records(matching(metered, metered.iloc[0], *WORK, "baseline_host", "scope"))
    return (
        f"{_task(study, alike[0])}, the work done for each joule on {_arm_hosts(alike)} is"
        f" {_ratio(alike, 'joule_ratio')} that on {alike[0]['baseline_host']}."
    )


def _no_joules(study: Dataset) -> str:
    read = study["architectures_work"].dropna(subset="net_j_per_gb")
    cause = "that needs a real meter on a host of each kind"
    if {"x86", "ARM"} <= set(read["architecture"]):
        scopes = listed(f"{row['scope']} on {row['host']}" for row in records(read))
        cause = f"no work was read by meters of one scope (they cover {scopes})"
    return f"Energy is not compared, since {cause}."


def _limits(study: Dataset, rows: pd.DataFrame) -> Iterator[str]:
    yield (
        "These figures compare machines, which also differ in age, price and power; they do not"
        " rank the two architectures."
    )
    hosts = [study.hosts[name] for name in {*rows["host"], *rows["baseline_host"]}]
    for subject in rows["subject"].unique():
        versions = {host.library(subject) for host in hosts if host.subject(subject).get("version")}
        if len(versions) > 1:
            yield f"The hosts also differ in their libraries: {listed(sorted(versions))}."
            return


def _untimed(study: Dataset, pair: tuple[Host, Host]) -> Iterator[str]:
    own, other = (study.rows("identity", host=host.name) for host in pair)
    both = own.merge(other, on=["cipher", "bytes"]) if len(own) and len(other) else own[:0]
    if len(both):
        differing = both[both["sha256_x"] != both["sha256_y"]]
        ciphers = listed(map(cipher_title, (differing if len(differing) else both)["cipher"]))
        outcome = "different" if len(differing) else "the same"
        yield f"The two kinds of host give {outcome} ciphertext with {ciphers}."
    x86, arm = map(exhibits.libraries_by_use, pair)
    for kind, peer, with_them, without in (("ARM", "x86", x86, arm), ("x86", "ARM", arm, x86)):
        if names := listed(n for n in without.get(False, ()) if n in with_them.get(True, ())):
            yield f"The AES instructions go unused in {names} on {kind}, though not on {peer}."


SECTION = Section(
    ARCHITECTURES, "Hosts side by side", "architectures", analyse, compose, answer=answer
)
