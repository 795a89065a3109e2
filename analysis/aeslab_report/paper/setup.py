"""The chapter on set-up and method: what ran where, the terms, and how each test works."""

from collections.abc import Iterator

from aeslab_report.content import Block, Heading, Paragraph, Table
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.paper.scope import new_ciphers
from aeslab_report.phrasing import UNKNOWN, counted, joined, listed
from aeslab_report.plain import is_shipped, on_hosts
from aeslab_report.sections.base import GAIN, LEAKS, RANDOM, SHIP, Chapter
from aeslab_report.study import Study

_MAX_LIBRARIES = 14
_QUESTIONS = (
    "Every correct library computes the same cipher, but libraries differ widely in speed, in"
    " energy and in what they reveal while they work, and the differences depend on the machine and"
    " the build. We ask what to ship, what the processor’s support for AES buys, how x86 and ARM"
    " compare, whether the code leaks and whether its output looks random. AbdAllah et al. 2020"
    " asked some of these questions of one library, and we test their results and others."
)
_TERMS = (
    "AES, the Advanced Encryption Standard (FIPS 197), encrypts blocks of 16 bytes under a key of"
    " 128, 192 or 256 bits. A mode extends it to whole messages, so AES-256-GCM is AES with a"
    " 256-bit key in the mode GCM; other modes are CBC, CTR, CCM, GCM-SIV and XTS. The encrypted"
    " message is the ciphertext. Most x86 and ARM"
    " processors have AES instructions, which compute a step of the cipher in hardware. Without"
    " them a library uses lookup tables, or vector code, which works on many bytes at once and"
    " needs no tables. Code leaks if its timing or its use of memory depends on a secret, since"
    " another program can observe both."
)
_NUMBERS = (
    "Brackets after a number give its 95% confidence interval. A KiB is 1,024 bytes; megabytes and"
    " gigabytes are decimal."
)
_METHODS: dict[Chapter, str] = {
    SHIP: "Libraries",
    GAIN: "Speed and energy",
    LEAKS: "Leaks",
    RANDOM: "Randomness",
}


def set_up(study: Study) -> Iterator[Block]:
    yield Paragraph(joined(_what_ran(study)))
    yield _hosts(study)
    yield Heading("Questions and terms")
    yield Paragraph(_QUESTIONS)
    yield Paragraph(f"{_TERMS} {_NUMBERS}")
    for chapter, title in _METHODS.items():
        ran = (s for s in study.sections if s.chapter == chapter and _ran(study, s.name))
        if text := joined(section.method for section in ran):
            yield from (Heading(title), Paragraph(text))


def _ran(study: Study, suite: str) -> bool:
    return any(name.partition("_")[0] == suite for name in study)


def _what_ran(study: Study) -> Iterator[str]:
    manifests = [host.run.manifest for host in study.hosts.values()]
    versions = listed(each.aeslab_version for each in manifests)
    commit, *others = dict.fromkeys(map(_commit, study.hosts.values()))
    changed = ", with changes" * commit.endswith("-dirty")
    source = f" (commit {commit[:12]}{changed})" if commit and not others else ""
    profiles = listed(f"“{each.profile.get('name', 'unnamed')}”" for each in manifests)
    yield (
        f"We ran the test suite aeslab {versions}{source} on"
        f" {counted(len(manifests), 'host')}, with the settings called {profiles}."
    )
    found = group_pairs(
        (host.library(name), host.name)
        for host in study.hosts.values()
        for name, described in host.run.manifest.subjects.items()
        if described.get("version") and is_shipped(host, name) and not host.driver(name)
    )
    by_hosts = group_pairs((on_hosts(study, hosts), library) for library, hosts in found.items())
    if 0 < len(by_hosts) <= 3:
        parts = (listed(own, _MAX_LIBRARIES) + where for where, own in by_hosts.items())
        yield f"The libraries are those that were installed: {'; '.join(parts)}."
    if designs := listed(new_ciphers(study)):
        yield f"Among the ciphers, we report on {designs} as new, and never advise a new one."
    yield "The appendix identifies each build, and gives the commands that repeat the study."


def _commit(host: Host) -> str:
    return str(host.run.manifest.build.get("commit") or "")


def _hosts(study: Study) -> Table:
    rows = []
    for name, host in study.hosts.items():
        facts = host.run.manifest.host
        kind = "virtual machine" if facts.get("virtual_machine") else "hardware"
        cpu = ", ".join(filter(None, (str(facts.get("cpu") or UNKNOWN), host.core_kind)))
        described = [str(facts.get(key) or UNKNOWN) for key in ("cpus", "system")]
        kind = "emulated" if host.emulated else kind
        rows.append([name, host.architecture, cpu, *described, kind, _meter(study, name)])
    header = ["Host", "Type", "Processor", "CPUs", "System", "Runs as", "Energy meter"]
    return Table("hosts", "The hosts.", header, rows, "lllrlll", place="paper")


def _meter(study: Study, host: str) -> str:
    loads = study.rows("energy", host=host, source="measured")
    meters = [
        f"{meter}, {'simulated' if simulated else scope}"
        for meter, scope, simulated in loads.reindex(columns=["meter", "scope", "simulated"]).values
    ]
    scopes = study.rows("packets", host=host, energy_source="measured").get("energy_scope", ())
    return listed(meters or scopes) or "none"
