"""Whether a subject may be advised at all, however fast it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from aeslab_report.content import Finding
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import Exclusion, Fault, LeakTest

# Those that aeslab checks against published vectors and a second implementation.
_STANDARD = re.compile(r"aes-(128|192|256)-(gcm|ccm)|aes-(128|256)-(gcm-siv|xts)|chacha20-poly1305")


class Cause(StrEnum):
    FASTEST = "fastest"
    WITHIN_NOISE = "within-noise"
    UNDECIDED = "undecided"
    FASTER_AT_A_SIZE = "faster-at-a-size"
    SHORTER_KEY = "shorter-key"
    OUR_CODE = "our-code"
    OWN_CIPHER = "own-cipher"
    SLOWER = "slower"
    TOO_LONG = "message-too-long"
    FAILED = "failed"
    LEAK = "leak"
    SUSPECTED_LEAK = "suspected-leak"
    LIKELY_LEAK = "likely-leak"
    UNAUTHENTICATED = "unauthenticated"
    NOT_STANDARD = "not-standard"


@dataclass(frozen=True)
class Standing:
    """With no `cause` it is fit to advise. `leakage` is `leak`, `not tested` or an outcome."""

    host: Host
    subject: str
    leakage: str
    leak_test: LeakTest | None
    cause: Cause | None
    reason: str

    @property
    def leakage_sentence(self) -> str:
        unseen = ""
        if self._may_use_tables:
            unseen = " It could not be single-stepped, so it may be table code."
        elif self.host.driver(self.subject) and self.host.role(self.subject) != "other":
            unseen = " That it uses no tables rests on its driver's name."
        return _said(self.leak_test) + unseen + self.overhead

    @property
    def overhead(self) -> str:
        """A sentence to append wherever its speed is judged."""
        said = " It is reached by system calls, whose cost is in its timings."
        return said if self.host.driver(self.subject) else ""

    @property
    def may_leak(self) -> bool:
        return self._may_use_tables or self.leakage not in ("clear", "not tested")

    @property
    def _may_use_tables(self) -> bool:
        is_aes = self.host.cipher(self.subject).startswith("aes-")
        is_seen = self.host.subject(self.subject).get("aes_instructions") is not None
        return is_aes and not is_seen and not (self.leak_test and self.leak_test.traced)


def _said(test: LeakTest | None) -> str:
    return test.sentence if test else "Leaks were not tested."


def standing(host: Host, subject: str, findings: Sequence[Finding]) -> Standing:
    faults = [each for finding in findings for each in finding.rules_out if each.covers(subject)]
    faults += [
        Exclusion(subject, re.sub(r"^(?!failed )", "failed: ", failure.cause))
        for task, failure in host.run.failures()
        if task.suite == "packets" and failure.subject == subject
    ]
    tests = (test for each in findings for test in each.leak_tests if test.subject == subject)
    test = next(tests, None)
    leakage: str = test.outcome if test else "not tested"
    if any(each.fault == Fault.LEAK for each in faults):
        leakage = "leak"
    worst = min(faults, key=lambda each: each.fault, default=None)
    return Standing(host, subject, leakage, test, *_objection(host, subject, worst, test))


def is_standard(host: Host, subject: str) -> bool:
    return bool(_STANDARD.fullmatch(host.cipher(subject)))


def _objection(
    host: Host, subject: str, fault: Exclusion | None, test: LeakTest | None
) -> tuple[Cause | None, str]:
    flaw = f" It {fault.reason.rstrip('.')}." if fault else ""
    if fault and fault.fault == Fault.FAILED:
        return Cause.FAILED, flaw.strip()
    if host.is_ours(subject):
        return Cause.OUR_CODE, f"It is aeslab's own unaudited code, there only to compare.{flaw}"
    if host.is_own_cipher(subject):
        return (
            Cause.OWN_CIPHER,
            f"It is your own cipher, which is reported and never advised.{flaw}",
        )
    if fault:
        return Cause.LEAK, flaw.strip()
    if test and test.outcome == "suspected":
        return Cause.SUSPECTED_LEAK, test.sentence
    if not host.authenticates(subject) and host.mode(subject) != "xts":
        return Cause.UNAUTHENTICATED, "It does not authenticate, so a changed message goes unseen."
    if not is_standard(host, subject):
        return Cause.NOT_STANDARD, "It is not among the standard ciphers that aeslab can check."
    if (tables := _table_signs(host, subject)) and not (test and test.traced):
        reason = f"{tables}, so it probably uses lookup tables, which leak timing."
        return Cause.LIKELY_LEAK, f"{reason} {_said(test)}"
    return None, ""


def _table_signs(host: Host, subject: str) -> str:
    described = host.subject(subject)
    is_table = (described.get("code_path") or host.role(subject)) == "table"
    if driver := host.driver(subject):
        by_name = f"By its name, the driver {driver}"
        if is_table:
            return f"{by_name} runs neither AES instructions nor vector code"
        is_generic = "ghash-generic" in driver
        return f"{by_name} hashes without a carry-less multiply" if is_generic else ""
    if is_table:
        return "It runs neither AES instructions nor vector code"
    if (
        host.mode(subject) == "gcm"
        and (described.get("traced") or {}).get("carryless_multiplies") == 0
    ):
        return "It hashes without a carry-less multiply"
    return ""
