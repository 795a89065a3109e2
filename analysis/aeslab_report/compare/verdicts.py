"""Which verdicts on security differ between two runs of a host."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from aeslab_report.dataset import Dataset, records
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import counted, listed
from aeslab_report.sections.leaks.evidence import Evidence, gather
from aeslab_report.sections.trace.analysis import OPERATIONS
from aeslab_report.study import Study

Outcome = Literal["worse", "better", "inconclusive", "unchanged"]
# A subject and a test.
Test = tuple[str, str]

# A test that could not tell is neither a fault nor a cure.
_GRAVITY = {
    **dict.fromkeys(("pass", "identical", "no-evidence", "inconclusive"), 0),
    **dict.fromkeys(("suspect", "suspected"), 1),
    **dict.fromkeys(("fail", "differs", "leak"), 2),
}


@dataclass(frozen=True)
class VerdictChange:
    host: str
    subject: str
    test: str
    before: str
    after: str
    outcome: Outcome


class HostVerdicts:
    """`judged` has the worst verdict of each test that gave one."""

    def __init__(self, study: Dataset, name: str) -> None:
        self.name = name
        self.evidence = {
            (both.subject, f"leaks in {words}"): both.of([operation])
            for both in gather(study)
            if both.host == name
            for operation, words in OPERATIONS.items()
        }
        self.sites = group_pairs(
            ((row["subject"], f"leaks in {OPERATIONS[row['operation']]}"), row["function"])
            for row in records(study.rows("trace_sites", host=name))
        )
        given = group_pairs(each for each in self._given(study) if each[1] in _GRAVITY)
        self.judged = {test: max(own, key=_worst_last) for test, own in given.items()}

    def _given(self, study: Dataset) -> Iterator[tuple[Test, str]]:
        findings = study.findings if isinstance(study, Study) else []
        for each in (each for f in findings if f.host == self.name for each in f.tested):
            yield (each.subject, each.test.partition(" (")[0]), each.verdict  # Less its amount.
        for row in records(study.rows("identity", host=self.name)):
            yield (row["subject"], "the same ciphertext"), row["verdict"]
        yield from ((test, both.verdict) for test, both in self.evidence.items())

    def faults_new_to(self, other: "HostVerdicts") -> list[str]:
        """Each subject at fault, with the test, where the other run did not give it that test."""
        faults = (test for test, said in self.judged.items() if _GRAVITY[said])
        return [f"{name} ({test})" for name, test in faults if (name, test) not in other.judged]


def _worst_last(verdict: str) -> tuple[int, bool]:
    return _GRAVITY[verdict], verdict == "inconclusive"


def verdict_changes(first: HostVerdicts, second: HostVerdicts) -> Iterator[VerdictChange]:
    """One for each test that both runs gave a subject."""
    for test in (test for test in first.judged if test in second.judged):
        before, after = first.judged[test], second.judged[test]
        if test in first.evidence:
            old, new = first.evidence[test], second.evidence[test]
            before, after = _alike(old, new).verdict, _alike(new, old).verdict
        if before not in _GRAVITY or after not in _GRAVITY:
            continue
        change = VerdictChange(second.name, *test, before, after, _outcome(before, after))
        yield _with_new_sites(change, first.sites.get(test, []), second.sites.get(test, []))


def _alike(own: Evidence, other: Evidence) -> Evidence:
    """A leak that only a further method finds is not new."""
    return replace(own, traces=other.traces and own.traces, timings=other.timings and own.timings)


def _outcome(before: str, after: str) -> Outcome:
    if before == after:
        return "unchanged"
    if _GRAVITY[after] > _GRAVITY[before]:
        return "worse"
    return "inconclusive" if after == "inconclusive" else "better"


def _with_new_sites(change: VerdictChange, old: list[str], new: list[str]) -> VerdictChange:
    """Each list has the function of each site. A rebuild renames functions, and unrolls loops into
    more sites, so neither alone shows a further leak."""
    gained = [function for function in new if function not in old]
    if not old or not gained or len(new) <= len(old):
        return change
    before, after = (f"leak at {counted(len(sites), 'site')}" for sites in (old, new))
    after += f", now in {listed(gained, 3)} too"
    return replace(change, before=before, after=after, outcome="worse")
