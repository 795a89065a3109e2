"""What leaks, by library and over all hosts, for the paper."""

from collections.abc import Iterator, Sequence

from aeslab_report.content import Answer
from aeslab_report.dataset import Dataset
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import brand, is_shipped, on_hosts
from aeslab_report.sections.leaks.evidence import KEY_SETUP, MESSAGES, Evidence, gather

# Worst first.
_SENTENCES = {
    "messages": "We found a leak with every message in {}.",
    "key": "In {} we found a leak when a key is set, and no other.",
    "key-at-least": "In {} we found a leak when a key is set, and there may be more.",
    "suspected": "We suspect a leak in {}.",
    "open": "The tests could not decide on {}.",
    "traced": "We found no leak in {}.",
    "timed": "Timing alone, which misses many leaks, found none in {}.",
}
_CLEAR = ("traced", "timed")
_MAX_NAMED = 10
_DEFINITION = (
    "Code leaks if its timing or its use of memory depends on the key or the message, which may"
    " reveal them to another program."
)
_MEANING = (
    "A leak with every message gives an attacker on the same machine many observations, so it rules"
    " a library out; one in key set-up happens once for each key. Neither means that a key was"
    " recovered."
)


def _outcome(both: Evidence) -> str:
    key, messages = both.of(KEY_SETUP).verdict, both.of(MESSAGES).verdict
    if messages == "leak":
        return "messages"
    if key == "leak":
        return "key" if messages == "no-evidence" else "key-at-least"
    if "suspected" in (key, messages):
        return "suspected"
    if "inconclusive" in (key, messages):
        return "open"
    return "traced" if both.trace == "no-evidence" else "timed"


def _names(study: Dataset, tested: Sequence[Evidence]) -> dict[str, list[str]]:
    """By outcome. A library is narrowed to its ciphers or hosts only where they differ."""
    named: list[tuple[str, str]] = []
    by_library = group_pairs((brand(study.hosts[e.host], e.subject), e) for e in tested)
    for library, own in by_library.items():
        by_outcome = group_pairs((_outcome(each), each) for each in own)
        if set(by_outcome) == set(_CLEAR):
            del by_outcome["timed"]
        for outcome, alike in by_outcome.items():
            # That some of its ciphers are clear is for the table to say.
            if outcome in _CLEAR and len(by_outcome) > 1 and _hosts(alike) <= _hosts_in_doubt(own):
                continue
            hosts = _hosts(alike) - (_hosts_in_doubt(own) if outcome in _CLEAR else set())
            others = [each for each in own if each.host in hosts and each not in alike]
            limits = (
                [f"{_ciphers(study, alike, others)} only"]
                if others and outcome not in _CLEAR
                else []
            )
            limits += [on_hosts(study, hosts).strip()] if hosts != _hosts(own) else []
            named.append((outcome, f"{library} ({', '.join(limits)})" if limits else library))
    return group_pairs(named)


def _hosts(tested: Sequence[Evidence]) -> set[str]:
    return {each.host for each in tested}


def _hosts_in_doubt(tested: Sequence[Evidence]) -> set[str]:
    return {each.host for each in tested if _outcome(each) not in _CLEAR}


def _ciphers(study: Dataset, alike: Sequence[Evidence], others: Sequence[Evidence]) -> str:
    own, rest = ([study.hosts[e.host].family(e.subject) for e in part] for part in (alike, others))
    if not any(name.startswith("AES-") for name in rest):
        own = ["AES" if name.startswith("AES-") else name for name in own]
    return listed(own, _MAX_NAMED)


def _sentences(names: dict[str, list[str]]) -> Iterator[str]:
    for outcome, sentence in _SENTENCES.items():
        if outcome in names:
            yield sentence.format(listed(names[outcome], _MAX_NAMED))


def answer(study: Dataset) -> Answer:
    by_use = group_pairs((is_shipped(study.hosts[e.host], e.subject), e) for e in gather(study))
    shipped, compared = (_names(study, by_use.get(each, [])) for each in (True, False))
    found = joined(_sentences(shipped))
    others = joined(_sentences(compared))
    has_leaks = any(kind in (*shipped, *compared) for kind in ("messages", "key", "key-at-least"))
    opening = [joined([found or others, _MEANING * has_leaks])]
    if found and others:
        opening.append(f"Some code is there only for comparison. {others}")
    # Where no library's AES was tested, ours is all that speaks for AES.
    has_aes = any(each.subject.startswith("aes-") for each in by_use.get(True, ()))
    brief = (
        shipped
        if has_aes
        else {k: shipped.get(k, []) + compared.get(k, []) for k in shipped | compared}
    )
    return Answer(opening, joined([_DEFINITION, *_sentences(brief)]), joined(_advice(brief)))


def _advice(names: dict[str, list[str]]) -> Iterator[str]:
    if leaking := listed(names.get("messages", ()), _MAX_NAMED):
        yield f"Avoid {leaking}, as built here, since secrets leak with every message."
    if keyed := listed([*names.get("key", ()), *names.get("key-at-least", ())], _MAX_NAMED):
        yield f"If keys change often, avoid {keyed}, where setting a key leaks."
    if unsure := listed([*names.get("suspected", ()), *names.get("open", ())], _MAX_NAMED):
        yield f"Whether secrets leak in {unsure} remains open."
    if set(names) <= set(_CLEAR):
        yield "No leak was found in the code that was tested, which is no proof that it has none."
