"""Which kind of AES code a subject runs, from the instructions that the probe sees."""

import functools
import json
from typing import Any

from aeslab.errors import UnavailableError
from aeslab.machine import Machine
from aeslab.machine.base import BUILTIN_ENGINE
from aeslab.subjects.base import Role, Subject
from aeslab.subjects.engine import Engine

# Bit-sliced code starts at eight blocks. It shuffles at least 80 times for them; tables never do.
_TRACED_BYTES = 256
_MIN_SHUFFLES = 40

BRIEFLY = ("--messages", "--until-aes")


@functools.cache
def trace_of(engine: Engine, *options: str, size_bytes: int = _TRACED_BYTES) -> dict[str, int]:
    """How often each kind of instruction ran; empty where single-stepping is not allowed."""
    try:
        answer = engine.ask("trace", "--size", size_bytes, *options)
        return dict(json.loads(answer or b"{}"))
    except (UnavailableError, ValueError):
        return {}  # The self-test meets the same fault, and fails only this subject.


def can_single_step(machine: Machine) -> bool:
    return bool(trace_of(Engine(machine, BUILTIN_ENGINE, ("--mode", "ecb")), *BRIEFLY))


def aes_bits(subject: Subject, direction: str, size_bytes: int) -> int | None:
    """The width of the widest AES instruction in one message; None if it cannot be seen."""
    options = ["--messages", *(["--decrypt"] if direction == "decrypt" else [])]
    return trace_of(subject.keyless_engine, *options, size_bytes=size_bytes).get("aes_bits")


def seen_role(trace: dict[str, int]) -> Role:
    if not trace:
        return "other"
    if trace["aes_rounds"]:
        return "hardware"
    return "simd" if trace["byte_shuffles"] >= _MIN_SHUFFLES else "table"


def described(trace: dict[str, int]) -> dict[str, Any]:
    """For the manifest. Each is None where nothing could be seen."""
    facts = {
        "traced": trace,
        "code_path": seen_role(trace),
        "aes_instructions": bool(trace.get("aes_rounds")),
    }
    return facts if trace else dict.fromkeys(facts)
