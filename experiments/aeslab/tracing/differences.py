"""The instructions at which two runs part, or touch other addresses."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from aeslab.tracing.instructions import Flow
from aeslab.tracing.runs import Run

Kind = Literal["branch", "address"]
_EXIT = -1


class Difference(NamedTuple):
    """`step` is in the first run."""

    kind: Kind
    step: int
    crosses_lines: bool = False


def differences(first: Run, second: Run) -> Iterator[Difference]:
    """One for each instruction and kind. What lies between a parting and its end is passed over."""
    partings, own, others = _Alignment(first, second).walk()
    for at in np.unique(first.pcs[partings], return_index=True)[1]:
        yield Difference("branch", partings[at])
    own_steps, other_steps = np.array(own, int), np.array(others, int)
    moved = own_steps[first.addresses[own_steps] != second.addresses[other_steps]]
    crossing = set(first.pcs[own_steps[first.lines[own_steps] != second.lines[other_steps]]])
    for pc, at in zip(*np.unique(first.pcs[moved], return_index=True), strict=True):
        yield Difference("address", int(moved[at]), pc in crossing)


class _Alignment:
    """Two runs that part meet again at the branch's post-dominator, or else in the caller.

    The first instruction that both reach would not do: it may belong to another turn of a loop.
    """

    def __init__(self, first: Run, second: Run) -> None:
        self._runs = first, second
        self._pcs = first.pcs.tolist(), second.pcs.tolist()
        self._post_dominates = functools.cache(self._lies_on_every_way_out)

    def walk(self) -> tuple[list[int], list[int], list[int]]:
        """The first run's steps at which they part, and the steps that they share in each."""
        ours, theirs = self._pcs
        partings, own, others = list[int](), list[int](), list[int]()
        at: tuple[int, int] | None = 0, 0
        while at:
            i, j = at
            while i < len(ours) and j < len(theirs) and ours[i] == theirs[j]:
                i, j = i + 1, j + 1
            own += range(at[0], i)
            others += range(at[1], j)
            if i == at[0] or (i, j) == (len(ours), len(theirs)):
                break
            partings.append(i - 1)
            at = self._meeting(i - 1, j - 1)
        return partings, own, others

    def _meeting(self, i: int, j: int) -> tuple[int, int] | None:
        ours, theirs = self._pcs
        for own, has_left in self._in_function(0, i):
            if has_left or self._post_dominates(ours[own], ours[i]):
                same = (k for k, left in self._in_function(1, j) if left or theirs[k] == ours[own])
                return None if (other := next(same, None)) is None else (own, other)
        return None

    @functools.cached_property
    def _depths(self) -> list[list[int]]:
        return [run.depths.tolist() for run in self._runs]

    def _in_function(self, run: int, step: int) -> Iterator[tuple[int, bool]]:
        """The later steps of that step's function, and last the one after its return."""
        depths = self._depths[run]
        for later in range(step + 1, len(depths)):
            if depths[later] <= depths[step]:
                yield later, depths[later] < depths[step]
            if depths[later] < depths[step]:
                return

    @functools.cached_property
    def _successors(self) -> dict[int, set[int]]:
        """Within functions, as either run went."""
        successors = defaultdict(set)
        for run, pcs in zip(self._runs, self._pcs, strict=True):
            for pc, following in set(zip(pcs, [*pcs[1:], _EXIT], strict=True)):
                instruction = run.instructions[pc]
                by_flow = {Flow.CALL: pc + instruction.size, Flow.RETURN: _EXIT}
                successors[pc].add(by_flow.get(instruction.flow, following))
        return successors

    def _lies_on_every_way_out(self, candidate: int, branch: int) -> bool:
        reached, waiting = {candidate}, [branch]
        while waiting:
            new = self._successors[waiting.pop()] - reached
            if _EXIT in new:
                return False
            reached |= new
            waiting += new
        return True
