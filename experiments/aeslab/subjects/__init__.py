"""Subjects by name: CIPHER@IMPLEMENTATION, with an optional /OPTION."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from aeslab.errors import CrashError, InputError, UnavailableError, unknown_name
from aeslab.machine import Machine, local_machine
from aeslab.settings import Profile
from aeslab.subjects import builtin, custom, kernel, libraries, openssl
from aeslab.subjects.base import MESSAGE, ByteRows, Cipher, Pattern, Subject, Workload, why_not

__all__ = [
    "MESSAGE",
    "ByteRows",
    "Cipher",
    "Pattern",
    "Subject",
    "Workload",
    "check_named_libraries",
    "create_subject",
    "distinct_ciphers",
    "why_not",
]


class Provider(Protocol):
    """A module that makes subjects."""

    def implementations(self, profile: Profile, machine: Machine) -> list[str]:
        """The names after `@` that it answers to."""

    def create(
        self, cipher: str, implementation: str, option: str, profile: Profile, machine: Machine
    ) -> Subject:
        """Raises UnavailableError if the subject is valid but this machine cannot run it."""


PROVIDERS: tuple[Provider, ...] = (builtin, openssl, custom, kernel, libraries)

_IMPLEMENTATION = r"[a-z0-9_.-]{1,32}"
_NAME = re.compile(rf"([a-z0-9][a-z0-9_.-]{{0,63}})(?:@({_IMPLEMENTATION}))?(?:/(.{{1,32}}))?")


def create_subject(name: str, profile: Profile, machine: Machine | None = None) -> Subject:
    """Without an implementation, a name means our fastest back end, or the user's own cipher."""
    match = _NAME.fullmatch(name.strip().lower())
    if not match:
        raise InputError(f"unknown subject {name[:80]!r}; a subject looks like aes-256-cbc@table")
    machine = machine or local_machine()
    cipher, option = match[1], match[3] or ""
    implementation = match[2] or _implied_implementation(cipher, profile, machine)
    providers = {each: p for p in PROVIDERS for each in p.implementations(profile, machine)}
    if implementation not in providers:
        raise unknown_name(f"implementation in subject {name!r}:", implementation, providers)
    return providers[implementation].create(cipher, implementation, option, profile, machine)


def check_named_libraries(profile: Profile, machine: Machine) -> None:
    """Refuses a build that must not be called. A crash, or a skip, is reported later."""
    others = (p for p in PROVIDERS if p is not libraries)
    taken = {name for provider in others for name in provider.implementations(profile, machine)}
    for name in profile.libraries:
        if name in taken or not re.fullmatch(_IMPLEMENTATION, name):
            rule = "up to 32 letters, digits, dots, dashes and underscores"
            problem = "is taken" if name in taken else f"must be {rule}"
            raise InputError(f"the library name {name[:80]!r} {problem}; try one like openssl4")
        with suppress(CrashError, UnavailableError):
            libraries.find_library(name, profile, machine)


def _implied_implementation(cipher: str, profile: Profile, machine: Machine) -> str:
    if cipher in (ours := builtin.ciphers(machine)):
        return "auto"
    if cipher in (own := custom.names(profile.ciphers)):
        return custom.IMPLEMENTATION
    if openssl.provides(cipher, profile, machine):
        raise InputError(f"aeslab has no {cipher} of its own; did you mean {cipher}@openssl?")
    raise unknown_name("cipher", cipher, [*ours, *own, "chacha20@openssl"])


def distinct_ciphers(subjects: Iterable[Subject]) -> list[Subject]:
    """One subject for each cipher, a fast one if there is a choice.

    A test of the ciphertext need run only once for a cipher; the identity suite shows that
    the other subjects give the same bytes.
    """
    chosen: dict[str, Subject] = {}
    for subject in subjects:
        rival = chosen.setdefault(subject.cipher.name, subject)
        if (rival.is_model, subject.role == "hardware") > (
            subject.is_model,
            rival.role == "hardware",
        ):
            chosen[subject.cipher.name] = subject
    return list(chosen.values())
