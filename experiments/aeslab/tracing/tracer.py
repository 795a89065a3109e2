"""Traces one subject's calls, and says where its instructions are."""

import functools
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from aeslab.subjects import Subject
from aeslab.tracing.instructions import ARCHITECTURES, Instruction
from aeslab.tracing.recorder import Breakpoint, Recorder, Request, recording
from aeslab.tracing.runs import Run
from aeslab.tracing.symbols import ObjectFile

# Their code for each length of a copy is of no interest, and would ask for every length.
_C_RUNTIME = re.compile(r"libc[.-].*|ld-.*")


@dataclass(frozen=True)
class Place:
    """`called_from` is the nearest caller that has a name."""

    object: str
    offset: str
    function: str
    called_from: str
    source_line: str
    instruction: str


@dataclass
class Coverage:
    """The instructions that some runs executed, by address, and the ways their branches went."""

    instructions: dict[int, Instruction] = field(default_factory=dict)
    branches: set[tuple[int, int]] = field(default_factory=set)

    def add(self, run: Run) -> None:
        self.instructions |= run.instructions
        self.branches |= run.branches()

    def breakpoints(self) -> Iterator[Breakpoint]:
        """One for each way that no branch went: on its new code, or else on the branch."""
        for pc, taken in self.branches:
            instruction = self.instructions[pc]
            for way in (pc + instruction.size, pc + (instruction.target or 0)):
                if (pc, way) not in self.branches:
                    yield Breakpoint(pc, taken) if self._holds(way) else Breakpoint(way)

    def _holds(self, address: int) -> bool:
        """A jump may land inside an instruction, to skip its prefix."""
        earlier = ((back, self.instructions.get(address - back)) for back in range(4))
        return any(each and each.size > back for back, each in earlier)


class Tracer:
    def __init__(self, subject: Subject, recorder: Recorder, open_files: ExitStack) -> None:
        machine = subject.engine.machine
        self.recorder = recorder
        self._architecture = ARCHITECTURES[machine.descriptors.architecture]()
        self._file = functools.cache(lambda path: ObjectFile(path, machine, open_files))

    def trace(self, request: Request, max_steps: int) -> Run:
        return Run(self.recorder.trace(request, max_steps), self._architecture, self._describe)

    def breakpoints(self, coverage: Coverage, on_branches: bool) -> list[Breakpoint]:
        """A run that none of them stops executes nothing new, unless through a pointer."""
        runtime = [
            range(each.start, each.end)
            for each in self.recorder.segments
            if _C_RUNTIME.fullmatch(PurePosixPath(each.path).name)
        ]
        points = {each for each in coverage.breakpoints() if on_branches or not each.usual_next}
        return sorted(p for p in points if not any(p.address in each for each in runtime))

    def locate(self, run: Run, step: int) -> Place:
        pc = int(run.pcs[step])
        name, offset, file = self._find(pc)
        callers = (each.name_of(at) for _, at, each in map(self._find, run.callers(step)))
        return Place(
            name,
            hex(offset),
            file.function(offset),
            next(filter(None, callers), ""),
            file.source_line(offset),
            self._architecture.text(run.code[pc], offset),
        )

    def _describe(self, pc: int, code: bytes) -> str:
        name, offset, _ = self._find(pc)
        return f"{self._architecture.text(code, offset)} at {name}+{offset:#x}"

    def _find(self, pc: int) -> tuple[str, int, ObjectFile]:
        if segment := self.recorder.segment_of(pc):
            return PurePosixPath(segment.path).name, pc - segment.bias, self._file(segment.path)
        return "generated code", pc % 4096, self._file("")


@contextmanager
def tracing(subject: Subject, longest_bytes: int) -> Iterator[Tracer]:
    with recording(subject, longest_bytes) as recorder, ExitStack() as open_files:
        yield Tracer(subject, recorder, open_files)
