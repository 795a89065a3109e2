"""The advice as findings: a few sentences for each host and job."""

from collections.abc import Iterator, Sequence

from aeslab_report.advice import Advice
from aeslab_report.advice.fitness import Cause
from aeslab_report.content import Finding, Status
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import JOBS, Job
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import byte_size, duration, listed, times, with_interval
from aeslab_report.study import Study

LABELS: dict[Job, str] = {
    "packets": "Use for packets",
    "bulk": "Use for bulk data",
    "disk": "Use for disks",
}
NOTHING = "nothing fit to advise"

# In a few words, worst first. A failure has its own.
UNFIT = {
    Cause.FAILED: "",
    Cause.LEAK: "leaks in its messages",
    Cause.SUSPECTED_LEAK: "suspected of a leak",
    Cause.LIKELY_LEAK: "probably table code, which leaks",
    Cause.UNAUTHENTICATED: "not authenticated",
    Cause.NOT_STANDARD: "not a standard cipher that aeslab can check",
    Cause.TOO_LONG: "cannot take every size",
    Cause.OUR_CODE: "aeslab's own unaudited code",
    Cause.OWN_CIPHER: "your own cipher",
}
_FAULTS = (Cause.FAILED, Cause.LEAK, Cause.SUSPECTED_LEAK, Cause.LIKELY_LEAK)


def choices(study: Study) -> Iterator[Finding]:
    for name, host in study.hosts.items():
        if host.emulated:
            sentence = "This host is emulated, so its timings rank nothing."
            yield Finding(name, "choice", "Use", "doubtful", "no ranking", sentence)
            continue
        rows = [each for each in study.advice if each.standing.host is host]
        findings = [each for each in study.findings if each.host == name]
        if not any(each.job_timings for each in findings):
            sentence = "No library was timed on packets, bulk data or disk sectors."
            sentence += f" Not advised: {_unfit(rows)}" if rows else ""
            sentence += " To compare them, run the profile libraries."
            yield Finding(name, "choice", "Use", _status_of_none(rows), NOTHING, sentence)
            continue
        for job in JOBS:
            yield _choice(host, job, [each for each in rows if each.job == job], findings)
        if faulty := _unfit([each for each in rows if each.cause in _FAULTS]):
            yield Finding(name, "choice", "Avoid", "neutral", "", faulty)


def _status_of_none(rows: Sequence[Advice]) -> Status:
    causes = {each.cause for each in rows}
    return "bad" if Cause.FAILED in causes else "doubtful" if causes & {*_FAULTS} else "neutral"


def _unfit(rows: Sequence[Advice]) -> str:
    by_reason = group_pairs(
        (
            why or each.standing.reason.removeprefix("It ").partition(":")[0].rstrip("."),
            each,
        )
        for cause, why in UNFIT.items()
        for each in rows
        if each.cause == cause
    )
    parts = [
        f"{rows[0].standing.host.named(each.subject for each in alike)} ({why})"
        for why, alike in by_reason.items()
    ]
    return f"{'; '.join(parts)}." if parts else ""


def advice_in_brief(study: Study, host: Host) -> str:
    """For a page with many hosts: each job's choice and gain, what is ruled out, and the doubts."""
    rows = [each for each in study.advice if each.standing.host is host]
    chosen = [each for each in rows if each.advice == "use"]
    sentences = [
        f"{each.job.capitalize()}: {each.subject}"
        + (f", {times(each.gain)} OpenSSL." if each.baseline not in ("", each.subject) else ".")
        for each in chosen
    ]
    if faulty := _unfit([each for each in rows if each.cause in _FAULTS]):
        sentences.append(f"Avoid {faulty}")
    jobs = group_pairs((each.standing.leakage_sentence, each.job) for each in chosen)
    sentences += (
        f"For {listed(own)}: {said}" if len(jobs) > 1 else said for said, own in jobs.items()
    )
    return " ".join([*sentences, *dict.fromkeys(doubts_about(rows))]) if chosen else ""


def _choice(host: Host, job: Job, rows: Sequence[Advice], findings: Sequence[Finding]) -> Finding:
    chosen = next((each for each in rows if each.advice == "use"), None)
    if chosen is None:
        sentence = (
            f"Not advised: {_unfit(rows)}" if rows else "No subject of this run does this job."
        )
        return Finding(host.name, "choice", LABELS[job], _status_of_none(rows), NOTHING, sentence)
    sentences = [_cost(chosen, findings), *(f"{clause}." for clause in alternatives(rows))]
    sentences += _cheaper(chosen, rows, findings)
    if job == "disk":
        sentences.append("XTS hides data, but does not detect changes.")
    doubts = list(doubts_about(rows))
    sentences += [chosen.standing.leakage_sentence, *_without_leaks(chosen, rows), *doubts]
    is_contested = any(each.cause not in UNFIT for each in rows if each is not chosen)
    status: Status = "good" if is_contested else "neutral"
    if doubts or chosen.standing.may_leak:
        status = "doubtful"
    return Finding(host.name, "choice", LABELS[job], status, chosen.subject, " ".join(sentences))


def _without_leaks(chosen: Advice, rows: Sequence[Advice]) -> Iterator[str]:
    """Rows of one kind of advice are fastest first, and the slower ones come last."""
    key_bits = chosen.standing.host.key_bits
    for each in rows if chosen.standing.leakage == "key-setup" else ():
        is_clear = each.cause not in UNFIT and each.standing.leakage == "clear"
        if is_clear and key_bits(each.subject) == key_bits(chosen.subject):
            yield f"If keys change often, use {each.subject}, in which no leak was found."
            return


def _cost(chosen: Advice, findings: Sequence[Finding]) -> str:
    (timing,) = (
        each
        for finding in findings
        for each in finding.job_timings
        if (each.subject, each.job) == (chosen.subject, chosen.job)
    )
    ends = min(timing.encrypt_ns), max(timing.encrypt_ns)
    took = " and ".join(
        f"{byte_size(size)} in {duration(*timing.encrypt_ns[size])}" for size in dict.fromkeys(ends)
    )
    metered = (cost for each in findings for cost in each.energy_costs)
    wanted = chosen.subject, chosen.job, f"to encrypt {byte_size(ends[1])}"
    for each in (c for c in metered if (c.subject, c.job, c.work) == wanted):
        took += f", for a measured {with_interval(*each.microjoules, ' µJ')}"
    bits = chosen.standing.host.key_bits(chosen.subject)
    cost = f"With {bits}-bit keys, {chosen.standing.host.library(chosen.subject)} encrypts {took}"
    host = chosen.standing.host
    whose = "the chosen" if host.run.manifest.profile.get("openssl") else "the system's"
    if not chosen.baseline:
        return f"{cost}; {whose} OpenSSL was not timed beside it."
    if chosen.baseline == chosen.subject:
        return f"{cost}. It is {whose} OpenSSL."
    baseline = f"{whose} {host.library(chosen.baseline)}"
    return f"{cost}. On this job it has {times(chosen.gain)} the speed of {baseline}."


def doubts_about(rows: Sequence[Advice]) -> Iterator[str]:
    """A shorter key would not be chosen however fast it is, so its noise casts no doubt."""
    bits = {each.subject: each.standing.host.key_bits(each.subject) for each in rows}
    chosen = {each.job: bits[each.subject] for each in rows if each.advice == "use"}
    noisy = [each for each in rows if each.cause == Cause.UNDECIDED]
    if undecided := listed((e.subject for e in noisy if bits[e.subject] == chosen[e.job]), 3):
        yield f"The run was too noisy to rank {undecided}."
    # What was timed only in the speed suite is no rival.
    rivals = [each for each in rows if each.cause not in (Cause.OUR_CODE, Cause.UNAUTHENTICATED)]
    paths = [each.standing.host.subject(each.subject) for each in rivals]
    if any(each.get("mask") for each in paths) and not any(
        each.get("aes_instructions") for each in paths
    ):
        yield "OpenSSL's AES instructions were masked, so this is advice for a CPU without them."


def alternatives(rows: Sequence[Advice]) -> Iterator[str]:
    """Clauses, each of which starts with a subject."""
    names = group_pairs((each.cause, each.subject) for each in rows)
    for cause, merit in (
        (Cause.WITHIN_NOISE, "as good within noise"),
        (Cause.FASTER_AT_A_SIZE, "faster at some sizes"),
    ):
        if own := names.get(cause):
            yield f"{listed(own, 3)} {'is' if len(own) == 1 else 'are'} {merit}"
    if shorter := next((each for each in rows if each.cause == Cause.SHORTER_KEY), None):
        bits = shorter.standing.host.key_bits(shorter.subject)
        yield f"{shorter.subject} is faster if {bits}-bit keys will do"


def _cheaper(chosen: Advice, rows: Sequence[Advice], findings: Sequence[Finding]) -> Iterator[str]:
    """Speed decides, so say where a meter finds that another fit subject uses less energy."""
    key_bits = chosen.standing.host.key_bits
    rivals = [each.subject for each in rows if each.cause not in UNFIT]
    rivals = [name for name in rivals if key_bits(name) == key_bits(chosen.subject)]
    costs = [cost for each in findings for cost in each.energy_costs if cost.job == chosen.job]
    own = {cost.work: cost.microjoules for cost in costs if cost.subject == chosen.subject}
    if cheaper := listed(
        f"{cost.subject} ({cost.work})"
        for cost in costs
        if cost.subject in rivals
        and cost.work in own
        and cost.microjoules.high < own[cost.work].low
    ):
        yield f"Measured energy is lower with {cheaper}."
