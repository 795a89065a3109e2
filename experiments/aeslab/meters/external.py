"""Meters outside the machine: one whose log is attached afterwards, one that is read by eye."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from aeslab.meters.base import Meter
from aeslab.meters.recording import Recording

_MAX_WATTS = 100_000
_QUANTITY = r"(\d*[.,]?\d+)\s*(m?[wva])?"
_ANSWER = re.compile(rf"{_QUANTITY}(?:(?:\s*[x×*;]\s*|,?\s+|(?<=[va])){_QUANTITY})?")


@dataclass(frozen=True, kw_only=True)
class ExternalMeter(Meter):
    """We cannot read it, so its recording stays empty."""

    is_readable: bool = False

    def recording(self) -> AbstractContextManager[Recording]:
        return nullcontext(Recording())


LOGGED = ExternalMeter(
    name="external",
    scope="wall",
    description="an external meter's log",
    update_seconds=1.0,
    window_seconds=30.0,
    poll_seconds=1.0,
)
GUIDED = ExternalMeter(
    name="guided",
    scope="wall",
    description="an external meter's display, typed in",
    update_seconds=0.5,
    window_seconds=5.0,
    poll_seconds=0.0,
)


def parse_watts(answer: str) -> float | None:
    """From "2.3", "2,3 W", "5.1 0.45" or "450 mA 5.1 V"; None for anything else."""
    match = _ANSWER.fullmatch(answer.strip().lower()[:80])
    if not match:
        return None
    if match[3] is None:
        typed = [(match[1], match[2] or "w")]
    else:
        typed = [(match[1], match[2] or "v"), (match[3], match[4] or "a")]
    if sorted(unit[-1] for _, unit in typed) not in (["w"], ["a", "v"]):
        return None
    watts = 1.0
    for number, unit in typed:
        watts *= float(number.replace(",", ".")) / (1000 if unit.startswith("m") else 1)
    return watts if 0 < watts <= _MAX_WATTS else None
