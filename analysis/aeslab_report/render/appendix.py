"""The appendix: gaps and warnings, provenance, how to repeat the runs, and every finding."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aeslab_report.content import Block, Finding, Paragraph, Table
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.mismatches import flattened
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import UNKNOWN, byte_size, listed
from aeslab_report.render.document import Listing, Part
from aeslab_report.render.labels import Labels
from aeslab_report.study import Study
from aeslab_report.summary.gaps import KIND_NAMES, Gap, grouped, without_paths
from aeslab_report.summary.subjects import subjects_joined
from aeslab_runs.schema import OVER_BUDGET

_NAMES = (
    "From here on, a cipher in one implementation is a subject, named as in the CSV files:"
    " aes-256-gcm@nettle is AES-256-GCM in Nettle. The implementations table, aesni, vaes256,"
    " vaes512 and armv8 are aeslab’s own. Intervals are 95% unless stated."
)
_HOST_FACTS = {
    "architecture": "Architecture",
    "kernel_architecture": "Kernel's architecture",
    "cpu": "CPU",
    "core_kinds": "Kinds of core",
    "core_kind": "Measured on",
    "board": "Board",
    "cpus": "Usable CPUs",
    "cpu_quota": "CPU quota",
    "memory_bytes": "Memory",
    "system": "System",
    "kernel": "Kernel",
    "governor": "Governor",
    "turbo": "Turbo",
    "virtual_machine": "Virtual machine",
    "container": "Container",
    "image": "Container image",
    "emulated": "Emulated",
}


def compose_appendix(
    study: Study, answers: Sequence[Finding], gaps: Sequence[Gap], full_results: list[Part]
) -> list[Part]:
    return [
        Part("Gaps and warnings", [_gaps(study, gaps)]),
        Part("Provenance", list(_provenance(study))),
        Part("Repeating the study", list(_repeating(study))),
        Part(
            "Methods and full results",
            [Paragraph(_NAMES), *_findings(study, answers)],
            full_results,
        ),
    ]


def _gaps(study: Study, gaps: Sequence[Gap]) -> Block:
    if not gaps:
        return Paragraph("Every planned task finished, and nothing was skipped or warned of.")
    rows = []
    for alike in grouped(gaps, "kind", "reason", "remedy"):
        # Hosts share a row only where they lack the very same things.
        concerns = {own[0].host: _concerns(own) for own in grouped(alike, "host")}
        for where, hosts in _hosts_by_value(study, concerns):
            gap = alike[0]
            what = f"{gap.reason.rstrip('.')}. Remedy: {gap.remedy}" if gap.remedy else gap.reason
            rows.append([KIND_NAMES[gap.kind], hosts or UNKNOWN, where, what])
    caption = "Everything that is missing or in doubt, the most serious first."
    return _table(study, "gaps", caption, ["Kind", "Hosts", "Concerns", "Cause and remedy"], rows)


def _concerns(gaps: Sequence[Gap]) -> str:
    items = (
        (", ".join(filter(None, (g.item for g in own))), own[0].suite)
        for own in grouped(gaps, "suite")
    )
    parts = (filter(None, (", ".join(suites), item)) for item, suites in group_pairs(items).items())
    return "; ".join(": ".join(part) for part in parts) or UNKNOWN


def _table(study: Study, key: str, caption: str, header: list[str], rows: list[list[str]]) -> Table:
    """A study of one host needs no column of hosts."""
    if len(study.hosts) == 1:
        at = header.index("Hosts")
        header, *rows = (row[:at] + row[at + 1 :] for row in (header, *rows))
    return Table(key, caption, header, rows, "l" * len(header))


def _findings(study: Study, answers: Sequence[Finding]) -> Iterator[Table]:
    joined = list(subjects_joined(study, answers))
    for number, host in enumerate(study.hosts, start=1):
        rows = [[each.label, each.verdict, each.sentence] for each in joined if each.host == host]
        header = ["Question", "Answer", "Finding"]
        caption = f"Every finding on {host}."
        yield Table(f"findings-{number}", caption, header, rows, "lll", place="web")


def _hosts_by_value(study: Study, values: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for value, names in group_pairs((value, host) for host, value in values.items()).items():
        others = [name for name in study.hosts if name not in names]
        if not others:
            yield value, "all hosts"
        elif len(others) + 2 < len(names):
            yield value, f"all hosts but {', '.join(others)}"
        else:
            yield value, ", ".join(names)


def _facts_table(
    study: Study, key: str, caption: str, facts: Mapping[str, Mapping[str, str]]
) -> Table:
    """One row for each value that a fact takes, shared by the hosts that agree."""
    rows = []
    for name in dict.fromkeys(name for own in facts.values() for name in own):
        values = {host: own[name] for host, own in facts.items() if name in own}
        for index, (value, hosts) in enumerate(_hosts_by_value(study, values)):
            rows.append(["" if index else name, without_paths(value), hosts])
    return _table(study, key, caption, ["Item", "Value", "Hosts"], rows)


def _provenance(study: Study) -> Iterator[Block]:
    facts = {name: _facts(host) for name, host in study.hosts.items()}
    caption = "The machines, builds and tools behind this report."
    yield _facts_table(study, "provenance", caption, facts)
    yield from _builds(study)
    for name in Labels(study.hosts).short_names:
        yield Paragraph(f"The full name of {name} is:")
        yield Listing(name)


def _builds(study: Study) -> Iterator[Table]:
    builds = group_pairs(
        (_build(name, described), host.name)
        for host in study.hosts.values()
        for name, described in host.run.manifest.subjects.items()
        if {"version", "library_sha256", "sha256"} & described.keys() and "/" not in name
    )
    rows = [
        [*build, hosts]
        for build, names in builds.items()
        for _, hosts in _hosts_by_value(study, dict.fromkeys(names, ""))
    ]
    caption = (
        "Each library’s version, and the SHA-256 of its file. A mask is the setting that hid some"
        " of the processor’s instructions from OpenSSL, to make it run other code."
    )
    if rows:
        header = ["Implementation", "Version", "SHA-256", "Mask", "Hosts"]
        yield _table(study, "builds", caption, header, rows)


def _build(subject: str, described: Mapping[str, Any]) -> tuple[str, ...]:
    """A user's cipher may have several files, and the kernel has none."""
    files = (f"{name}: {digest}" for name, digest in (described.get("sha256") or {}).items())
    digests = described.get("library_sha256") or "; ".join(files)
    name = subject if subject.endswith("@custom") else implementation_of(subject)
    cells = (name, described.get("version"), digests, described.get("mask") or "none")
    return tuple(without_paths(str(cell or UNKNOWN)) for cell in cells)


def _facts(host: Host) -> dict[str, str]:
    manifest, records = host.run.manifest, host.run.records
    facts: dict[str, object] = {title: manifest.host.get(key) for key, title in _HOST_FACTS.items()}
    if isinstance(memory := facts["Memory"], int):
        facts["Memory"] = byte_size(memory)
    kinds = manifest.host.get("core_kinds") or {}
    facts["Kinds of core"] = [f"{len(cpus)} × {name}" for name, cpus in kinds.items()] or None
    if facts["Kernel's architecture"] == facts["Architecture"]:
        del facts["Kernel's architecture"]
    seconds = sum(record.seconds for record in records.values())
    facts |= {
        "Started": manifest.created,
        "Profile": manifest.profile.get("name"),
        "Seed": manifest.seed,
        "Tasks": f"{len(records)} of {len(manifest.plan)} ran, for {seconds:,.0f} s in all",
        "aeslab": manifest.aeslab_version,
        "aeslab’s commit": manifest.build.get("commit") or "not recorded",
        "Compiler": manifest.build.get("compiler"),
        "Compiler flags": manifest.build.get("flags"),
        **manifest.tools,
    }
    if isinstance(digests := manifest.build.get("sha256"), dict):
        facts |= {f"SHA-256 of {name}": digest for name, digest in digests.items()}
    return {name: _as_text(value) for name, value in facts.items() if value is not None}


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(_as_text, value)) or "none" if isinstance(value, list) else str(value)


def _repeating(study: Study) -> Iterator[Block]:
    skips = (skip for host in study.hosts.values() for skip in host.run.manifest.skipped)
    is_cut = any(skip.code == OVER_BUDGET for skip in skips)
    slow = " A slow cipher's amounts of data follow from its speed, so they may differ."
    yield Paragraph(
        "The seed reproduces every result that is not a timing or an energy reading."
        f"{slow if is_cut else ''}"
        " The same run folders give this same document, byte for byte."
    )
    commands = {
        name: shlex.join(map(without_paths, host.run.manifest.command))
        for name, host in study.hosts.items()
    }
    for command, hosts in _hosts_by_value(study, commands):
        if len(study.hosts) > 1:
            yield Paragraph(f"On {hosts}:")
        yield Listing(command)
    settings = {name: _settings(host) for name, host in study.hosts.items()}
    if any(settings.values()):
        names = listed(str(host.run.manifest.profile.get("name")) for host in study.hosts.values())
        caption = f"The settings of the suites that ran (profile: {names})."
        yield _facts_table(study, "settings", caption, settings)


def _settings(host: Host) -> dict[str, str]:
    manifest = host.run.manifest
    settings = {}
    if subjects := manifest.profile.get("subjects"):
        settings["subjects"] = _as_text(subjects)
    for suite in dict.fromkeys(task.suite for task in manifest.plan):
        own = flattened(host.settings(suite))
        stated = [(name, value) for name, value in own if value is not None and name != "enabled"]
        if stated:
            settings[suite] = "; ".join(f"{name} = {_as_text(value)}" for name, value in stated)
    return settings
