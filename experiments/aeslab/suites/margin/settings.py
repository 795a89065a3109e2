"""The `[margin]` table, and the numbers of rounds that it asks for."""

from typing import Annotated, Literal

from msgspec import Meta

from aeslab.settings import SuiteSettings
from aeslab.subjects.declared import MAX_ROUNDS

Input = Literal["counter", "low-weight", "bit-flip"]
Round = Annotated[int, Meta(ge=1, le=MAX_ROUNDS)]
Rounds = Annotated[tuple[Round, ...], Meta(min_length=1, max_length=256)]


class MarginSettings(SuiteSettings, frozen=True, kw_only=True):
    """Without `ciphers`, it takes the run's block ciphers and the key sizes of its AES subjects.

    Without `rounds`, AES gets `aes_rounds`, and any other cipher `round_counts` of its own.
    """

    ciphers: Annotated[tuple[str, ...], Meta(max_length=16)] | None = None
    rounds: Rounds | None = None
    aes_rounds: Rounds = (1, 2, 3, 4, 5)
    round_counts: Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] = 16
    inputs: Annotated[tuple[Input, ...], Meta(min_length=1, max_length=3)] = (
        "counter",
        "low-weight",
        "bit-flip",
    )
    seeds: Annotated[int, Meta(ge=1, le=1000)] = 1
    dieharder_tests: str = "cheap"
    dieharder_percent: Annotated[int, Meta(ge=1, le=100)] = 10
    nist_sequences: Annotated[int, Meta(ge=1, le=10_000)] = 15
    avalanche_trials: Annotated[int, Meta(ge=100, le=100_000)] = 1500


def spread_rounds(full: int, counts: int) -> list[int]:
    """So many reduced counts, most of them in the first 3/8, where the tests' reach mostly ends."""
    if counts >= full - 1:
        return list(range(1, full))
    early = max(1, counts * 3 // 4)
    reach = max(early, round(full * 3 / 8))
    chosen = [1 + (reach - 1) * step // max(1, early - 1) for step in range(early)]
    late = counts - early
    return chosen + [reach + (full - reach) * step // (late + 1) for step in range(1, late + 1)]
