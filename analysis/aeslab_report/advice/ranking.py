"""Ranks the subjects that are fit for one job, each against those with keys of its own size."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from aeslab_report.advice.fitness import Cause, Standing, is_standard
from aeslab_report.facts import JobTiming
from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import byte_size, counted, listed, times
from aeslab_report.stats.energy import UNKNOWN
from aeslab_report.stats.intervals import Interval, geometric_mean_interval
from aeslab_runs.blocks import MARGIN

# An interval that also allows a difference this large shows nothing either way.
UNDECIDED_RATIO = 1.25


def is_gain(ratio: Interval) -> bool:
    return ratio.low > 1 + MARGIN


class Contest:
    """The choice is the fastest of those with the longest keys."""

    def __init__(self, timed: Mapping[str, JobTiming], standings: Mapping[str, Standing]) -> None:
        self._timed, self._standings = timed, standings
        self._sizes = sorted({size for each in timed.values() for size in each.logs})
        self._whole = self.fastest_first(name for name in timed if not self._lacks(name))
        fit = group_pairs((self._key_bits(n), n) for n in self._whole if not standings[n].cause)
        self._rivals = {bits: self.fastest_first(names) for bits, names in fit.items()}
        self._choice = self._rivals[max(fit)][0] if fit else ""

    def fastest_first(self, names: Iterable[str], sizes: Sequence[int] = ()) -> list[str]:
        """By the rounds that all took; but a playoff between neighbours settles their order."""

        def cost(name: str) -> tuple[bool, float]:
            own = self._timed[name]
            logs = own.by_block(sizes or own.logs, own.taken & ~own.rounds.playoffs)
            return bool(self._lacks(name)), float(logs.mean())

        ranked: list[str] = []
        for name in sorted(names, key=cost):
            place = len(ranked)
            while place and self._beats(name, ranked[place - 1], sizes):
                place -= 1
            ranked.insert(place, name)
        return ranked

    def _beats(self, name: str, other: str, sizes: Sequence[int]) -> bool:
        return not self._lacks(name) and self._speed(name, other, sizes).value > 1

    def gain(self, name: str) -> tuple[str, Interval]:
        """Over the system's OpenSSL at its best, with keys of the same size."""
        for other in self._whole if name in self._whole else ():
            own = self._standings[other]
            if (
                implementation_of(other) == "openssl"
                and self._key_bits(other) == self._key_bits(name)
                and is_standard(own.host, other)
                and own.cause != Cause.FAILED
            ):
                return other, self._speed(name, other)
        return "", UNKNOWN

    def verdict(self, name: str) -> tuple[Cause, str]:
        own = self._standings[name]
        if own.cause:
            return own.cause, own.reason + self._beside_choice(name)
        if lacks := self._lacks(name):
            return Cause.TOO_LONG, f"It cannot take messages of {listed(map(byte_size, lacks))}."
        bits = self._key_bits(name)
        rivals = self._rivals[bits]
        cause, reason = self._among(name, rivals)
        if cause == Cause.UNDECIDED and bits < self._key_bits(self._choice):
            reason += f" Its {bits}-bit key is shorter than that of {self._choice}."
        elif cause != Cause.SLOWER and bits < self._key_bits(self._choice):
            cause, reason = self._with_shorter_key(name, rivals[0], cause, reason)
        if cause == Cause.SLOWER:
            return cause, reason + own.overhead
        return cause, f"{reason} {own.leakage_sentence}"

    def _among(self, name: str, rivals: Sequence[str]) -> tuple[Cause, str]:
        leader, keys = rivals[0], f"with {self._key_bits(name)}-bit keys"
        if len(rivals) == 1:
            return Cause.FASTEST, f"It is the only one {keys} that is fit to advise."
        if name == leader:
            fit = f"{counted(len(rivals), 'that is', 'that are')} fit to advise"
            lead = f"{times(self._speed(name, rivals[1]))} the speed of the next, {rivals[1]}"
            return Cause.FASTEST, f"It is the fastest {keys} of {fit}, at {lead}."
        behind = self._speed(leader, name)
        if not is_gain(behind):
            ratio = f"{times(behind.inverted())} the speed"
            if not behind.high <= UNDECIDED_RATIO:
                return (
                    Cause.UNDECIDED,
                    f"This run is too noisy to rank it: it has {ratio} of {leader}.",
                )
            return Cause.WITHIN_NOISE, f"This run cannot tell it from {leader}: it has {ratio}."
        slower = f"takes {times(behind)} the time of {leader}"
        for size in self._sizes:
            edge = self._speed(name, leader, [size])
            if is_gain(edge) and name == self.fastest_first(rivals, [size])[0]:
                best = f"It is the fastest {keys} at {byte_size(size)}, by {times(edge)}"
                return Cause.FASTER_AT_A_SIZE, f"{best}, but over all sizes it {slower}."
        return Cause.SLOWER, f"It {slower}, the fastest {keys}."

    def _with_shorter_key(
        self, name: str, leader: str, cause: Cause, reason: str
    ) -> tuple[Cause, str]:
        """A shorter key is worth naming only where it buys speed."""
        bits, lead = self._key_bits(name), self._speed(name, self._choice)
        beside = f"{times(lead)} the speed of {self._choice}"
        if not is_gain(lead) and not lead.high <= UNDECIDED_RATIO:
            doubt = f"Its {bits}-bit key is shorter, and this run is too noisy to show a gain"
            return Cause.UNDECIDED, f"{doubt}: it has {beside}."
        if not is_gain(lead):
            doubt = f"Its {bits}-bit key is shorter, and buys no clear speed"
            return Cause.SLOWER, f"{doubt}: it has {beside}."
        longer = f"which has {self._key_bits(self._choice)}-bit keys"
        also = "" if name == leader else f" {reason}"
        return Cause.SHORTER_KEY, f"If {bits}-bit keys will do, it has {beside}, {longer}.{also}"

    def _beside_choice(self, name: str) -> str:
        if not self._choice or name not in self._whole:
            return ""
        sizes = {self._key_bits(name), self._key_bits(self._choice)}
        keys = ", whose key is of another size" if len(sizes) > 1 else ""
        speed = self._speed(name, self._choice)
        overhead = self._standings[name].overhead
        if speed.value < 1:
            return (
                f" It takes {times(speed.inverted())} the time of {self._choice}{keys}.{overhead}"
            )
        return f" It has {times(speed)} the speed of {self._choice}{keys}.{overhead}"

    def _speed(self, name: str, other: str, sizes: Sequence[int] = ()) -> Interval:
        """Over that of `other`, paired by block, with each size and direction weighed alike."""
        pair = self._timed[name], self._timed[other]
        both_took = pair[0].taken & pair[1].taken
        own, others = (each.by_block(sizes or self._sizes, both_took) for each in pair)
        return geometric_mean_interval(np.exp(others - own))

    def _lacks(self, name: str) -> list[int]:
        return [size for size in self._sizes if size not in self._timed[name].logs]

    def _key_bits(self, name: str) -> int:
        return self._standings[name].host.key_bits(name)
