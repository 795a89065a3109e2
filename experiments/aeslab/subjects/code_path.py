"""Which kind of AES code a subject runs, from the instructions that the probe sees."""

import functools
import json
from typing import Any

from aeslab.errors import UnavailableError
from aeslab.subjects.base import Role
from aeslab.subjects.engine import Engine

# Bit-sliced code starts at eight blocks. It shuffles at least 80 times for them; tables never do.
_TRACED_BYTES = 256
_MIN_SHUFFLES = 40

BRIEFLY = ("--messages", "--until-aes")


@functools.cache
def trace_of(engine: Engine, *options: str) -> dict[str, int]:
    """How often each kind of instruction ran; empty where single-stepping is not allowed."""
    try:
        answer = engine.ask("trace", "--size", _TRACED_BYTES, *options)
        return dict(json.loads(answer or b"{}"))
    except (UnavailableError, ValueError):
        return {}  # The self-test meets the same fault, and fails only this subject.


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
