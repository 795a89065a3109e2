"""What the libraries' timings say, and the facts that the advice ranks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aeslab_report.content import Answer, Finding
from aeslab_report.dataset import Dataset, Record, by_host, matching, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import BULK_BYTES, EnergyCost, JobTiming, Rounds
from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import byte_size, listed, times
from aeslab_report.plain import brand, is_shipped, on_hosts
from aeslab_report.sections.packets.analysis import best_of_blocks, jobs_of, message_repeats
from aeslab_report.stats.intervals import geometric_mean_interval, interval_of


def findings(study: Dataset) -> Iterator[Finding]:
    repeats = message_repeats(study)
    repeats = repeats[repeats["direction"] != "key-setup"]
    blocks = best_of_blocks(repeats)
    for name, rows in by_host(study.rows("packets", emulated=False)):
        host, own = study.hosts[name], where(blocks, host=name)
        libraries = of_others(host, rows)
        builds = {_build(host, subject) for subject in libraries["subject"]}
        yield Finding(
            name,
            "choice",
            "Libraries",
            "neutral",
            f"{len(builds)} timed",
            spread(libraries, own),
            job_timings=tuple(_job_timings(host, rows, where(repeats, host=name))),
            energy_costs=tuple(_energy_costs(host, rows)),
        )
        for sentence in without_aes_instructions(host, libraries, own):
            yield Finding(name, "choice", "No AES instructions", "doubtful", "", sentence)


def answer(study: Dataset) -> Answer:
    """Names the builds that leave the AES instructions unused, where another build uses them."""
    unused: list[tuple[str, str]] = []
    for name, rows in by_host(study["packets"]):
        host = study.hosts[name]
        shipped = (each for each in rows["subject"].unique() if is_shipped(host, each))
        seen = group_pairs(
            (host.subject(s).get("aes_instructions"), brand(host, s)) for s in shipped
        )
        if True in seen:
            unused += [
                (library, name) for library in seen.get(False, ()) if library not in seen[True]
            ]
    builds = listed(
        f"{each}{on_hosts(study, hosts)}" for each, hosts in group_pairs(unused).items()
    )
    said = f"The processor’s AES instructions go unused in the installed build of {builds}."
    return Answer([f"{said} Another build may use them."] if builds else [])


def _build(host: Host, subject: str) -> str:
    """All of the kernel's drivers are one."""
    described = host.subject(subject)
    return str(described.get("library_sha256") or described.get("release") or subject)


def of_others(host: Host, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[not host.is_ours(name) for name in rows["subject"]]]


def _job_timings(host: Host, rows: pd.DataFrame, repeats: pd.DataFrame) -> Iterator[JobTiming]:
    point, turn = ["subject", "size_bytes", "direction"], ["block", "playoff", "round"]
    grid = repeats.set_index([*point, *turn])["ns_per_message"].unstack(turn)
    blocks, playoffs = (grid.columns.get_level_values(name) for name in ("block", "playoff"))
    rounds = Rounds(blocks.to_numpy(), playoffs.to_numpy(bool))
    names = [(subject, size) for subject, size, _ in grid.index]
    timed = group_pairs(zip(names, np.log(grid.to_numpy()), strict=True))
    by_job = group_pairs(
        ((row["subject"], job), row)
        for row in records(where(rows, direction="encrypt"))
        for job in jobs_of(host, row["subject"], row["size_bytes"])
    )
    for (subject, job), points in by_job.items():
        sealing = {row["size_bytes"]: interval_of(row, "ns_per_message") for row in points}
        logs = {size: np.array(timed[subject, size]) for size in sealing}
        yield JobTiming(subject, job, rounds, logs, sealing)


def _energy_costs(host: Host, rows: pd.DataFrame) -> Iterator[EnergyCost]:
    for row in records(where(rows, energy_source="measured")):
        work = f"to {row['direction']} {byte_size(row['size_bytes'])}"
        for job in jobs_of(host, row["subject"], row["size_bytes"]):
            yield EnergyCost(row["subject"], job, work, interval_of(row, "microjoules_per_message"))


def _typical(rows: pd.DataFrame) -> pd.DataFrame:
    """Encryption by the first cipher, at the largest packet size if there is one."""
    rows = where(rows, cipher=rows["cipher"].iloc[0], direction="encrypt")
    sizes = set(rows["size_bytes"])
    return where(rows, size_bytes=max(sizes - {BULK_BYTES} or sizes))


def _slowdown(blocks: pd.DataFrame, slow: Record, fast: Record) -> str:
    own, other = (
        matching(blocks, row, "subject", "direction", "size_bytes")["ns_per_message"].to_numpy()
        for row in (slow, fast)
    )
    ratio = times(geometric_mean_interval(own / other))
    work = f"{byte_size(slow['size_bytes'])} with {slow['cipher']}"
    return f"takes {ratio} the time of {fast['library']} to encrypt {work}"


def spread(libraries: pd.DataFrame, blocks: pd.DataFrame) -> str:
    if libraries.empty:
        return "Only aeslab's own code was timed."
    ranked = records(_typical(libraries).sort_values("ns_per_message"))
    if len(ranked) < 2:
        return f"{listed(libraries['library'], 8)}."
    return f"The slowest, {ranked[-1]['library']}, {_slowdown(blocks, ranked[-1], ranked[0])}."


def without_aes_instructions(
    host: Host, libraries: pd.DataFrame, blocks: pd.DataFrame
) -> Iterator[str]:
    """Only on a CPU that has them, and unless a mask of ours hid them."""
    if not any(each.available and each.role == "hardware" for each in host.backends):
        return
    described = libraries["subject"].map(host.subject)
    seen = described.map(lambda each: None if each.get("mask") else each.get("aes_instructions"))
    with_them = libraries[seen.eq(True)]
    for library, rows in libraries[seen.eq(False)].groupby("library", sort=False):
        some = f" in {listed(rows['cipher'])}" if library in set(with_them["library"]) else ""
        slow = records(_typical(rows))[0]
        who, remedy = f"This build of {library}", "Another build of it may use them."
        if host.driver(slow["subject"]):
            who, remedy = f"By its driver's name, {library}", "Another kernel module may use them."
        sentence = f"{who} uses no AES instructions{some}, though the CPU has them"
        rivals = records(matching(with_them, slow, "cipher", "direction", "size_bytes"))
        rivals.sort(
            key=lambda r: (implementation_of(r["subject"]) != "openssl", r["ns_per_message"])
        )
        cost = f": it {_slowdown(blocks, slow, rivals[0])}" if rivals else ""
        yield f"{sentence}{cost}. {remedy}"
