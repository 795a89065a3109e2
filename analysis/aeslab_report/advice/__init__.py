"""What to ship for each job on each host, as the rows of choice.csv. It reads findings only."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from aeslab_report.advice.fitness import Cause, Standing, standing
from aeslab_report.advice.ranking import Contest
from aeslab_report.content import Finding
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import JOBS, Job
from aeslab_report.stats.energy import UNKNOWN
from aeslab_report.stats.intervals import Interval

_ADVICE_OF_CAUSE = {
    Cause.FASTEST: "use",
    Cause.WITHIN_NOISE: "alternative",
    Cause.UNDECIDED: "alternative",
    Cause.FASTER_AT_A_SIZE: "alternative",
    Cause.SHORTER_KEY: "alternative",
    Cause.OUR_CODE: "reference",
    Cause.OWN_CIPHER: "reference",
}
_ORDER = ("use", "alternative", "reference", "avoid")


@dataclass(frozen=True)
class Advice:
    """`gain` is its speed over that of `baseline`, the system's OpenSSL at its best."""

    standing: Standing
    job: Job
    cause: Cause
    reason: str
    baseline: str = ""
    gain: Interval = UNKNOWN

    @property
    def subject(self) -> str:
        return self.standing.subject

    @property
    def advice(self) -> str:
        return _ADVICE_OF_CAUSE.get(self.cause, "avoid")

    def cells(self) -> dict[str, object]:
        return {
            "host": self.standing.host.name,
            "job": self.job,
            "subject": self.subject,
            "advice": self.advice,
            "reason": self.reason,
            "cause": self.cause.value,
            "key_bits": self.standing.host.key_bits(self.subject),
            "baseline": self.baseline,
            **self.gain.columns("gain"),
            "leakage": self.standing.leakage,
        }


def advise(hosts: Iterable[Host], findings: Sequence[Finding]) -> list[Advice]:
    """An emulated host gets none."""
    return [
        advice
        for host in hosts
        if not host.emulated
        for job in JOBS
        for advice in sorted(
            _for_job(host, job, [each for each in findings if each.host == host.name]),
            key=lambda each: _ORDER.index(each.advice),
        )
    ]


def _for_job(host: Host, job: Job, findings: Sequence[Finding]) -> Iterator[Advice]:
    timed = {t.subject: t for each in findings for t in each.job_timings if t.job == job}
    # What was timed otherwise, or failed first, is listed too where it is unfit in any case.
    others = [timing.subject for each in findings for timing in each.timings]
    others += [fault.subject for task, fault in host.run.failures() if task.suite == "packets"]
    others = [name for name in others if name and (host.mode(name) == "xts") == (job == "disk")]
    standings = {name: standing(host, name, findings) for name in (*timed, *others)}
    contest = Contest(timed, standings)
    for name in dict.fromkeys((*contest.fastest_first(timed), *others)):
        own = standings[name]
        if name in timed:
            yield Advice(own, job, *contest.verdict(name), *contest.gain(name))
        elif own.cause:
            yield Advice(own, job, own.cause, own.reason)
