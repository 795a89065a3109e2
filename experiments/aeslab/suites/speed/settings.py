"""The [speed] table of a profile."""

from typing import Annotated, Literal

from msgspec import Meta

from aeslab.settings import SubjectNames
from aeslab.subjects.base import Direction
from aeslab.timing.loops import RepeatSeconds
from aeslab.timing.rounds import MAX_REPEATS, RoundSettings, TimeLimit

STANDARD_SIZES = (16, 64, 256, 1024, 8192, 16384)
MAX_SIZE_BYTES = 2**26

Size = Annotated[int, Meta(ge=1, le=MAX_SIZE_BYTES)]
ThreadCount = Annotated[int, Meta(ge=1, le=1024)]
Directions = Annotated[tuple[Direction, ...], Meta(min_length=1, max_length=2)]
OpenSslPath = Literal["openssl", "openssl-simd", "openssl-table"]


class SpeedSettings(RoundSettings, frozen=True, kw_only=True):
    sizes: Annotated[tuple[Size, ...], Meta(min_length=1, max_length=64)] = STANDARD_SIZES
    directions: Directions = ("encrypt", "decrypt")
    threads: Annotated[tuple[ThreadCount, ...], Meta(min_length=1, max_length=32)] = (1,)
    scaling: bool = True
    extra_subjects: SubjectNames = (
        "aes-256-cbc@openssl",
        "aes-256-cbc@openssl-simd",
        "aes-256-cbc@openssl-table",
    )
    repeat_seconds: RepeatSeconds = 0.005
    time_limit_seconds: TimeLimit = 18
    program_sizes: Annotated[tuple[Size, ...], Meta(max_length=64)] = (16384,)
    program_directions: Directions = ("encrypt",)
    program_paths: Annotated[tuple[OpenSslPath, ...], Meta(max_length=3)] = (
        "openssl",
        "openssl-table",
    )
    program_repeats: Annotated[int, Meta(ge=3, le=MAX_REPEATS)] = 3
