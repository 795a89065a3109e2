"""Which implementation to use on each host."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeslab_report.content import Finding, Status
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import Exclusion, Fault, Timing
from aeslab_report.names import cipher_of, has_reduced_rounds
from aeslab_report.phrasing import byte_size, counted, listed, rounded, with_interval
from aeslab_report.stats.intervals import Interval
from aeslab_report.study import Study

# One speed counts as higher than another only if their intervals are this far apart.
MARGIN = 0.02


@dataclass(frozen=True)
class Candidate:
    """`name` is the subject, or its implementation alone where all compute one cipher."""

    subject: str
    name: str
    timings: dict[str, Timing]
    exclusion: Exclusion | None

    @property
    def speeds(self) -> dict[str, Interval]:
        return {direction: timing.mb_per_s for direction, timing in self.timings.items()}

    @property
    def fault(self) -> Fault | None:
        return self.exclusion.fault if self.exclusion else None

    @property
    def label(self) -> str:
        return f"{self.name} ({self.exclusion.reason})" if self.exclusion else self.name

    def faster_directions(self, other: "Candidate") -> list[str]:
        """The directions in which it is faster beyond noise; none without intervals."""
        return [
            direction
            for direction, speed in self.speeds.items()
            if direction in other.speeds and speed.low > other.speeds[direction].high * (1 + MARGIN)
        ]

    def beats(self, other: "Candidate") -> bool:
        return bool(self.faster_directions(other)) and not other.faster_directions(self)


@dataclass(frozen=True)
class Contest:
    """One host's candidates on equal work. `cipher` is empty where their ciphers differ."""

    host: Host
    findings: list[Finding]
    cipher: str
    size_bytes: int
    threads: int
    candidates: list[Candidate]
    other_ciphers: list[Candidate]

    @property
    def best(self) -> list[Candidate]:
        """The unbeaten ones among those without a fault or, failing that, without a failure."""
        pool = (
            [each for each in self.candidates if not each.fault]
            or [each for each in self.candidates if each.fault != Fault.FAILED]
            or self.candidates
        )
        return [each for each in pool if not any(other.beats(each) for other in pool)] or pool

    @property
    def passed_over(self) -> list[Candidate]:
        """Candidates that only a fault keeps from being among the best."""
        best = self.best
        others = [each for each in self.candidates if each.fault and each not in best]
        return [each for each in others if not any(own.beats(each) for own in best)]


def contests(study: Study) -> Iterator[Contest]:
    """One for each host that has timings."""
    for host in study.hosts.values():
        findings = [each for each in study.findings if each.host == host.name]
        if timings := [timing for each in findings for timing in each.timings]:
            yield _contest(host, findings, timings)


def _contest(host: Host, findings: list[Finding], timings: list[Timing]) -> Contest:
    threads = min(each.threads for each in timings)
    timings = [each for each in timings if each.threads == threads]
    implementations = Counter(map(cipher_of, dict.fromkeys(each.subject for each in timings)))
    contested = (name for name, n in implementations.items() if n > 1 or len(implementations) == 1)
    cipher = next(contested, "")
    entered = {each.subject for each in timings if cipher in ("", cipher_of(each.subject))}
    points = {(each.size_bytes, each.subject) for each in timings if each.subject in entered}
    subjects_at = Counter(size for size, _ in points)
    size = max(subjects_at, key=lambda size: (subjects_at[size], size))
    at_size: dict[str, dict[str, Timing]] = {}
    for each in timings:
        if each.size_bytes == size:
            at_size.setdefault(each.subject, {})[each.direction] = each
    everyone = [
        Candidate(name, name.removeprefix(f"{cipher}@"), own, _exclusion(host, findings, name))
        for name, own in at_size.items()
    ]
    candidates = [each for each in everyone if each.subject in entered]
    others = [each for each in everyone if each.subject not in entered]
    return Contest(host, findings, cipher, size, threads, candidates, others)


def _exclusion(host: Host, findings: Sequence[Finding], subject: str) -> Exclusion | None:
    """The worst reason against a subject."""
    found = [each for finding in findings for each in finding.rules_out if each.covers(subject)]
    if host.mode(subject) == "ecb":  # ECB reveals equal blocks, whether or not a test ran.
        found.append(Exclusion(subject, "ECB mode"))
    return min(found, key=lambda each: each.fault, default=None)


def choices(study: Study) -> Iterator[Finding]:
    for name, host in study.hosts.items():
        if host.emulated:
            sentence = "This host is emulated, so its timings rank nothing."
            yield Finding(name, "choice", "Use", "doubtful", "no ranking", sentence)
    yield from map(_choice, contests(study))


def _choice(contest: Contest) -> Finding:
    best = contest.best
    verdict = " or ".join(each.name for each in best) if len(best) < 3 else f"any of {len(best)}"
    status: Status = "good" if len(contest.candidates) > 1 else "neutral"
    sentences = [_ranking(contest), _speeds(contest, best[0])]
    sentences += [f"Passed over: {each.label}." for each in contest.passed_over]
    if faults := {each.fault for each in best if each.fault}:
        leak = "a leak" if Fault.LEAK in faults else "a likely leak"
        status, verdict = "doubtful", f"{verdict}, despite {leak}"
        if Fault.FAILED in faults:
            status, verdict = "bad", "none"
        labels = listed((each.label for each in best), limit=6)
        sentences.append(f"But no implementation without a fault was timed: {labels}.")
    else:
        sentences.append(_leakage(contest))
    failures = listed(
        finding.label
        for finding in contest.findings
        if finding.status == "bad" and finding.topic in ("randomness", "diffusion")
    )
    if failures and status != "bad":
        status = "doubtful"
        sentences.append(f"First see what failed on this host, under {failures}.")
    sentences += [*_cheaper(contest), *_faster_cipher(contest)]
    return Finding(contest.host.name, "choice", "Use", status, verdict, " ".join(sentences))


def _ranking(contest: Contest) -> str:
    best, count = contest.best, len(contest.candidates)
    threads = f" and {contest.threads} threads" if contest.threads > 1 else ""
    work = f"{byte_size(contest.size_bytes)} messages{threads}"
    work = f"For {contest.cipher} on {work}" if contest.cipher else f"Across ciphers, on {work}"
    names = listed((each.name for each in best), limit=6)
    if count == 1:
        return f"{work}, only {names} was timed."
    compared = counted(count, "implementation" if contest.cipher else "subject")
    if contest.passed_over:
        compared = f"those that remain of {compared}"
    if len(best) == 1:
        return f"{work}, {names} is the fastest of {compared}."
    leads = {
        direction: each.name
        for each in best
        for other in best
        for direction in each.faster_directions(other)
        if not any(direction in rival.faster_directions(each) for rival in best)
    }
    if leads:
        strengths = " and ".join(f"{name} {verb}s faster" for verb, name in leads.items())
        return f"{work}, none of {names} wins both ways: {strengths}."
    return f"{work}, {names} lead {compared}, and this run cannot tell them apart."


def _speeds(contest: Contest, candidate: Candidate) -> str:
    clauses = []
    for timing in candidate.timings.values():
        clauses.append(f"{timing.direction}s at {rounded(*timing.mb_per_s)} MB/s")
        if timing.ratio:
            baseline = timing.baseline.removeprefix(f"{contest.cipher}@")
            clauses[-1] += f", {with_interval(*timing.ratio, '×')} the speed of {baseline}"
    who = "It" if len(contest.best) == 1 else f"Of these, {candidate.name}"
    return f"{who} {', and '.join(clauses)}."


def _leakage(contest: Contest) -> str:
    outcomes = {test.subject: test.outcome for each in contest.findings for test in each.leak_tests}
    doubts = {
        None: "Timing leaks were not tested",
        "inconclusive": "The test for timing leaks was inconclusive",
        "warm-only": "Timing leaks were not tested with a cold cache",
    }
    for outcome, doubt in doubts.items():
        if names := listed(c.name for c in contest.best if outcomes.get(c.subject) == outcome):
            return f"{doubt} for {names}."
    return f"No timing leak was found in {'it' if len(contest.best) == 1 else 'them'}."


def _faster_cipher(contest: Contest) -> Iterator[str]:
    """Without AES instructions, the real choice may be another cipher."""
    if any(contest.host.role(each.subject) == "hardware" for each in contest.candidates):
        return
    rivals = [each for each in contest.other_ciphers if not has_reduced_rounds(each.subject)]
    if faster := [each for each in rivals if not each.fault and all(map(each.beats, contest.best))]:
        rival = max(faster, key=lambda each: max(each.speeds.values()))
        direction, speed = next(iter(rival.speeds.items()))
        yield (
            f"If the cipher is free to choose, {rival.subject} is faster: it {direction}s at"
            f" {rounded(*speed)} MB/s."
        )


def _cheaper(contest: Contest) -> Iterator[str]:
    """Speed decides, so say where a meter finds that another candidate uses less energy."""
    costs = {(c.subject, c.work): c.j_per_gb for f in contest.findings for c in f.energy_costs}
    chosen = [each.subject for each in contest.best]
    if cheaper := listed(
        each.name
        for each in contest.candidates
        for (subject, work), cost in costs.items()
        if subject == each.subject
        and all((own, work) in costs and cost.high < costs[own, work].low for own in chosen)
    ):
        yield f"Measured energy is lower with {cheaper}."
