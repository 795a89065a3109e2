"""Chooses who takes part: each library's ciphers, the profile's plug-ins, and our back ends."""

import os
from collections.abc import Generator

from aeslab.errors import CrashError, UnavailableError, unknown_name
from aeslab.subjects import Subject, builtin, custom, libraries, openssl, standard
from aeslab.subjects.installed import exists_for
from aeslab.subjects.libcrypto import MASK_VARIABLES
from aeslab.suites.base import PlanItem, Planning
from aeslab.suites.packets.settings import PacketsSettings
from aeslab_runs import Notice, Skip


def entrants(planning: Planning[PacketsSettings]) -> Generator[PlanItem, None, list[Subject]]:
    lab, settings = planning.lab, planning.settings
    ciphers = _ciphers(planning)
    yield from _ignored_masks()
    if lab.profile.subjects_chosen or settings.subjects is not None:
        subjects = list(planning.subjects)
        yield from _unused_builds(planning, subjects)
        return subjects
    names = [f"{cipher}@auto" for cipher in ciphers if cipher in builtin.ciphers(lab.machine)]
    for library in _libraries(planning):
        try:
            names += _subjects_of(library, ciphers, planning)
        except UnavailableError as error:
            yield Skip("packets", error.reason, error.remedy, library)
    names += [
        f"{name}@{custom.IMPLEMENTATION}"
        for name, table in lab.profile.ciphers.items()
        if table.tag_bytes or (table.implements or "").lower() in _fit_ciphers(planning)
    ]
    subjects, skips = lab.available_subjects("packets", names)
    yield from skips
    yield from (notice for subject in subjects for notice in subject.notices("packets"))
    yield from _unused_builds(planning, subjects)
    return subjects


def _fit_ciphers(planning: Planning[PacketsSettings]) -> list[str]:
    known = standard.ciphers(planning.lab.machine).values()
    return [cipher.name for cipher in known if cipher.takes_whole_messages]


def _ciphers(planning: Planning[PacketsSettings]) -> list[str]:
    ciphers = [name.lower() for name in planning.settings.ciphers]
    for name in ciphers:
        if name not in _fit_ciphers(planning):
            raise unknown_name("cipher in packets.ciphers:", name, _fit_ciphers(planning))
    return ciphers


def _libraries(planning: Planning[PacketsSettings]) -> list[str]:
    lab, chosen = planning.lab, planning.settings.libraries
    known = libraries.names(lab.profile)
    if chosen is None:
        return [name for name in known if exists_for(name, lab.machine)]
    for name in map(str.lower, chosen):
        if name not in (*known, *openssl.MASKED):
            raise unknown_name("library in packets.libraries:", name, (*known, *openssl.MASKED))
    return list(dict.fromkeys(map(str.lower, chosen)))


def _subjects_of(name: str, ciphers: list[str], planning: Planning[PacketsSettings]) -> list[str]:
    """A mask hides only AES instructions, so its other ciphers are plain OpenSSL's."""
    plain = libraries.OPENSSL if name in openssl.MASKED else name
    try:
        library = libraries.find_library(plain, planning.lab.profile, planning.lab.machine)
    except CrashError as error:
        if plain == libraries.OPENSSL:
            raise UnavailableError(str(error)) from error
        return [f"{ciphers[0]}@{name}"]  # It fails its self-test, with the cause.
    if not (offered := [cipher for cipher in ciphers if cipher in library.ciphers]):
        raise UnavailableError(f"{library.version} has none of the ciphers in packets.ciphers")
    return [f"{cipher}@{name if cipher.startswith('aes-') else plain}" for cipher in offered]


def _unused_builds(planning: Planning[PacketsSettings], subjects: list[Subject]) -> list[Skip]:
    """Whoever adds a build expects to find it in the table."""
    used = {subject.implementation for subject in subjects}
    reason = "no chosen subject or library uses this build"
    return [
        Skip("packets", reason, f"add --subject aes-256-gcm@{name}", name)
        for name in planning.lab.profile.libraries
        if name not in used
    ]


def _ignored_masks() -> list[Notice]:
    remedy = """To hide its AES instructions, add --set 'packets.libraries=["openssl-simd"]'."""
    return [
        Notice("openssl-mask-ignored", f"{name} is set, and OpenSSL is timed without it.", remedy)
        for name in MASK_VARIABLES
        if name in os.environ
    ]
