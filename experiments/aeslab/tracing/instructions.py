"""What an instruction of x86-64 or AArch64 touches, and where it may go, by Capstone."""

import functools
import re
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, NamedTuple

import capstone
import numpy as np
from numpy.typing import NDArray


class Flow(IntEnum):
    OTHER = 0
    CALL = 1
    RETURN = 2
    SYSTEM_CALL = 3


class Term(NamedTuple):
    """The low `bits` of a register, shifted left. `column` is its place in a step."""

    column: int
    bits: int = 64
    signed: bool = False
    shift: int = 0

    def values(self, steps: NDArray[np.uint64]) -> NDArray[np.int64]:
        raised = steps[..., self.column] << np.uint64(64 - self.bits)
        kept = raised.view(np.int64) if self.signed else raised
        value = (kept >> kept.dtype.type(64 - self.bits)).view(np.int64)
        return value << self.shift if self.shift >= 0 else value >> -self.shift


class Operand(NamedTuple):
    """An address in memory. Segment bases are the same in every run, and are left out."""

    terms: tuple[Term, ...]
    displacement: int = 0

    def addresses(self, steps: NDArray[np.uint64]) -> NDArray[np.int64]:
        start = np.full(steps.shape[:-1], self.displacement, np.int64)
        return sum((term.values(steps) for term in self.terms), start)


class Gather(NamedTuple):
    """`mask` is a vector register, whose signs choose the lanes, or 32 plus an opmask's number."""

    base: Operand
    index_register: int
    index_bytes: int
    scale: int
    lanes: int
    mask: int
    element_bytes: int

    def addresses(self, step: NDArray[np.uint64], vectors: bytes) -> NDArray[np.int64]:
        indices = np.frombuffer(
            vectors, f"<i{self.index_bytes}", self.lanes, 64 * self.index_register
        )
        if self.mask < 32:
            chosen = (
                np.frombuffer(vectors, f"<i{self.element_bytes}", self.lanes, 64 * self.mask) < 0
            )
        else:
            bits = np.frombuffer(vectors, np.uint8, 2, 64 * 32 + 8 * (self.mask - 32))
            chosen = np.unpackbits(bits, count=self.lanes, bitorder="little").astype(bool)
        return self.base.addresses(step[None]) + self.scale * indices[chosen].astype(np.int64)


@dataclass(frozen=True)
class Instruction:
    """`target` is that of a conditional branch, from the instruction's own address."""

    size: int
    flow: Flow = Flow.OTHER
    operands: tuple[Operand, ...] = ()
    gather: Gather | None = None
    target: int | None = None
    is_aes: bool = False


class Architecture:
    """`columns` follow the kernel's `user_regs_struct`."""

    columns: ClassVar[dict[str, Term]]
    program_counter: int
    system_call_number: int
    harmless_calls: frozenset[int]
    """The system calls for memory, locks, identity, time and randomness, which get no secret."""
    _capstone: tuple[int, int]
    _flows: ClassVar[dict[str, Flow]]
    _conditional: re.Pattern[str]

    def __init__(self) -> None:
        self._disassembler = capstone.Cs(*self._capstone)
        self.decode = functools.cache(self._decode)

    def text(self, code: bytes, address: int) -> str:
        return " ".join(self._disassemble(code, address)[1:]).strip() or f"bytes {code[:8].hex()}"

    def _disassemble(self, code: bytes, address: int) -> tuple[int, str, str]:
        for _, size, mnemonic, operands in self._disassembler.disasm_lite(code, address, 1):
            return size, mnemonic, operands
        return 0, "", ""

    def _decode(self, code: bytes) -> Instruction | None:
        """None if it is unknown, or its addresses cannot be worked out."""
        origin = 1 << 40  # Any target is then positive.
        size, prefixed, text = self._disassemble(code, origin)
        if not size:
            return None
        name = prefixed.split()[-1]
        try:
            operands, gather = self._memory(name, text)
        except KeyError:
            return None
        is_conditional = self._conditional.fullmatch(name)
        target = int(text.split()[-1].lstrip("#"), 16) - origin if is_conditional else None
        is_aes = bool(re.match(r"v?aes(enc|dec|e$|d$)", name))
        return Instruction(
            size, self._flows.get(name, Flow.OTHER), operands, gather, target, is_aes
        )

    def _memory(self, name: str, text: str) -> tuple[tuple[Operand, ...], Gather | None]:
        raise NotImplementedError


def _x86_columns() -> dict[str, Term]:
    numbered = ("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8")
    order = (*numbered, "rax", "rcx", "rdx", "rsi", "rdi")
    columns = {}
    for column, name in (*enumerate(order), (19, "rsp")):
        narrow = (f"{name}d", f"{name}w") if name[1].isdigit() else (f"e{name[1:]}", name[1:])
        for bits, each in zip((64, 32, 16), (name, *narrow), strict=True):
            columns[each] = Term(column, bits)
    return columns


class X86(Architecture):
    columns = _x86_columns()
    program_counter, system_call_number = 16, columns["rax"].column
    harmless_calls = frozenset({*range(9, 13), 14, 24, 25, 28, 39, 149, 150, 186, 202, 228, 318})
    _capstone = capstone.CS_ARCH_X86, capstone.CS_MODE_64
    _flows: ClassVar = {"call": Flow.CALL, "ret": Flow.RETURN, "syscall": Flow.SYSTEM_CALL}
    _conditional = re.compile(r"j(?!mp)\w+|loop\w*")
    _VECTOR_BYTES: ClassVar = {"x": 16, "y": 32, "z": 64}

    def _memory(self, name: str, text: str) -> tuple[tuple[Operand, ...], Gather | None]:
        if match := re.fullmatch(r"vp?(?:gather|scatter)(?:pf.)?([dq])(\w+)", name):
            return (), self._gather(match[1], match[2], text)
        written = [] if name in ("lea", "nop") else re.findall(r"\[(.*?)\]", text)
        operands = [self._operand(each) for each in written]
        if re.fullmatch("bt[crs]?", name) and (bit := self.columns.get(text.split()[-1])):
            offset = bit._replace(signed=True, shift=-3)
            operands = [each._replace(terms=(*each.terms, offset)) for each in operands]
        elif name == "xlatb":
            operands = [Operand((self.columns["rbx"], self.columns["rax"]._replace(bits=8)))]
        elif re.fullmatch("v?maskmov(q|dqu)", name):
            operands = [self._operand("rdi")]
        elif re.fullmatch("push|pop|pushfq|popfq|call|ret", name):
            operands.append(self._operand("rsp"))
        return tuple(each for each in operands if each.terms), None

    def _operand(self, text: str) -> Operand:
        terms, displacement = [], 0
        for part in text.replace(" - ", " + -").split(" + "):
            name, _, scale = part.partition("*")
            if not name[0].isalpha():
                displacement = (int(name, 0) + 2**63) % 2**64 - 2**63
            elif name not in ("rip", "eip", "riz", "eiz"):
                terms.append(self.columns[name]._replace(shift=int(scale or 1).bit_length() - 1))
        return Operand(tuple(terms), displacement)

    def _gather(self, index_type: str, element_type: str, text: str) -> Gather:
        before, address, after = re.split(r"[][]", text)
        ((indexing, width, index, scale),) = re.findall(r"(([xyz])mm(\d+)\*?(\d?))", address)
        index_bytes = 4 if index_type == "d" else 8
        element_bytes = 4 if element_type in ("d", "ps") else 8
        data = re.findall(r"([xyz])mm(\d+)", before + after)
        lanes = self._VECTOR_BYTES[width] // index_bytes
        lanes = min([lanes, *(self._VECTOR_BYTES[each] // element_bytes for each, _ in data)])
        opmask = re.search(r"\{k(\d)\}", text)
        mask = 32 + int(opmask[1]) if opmask else int(data[-1][1])
        base = self._operand(address.replace(indexing, "riz"))
        return Gather(base, int(index), index_bytes, int(scale or 1), lanes, mask, element_bytes)


class AArch64(Architecture):
    columns: ClassVar = {
        **{f"x{number}": Term(number) for number in range(31)},
        **{f"w{number}": Term(number, 32) for number in range(31)},
        "fp": Term(29),
        "lr": Term(30),
        "sp": Term(31),
    }
    program_counter, system_call_number = 32, 8
    harmless_calls = frozenset(
        {98, 113, 124, 135, 172, 178, 214, 215, 216, 222, 226, 228, 229, 233, 278}
    )
    _capstone = capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM
    _flows: ClassVar = {
        **dict.fromkeys(("bl", "blr", "blraa", "blraaz", "blrab", "blrabz"), Flow.CALL),
        **dict.fromkeys(("ret", "retaa", "retab"), Flow.RETURN),
        "svc": Flow.SYSTEM_CALL,
    }
    _conditional = re.compile(r"bc?\.\w+|[ct]bn?z")

    def _memory(self, name: str, text: str) -> tuple[tuple[Operand, ...], Gather | None]:
        """SVE's gathers have vector registers here, which raises KeyError."""
        # A bracket that follows a register at once chooses a lane.
        written = re.findall(r"(?<![\w}])\[(.*?)\]", text)
        if name in ("dc", "ic"):
            written = text.split(", ")[1:]
        return tuple(map(self._operand, written)), None

    def _operand(self, text: str) -> Operand:
        base, *rest = text.split(", ")
        terms = [self.columns[base]]
        if not rest or rest[0] in ("xzr", "wzr"):
            return Operand(tuple(terms))
        if rest[0].startswith("#"):
            return Operand(tuple(terms), int(rest[0][1:], 0))
        extension, _, shift = "".join(rest[1:]).partition(" #")
        index = self.columns[rest[0]]._replace(signed=extension.startswith("s"))
        return Operand((*terms, index._replace(shift=int(shift or "0", 0))))


ARCHITECTURES: dict[str, type[Architecture]] = {"x86_64": X86, "aarch64": AArch64}
