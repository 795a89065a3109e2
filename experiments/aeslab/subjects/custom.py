"""A user's own cipher, described in a profile."""

from aeslab.settings import Settings


class CustomCipher(Settings, frozen=True, kw_only=True):
    """A `[ciphers.NAME]` table."""
