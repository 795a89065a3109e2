"""The same work on each real host: for each core, each clock cycle and each joule."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.names import cipher_of, implementation_of
from aeslab_report.stats.energy import ABOVE_IDLE, UNKNOWN
from aeslab_report.stats.intervals import Interval, interval_of

WORK = ["suite", "cipher", "code", "direction", "size_bytes"]
# Stands for aesni and for armv8, which both work on one block at a time.
OUR_HARDWARE = "hardware"


class Cost(NamedTuple):
    """`j_per_gb` has what real meters read, by their scopes."""

    host: Host
    subject: str
    mb_per_s: Interval
    cycles_per_byte: Interval
    j_per_gb: dict[str, Interval]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    if len(study.hosts) < 2:
        return {}
    hosts = [
        {"host": name, "architecture": host.architecture, "emulated": host.emulated}
        for name, host in study.hosts.items()
    ]
    by_work = group_pairs([*_packet_costs(study), *_stream_costs(study)])
    shared = {work: costs for work, costs in by_work.items() if len(costs) > 1}
    rows = [row for work, costs in shared.items() for row in _compared(work, costs)]
    return {"architectures": pd.DataFrame(hosts), "architectures_work": pd.DataFrame(rows)}


def code_of(host: Host, subject: str) -> str:
    implementation = implementation_of(subject)
    own = next((each for each in host.backends if each.name == implementation), None)
    return OUR_HARDWARE if own and (own.role, own.lanes) == ("hardware", 1) else implementation


def _work(suite: str, host: Host, row: Record) -> tuple[object, ...]:
    code = code_of(host, row["subject"])
    return suite, cipher_of(row["subject"]), code, row["direction"], row["size_bytes"]


def _packet_costs(study: Dataset) -> Iterator[tuple[tuple[object, ...], Cost]]:
    for row in records(study.rows("packets", emulated=False)):
        host, size = study.hosts[row["host"]], row["size_bytes"]
        joules = interval_of(row, "microjoules_per_message").times(1000 / size)
        metered = {row["energy_scope"]: joules}
        is_real = row["energy_source"] == "measured" and joules.low > 0
        speed = interval_of(row, "ns_per_message").inverted().times(1000 * size)
        cycles = interval_of(row, "cycles_per_message").times(1 / size)
        cost = Cost(host, row["subject"], speed, cycles, metered if is_real else {})
        yield _work("packets", host, row), cost


def _stream_costs(study: Dataset) -> Iterator[tuple[tuple[object, ...], Cost]]:
    point = ("host", "subject", "direction", "size_bytes", "threads")
    read = records(study.rows("energy", verdict=ABOVE_IDLE, simulated=False))
    metered = group_pairs((tuple(map(row.get, point)), row) for row in read)
    for row in records(study.rows("speed", emulated=False, threads=1)):
        host, own = study.hosts[row["host"]], metered.get(tuple(map(row.get, point)), [])
        joules = {each["scope"]: interval_of(each, "net_j_per_gb") for each in own}
        speed, cycles = interval_of(row, "mb_per_s"), interval_of(row, "cycles_per_byte")
        yield _work("speed", host, row), Cost(host, row["subject"], speed, cycles, joules)


def _compared(work: tuple[object, ...], costs: list[Cost]) -> Iterator[Record]:
    """Against the first x86 host. A ratio above 1 favours the row's own host."""
    base = min(costs, key=lambda cost: cost.host.architecture != "x86")
    for cost in costs:
        others = [each for each in costs if each is not base] if cost is base else [base]
        shared = [scope for scope in cost.j_per_gb if any(scope in e.j_per_gb for e in others)]
        scope = next(iter(shared or cost.j_per_gb), "")
        ratios = {
            "core_ratio": cost.mb_per_s.over(base.mb_per_s),
            "cycle_ratio": base.cycles_per_byte.over(cost.cycles_per_byte),
            "joule_ratio": base.j_per_gb[scope].over(cost.j_per_gb[scope]) if shared else UNKNOWN,
        }
        row = {"host": cost.host.name, "architecture": cost.host.architecture}
        row |= {"subject": cost.subject, "baseline_host": base.host.name, "scope": scope}
        figures = {
            "mb_per_s": cost.mb_per_s,
            "cycles_per_byte": cost.cycles_per_byte,
            "net_j_per_gb": cost.j_per_gb.get(scope, UNKNOWN),
            **(dict.fromkeys(ratios, UNKNOWN) if cost is base else ratios),
        }
        columns = {k: v for name, each in figures.items() for k, v in each.columns(name).items()}
        yield {**row, **dict(zip(WORK, work, strict=True)), **columns}
