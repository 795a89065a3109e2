"""What limits the results: first what this study lacks, then what its methods cannot see."""

from collections.abc import Iterator, Sequence

from aeslab_report.dataset import records
from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.paper.absences import differences, energy_bases, losses, skips
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import on_hosts, placed, placed_on_real
from aeslab_report.sections.leaks.evidence import NOT_TESTED
from aeslab_report.sections.printing import MAX_HOSTS_IN_FULL, how_averaged
from aeslab_report.stats.energy import WATTS_PER_BUSY_CPU
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap, as_sentence, clipped, grouped

_SPELLED = {"kernel": "the Linux kernel’s ciphers"}
# These have sentences of their own.
_TOLD_WARNINGS = ("emulated", "energy-estimate", "energy-simulated")
_WARNINGS = {
    "timing-noisy": "some timings were noisy, so their intervals are wide",
    "timing-shared-cpu": "other programs took processor time from some timings",
    "timing-steal": "other virtual machines took processor time from some timings",
    "throttling-not-checked": "we could not check whether heat slowed the processor",
}


def limitations(study: Study, gaps: Sequence[Gap]) -> list[str]:
    """A paragraph for each kind."""
    kinds = (losses(study, gaps), _hardware(study, gaps), _left_out(study, gaps), _methods(study))
    return [text for text in map(joined, kinds) if text]


def _hardware(study: Study, gaps: Sequence[Gap]) -> Iterator[str]:
    hosts = study.hosts.values()
    if emulated := [host.name for host in hosts if host.emulated]:
        yield placed(study, emulated, "the processor is emulated")
        yield "Emulation shows what code computes and which instructions it runs, but not its cost."
    yield from energy_bases(study)
    if len(study.rows("energy", source="estimate")) + len(
        study.rows("packets", energy_source="estimate")
    ):
        _, low, high = WATTS_PER_BUSY_CPU
        yield (
            f"An estimate assumes that a busy core draws {low:g} to {high:g} watts, as in a server."
            " A laptop or a small board may lie outside that range, and an estimate cannot show"
            " that one library draws less power than another."
        )
    if len(study.rows("energy", source="measured", simulated=False)):
        yield "A meter’s own error of calibration is not in the intervals."
    tables = (
        study.rows(name, emulated=False) for name in ("speed", "packets", "cycles", "filejob")
    )
    timed = {name for table in tables for name in table.get("host", ())}
    real = [host for host in hosts if host.name in timed]
    if virtual := [host.name for host in real if host.run.manifest.host.get("virtual_machine")]:
        yield placed_on_real(
            study, virtual, "we timed a virtual machine, whose neighbours may share its cores"
        )
    if inside := [host.name for host in real if host.run.manifest.host.get("image")]:
        yield placed_on_real(
            study, inside, "the libraries are a container’s, not the machine’s own"
        )
    for code, clause in _WARNINGS.items():
        if warned := [gap.host for gap in gaps if gap.item == code and gap.host in timed]:
            yield placed_on_real(study, warned, clause)
    if real:
        yield "An interval covers the variation within one run, not that between machines or days."
    if real and any(how_averaged(study, s, "") for s in ("speed", "packets") if s in study):
        yield "We keep the best of repeated timings, so a busy machine will be slower than we say."


def _left_out(study: Study, gaps: Sequence[Gap]) -> Iterator[str]:
    yield from skips(study, gaps)
    for kind, verb in (("skipped", "left out"), ("shortened", "shortened")):
        named = (gap for gap in gaps if gap.kind == kind and gap.item)
        items = group_pairs(
            (g.host, _SPELLED.get(implementation_of(g.item), g.item)) for g in named
        )
        places = group_pairs((listed(own), host) for host, own in items.items())
        if len(places) > MAX_HOSTS_IN_FULL:
            places = {"various code": list(items)}
        for names, hosts in places.items():
            yield placed(study, hosts, f"some tests of {names} were {verb}")
    if kinds := differences(gaps):
        yield f"The runs differ in {kinds}, so not every difference is due to the hosts."
    told = (*_TOLD_WARNINGS, *_WARNINGS)
    if others := [gap for gap in gaps if gap.kind == "warning" and gap.item not in told]:
        for first, *alike in grouped(others, "item"):
            where = on_hosts(study, (gap.host for gap in (first, *alike)))
            yield f"A warning was raised{where}: “{as_sentence(clipped(first.reason, 300))}”"


def _methods(study: Study) -> Iterator[str]:
    if "packets" in study or "leaks" in study:
        yield "A result holds for one build of a library: another version or compiler may differ."
    if "leaks" in study:
        yield (
            "Finding no leak does not prove that there is none. Neither a trace nor a timing test"
            " sees speculative execution, power use or inputs that were not tried, and a trace"
            " misses instructions whose time depends on their data. A library chooses its code by"
            " the processor, so one that is clear here may leak on another."
        )
        if study["leaks"][["trace", "timing"]].eq(NOT_TESTED).any(axis=None):
            yield "Not every cipher had both tests; the table of leaks says which it had."
    if any(each.tested for each in study.findings):
        yield "Tests of the ciphertext find only general flaws, and are no cryptanalysis."
    rows = (row for name in ("speed", "packets", "leaks") for row in records(study.rows(name)))
    if any(study.hosts[row["host"]].is_ours(row["subject"]) for row in rows):
        yield "aeslab’s own AES code has not been audited, and is there only for comparison."
    yield "The study tests ciphers, not the protocols or the handling of keys around them."
