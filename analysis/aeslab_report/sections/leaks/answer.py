"""What leaks, by library and over all hosts, for the paper."""

from collections.abc import Iterator, Sequence

from aeslab_report.content import Answer
from aeslab_report.dataset import Dataset
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import brand, is_shipped, on_hosts
from aeslab_report.sections.leaks.evidence import KEY_SETUP, MESSAGES, Evidence, gather

# By outcome.
Names = dict[str, list[str]]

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
_LEAKING = ("messages", "key", "key-at-least")
_CLEAR = ("traced", "timed")
_MAX_NAMED = 10
_DEFINITION = (
    "A leak is timing or use of memory that depends on the key or the message, and so may reveal"
    " them to another program."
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


def _names(study: Dataset, tested: Sequence[Evidence]) -> Names:
    """A library is narrowed to its ciphers or hosts only where they differ."""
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
            name = library
            if others and outcome not in _CLEAR:
                ciphers = _ciphers(study, alike, others)
                name = f"{ciphers} of {name}" if name.endswith(")") else f"{name}’s {ciphers}"
            where = f" ({on_hosts(study, hosts).strip()})" if hosts != _hosts(own) else ""
            named.append((outcome, name + where))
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


def _sentences(names: Names) -> Iterator[str]:
    for outcome, sentence in _SENTENCES.items():
        if outcome in names:
            yield sentence.format(listed(names[outcome], _MAX_NAMED))


def answer(study: Dataset) -> Answer:
    by_use = group_pairs((is_shipped(study.hosts[e.host], e.subject), e) for e in gather(study))
    shipped, compared = (_names(study, by_use.get(each, [])) for each in (True, False))
    found = joined(_sentences(shipped))
    others = joined(_sentences(compared))
    has_leaks = any(kind in (*shipped, *compared) for kind in _LEAKING)
    opening = [joined([found or others, _MEANING * has_leaks])]
    if found and others:
        opening.append(f"Some code is there only for comparison. {others}")
    # Where no library's AES was tested, ours is all that speaks for AES.
    if any(each.subject.startswith("aes-") for each in by_use.get(True, ())):
        compared = {}
    both = {kind: shipped.get(kind, []) + compared.get(kind, []) for kind in shipped | compared}
    conclusion = joined(_conclusions(shipped, compared, both))
    return Answer(opening, joined([_DEFINITION, *_sentences(both)]), conclusion)


def _conclusions(shipped: Names, compared: Names, both: Names) -> Iterator[str]:
    def among(names: Names, outcomes: Sequence[str]) -> str:
        return listed((name for each in outcomes for name in names.get(each, ())), _MAX_NAMED)

    if leaking := among(shipped, ["messages"]):
        yield f"Avoid {leaking}, as built here, since secrets leak with every message."
    if keyed := among(shipped, ["key", "key-at-least"]):
        yield f"Setting a key leaks in {keyed}, which matters most if keys change often."
    if ours := among(compared, _LEAKING):
        yield f"Of the code that is there only for comparison, secrets leak in {ours}."
    if unsure := among(both, ["suspected", "open"]):
        yield f"Whether secrets leak in {unsure} remains open."
    if set(both) <= set(_CLEAR):
        yield "No leak was found in the code that was tested, which is no proof that it has none."
