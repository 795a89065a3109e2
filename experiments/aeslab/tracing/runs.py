"""A record, decoded: the instructions that ran, and the addresses that each touched."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from aeslab.tracing.instructions import Architecture, Flow, Instruction, Operand
from aeslab.tracing.recorder import ObstacleError, Record

LINE_BYTES = 64
_ODD = 0x1E3779B97F4A7C15  # Mixes a step's second address with its first.


class Run:
    """For each step, `addresses` and `lines` are digests of the bytes and cache lines it touched.

    `describe` names the instruction at an address, for messages.
    """

    def __init__(
        self, record: Record, architecture: Architecture, describe: Callable[[int, bytes], str]
    ) -> None:
        steps = record.steps
        self.pcs = steps[:, architecture.program_counter].astype(np.int64)
        distinct, first, self._which = np.unique(self.pcs, True, True)
        codes = steps[first, -2:].tobytes()
        self.code = {pc: codes[16 * n : 16 * n + 16] for n, pc in enumerate(distinct.tolist())}
        self.instructions: dict[int, Instruction] = {}
        for pc, code in self.code.items():
            if (instruction := architecture.decode(code)) is None:
                raise ObstacleError(f"an instruction cannot be decoded: {describe(pc, code)}")
            self.instructions[pc] = instruction
        self.flows = self._of_steps(lambda each: each.flow)
        self.authentic = record.authentic
        # The last system call is the probe's own, which ends the run.
        calls = steps[self.flows == Flow.SYSTEM_CALL, architecture.system_call_number][:-1]
        if unknown := set(calls.tolist()) - architecture.harmless_calls:
            raise ObstacleError(
                f"it has the kernel do work (system call {min(unknown)}), which cannot be followed"
            )
        self.addresses, self.lines = self._touched(steps)
        for step in np.flatnonzero(self._of_steps(lambda each: each.gather is not None)).tolist():
            pc = int(self.pcs[step])
            gather = self.instructions[pc].gather
            if gather is None or step not in record.vectors:
                what = describe(pc, self.code[pc])
                raise ObstacleError(f"the vector registers of a gather cannot be read: {what}")
            touched = gather.addresses(steps[step], record.vectors[step])
            self.addresses[step] = hash(tuple(touched.tolist()))
            self.lines[step] = hash(tuple((touched // LINE_BYTES).tolist()))

    def __len__(self) -> int:
        return len(self.pcs)

    @property
    def instruction_count(self) -> int:
        """Each repetition of a `rep` instruction is a step, and all are one instruction."""
        return 1 + int(np.count_nonzero(np.diff(self.pcs)))

    @property
    def aes_count(self) -> int:
        return int(self._of_steps(lambda each: each.is_aes).sum())

    @functools.cached_property
    def depths(self) -> NDArray[np.int64]:
        """How many calls deep each step is."""
        change = (self.flows == Flow.CALL).astype(np.int64) - (self.flows == Flow.RETURN)
        return np.asarray(np.cumsum(change) - change, np.int64)

    def branches(self) -> set[tuple[int, int]]:
        """Each conditional branch with each place that it went to."""
        steps = np.flatnonzero(self._of_steps(lambda each: each.target is not None)[:-1])
        return set(zip(self.pcs[steps].tolist(), self.pcs[steps + 1].tolist(), strict=True))

    def callers(self, step: int) -> list[int]:
        """The calls that are open at that step, innermost first."""
        least = np.minimum.accumulate(self.depths[step::-1])
        return list(self.pcs[step - 1 - np.flatnonzero(np.diff(least))].tolist())

    def equals(self, other: "Run") -> bool:
        same_path = np.array_equal(self.pcs, other.pcs)
        return same_path and np.array_equal(self.addresses, other.addresses)

    def _of_steps(self, value: Callable[[Instruction], int]) -> NDArray[np.int64]:
        return np.array([value(each) for each in self.instructions.values()], np.int64)[self._which]

    def _touched(self, steps: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Operands that differ only in their displacement are worked out together."""
        addresses, lines = np.zeros((2, len(steps)), np.int64)
        for place, weight in enumerate((1, _ODD)):
            shapes: dict[tuple[object, ...], tuple[int, Operand]] = {}
            numbers, displacements = np.full((2, len(self.instructions)), -1, np.int64)
            for at, instruction in enumerate(self.instructions.values()):
                for operand in instruction.operands[place : place + 1]:
                    numbers[at] = shapes.setdefault(operand.terms, (len(shapes), operand))[0]
                    displacements[at] = operand.displacement
            number_of_step = numbers[self._which]
            for number, operand in shapes.values():
                own = np.flatnonzero(number_of_step == number)
                touched = Operand(operand.terms).addresses(steps[own])
                touched += displacements[self._which[own]]
                addresses[own] += touched * weight
                lines[own] += touched // LINE_BYTES * weight
        return addresses, lines
