"""Whether the ciphertext looks random, from the findings of every test of it."""

from collections.abc import Iterator, Sequence
from functools import partial

from aeslab_report.content import Answer, Finding, Table
from aeslab_report.facts import ROUND_TRIP
from aeslab_report.grouping import group_pairs
from aeslab_report.paper.scope import has_bit_source, is_bit_source
from aeslab_report.phrasing import capitalised, joined, listed
from aeslab_report.plain import cipher_title, on_hosts, with_hosts
from aeslab_report.study import Study
from aeslab_report.summary.gaps import without_paths

_TOPICS = ("structure", "diffusion", "randomness")
_RESULTS = {
    "pass": "passed",
    "fail": "failed",
    "suspect": "in doubt",
    "no-expectation": "not judged",
}
_TERMS = {
    "strict": "The strict criteria test avalanche for every pair of input and output bits.",
    "rows": "A row is one result of Dieharder.",
    "sweep": "The sweep tests a cipher with more and more of its rounds, up to all of them.",
}
_MAX_EVIDENCE = 5


def answer(study: Study) -> Answer:
    findings = [each for each in study.findings if each.topic in _TOPICS]
    title = partial(_title, study)
    data, made = ("data", "from") if has_bit_source(study) else ("encrypted data", "encrypted with")
    verdicts = group_pairs((title(t.subject), t.verdict) for f in findings for t in f.tested)
    failed = [title(each.subject) for f in findings for each in f.rules_out]
    failed += [name for name, own in verdicts.items() if "fail" in own]
    # A finding in doubt may not say of which cipher, as when a control misbehaves.
    shaky = {title(t.subject) for f in findings if _is_shaky(f) for t in f.tested}
    rest = {name: own for name, own in verdicts.items() if name not in failed}
    unsure = [n for n, own in rest.items() if n in shaky or {"suspect", "inconclusive"} & {*own}]
    passed = [name for name, own in rest.items() if name not in unsure and "pass" in own]
    names, sentences = listed(_briefly(passed, failed + unsure)), []
    if failed:
        sentences.append(f"Tests of the {data} found a flaw in {listed(failed)}.")
    if unsure:
        sentences.append(f"Tests of the {data} leave {listed(unsure)} in doubt.")
    if passed:
        sentences.append(
            f"Data {made} {names} passed every test of randomness that gave a result,"
            " which shows no flaw but does not prove security."
        )
    if not (said := joined(sentences)):
        said = f"The tests of the {data} gave no verdict." if findings else ""
        return Answer([said], tables=list(_table(study, findings)))
    lessons = (
        (failed, f"Do not use {listed(failed)}, in which the tests found a flaw."),
        (unsure, f"The output of {listed(unsure)} needs more testing."),
        (passed, f"The output of {names} looks random, as that of even a weak cipher may."),
    )
    conclusion = joined(lesson for ciphers, lesson in lessons if ciphers)
    opening = [joined([said, *_evidence(study, findings)])]
    return Answer(opening, said, conclusion, list(_table(study, findings)))


def _title(study: Study, subject: str) -> str:
    return without_paths(subject) if is_bit_source(study, subject) else cipher_title(subject)


def _is_shaky(finding: Finding) -> bool:
    return finding.status == "doubtful" and all(t.verdict == "pass" for t in finding.tested)


def _briefly(names: Sequence[str], others: Sequence[str]) -> list[str]:
    """AES stands for all its modes and key sizes, if they all passed."""
    if any(name.startswith("AES") for name in others):
        return list(names)
    return ["AES" if name.startswith("AES-") and " " not in name else name for name in names]


def _evidence(study: Study, findings: Sequence[Finding]) -> Iterator[str]:
    worst_first = sorted(findings, key=lambda each: each.status != "bad")
    told = group_pairs((f.sentence, f.host) for f in worst_first if f.status in ("bad", "doubtful"))
    for sentence, hosts in list(told.items())[:_MAX_EVIDENCE]:
        yield with_hosts(study, sentence, hosts, {f.host for f in findings})


def _table(study: Study, findings: Sequence[Finding]) -> Iterator[Table]:
    tested = ((f.host, t) for f in findings for t in f.tested if t.test != ROUND_TRIP)
    outcomes = group_pairs(((t.test, _title(study, t.subject)), (t.verdict, h)) for h, t in tested)
    lines = []
    for (test, cipher), own in outcomes.items():
        # One failed experiment fails the test.
        hosts = group_pairs(own)
        verdict = min(hosts, key=lambda each: (each != "fail", each == "pass"))
        is_everywhere = {host for _, host in own} == {*hosts[verdict]}
        lines.append(
            ((test, verdict, "" if is_everywhere else on_hosts(study, hosts[verdict])), cipher)
        )
    rows = [
        [capitalised(test), listed(ciphers, 6), _RESULTS.get(verdict, verdict) + where]
        for (test, verdict, where), ciphers in group_pairs(lines).items()
    ]
    if rows:
        caption = "Each test of the ciphertext, with how much of it ran, and its verdict."
        caption += "".join(
            f" {note}" for term, note in _TERMS.items() if any(term in r[0] for r in rows)
        )
        yield Table(
            "randomness", caption, ["Test", "Ciphers", "Result"], rows, "lll", place="paper"
        )
