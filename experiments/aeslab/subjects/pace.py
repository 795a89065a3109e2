"""A subject's speed, roughly and quickly, for planning. It is never reported as a result."""

from typing import NamedTuple

from aeslab.subjects.base import Subject

_SIZES = (1 << 10, 1 << 14, 1 << 18, 1 << 22)


class Pace(NamedTuple):
    """Zero for a subject that is known to be fast."""

    seconds_per_message: float = 0
    seconds_per_byte: float = 0

    def seconds(self, size_bytes: float, messages: float = 0) -> float:
        return size_bytes * self.seconds_per_byte + messages * self.seconds_per_message


def measure_pace(subject: Subject) -> Pace:
    """Longer messages are timed until their length outweighs their start."""
    shortest = subject.length_for(16)
    start = subject.seconds_for(shortest)
    for size in map(subject.length_for, _SIZES):
        if (seconds := subject.seconds_for(size)) > 3 * start:
            break
    per_byte = max(0, seconds - start) / (size - shortest)
    return Pace(max(0, start - shortest * per_byte), per_byte)
