"""The [packets] table of a profile, and the three jobs."""

from typing import Annotated

from msgspec import Meta

from aeslab.settings import SubjectNames
from aeslab.subjects import Cipher
from aeslab.timing.loops import RepeatSeconds
from aeslab.timing.rounds import Repeats, RoundSettings, TimeLimit

BULK_BYTES = 16_384
SECTOR_BYTES = 4096
# The longest message that CCM takes with a nonce of 12 bytes.
MAX_SIZE_BYTES = 2**24 - 1

Size = Annotated[int, Meta(ge=1, le=MAX_SIZE_BYTES)]


class PacketsSettings(RoundSettings, frozen=True, kw_only=True):
    sizes: Annotated[tuple[Size, ...], Meta(min_length=1, max_length=32)] = (64, 576, 1420)
    ciphers: Annotated[tuple[str, ...], Meta(min_length=1, max_length=32)] = (
        "aes-256-gcm",
        "chacha20-poly1305",
        "aes-256-gcm-siv",
        "aes-256-ccm",
        "aes-128-gcm",
        "aes-128-gcm-siv",
        "aes-128-ccm",
        "aes-256-xts",
        "aes-128-xts",
    )
    libraries: SubjectNames | None = None
    repeats: Repeats = 10
    repeat_seconds: RepeatSeconds = 0.001
    time_limit_seconds: TimeLimit = 14
    energy_seconds: Annotated[float, Meta(ge=0, le=1e6)] = 60.0
    energy_rounds: Annotated[int, Meta(ge=2, le=1000)] = 3

    def sizes_for(self, cipher: Cipher) -> list[int]:
        return [SECTOR_BYTES] if cipher.mode == "xts" else sorted({*self.sizes, BULK_BYTES})
