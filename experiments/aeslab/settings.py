"""The types that a profile is checked against."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

BUDGET_SECONDS, MAX_BUDGET_SECONDS = 150.0, 1e9
SubjectNames = Annotated[tuple[str, ...], msgspec.Meta(max_length=256)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a profile. Give every size a limit with `msgspec.Meta`.

    A field of type Path is taken relative to the profile that sets it.
    """


class SuiteSettings(Settings, frozen=True, kw_only=True):
    """The keys that every suite has. A suite's own defaults are what `quick` uses."""

    enabled: bool = True
    subjects: SubjectNames | None = None


@dataclass(frozen=True)
class Profile:
    name: str = "default"
    subjects: tuple[str, ...] = ()
    subjects_chosen: bool = False
    """The user named the subjects, so suites add none of their own."""
    shared_by_hosts: bool = False
    """Several hosts run it, so a file that one lacks is skipped there."""
    seed: int | None = None
    cores: str = "fastest"
    budget_seconds: float = BUDGET_SECONDS
    """The CPU time for which slow ciphers may encrypt, over all the tests of their ciphertext."""
    openssl: Path | None = None
    libraries: dict[str, Path] = field(default_factory=dict)
    """Further builds of crypto libraries, by the name that their subjects have after `@`."""
    ciphers: dict[str, Any] = field(default_factory=dict)
    """The user's own ciphers by name, as `subjects.custom.CustomCipher`."""
    suites: dict[str, SuiteSettings] = field(default_factory=dict)
