"""The answer for each of the user's own ciphers: what it failed and why, or what it passed."""

from collections.abc import Iterator, Sequence

from aeslab_report.content import Finding, Status
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import ROUND_TRIP, Fault, Tested
from aeslab_report.grouping import group_pairs
from aeslab_report.names import without_implementation
from aeslab_report.phrasing import byte_size, listed, rounded
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap, as_sentence
from aeslab_runs.schema import RAISE_BUDGET

LABEL = "Your cipher"
_NO_PROOF = "Passing proves no security: these tests find only generic flaws."
_MAX_REASONS_IN_FULL = 2
_MAX_NAMED = 8
_SEARCHABLE_KEY_BITS = 64


def own_ciphers(study: Study, gaps: Sequence[Gap]) -> Iterator[Finding]:
    for host in study.hosts.values():
        asked = _asked_for(host)
        # A cipher's modes and implementations stand together, and its reduced rounds apart.
        for subjects in group_pairs((host.design(name), name) for name in asked).values():
            record = _Record(study, host, subjects, asked, gaps)
            if record.faults or record.tested or record.gaps or record.lost or record.speed:
                subject = min(subjects, key=len)
                status, verdict, sentences = record.answer()
                label, sentence = f"{LABEL} {without_implementation(subject)}", " ".join(sentences)
                yield Finding(host.name, "own", label, status, verdict, sentence, subject=subject)


def _asked_for(host: Host) -> list[str]:
    """Without the reduced rounds that only a suite adds."""
    profile = host.run.manifest.profile
    tables = [profile, *(each for each in profile.values() if isinstance(each, dict))]
    named = (name for table in tables for name in table.get("subjects") or ())
    options = {"", *(str(name).lower().partition("/")[2] for name in named)}
    subjects = filter(host.is_own_cipher, host.run.manifest.subjects)
    return [name for name in subjects if name.partition("/")[2] in options]


class _Record:
    """All that one host's run says of one cipher."""

    def __init__(
        self,
        study: Study,
        host: Host,
        subjects: Sequence[str],
        asked: Sequence[str],
        gaps: Sequence[Gap],
    ) -> None:
        def is_mine(name: str) -> bool:
            return name in subjects or (name not in asked and name.partition("/")[0] in subjects)

        findings = [each for each in study.findings if each.host == host.name]
        self.faults = [each for f in findings for each in f.rules_out if is_mine(each.subject)]
        self.tested = [each for f in findings for each in f.tested if is_mine(each.subject)]
        self.tested += [
            Tested(
                each.subject,
                "the tests for leaks",
                "pass" if each.outcome == "clear" else "suspect",
            )
            for finding in findings
            for each in finding.leak_tests
            if is_mine(each.subject)
        ]
        self.reach = [f for f in findings if f.topic == "randomness" and is_mine(f.subject)]
        self.speed = list(_speed(host, subjects, findings))
        self.key_bits = host.key_bits(subjects[0])
        own = [gap for gap in gaps if gap.host == host.name]
        self.gaps = [gap for gap in own if is_mine(gap.item)]
        # These go by the task's name, which starts with its subject's.
        lost = (gap for gap in own if gap.kind in ("damaged", "unfinished"))
        self.lost = [gap.suite for gap in lost if gap.item.startswith(tuple(subjects))]
        self.measures = {section.name: section.measures for section in study.sections}

    def answer(self) -> tuple[Status, str, list[str]]:
        broken = [as_sentence(gap.reason) for gap in self.gaps if gap.kind == "failed"][:1]
        in_full = " in full" if self.tested or self.faults or self.reach else ""
        stopped = [f"It could not be tested{in_full}: {cause}" for cause in broken]
        if self.faults:
            reasons = _reasons([each.reason for each in sorted(self.faults, key=lambda e: e.fault)])
            verdict = "leaks" if all(each.fault == Fault.LEAK for each in self.faults) else "fails"
            return (
                "bad",
                verdict,
                [*reasons, *stopped, *self.speed, "Even passing proves no security."],
            )
        if stopped:
            return "bad", "incomplete" if in_full else "did not run", stopped
        doubts = [each.test for each in self.tested if each.verdict in ("suspect", "inconclusive")]
        doubts += [f"the missing results on {self._named(suite)}" for suite in self.lost]
        passed = [e.test for e in self.tested if e.verdict == "pass" and e.test not in doubts]
        sentences = [f"It is left in doubt by {listed(doubts, _MAX_NAMED)}."] if doubts else []
        sentences += [f"It passed {listed(passed, _MAX_NAMED)}."] if passed else []
        limits, notes = list(self._limits()), list(self._notes())
        if not sentences:
            return (
                "neutral",
                "not tested",
                ["No test of its security gave a verdict.", *limits, *notes],
            )
        sentences += [*limits, *notes, _NO_PROOF]
        is_unsure = doubts or limits or any(each.status == "doubtful" for each in self.reach)
        return (
            "doubtful" if is_unsure else "good",
            "in doubt" if doubts else "no flaw found",
            sentences,
        )

    def _named(self, suite: str) -> str:
        return self.measures.get(suite) or suite

    def _limits(self) -> Iterator[str]:
        """What makes a pass worth less."""
        if 0 < self.key_bits <= _SEARCHABLE_KEY_BITS:
            yield f"Its {self.key_bits}-bit key is short enough to be found by trying them all."
        omitted = (g.suite for g in self.gaps if g.kind == "skipped" and g.remedy == RAISE_BUDGET)
        if suites := listed(map(self._named, omitted), _MAX_NAMED):
            yield f"It is too slow for some or all of the tests of {suites}, which were left out."

    def _notes(self) -> Iterator[str]:
        yield from (each.sentence for each in self.reach)
        cut = (
            gap.suite for gap in self.gaps if gap.kind == "shortened" and gap.suite != "identity"
        )
        if suites := listed(map(self._named, cut), _MAX_NAMED):
            yield f"To fit the time, the tests of {suites} had less data than usual."
        if {each.verdict for each in self.tested if each.test == ROUND_TRIP} == {"not judged"}:
            yield "It has no decryption, so nothing shows that it can be inverted."
        yield from self.speed


def _speed(host: Host, subjects: Sequence[str], findings: Sequence[Finding]) -> Iterator[str]:
    """Beside AES in the same mode, on the longest messages."""
    timings = [t for f in findings for t in f.timings if (t.direction, t.threads) == ("encrypt", 1)]
    if own := [each for each in timings if each.subject in subjects]:
        mine = max(own, key=lambda each: (each.size_bytes, host.mode(each.subject) != "ecb"))
        work = mine.size_bytes, host.mode(mine.subject)
        beside = listed(
            f"{each.subject} at {rounded(*each.mb_per_s)}"
            for each in timings
            if each.subject.startswith("aes-")
            and (each.size_bytes, host.mode(each.subject)) == work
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
