"""Whether the CPU was slowed between snapshots of its conditions, or whether nothing can tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeslab.machine.conditions import Conditions
from aeslab_runs.throttling import NOT_CHECKED, NOT_THROTTLED, THROTTLED

_HOT_CELSIUS = 80
# A clock counts as low under these shares of an earlier one, or of its limit. The limit may be a
# turbo clock that only one core can reach.
_SHARE_OF_EARLIER = 0.8
_SHARE_OF_LIMIT = 0.65
_SHARE_OF_EARLIER_LIMIT = 0.95
# Bits 0 to 3 of get_throttled hold now. The same bits, 16 places up, have held at some time.
_FIRMWARE_CAUSES = ("under-voltage", "a capped clock", "throttling", "its temperature limit")
_PAST_SHIFT = 16


@dataclass(frozen=True)
class Throttling:
    """No `signs` means nothing unless something was there to be `checked_by`."""

    signs: list[str]
    checked_by: list[str]

    @property
    def state(self) -> str:
        if self.signs:
            return THROTTLED
        return NOT_THROTTLED if self.checked_by else NOT_CHECKED


def judge_throttling(snapshots: Sequence[Conditions], loaded: bool = True) -> Throttling:
    """`loaded` says that every snapshot after the first comes straight after work.

    Otherwise the clock says nothing, since a governor lowers it whenever the CPU is idle.
    """
    readable = {
        "throttle counters": all(each.throttle_events is not None for each in snapshots),
        "cooling devices": all(each.cooling_state is not None for each in snapshots),
        "firmware flags": all(each.firmware_flags is not None for each in snapshots),
        "the clock": loaded and all(map(_clock_can_tell, snapshots)),
    }
    signs = [*_reported(snapshots), *(_low_clock(snapshots) if loaded else ())]
    return Throttling(signs, [name for name, is_readable in readable.items() if is_readable])


def _reported(snapshots: Sequence[Conditions]) -> Iterator[str]:
    if (events := snapshots[-1].rise("throttle_events", snapshots[0]) or 0) > 0:
        yield f"its throttle counters rose by {events:,}"
    if state := max(each.cooling_state or 0 for each in snapshots):
        yield f"a cooling device held it at step {state}"
    flags = [each.firmware_flags for each in snapshots if each.firmware_flags is not None]
    if causes := [
        cause
        for bit, cause in enumerate(_FIRMWARE_CAUSES)
        if any((each | (each & ~flags[0]) >> _PAST_SHIFT) >> bit & 1 for each in flags)
    ]:
        yield f"the firmware reported {' and '.join(causes)}"
    limits = [each.frequency_limit_mhz for each in snapshots if each.frequency_limit_mhz]
    if limits and min(limits) < _SHARE_OF_EARLIER_LIMIT * limits[0]:
        yield f"its clock's limit fell from {limits[0]:,.0f} to {min(limits):,.0f} MHz"


def _clock_can_tell(now: Conditions) -> bool:
    """A low clock is the governor's choice, unless the CPU is hot or the governor has no choice."""
    has_cause = now.temperature_celsius is not None or now.governor == "performance"
    return now.frequency_mhz is not None and has_cause


def _low_clock(snapshots: Sequence[Conditions]) -> Iterator[str]:
    highest = snapshots[0].frequency_mhz or 0
    for now in filter(_clock_can_tell, snapshots[1:]):
        mhz, limit = now.frequency_mhz or 0, now.frequency_limit_mhz
        celsius = now.temperature_celsius
        heat = "" if celsius is None else f" at {celsius:.0f} °C"
        if celsius is None or celsius >= _HOT_CELSIUS:
            if mhz < _SHARE_OF_EARLIER * highest:
                yield f"its clock fell from {highest:,.0f} to {mhz:,.0f} MHz{heat}"
                return
            if limit and mhz < _SHARE_OF_LIMIT * limit:
                yield f"its clock was {mhz:,.0f} of {limit:,.0f} MHz{heat}"
                return
        highest = max(highest, mhz)
