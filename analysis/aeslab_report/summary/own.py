"""The answer for each of the user's own ciphers: what it failed and why, or what it passed."""

from collections.abc import Iterator, Sequence
from functools import partial

from aeslab_report.content import Finding
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import Fault
from aeslab_report.grouping import group_pairs
from aeslab_report.names import without_implementation
from aeslab_report.phrasing import byte_size, listed, rounded
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap, as_sentence

LABEL = "Your cipher"
_NO_PROOF = "Passing proves no security: these tests find only generic flaws."
_MAX_REASONS_IN_FULL = 2
_DOUBTFUL = ("suspect", "inconclusive")


def own_ciphers(study: Study, gaps: Sequence[Gap]) -> Iterator[Finding]:
    for host in study.hosts.values():
        findings = [each for each in study.findings if each.host == host.name]
        # A cipher's modes and implementations stand together, and its reduced rounds apart.
        for subjects in group_pairs(
            (host.design(name), name) for name in _asked_for(host)
        ).values():
            own = [gap for gap in gaps if gap.host == host.name and gap.item in subjects]
            if answer := _answer(host, subjects, findings, own):
                yield answer


def _asked_for(host: Host) -> list[str]:
    """Without the reduced rounds that only the identity suite adds."""
    named = {str(each).lower().partition("/")[2] for each in _named(host)} | {""}
    subjects = filter(host.is_own_cipher, host.run.manifest.subjects)
    return [name for name in subjects if name.partition("/")[2] in named]


def _named(host: Host) -> list[str]:
    profile = host.run.manifest.profile
    tables = [profile, *(each for each in profile.values() if isinstance(each, dict))]
    return [name for table in tables for name in table.get("subjects") or ()]


def _answer(
    host: Host, subjects: Sequence[str], findings: Sequence[Finding], gaps: Sequence[Gap]
) -> Finding | None:
    ciphers = {host.cipher(name) for name in subjects}
    name = without_implementation(min(subjects, key=len))
    answer = partial(Finding, host.name, "own", f"{LABEL} {name}", subject=min(subjects, key=len))

    def is_mine(subject: str) -> bool:
        return host.cipher(subject) in ciphers or (
            host.design(subject).partition("/")[0] == host.design(subjects[0])
            and subject not in _asked_for(host)
        )

    faults = [each for f in findings for each in f.rules_out if is_mine(each.subject)]
    tested = [each for f in findings for each in f.tested if is_mine(each.subject)]
    broken = [as_sentence(gap.reason) for gap in gaps if gap.kind == "failed"][:1]
    stopped = [
        f"It could not be tested{' in full' if tested or faults else ''}: {each}" for each in broken
    ]
    speed = list(_speed(host, subjects, findings))
    if faults:
        is_leak = all(each.fault == Fault.LEAK for each in faults)
        sentences = [
            *_reasons([each.reason for each in sorted(faults, key=lambda e: e.fault)]),
            *stopped,
        ]
        if is_leak and tested:
            sentences.append("Its output showed no flaw.")
        return answer(
            "bad", "leaks" if is_leak else "fails", " ".join([*sentences, *speed, _NO_PROOF])
        )
    if stopped:
        return answer("bad", "did not run", stopped[0])
    leak_tests = [each for f in findings for each in f.leak_tests if each.subject in subjects]
    passed = [each.test for each in tested if each.verdict == "pass"]
    passed += ["the tests for leaks" for each in leak_tests if each.outcome == "clear"]
    doubts = [each.test for each in tested if each.verdict in _DOUBTFUL]
    doubts += ["the tests for leaks" for each in leak_tests if each.outcome != "clear"]
    if not passed and not doubts:
        return answer("neutral", "not tested", " ".join(["No test of its security ran.", *speed]))
    passed = [each for each in passed if each not in doubts]
    sentences = [f"It is left in doubt by {listed(doubts, 8)}."] if doubts else []
    sentences += [f"It passed {listed(passed, 8)}."] if passed else []
    sentences += [f.sentence for f in findings if f.subject in subjects and f.topic == "randomness"]
    if cut := listed((g.suite for g in gaps if g.kind == "shortened" and g.suite != "identity"), 8):
        sentences.append(f"It is slow, so {cut} had less data than the profile asks.")
    sentence = " ".join([*sentences, *speed, _NO_PROOF])
    return (
        answer("doubtful", "in doubt", sentence)
        if doubts
        else answer("good", "no flaw found", sentence)
    )


def _speed(host: Host, subjects: Sequence[str], findings: Sequence[Finding]) -> Iterator[str]:
    """Beside AES in the same mode, on the longest messages."""
    timings = [
        each
        for f in findings
        for each in f.timings
        if (each.direction, each.threads) == ("encrypt", 1)
    ]
    if own := [each for each in timings if each.subject in subjects]:
        mine = max(own, key=lambda each: (each.size_bytes, host.mode(each.subject) != "ecb"))
        beside = listed(
            f"{each.subject} at {rounded(*each.mb_per_s)}"
            for each in timings
            if each.subject.startswith("aes-")
            and (each.size_bytes, host.mode(each.subject))
            == (mine.size_bytes, host.mode(mine.subject))
        )
        speed = f"{byte_size(mine.size_bytes)} at {rounded(*mine.mb_per_s)} MB/s"
        yield f"{mine.subject} encrypts {speed}{f', beside {beside}' if beside else ''}."


def _reasons(reasons: Sequence[str]) -> Iterator[str]:
    """The first ones explain most. The others are only named."""
    by_kind = group_pairs((reason.partition(": ")[0], reason) for reason in reasons)
    kinds = list(by_kind)
    for kind in kinds[:_MAX_REASONS_IN_FULL]:
        yield as_sentence(f"It {by_kind[kind][0]}")
    if rest := kinds[_MAX_REASONS_IN_FULL:]:
        yield f"It also {listed(rest, len(rest))}."
