"""One finding for each subject."""

from collections.abc import Iterator
from dataclasses import replace

from aeslab_report.content import Finding, Status
from aeslab_report.dataset import Dataset
from aeslab_report.facts import Exclusion, Fault, LeakTest
from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import counted, listed
from aeslab_report.sections.leakage.sentences import t_text
from aeslab_report.sections.leaks.evidence import (
    KEY_SETUP,
    MESSAGES,
    NOT_TESTED,
    Evidence,
    gather,
    worst,
)
from aeslab_report.sections.trace.analysis import OPERATIONS
from aeslab_report.sections.trace.sentences import sites_text

UNSEEN = (
    "Neither a trace nor a timing test sees instructions of variable latency, speculation, power,"
    " or inputs that were not tried."
)
_ORDER = ("leak", "leak in key set-up", "suspected", "inconclusive", "no evidence")
_IN_KEY_SETUP = "in key set-up, which happens once for each key"


def findings(study: Dataset) -> list[Finding]:
    found = [_finding(study, each) for each in gather(study)]
    return sorted(found, key=lambda each: _ORDER.index(each.verdict))


def _finding(study: Dataset, both: Evidence) -> Finding:
    key, messages = both.of(KEY_SETUP), both.of(MESSAGES)
    details = " ".join((*_traced(study, both), *_timed(study, both), UNSEEN))

    def finding(status: Status, verdict: str, brief: str, more: str = "") -> Finding:
        """`more` is for several subjects, in place of the details."""
        sentence = f"{brief.replace('{}', both.subject)} {details}"
        one = Finding(both.host, "leakage", "Timing leak", status, verdict, sentence)
        return replace(one, subject=both.subject, brief=f"{brief} {more}".rstrip())

    if messages.verdict == "leak":
        leaking = finding(
            "bad", "leak", "Secrets leak in the messages of {}, not just once for a key."
        )
        fault = Exclusion(both.subject, "leaks in its messages", Fault.LEAK)
        return replace(leaking, rules_out=(fault,))
    test = _for_the_advice(both)
    if key.verdict == "leak":
        host, when = study.hosts[both.host], "once for each key"
        if not host.authenticates(both.subject) and host.mode(both.subject) != "xts":
            when = "which here includes starting a stream with its IV"
        rest = (
            "No other leak was found" if messages.verdict == "no-evidence" else "There may be more"
        )
        brief = f"Secrets leak in the key set-up of {{}}, {when}. {rest}."
        one = finding("bad", "leak in key set-up", brief)
    elif worst((key.verdict, messages.verdict)) == "suspected":
        brief = "The timing of {} seems to depend on secrets, but a control failed."
        one = finding("doubtful", "suspected", brief, "Run the leakage suite again.")
    elif test.outcome == "inconclusive":
        reason = _reasons(both)[0]
        one = finding(
            "doubtful",
            "inconclusive",
            "It is open whether secrets leak in {}.",
            f"For example, {reason}.",
        )
    elif both.traces:
        one = finding(
            "good", "no evidence", "No leak was found in {}.", f"Each was traced. {UNSEEN}"
        )
    else:
        status: Status = "good" if test.outcome == "clear" else "doubtful"
        cold = "" if test.outcome == "clear" else " A cold cache was not tried."
        brief = "Timing alone, which misses many leaks, found none in {}."
        one = finding(status, "no evidence", brief, f"{UNSEEN}{cold}")
    return replace(one, leak_tests=(test,))


def _for_the_advice(both: Evidence) -> LeakTest:
    key, messages = both.of(KEY_SETUP).verdict, both.of(MESSAGES).verdict
    traced = both.of(MESSAGES).trace == "no-evidence"
    if messages == "suspected":
        said = "Its timing seems to depend on secrets, though a control failed."
        return LeakTest(both.subject, "suspected", said, traced)
    if key in ("leak", "suspected"):
        said = f"It {'leaks' if key == 'leak' else 'is suspected of a leak'} {_IN_KEY_SETUP}."
        if messages != "no-evidence":
            said += " The tests of its messages were inconclusive."
        return LeakTest(both.subject, "key-setup", said, traced)
    if "inconclusive" in (key, messages):
        return LeakTest(
            both.subject, "inconclusive", "The tests for leaks were inconclusive.", traced
        )
    if traced:
        tests = "The trace and the timing test" if both.timing == "no-evidence" else "The trace"
        return LeakTest(both.subject, "clear", f"{tests} found no leak.", traced)
    if _is_warm_only(both):
        said = "It was not traced, and its timing was not tested with a cold cache."
        return LeakTest(both.subject, "warm-only", said)
    return LeakTest(both.subject, "clear", "It was not traced, and timing alone found no leak.")


def _is_warm_only(both: Evidence) -> bool:
    return all(row["cache"] == "warm" for row in both.timings)


def _reasons(both: Evidence) -> list[str]:
    rows = both.traces if both.trace == "inconclusive" else both.timings
    return [row["reason"] for row in rows if row["reason"]]


def _traced(study: Dataset, both: Evidence) -> Iterator[str]:
    if both.trace == NOT_TESTED:
        yield "It was not traced."
    elif both.trace == "no-evidence":
        count = sum(row["instructions"] for row in both.traces)
        longest = max(row["longest_bytes"] for row in both.traces)
        yield (
            f"In {count:,} traced instructions, no branch or address depended on a secret; messages"
            f" of up to {longest:,} bytes were tried."
        )
    for part in (both.of(MESSAGES), both.of(KEY_SETUP)):
        if leaking := [row["operation"] for row in part.traces if row["verdict"] == "leak"]:
            sites = study.rows("trace_sites", host=both.host, subject=both.subject)
            sites = sites[sites["operation"].isin(leaking)]
            size = sites["size_bytes"].min()
            is_late = any(
                int(row["sizes"].split()[0]) < size for row in part.traces if row["sizes"]
            )
            where = listed(OPERATIONS[each] for each in leaking)
            where += f", first seen at {size:,} bytes" if is_late else ""
            yield f"In {where}, {sites_text(sites)}."
    if refused := max((row["refused_keys"] for row in both.traces), default=0):
        yield f"It refused {counted(refused, 'extreme key')}, and got a random one instead."
    unfinished = ((row["reason"], OPERATIONS[row["operation"]]) for row in both.traces)
    for reason, operations in group_pairs(each for each in unfinished if each[0]).items():
        yield f"The trace of {listed(operations)} stopped: {reason}."


def _timed(study: Dataset, both: Evidence) -> Iterator[str]:
    if not both.timings:
        yield "Its timing was not tested."
        return
    own = [row for row in both.timings if both.timing in (row["verdict"], "suspected")]
    top = max(own, key=lambda row: row["max_t"])
    figures = f"|t| = {t_text(top['max_t'])}, {top['cache']} cache"
    if both.timing == "leak":
        operations = listed(OPERATIONS[row["operation"]] for row in own)
        yield f"The time of {operations} depends on secrets ({figures})."
    elif both.timing == "suspected":
        operation = OPERATIONS[top["operation"]]
        yield f"In {operation} the times differ ({figures}), but {top['reason']}."
    elif both.timing == "inconclusive":
        yield f"The timing test is inconclusive: {listed((row['reason'] for row in own), 2)}."
    else:
        samples = sum(row["samples"] for row in own)
        yield f"Timing showed nothing in {samples:,} samples (|t| at most {t_text(top['max_t'])})."
        yield from _limits_of_timing(study, both)


def _limits_of_timing(study: Dataset, both: Evidence) -> Iterator[str]:
    if _is_warm_only(both):
        yield "A cold cache, where tables leak most, was not tried."
    if not both.of(KEY_SETUP).timings:
        yield "Only encryption was timed, under one key."
    codes = ((row["widest_code"], OPERATIONS[row["operation"]]) for row in both.timings)
    if ran := [f"{listed(ways)} ran {code}" for code, ways in group_pairs(codes).items() if code]:
        yield f"At its widest, the timed {'; '.join(ran)}."
    elif any(
        each.name == implementation_of(both.subject) and each.lanes > 1
        for each in study.hosts[both.host].backends
    ):
        yield "The code that ran was not seen: short or serial messages run a narrower back end's."
