"""Subjects by name: CIPHER@IMPLEMENTATION, with an optional /OPTION."""

import re
from collections.abc import Iterable
from typing import Protocol

from aeslab.errors import InputError, unknown_name
from aeslab.settings import Profile
from aeslab.subjects import builtin, custom, openssl
from aeslab.subjects.base import MESSAGE, ByteRows, Cipher, Pattern, Subject, Workload

__all__ = [
    "MESSAGE",
    "ByteRows",
    "Cipher",
    "Pattern",
    "Subject",
    "Workload",
    "create_subject",
    "distinct_ciphers",
]


class Provider(Protocol):
    """A module that makes subjects."""

    def implementations(self, profile: Profile) -> list[str]:
        """The names after `@` that it answers to."""

    def create(self, cipher: str, implementation: str, option: str, profile: Profile) -> Subject:
        """Raises UnavailableError if the name is sound but this host cannot run it."""


PROVIDERS: tuple[Provider, ...] = (builtin, openssl, custom)

_NAME = re.compile(r"([a-z0-9][a-z0-9_.-]{0,63})(?:@([a-z0-9_-]{1,32}))?(?:/(.{1,32}))?")


def create_subject(name: str, profile: Profile) -> Subject:
    """Without an implementation, a name means our fastest back end, or the user's own cipher."""
    match = _NAME.fullmatch(name.strip().lower())
    if not match:
        raise InputError(f"unknown subject {name[:80]!r}; a subject looks like aes-256-cbc@table")
    cipher, option = match[1], match[3] or ""
    implementation = match[2] or _implied_implementation(cipher, profile)
    providers = {each: p for p in PROVIDERS for each in p.implementations(profile)}
    if implementation not in providers:
        raise unknown_name(f"implementation in subject {name!r}:", implementation, providers)
    return providers[implementation].create(cipher, implementation, option, profile)


def _implied_implementation(cipher: str, profile: Profile) -> str:
    if cipher in builtin.CIPHERS:
        return "auto"
    if cipher in profile.ciphers:
        return custom.IMPLEMENTATION
    if openssl.provides(cipher, profile):
        raise InputError(f"aeslab has no {cipher} of its own; did you mean {cipher}@openssl?")
    raise unknown_name("cipher", cipher, [*builtin.CIPHERS, *profile.ciphers, "chacha20@openssl"])


def distinct_ciphers(subjects: Iterable[Subject]) -> list[Subject]:
    """One subject for each cipher, a fast one if there is a choice.

    A test of the ciphertext need run only once for a cipher; the identity suite shows that
    the other subjects give the same bytes.
    """
    chosen: dict[str, Subject] = {}
    for subject in subjects:
        rival = chosen.setdefault(subject.cipher.name, subject)
        if subject.role == "hardware" and rival.role != "hardware":
            chosen[subject.cipher.name] = subject
    return list(chosen.values())
