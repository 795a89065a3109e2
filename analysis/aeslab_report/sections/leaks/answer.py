"""What leaks, by library and over all hosts, for the paper."""

import re
from collections.abc import Iterator, Sequence

from aeslab_report.content import Answer
from aeslab_report.dataset import Dataset
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import joined, listed
from aeslab_report.plain import brand, cipher_title, is_shipped, on_hosts, tested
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


def _names(study: Dataset, evidence: Sequence[Evidence]) -> Names:
    """A library is narrowed to the ciphers and hosts that an outcome holds for."""
    studied = group_pairs(((brand(h, name), h.name), name) for h, name in tested(study))
    builds = group_pairs(((brand(study.hosts[e.host], e.subject), e.host), e) for e in evidence)
    places = group_pairs(
        ((outcome, library, ciphers), host)
        for (library, host), own in builds.items()
        for outcome, ciphers in _outcomes(study.hosts[host], own, studied[library, host])
    )
    named = []
    for (outcome, library, ciphers), hosts in places.items():
        name = library
        if ciphers:
            name = f"{ciphers} of {name}" if name.endswith(")") else f"{name}’s {ciphers}"
        if set(hosts) != {host for other, host in studied if other == library}:
            name += f" ({on_hosts(study, hosts).strip()})"
        named.append((outcome, name))
    # At the end of a list, a bracket would seem to hold for all of it.
    return group_pairs(sorted(named, key=lambda each: " (on " not in each[1]))


def _outcomes(
    host: Host, own: Sequence[Evidence], studied: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """One build's, each with its ciphers, unless it holds for all that were studied."""
    by_outcome = group_pairs((_outcome(each), each.subject) for each in own)

    def primitive(subject: str) -> str:
        return re.sub("^(AES|ChaCha20)-.*", r"\1", host.family(subject))

    # Beside a leak, and for single modes, what is clear is for the table to say.
    if not (faults := [each for each in by_outcome if each not in _CLEAR]):
        outcome = min(by_outcome, key=_CLEAR.index)
        clear = list(map(primitive, by_outcome[outcome]))
        yield outcome, listed(clear, _MAX_NAMED) * (set(clear) != set(map(primitive, studied)))
    for outcome in faults:
        others = set(studied) - set(by_outcome[outcome])
        for name_of in (primitive, host.family, cipher_title):
            names = list(map(name_of, by_outcome[outcome]))
            if set(names).isdisjoint(map(name_of, others)):
                break
        yield outcome, listed(names, _MAX_NAMED) * bool(others)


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
