"""What was not measured, what was lost, and why, as sentences."""

from collections.abc import Iterator, Sequence

from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import counted, joined, listed
from aeslab_report.plain import on_hosts, placed, placed_on_real
from aeslab_report.sections.base import ARCHITECTURES, LEAKS, PUBLISHED, RANDOM, SHIP, Chapter
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap, clipped, grouped

_MAX_NAMED = 16
_MISMATCHES = {
    "profile-differs": "their settings",
    "tool-version-differs": "the versions of their tools",
    "meter-scope-differs": "what their meters cover",
}
_NEVER_SKIPPED: dict[Chapter, str] = {
    ARCHITECTURES: "This study cannot set x86 against ARM, since it has only one host.",
    PUBLISHED: "No result of this study can be set beside a published one.",
}


def _measures(study: Study, suite: str) -> str:
    own = (section.measures or section.title for section in study.sections if section.name == suite)
    return next(own, suite)


def why_unanswered(study: Study, chapter: Chapter, gaps: Sequence[Gap]) -> str:
    sections = [section for section in study.sections if section.chapter == chapter]
    if any(
        gap.item in (chapter, *(s.title for s in sections)) for gap in gaps if gap.kind == "problem"
    ):
        return "This question has no answer, since an error arose in making the report."
    if chapter in _NEVER_SKIPPED:
        return _NEVER_SKIPPED[chapter]
    names = {section.name for section in sections}
    own = [gap for gap in gaps if gap.suite in names and gap.kind != "warning"]
    if is_lost := any(gap.is_loss for gap in own):
        cause = "the results that it needs were lost"
    elif any(name in study for name in names):
        is_emulated = all(host.emulated for host in study.hosts.values())
        cause = "its timings describe an emulator" if is_emulated else "what ran does not settle it"
    else:
        cause = "its tests were not run"
    hint = " To compare libraries, run the profile “libraries” on real hardware."
    hint *= chapter == SHIP and not is_lost
    return f"This study does not answer the question, since {cause}.{hint}"


def losses(study: Study, gaps: Sequence[Gap]) -> Iterator[str]:
    """A sentence for each kind, with the first cause."""
    for alike in grouped((gap for gap in gaps if gap.is_loss), "kind"):
        what = listed((_measures(study, gap.suite) for gap in alike if gap.suite), 6)
        where = on_hosts(study, (gap.host for gap in alike))
        causes = list(dict.fromkeys(clipped(gap.reason).rstrip(".") for gap in alike))
        why = causes[0] + (
            f" (and {counted(len(causes) - 1, 'other cause')})" if causes[1:] else ""
        )
        match alike[0].kind:
            case "problem":
                parts = listed(f"“{gap.item}”" for gap in alike)
                yield f"An error in making this report left {parts} incomplete."
            case "damaged":
                yield f"Stored results{f' on {what}' * bool(what)} are damaged{where}: {why}."
            case "failed":
                subjects = listed((gap.item for gap in alike if "@" in gap.item), 3)
                which = f"The measurement of {what}" if what else "A run"
                yield f"{which} failed{f' for {subjects}' * bool(subjects)}{where}: {why}."
            case _:
                yield f"The run stopped{where} before it had finished measuring {what}."


def skips(study: Study, gaps: Sequence[Gap]) -> Iterator[str]:
    """Whole suites, by their reason and their hosts."""
    whole = (gap for gap in gaps if gap.kind == "skipped" and not gap.item)
    hosts = group_pairs((("" if g.is_chosen else g.reason, g.suite), g.host) for g in whole)
    suites = group_pairs(((reason, tuple(own)), suite) for (reason, suite), own in hosts.items())
    for (reason, names), own in suites.items():
        what = listed((_measures(study, suite) for suite in own), _MAX_NAMED)
        clause = (
            f"we could not measure {what}: {reason}"
            if reason
            else f"we chose not to measure {what}"
        )
        yield placed(study, names, clause.rstrip("."))


def not_measured(study: Study, gaps: Sequence[Gap]) -> str:
    """For page one: the questions without results on each host, and how energy was obtained."""
    sentences = []
    if emulated := [name for name, host in study.hosts.items() if host.emulated]:
        clause = (
            "the processor is emulated by software, so we give no speed, energy or ranking for it"
        )
        sentences.append(placed(study, emulated, clause))
    sentences += energy_bases(study)
    lacking = group_pairs((tuple(_lacking(study, name)), name) for name in study.hosts)
    sentences += [
        placed(study, hosts, f"there are no results on {listed(questions, 6)}")
        for questions, hosts in lacking.items()
        if questions
    ]
    named = {name for questions, hosts in lacking.items() if questions for name in hosts}
    if any(gap.kind in ("skipped", "shortened") and gap.host not in named for gap in gaps):
        sentences.append("Some tests were left out or shortened; the limitations say which.")
    if kinds := differences(gaps):
        sentences.append(f"The hosts’ runs differ in {kinds}.")
    if any(section.chapter == LEAKS and section.name in study for section in study.sections):
        sentences.append(
            "We did not test leaks through power use or radiation, nor the code that a library"
            " would choose on another processor."
        )
    return joined(sentences)


def differences(gaps: Sequence[Gap]) -> str:
    return listed(_MISMATCHES.get(gap.item, "set-up") for gap in gaps if gap.kind == "mismatch")


def _lacking(study: Study, host: str) -> Iterator[str]:
    topics = {each.topic for each in study.findings if each.host == host}
    if not study.hosts[host].emulated:
        if study.rows("packets", host=host).empty:
            yield "the choice of library"
        if study.rows("speed", host=host).empty and study.rows("packets", host=host).empty:
            yield "speed"
        if study.rows("energy", host=host).empty and study.rows("packets", host=host).empty:
            yield "energy"
    if "leakage" not in topics:
        yield "leaks"
    if not topics & {"randomness", "diffusion", "structure"} and not _shares_ciphertext(
        study, host
    ):
        yield "randomness"


def _shares_ciphertext(study: Study, host: str) -> bool:
    """With another host, whose tests of randomness then hold for this one."""
    own = study.rows("identity", host=host)
    if own.empty or set(own["verdict"]) - {"identical"}:
        return False
    twins = study["identity"].merge(own[["cipher", "sha256"]])["host"]
    batteries = (s.name for s in study.sections if s.chapter == RANDOM and s.answers)
    return any(len(study.rows(name, host=twin)) for name in batteries for twin in set(twins))


def energy_bases(study: Study) -> Iterator[str]:
    bases: dict[str, set[str]] = {}
    for name in (name for name, host in study.hosts.items() if not host.emulated):
        loads = study.rows("energy", host=name)
        own = set(study.rows("packets", host=name).get("energy_source", ()))
        own |= {
            "simulated" if s else b
            for b, s in zip(loads.get("source", ()), loads.get("simulated", ()), strict=True)
        }
        bases[name] = own
    if hosts := [
        name for name, own in bases.items() if "estimate" in own and "measured" not in own
    ]:
        yield placed_on_real(
            study, hosts, "no meter measured energy: it is estimated from processor time"
        )
    if hosts := [name for name, own in bases.items() if {"estimate", "measured"} <= own]:
        yield placed_on_real(
            study, hosts, "some of the energy is only estimated from processor time"
        )
    if hosts := [name for name, own in bases.items() if "simulated" in own]:
        yield placed_on_real(
            study, hosts, "the energy sensor was simulated, and measured no hardware"
        )
