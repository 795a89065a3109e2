"""Chooses who gets further rounds: those whose place in the advice is still undecided."""

import math
import statistics
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from aeslab.lab import Lab
from aeslab.suites.packets.settings import BULK_BYTES
from aeslab.timing.rounds import expected_half_width
from aeslab.timing.visits import Row
from aeslab_runs.blocks import MARGIN

# A subject's logarithmic cost in one job, by visit and round.
Costs = dict[tuple[int, int], float]


def undecided(lab: Lab, rows: Iterable[Row], width_percent: float) -> set[str]:
    """In each job, the fastest with each size of key meets the others with that size, and the
    fastest with the next. Our own back ends are never advised."""
    contenders = set()
    for by_key_size in _contests(lab, rows).values():
        leaders, pairs = [], []
        for _, field in sorted(by_key_size.items()):
            leader, *others = sorted(field.items(), key=lambda entry: min(entry[1].values()))
            leaders.append(leader)
            pairs += [(leader, other) for other in others]
        for (name, own), (rival, other) in [*pairs, *pairwise(leaders)]:
            if _is_open(own, other, width_percent):
                contenders |= {name, rival}
    return contenders


def _contests(lab: Lab, rows: Iterable[Row]) -> dict[str, dict[int, dict[str, Costs]]]:
    logs: dict[tuple[str, str, int, int], list[float]] = {}
    for row in rows:
        if row["operation"] != "key-setup":
            job = "bulk" if row["size_bytes"] == BULK_BYTES else "packets"
            entry = logs.setdefault((job, row["subject"], row["visit"], row["round"]), [])
            entry.append(math.log(row["seconds"] / row["bytes"]))
    contests: dict[str, dict[int, dict[str, Costs]]] = {}
    for (job, name, visit, number), own in logs.items():
        if not (subject := lab.subject(name)).is_builtin:
            by_key_size = contests.setdefault("disk" if subject.cipher.mode == "xts" else job, {})
            field = by_key_size.setdefault(subject.cipher.key_bytes, {})
            field.setdefault(name, {})[visit, number] = statistics.fmean(own)
    return contests


def _is_open(own: Costs, other: Costs, width_percent: float) -> bool:
    """Whether the interval of their ratio shows no clear gain, and is too wide to show a tie."""
    gaps = list(_gaps(own, other))
    if len(gaps) < 2:
        return True
    half_width = expected_half_width(gaps)
    is_clear = abs(statistics.fmean(gaps)) - half_width > math.log1p(MARGIN)
    return not is_clear and half_width > math.log1p(width_percent / 100)


def _gaps(own: Costs, other: Costs) -> Iterator[float]:
    """Between the best of the rounds that both ran, by visit; by round until there are two."""
    shared = sorted(own.keys() & other.keys())
    has_visits = len({visit for visit, _ in shared}) > 1
    for _, block in groupby(shared, lambda key: key[0] if has_visits else key[1]):
        rounds = list(block)
        yield min(map(other.__getitem__, rounds)) - min(map(own.__getitem__, rounds))
