"""The [trace] table of a profile."""

from typing import Annotated

from msgspec import Meta

from aeslab.settings import SubjectNames, SuiteSettings

Size = Annotated[int, Meta(ge=1, le=65_536)]


class TraceSettings(SuiteSettings, frozen=True, kw_only=True):
    """Without `ciphers`, the libraries are traced in all those of the packets suite."""

    ciphers: SubjectNames | None = None
    every_backend: bool = True
    sizes: Annotated[tuple[Size, ...], Meta(min_length=1, max_length=32)] = (31,)
    # Most end in the longest tail, and none carries a counter past its low byte.
    longer_sizes: Annotated[tuple[Size, ...], Meta(max_length=32)] = (64, 255, 1023, 2047, 3583)
    secrets: Annotated[int, Meta(ge=4, le=1000)] = 8
    screened_secrets: Annotated[int, Meta(ge=0, le=100_000)] = 12
    spare_steps: Annotated[int, Meta(ge=0, le=10**9)] = 6000
    max_steps: Annotated[int, Meta(ge=1000, le=5_000_000)] = 250_000
