"""The addresses of instructions that the assembler wrote, against ones worked out by hand."""

import subprocess

import numpy as np
import pytest

from aeslab.tracing.instructions import X86, AArch64, Flow


@pytest.fixture
def assemble(require_tool, tmp_path):
    def run(text, prefix):
        tools = [require_tool(f"{prefix}-linux-gnu-{name}") for name in ("as", "objcopy")]
        syntax = ".intel_syntax noprefix" if prefix == "x86_64" else ".arch armv8.2-a+sve+crypto"
        subprocess.run([tools[0], "-o", tmp_path / "o"], input=f"{syntax}\n{text}\n", text=True)
        subprocess.run([tools[1], "-Obinary", "-j.text", tmp_path / "o"], check=True)
        return (tmp_path / "o").read_bytes().ljust(16, b"\0")

    return run


def step_with(architecture, registers):
    step = np.zeros(36, np.uint64)
    for name, value in registers.items():
        step[architecture.columns[name].column] = value % 2**64
    return step


def addresses(architecture, code, registers):
    step = step_with(architecture, registers)[None]
    return [int(each.addresses(step)[0]) for each in architecture.decode(code).operands]


@pytest.mark.parametrize(
    ("text", "touched"),
    [
        ("mov eax, [rbx + r9*4 - 0x20]", [1000 + 4 * 3 - 32]),
        ("movzx eax, byte ptr [r9*8 + 5]", [29]),
        ("mov eax, [eax]", [0x207]),
        ("vaesenc zmm20, zmm21, [rbx + r9 + 0x80]", [1131]),
        ("vpternlogq zmm17{k1}, zmm18, [rbx + r9*2]{1to8}, 0x96", [1006]),
        ("prefetcht0 [rbx + r9]", [1003]),
        ("rep movsb", [6000, 5000]),
        ("push qword ptr [rbx]", [1000, 9000]),
        ("xlatb", [1007]),
        ("bt [rbx], ecx", [998]),
        ("maskmovdqu xmm0, xmm1", [6000]),
        ("lea rax, [rbx + r9]", []),
        ("nop dword ptr [rax + rax]", []),
        ("mov eax, [rip + 8]", []),
        ("cmovz eax, ebx", []),
    ],
)
def test_x86(assemble, text, touched):
    registers = {"rax": 2**40 + 0x207, "rbx": 1000, "rcx": -16, "r9": 3}
    registers |= {"rsi": 5000, "rdi": 6000, "rsp": 9000}
    assert addresses(X86(), assemble(text, "x86_64"), registers) == touched


@pytest.mark.parametrize(
    ("text", "index_type", "register", "lanes"),
    [
        ("vpgatherdd ymm1, [rbx + ymm3*4 + 8], ymm2", "<i4", 3, 8),
        ("vpgatherdq ymm1, [rbx + xmm3*4 + 8], ymm2", "<i4", 3, 4),
        ("vpgatherdq xmm1, [rbx + xmm3*4 + 8], xmm2", "<i4", 3, 2),
        ("vgatherqps xmm1, [rbx + ymm12*4 + 8], xmm2", "<i8", 12, 4),
        ("vpgatherdd zmm1{k3}, [rbx + zmm20*4 + 8]", "<i4", 20, 16),
        ("vpgatherdd ymm1{k3}, [rbx + ymm20*4 + 8]", "<i4", 20, 8),
        ("vpgatherqd ymm1{k3}, [rbx + zmm4*4 + 8]", "<i8", 4, 8),
        ("vgatherdpd zmm1{k3}, [rbx + ymm5*4 + 8]", "<i4", 5, 8),
        ("vpscatterdd [rbx + zmm29*4 + 8]{k3}, zmm1", "<i4", 29, 16),
        ("vpscatterqq [rbx + zmm9*4 + 8]{k3}, zmm1", "<i8", 9, 8),
    ],
)
def test_a_gather_touches_each_lane_that_its_mask_has(assemble, text, index_type, register, lanes):
    vectors = np.zeros((33, 64), np.uint8)
    vectors[register].view(index_type)[:lanes] = np.arange(lanes) - 1
    vectors[2] = 0xFF
    vectors[2, : 8 if "dq" in text else 4] = 0x7F
    vectors[32].view("<u8")[3] = 0xFFFE
    gather = X86().decode(assemble(text, "x86_64")).gather
    touched = gather.addresses(step_with(X86(), {"rbx": 1000}), vectors.tobytes())
    assert touched.tolist() == [1008 + 4 * index for index in range(lanes - 1)]


@pytest.mark.parametrize(
    ("text", "touched"),
    [
        ("ldr w0, [x1, w2, uxtw #2]", [1000 + 4 * (2**32 - 2)]),
        ("ldr w0, [x1, w2, sxtw #2]", [992]),
        ("ldrb w0, [x1, x3]", [1003]),
        ("ldr x0, [x1, x3, lsl #3]", [1024]),
        ("stp x29, x30, [sp, #-32]!", [8968]),
        ("ldr x0, [x29, #24]", [7024]),
        ("ld1 {v0.16b, v1.16b}, [x1], x3", [1000]),
        ("ld1 {v0.s}[1], [x1], #4", [1000]),
        ("ldaxr w0, [x1]", [1000]),
        ("prfm pldl1keep, [x1, x3]", [1003]),
        ("dc zva, x1", [1000]),
        ("ld1b {z0.b}, p0/z, [x1, x3]", [1003]),
        ("mov v0.s[1], v1.s[2]", []),
        ("tbl v0.16b, {v1.16b}, v2.16b", []),
    ],
)
def test_aarch64(assemble, text, touched):
    registers = {"x1": 1000, "x2": -2, "x3": 3, "x29": 7000, "sp": 9000}
    assert addresses(AArch64(), assemble(text, "aarch64"), registers) == touched


def test_a_gather_of_sve_is_not_passed_over(assemble):
    assert AArch64().decode(assemble("ld1w {z0.s}, p0/z, [x1, z1.s, uxtw #2]", "aarch64")) is None


@pytest.mark.parametrize(
    ("prefix", "text", "flow", "target"),
    [
        ("x86_64", "jne .-4", Flow.OTHER, -4),
        ("x86_64", "jrcxz .+9", Flow.OTHER, 9),
        ("x86_64", "notrack jmp rax", Flow.OTHER, None),
        ("x86_64", "bnd call .+64", Flow.CALL, None),
        ("x86_64", "rep ret", Flow.RETURN, None),
        ("aarch64", "b.hi .-8", Flow.OTHER, -8),
        ("aarch64", "tbnz w0, #3, .+12", Flow.OTHER, 12),
        ("aarch64", "blr x3", Flow.CALL, None),
        ("aarch64", "ret", Flow.RETURN, None),
    ],
)
def test_where_an_instruction_may_go(assemble, prefix, text, flow, target):
    instruction = (X86() if prefix == "x86_64" else AArch64()).decode(assemble(text, prefix))
    assert (instruction.flow, instruction.target) == (flow, target)
