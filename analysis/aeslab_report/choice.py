"""Which implementation to use on each host."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from aeslab_report.content import Finding, Status
from aeslab_report.intervals import Interval
from aeslab_report.phrasing import byte_size, counted, listed, supported, with_interval
from aeslab_report.repeats import optional, where
from aeslab_report.study import Study

# A gap between two intervals must be at least this share to decide anything.
MARGIN = 0.02

_TESTS_OF_A_SUBJECT = ("identity", "avalanche")
# These run on one implementation of a cipher, and their verdict holds for all of them.
_TESTS_OF_A_CIPHER = ("distribution", "dieharder", "nist")


@dataclass(frozen=True)
class Candidate:
    """`name` is the subject, or its implementation alone where all compute one cipher."""

    subject: str
    name: str
    speeds: dict[str, Interval]
    failed: bool
    leakage: frozenset[str]
    tested_cold: bool
    like_a_leaker: bool

    @property
    def fault(self) -> str:
        if self.failed:
            return "failed a test"
        if "leak" in self.leakage:
            return "leaks timing"
        return "is untested table code" * self.like_a_leaker

    def outruns(self, other: "Candidate") -> list[str]:
        """The directions in which it is faster beyond noise; none without intervals."""
        return [
            direction
            for direction, speed in self.speeds.items()
            if direction in other.speeds and speed.low > other.speeds[direction].high * (1 + MARGIN)
        ]

    def beats(self, other: "Candidate") -> bool:
        return bool(self.outruns(other)) and not other.outruns(self)


@dataclass(frozen=True)
class Contest:
    """One host's candidates on equal work. `cipher` is empty where their ciphers differ."""

    host: str
    cipher: str
    size_bytes: int
    threads: int
    candidates: list[Candidate]

    @property
    def best(self) -> list[Candidate]:
        """Those that nothing beats, among those with the least wrong with them."""
        sound = [each for each in self.candidates if not each.fault]
        pool = sound or [each for each in self.candidates if not each.failed] or self.candidates
        return [each for each in pool if not any(other.beats(each) for other in pool)] or pool

    @property
    def passed_over(self) -> list[Candidate]:
        """Faulty candidates that speed alone would have left in."""
        best = self.best
        others = [each for each in self.candidates if each.fault and each not in best]
        return [each for each in others if not any(own.beats(each) for own in best)]


def contests(study: Study) -> list[Contest]:
    """One for each host whose timings are real."""
    if "speed" not in study:
        return []
    timed = study["speed"].dropna(subset="mb_per_s")
    return [
        _contest(study, str(host), rows)
        for host, rows in timed.groupby("host", sort=False)
        if not study.hosts[str(host)].emulated
    ]


def _contest(study: Study, host: str, rows: pd.DataFrame) -> Contest:
    rows = rows[rows["threads"] == rows["threads"].min()]
    ciphers = rows["subject"].map(lambda subject: subject.partition("@")[0])
    implementations = rows.groupby(ciphers, sort=False)["subject"].nunique()
    contested = implementations[implementations > 1]
    cipher = ""
    if len(contested) or len(implementations) == 1:
        cipher = str((contested if len(contested) else implementations).index[0])
        rows = rows[ciphers == cipher]
    entrants = rows.groupby("size_bytes")["subject"].nunique()
    size = int(entrants[entrants == entrants.max()].index.max())
    candidates = [
        _candidate(study, host, str(subject), cipher, own)
        for subject, own in rows[rows["size_bytes"] == size].groupby("subject", sort=False)
    ]
    return Contest(host, cipher, size, int(rows["threads"].min()), candidates)


def _candidate(study: Study, host: str, subject: str, cipher: str, rows: pd.DataFrame) -> Candidate:
    leakage = _rows(study, "leakage", host, subject)
    leaks = where(optional(study, "leakage"), host=host, verdict="leak").get("subject", ())
    tables_leak = any(_role(study, host, name) == "table" for name in leaks)
    return Candidate(
        subject,
        subject.removeprefix(f"{cipher}@"),
        {
            row["direction"]: Interval(row["mb_per_s"], row["mb_per_s_low"], row["mb_per_s_high"])
            for row in rows.to_dict("records")
        },
        _has_failed(study, host, subject),
        frozenset(leakage.get("verdict", ())),
        tested_cold="cold" in list(leakage.get("cache", ())),
        like_a_leaker=tables_leak and leakage.empty and _role(study, host, subject) == "table",
    )


def _role(study: Study, host: str, subject: str) -> object:
    return study.hosts[host].subject(subject).get("role")


def _rows(study: Study, name: str, host: str, subject: str) -> pd.DataFrame:
    if name not in study:
        return pd.DataFrame()
    table = study[name]
    return where(table, host=host, subject=subject)


def _has_failed(study: Study, host: str, subject: str) -> bool:
    cipher = subject.partition("@")[0]
    in_full = [name for name in study.subject_names if "/rounds=" not in name]
    siblings = [name for name in in_full if name.partition("@")[0] == cipher]
    tests = [(table, subject) for table in _TESTS_OF_A_SUBJECT]
    tests += [(table, sibling) for table in _TESTS_OF_A_CIPHER for sibling in siblings]
    verdicts = {
        verdict
        for table, name in tests
        for verdict in _rows(study, table, host, name).get("verdict", ())
    }
    # ECB fails the distribution test by design, whether or not this run tried it.
    return bool(verdicts & {"fail", "differs"}) or cipher.endswith("-ecb")


def choices(study: Study) -> Iterator[Finding]:
    for name, host in study.hosts.items():
        if host.emulated:
            sentence = "This host is emulated, so its timings rank nothing."
            yield Finding(name, "choice", "Use", "doubtful", "no ranking", sentence)
    for contest in contests(study):
        yield _choice(study, contest)


def _choice(study: Study, contest: Contest) -> Finding:
    best = contest.best
    names = [each.name for each in best]
    verdict = " or ".join(names) if len(names) < 3 else f"any of {len(names)}"
    status: Status = "good" if len(contest.candidates) > 1 else "neutral"
    sentences = [_ranking(contest), _speeds(study, contest, best[0])]
    sentences += [f"Passed over: {e.name}, which {e.fault}." for e in contest.passed_over]
    if fault := best[0].fault:
        status = "bad" if best[0].failed else "doubtful"
        leak = "a likely leak" if all(each.like_a_leaker for each in best) else "a leak"
        verdict = "none" if best[0].failed else f"{verdict}, despite {leak}"
        faults = "; ".join(f"{each.name} {each.fault}" for each in best)
        if len(best) > 1 and all(each.fault == fault for each in best):
            faults = f"each of them {fault}"
        sentences.append(f"But {faults}, and no implementation without a fault was timed.")
    else:
        sentences.append(_leakage(best))
    troubles = [
        finding.label
        for finding in study.findings
        if (finding.host, finding.status) == (contest.host, "bad")
        and finding.topic in ("randomness", "diffusion")
    ]
    if troubles and status != "bad":
        status = "doubtful"
        sentences.append(f"First see what failed on this host, under {listed(troubles)}.")
    sentences += [*_cheaper(study, contest), *_faster_ciphers(study, contest)]
    return Finding(contest.host, "choice", "Use", status, verdict, " ".join(sentences))


def _ranking(contest: Contest) -> str:
    best, count = contest.best, len(contest.candidates)
    threads = f" and {contest.threads} threads" if contest.threads > 1 else ""
    work = f"{byte_size(contest.size_bytes)} messages{threads}"
    work = f"For {contest.cipher} on {work}" if contest.cipher else f"Across ciphers, on {work}"
    names = listed((each.name for each in best), most=6)
    if count == 1:
        return f"{work}, only {names} was timed."
    field = counted(count, "implementation" if contest.cipher else "subject")
    if contest.passed_over:
        field = f"those that remain of {field}"
    if len(best) == 1:
        return f"{work}, {names} is the fastest of {field}."
    leads = {
        direction: each.name
        for each in best
        for other in best
        for direction in each.outruns(other)
        if not any(direction in rival.outruns(each) for rival in best)
    }
    if leads:
        strengths = " and ".join(f"{name} {way}s faster" for way, name in leads.items())
        return f"{work}, none of {names} wins both ways: {strengths}."
    return f"{work}, {names} lead {field}, and this run cannot tell them apart."


def _speeds(study: Study, contest: Contest, candidate: Candidate) -> str:
    ratios = _rows(study, "speed_ratio", contest.host, candidate.subject).to_dict("records")
    clauses = []
    for direction, speed in candidate.speeds.items():
        clause = f"{direction}s at {supported(*speed)} MB/s"
        work = (direction, contest.size_bytes, contest.threads)
        for row in ratios:
            if (row["direction"], row["size_bytes"], row["threads"]) == work:
                ratio = with_interval(row["ratio"], row["ratio_low"], row["ratio_high"], "×")
                baseline = row["baseline"].removeprefix(f"{contest.cipher}@")
                clause += f", {ratio} the speed of {baseline}"
                break
        clauses.append(clause)
    who = "It" if len(contest.best) == 1 else f"Of these, {candidate.name}"
    return f"{who} {', and '.join(clauses)}."


def _leakage(best: Sequence[Candidate]) -> str:
    if untested := listed(each.name for each in best if not each.leakage):
        return f"Timing leaks were not tested for {untested}."
    if unclear := listed(each.name for each in best if "inconclusive" in each.leakage):
        return f"The test for timing leaks was inconclusive for {unclear}."
    if warm := listed(each.name for each in best if not each.tested_cold):
        return f"Timing leaks were not tested with a cold cache for {warm}."
    return f"No timing leak was found in {'it' if len(best) == 1 else 'them'}."


def _faster_ciphers(study: Study, contest: Contest) -> Iterator[str]:
    """Without AES instructions, the real choice may be another cipher."""
    host, entered = contest.host, [each.subject for each in contest.candidates]
    if any(_role(study, host, subject) == "hardware" for subject in entered):
        return
    work = where(study["speed"], host=host, size_bytes=contest.size_bytes, threads=contest.threads)
    others = work[~work["subject"].isin(entered)].dropna(subset="mb_per_s")
    rivals = [
        _candidate(study, host, str(subject), "", rows)
        for subject, rows in others.groupby("subject", sort=False)
        if "/rounds=" not in str(subject)
    ]
    faster = [each for each in rivals if not each.fault and all(map(each.beats, contest.best))]
    if faster:
        rival = max(faster, key=lambda each: max(each.speeds.values()))
        direction, speed = next(iter(rival.speeds.items()))
        yield (
            f"If the cipher is free to choose, {rival.subject} is faster: it {direction}s at"
            f" {supported(*speed)} MB/s."
        )


def _cheaper(study: Study, contest: Contest) -> Iterator[str]:
    """Speed decides, so say where a real meter points elsewhere."""
    joules = {}
    for each in contest.candidates:
        for row in _rows(study, "energy", contest.host, each.subject).to_dict("records"):
            if row["source"] == "measured" and not row.get("simulated"):
                work = tuple(row.get(name) for name in ("direction", "size_bytes", "threads"))
                joules[each.name, work] = row["net_j_per_gb_low"], row["net_j_per_gb_high"]
    chosen = [each.name for each in contest.best]
    cheaper = [
        name
        for (name, work), (_, high) in joules.items()
        if all((own, work) in joules and high < joules[own, work][0] for own in chosen)
    ]
    if cheaper:
        yield f"Measured energy is lower with {listed(cheaper)}."
