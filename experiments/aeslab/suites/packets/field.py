"""Chooses who takes part: each library's ciphers, the profile's plug-ins, and our back ends."""

from collections.abc import Generator, Sequence
from typing import cast

from aeslab.errors import CrashError, UnavailableError, unknown_name
from aeslab.lab import Lab
from aeslab.lab.tasks import S
from aeslab.subjects import Subject, builtin, custom, libraries, openssl, standard
from aeslab.subjects.installed import exists_for
from aeslab.subjects.libcrypto import MASK_VARIABLES
from aeslab.suites.base import PlanItem, Planning
from aeslab.suites.packets.settings import PacketsSettings
from aeslab_runs import Notice, Skip


def entrants(planning: Planning[PacketsSettings]) -> Generator[PlanItem, None, list[Subject]]:
    lab, settings = planning.lab, planning.settings
    ciphers = _checked(settings.ciphers, "packets", lab)
    yield from _ignored_masks(lab)
    if lab.profile.subjects_chosen or settings.subjects is not None:
        subjects = list(planning.subjects)
    else:
        subjects = yield from _field("packets", lab, ciphers)
    yield from _unused_builds(planning, subjects)
    return subjects


def tested_for_leaks(
    suite: str, planning: Planning[S], ciphers: Sequence[str] | None, every_backend: bool
) -> Generator[PlanItem, None, list[Subject]]:
    """The profile's subjects and, unless the user chose those, the field of the packets suite.

    Each of our back ends joins in GCM, which runs its widest code both ways.
    """
    lab, packets = planning.lab, _packets(planning.lab)
    named = packets.ciphers if ciphers is None else ciphers
    checked = _checked(named, "packets" if ciphers is None else suite, lab)
    subjects = list(planning.subjects)
    if lab.profile.subjects_chosen or planning.settings.subjects is not None:
        return subjects
    backends = [each.name for each in lab.machine.descriptors.backends if each.available]
    subjects += [lab.subject(f"aes-256-gcm@{name}") for name in backends if every_backend]
    if checked and packets.subjects is not None:
        subjects += lab.available_subjects(suite, packets.subjects)[0]
    elif checked:
        subjects += yield from _field(suite, lab, checked)
    return list(dict.fromkeys(subjects))


def field_of(lab: Lab) -> list[Subject]:
    """Those of the packets suite, which says itself what it lacks."""
    packets = _packets(lab)
    if packets.subjects is not None:
        return lab.available_subjects("", packets.subjects)[0]
    entrants = _field("packets", lab, _checked(packets.ciphers, "packets", lab))
    try:
        while True:
            next(entrants)
    except StopIteration as end:
        return list(end.value)


def _field(suite: str, lab: Lab, ciphers: list[str]) -> Generator[PlanItem, None, list[Subject]]:
    names = [f"{cipher}@auto" for cipher in ciphers if cipher in builtin.ciphers(lab.machine)]
    for library in _libraries(lab):
        try:
            names += _subjects_of(library, ciphers, suite, lab)
        except UnavailableError as error:
            yield Skip(suite, error.reason, error.remedy, library)
    names += [
        f"{name}@{custom.IMPLEMENTATION}"
        for name, table in lab.profile.ciphers.items()
        if table.tag_bytes or (table.implements or "").lower() in _fit_ciphers(lab)
    ]
    subjects, skips = lab.available_subjects(suite, names)
    yield from skips
    yield from (notice for subject in subjects for notice in subject.notices(suite))
    return subjects


def _packets(lab: Lab) -> PacketsSettings:
    return cast(PacketsSettings, lab.profile.suites["packets"])


def _fit_ciphers(lab: Lab) -> list[str]:
    known = standard.ciphers(lab.machine).values()
    return [cipher.name for cipher in known if cipher.takes_whole_messages]


def _checked(ciphers: Sequence[str], suite: str, lab: Lab) -> list[str]:
    for name in (names := [each.lower() for each in ciphers]):
        if name not in _fit_ciphers(lab):
            raise unknown_name(f"cipher in {suite}.ciphers:", name, _fit_ciphers(lab))
    return names


def _libraries(lab: Lab) -> list[str]:
    chosen = _packets(lab).libraries
    known = libraries.names(lab.profile)
    if chosen is None:
        return [name for name in known if exists_for(name, lab.machine)]
    for name in map(str.lower, chosen):
        if name not in (*known, *openssl.MASKED):
            raise unknown_name("library in packets.libraries:", name, (*known, *openssl.MASKED))
    return list(dict.fromkeys(map(str.lower, chosen)))


def _subjects_of(name: str, ciphers: list[str], suite: str, lab: Lab) -> list[str]:
    """A mask hides only AES instructions, so its other ciphers are plain OpenSSL's."""
    plain = libraries.OPENSSL if name in openssl.MASKED else name
    try:
        library = libraries.find_library(plain, lab.profile, lab.machine)
    except CrashError as error:
        if plain == libraries.OPENSSL:
            raise UnavailableError(str(error)) from error
        return [f"{ciphers[0]}@{name}"]  # It fails its self-test, with the cause.
    if not (offered := [cipher for cipher in ciphers if cipher in library.ciphers]):
        raise UnavailableError(f"{library.version} has none of the ciphers in {suite}.ciphers")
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


def _ignored_masks(lab: Lab) -> list[Notice]:
    remedy = """To hide its AES instructions, add --set 'packets.libraries=["openssl-simd"]'."""
    return [
        Notice("openssl-mask-ignored", f"{name} is set, and OpenSSL is timed without it.", remedy)
        for name in MASK_VARIABLES
        if name in lab.machine.environment
    ]
