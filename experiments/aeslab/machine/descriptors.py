"""The C library's tables of back ends and modes, as `aestool info --json` exports them."""

from typing import Literal

import msgspec


class Backend(msgspec.Struct, frozen=True):
    """`reason` says why it is not available."""

    name: str
    role: Literal["table", "hardware"]
    available: bool
    reason: str = ""


class Mode(msgspec.Struct, frozen=True):
    """`block_bytes` is 1 where a message may have any length."""

    name: str
    key_bits: tuple[int, ...]
    iv_bytes: int
    block_bytes: int
    tag_bytes: int


class Descriptors(msgspec.Struct, frozen=True):
    """Back ends are slowest first; `default` names the fastest that the CPU can run."""

    architecture: str
    default: str
    backends: tuple[Backend, ...]
    modes: tuple[Mode, ...]

    def available(self, role: str) -> list[str]:
        return [each.name for each in self.backends if each.available and each.role == role]

    def mode(self, name: str) -> Mode | None:
        return next((mode for mode in self.modes if mode.name == name), None)
