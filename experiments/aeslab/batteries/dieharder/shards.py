"""The 80 invocations that make up `dieharder -a`, and the subsets that have names."""

import csv
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from aeslab.errors import InputError, unknown_name
from aeslab.lab.budget import Allowance

_TINY = "8,15,100,202:2"
_CHEAP = f"{_TINY},0,4,10,11,204,206"
SUBSETS = {
    "tiny": _TINY,
    "cheap": _CHEAP,
    "quick": f"{_CHEAP},1,3,9,12,16,102,200:1,203:0,205,207,208,209",
}
_MAX_CHARACTERS = 4096
# With fewer, only the grossest flaw would fail a row.
_LEAST_PSAMPLES = 10

# Some tests draw again after an unusable word, and a few play games of random length. Random data
# stays more than eight standard deviations inside these allowances.
_SPARE_BYTES = 4096
_SPARE_SHARE_IF_DATA_DEPENDENT = 0.02

_PRODUCER_BYTES_PER_SECOND = 1e9


@dataclass(frozen=True)
class Shard:
    """One invocation. `usual_bytes` and `cpu_seconds` are for random data and the buffer."""

    test: int
    name: str
    rows: int
    psamples: int
    usual_bytes: int
    data_dependent: bool
    cpu_seconds: float
    reliability: str
    ntuple: int | None = None

    @property
    def key(self) -> str:
        return str(self.test) if self.ntuple is None else f"{self.test}:{self.ntuple}"

    @property
    def is_reliable(self) -> bool:
        return self.reliability == "Good"

    @property
    def budget_bytes(self) -> int:
        """The most that it may read: a test that wants more is not reading random data."""
        share = 1 + _SPARE_SHARE_IF_DATA_DEPENDENT * self.data_dependent
        return 4 * math.ceil(self.usual_bytes * share / 4) + _SPARE_BYTES

    @property
    def expected_seconds(self) -> float:
        return 0.05 + self.cpu_seconds + self.usual_bytes / _PRODUCER_BYTES_PER_SECOND

    def arguments(self) -> list[str]:
        ntuple = [] if self.ntuple is None else ["-n", str(self.ntuple)]
        return ["-d", str(self.test), *ntuple, "-p", str(self.psamples)]

    def shortened(self, share: float) -> "Shard":
        """With that share of its first-level p-values, and at least one."""
        return self.with_psamples(max(1, round(self.psamples * share)))

    def with_psamples(self, psamples: int) -> "Shard":
        kept = psamples / self.psamples
        return replace(
            self,
            psamples=psamples,
            usual_bytes=math.ceil(self.usual_bytes * kept),
            cpu_seconds=self.cpu_seconds * kept,
        )


@functools.cache
def all_shards() -> dict[str, Shard]:
    """By key, in the order of `dieharder -a`."""
    with Path(__file__).with_name("shards.csv").open(newline="") as file:
        rows = [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]
    shards = msgspec.convert(rows, list[Shard], strict=False)
    return {shard.key: shard for shard in shards}


def select_shards(text: str) -> list[Shard]:
    """Subsets, test numbers, NUMBER:NTUPLE and test names, separated by commas."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"the list of Dieharder tests is over {_MAX_CHARACTERS:,} characters")
    words = text.lower().replace(",", " ").split()
    if not words:
        raise InputError("the list of Dieharder tests is empty")
    chosen = {shard for word in set(words) for shard in _named(word)}
    return [shard for shard in all_shards().values() if shard in chosen]


def fit_shards(shards: Sequence[Shard], allowance: Allowance) -> list[Shard]:
    """As many as fit with a few first-level p-values each, and then as many of those as fit."""
    wanted = sum(shard.budget_bytes for shard in shards)
    if not shards or (room := allowance.fit(wanted, 1)) == wanted:
        return list(shards)

    def cut(shard: Shard, percent: int) -> Shard:
        least = min(shard.psamples, _LEAST_PSAMPLES)
        return shard.with_psamples(max(least, shard.psamples * percent // 100))

    def fits(some: Sequence[Shard], percent: int) -> bool:
        return sum(cut(shard, percent).budget_bytes for shard in some) <= room

    cheapest = sorted((s for s in shards if s.is_reliable), key=lambda s: cut(s, 0).budget_bytes)
    kept = [shard for n, shard in enumerate(cheapest, start=1) if fits(cheapest[:n], 0)]
    percent = next(each for each in range(100, -1, -5) if fits(kept, each))
    return [cut(shard, percent) for shard in shards if shard in kept]


def _named(word: str) -> list[Shard]:
    if word in SUBSETS:
        return select_shards(SUBSETS[word])
    shards = all_shards().values()
    if found := [s for s in shards if word in ("all", s.key, str(s.test), s.name)]:
        return found
    known = ["all", *SUBSETS, *all_shards(), *(shard.name for shard in shards)]
    raise unknown_name("Dieharder test", word, known)
