"""Findings about single subjects, joined where they say the same."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from aeslab_report.content import Finding
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import listed
from aeslab_report.study import Study

_MAX_APART = 3
_MAX_NAMED = 4
_MAX_LIBRARIES = 12


def subjects_joined(study: Study, answers: Sequence[Finding]) -> Iterator[Finding]:
    """Among a few subjects, each that is not good keeps its own sentence, with the details."""
    subjects_on = Counter(each.host for each in answers if each.subject)

    def key(at: int, each: Finding) -> object:
        is_brief = each.status == "good" or subjects_on[each.host] > _MAX_APART
        return (each.host, each.brief) if each.brief and is_brief else at

    for alike in group_pairs((key(at, each), each) for at, each in enumerate(answers)).values():
        first, host = alike[0], study.hosts.get(alike[0].host)
        if len(alike) == 1 or host is None:
            yield first
            continue
        apart = (e.subject for e in answers if e.host == first.host and e.brief != first.brief)
        divided = {host.library(name) for name in apart if name}
        names = _named(host, [each.subject for each in alike], divided)
        rules_out = tuple(fault for each in alike for fault in each.rules_out)
        yield replace(first, sentence=first.brief.replace("{}", names, 1), rules_out=rules_out)


def _named(host: Host, subjects: Sequence[str], divided: Collection[str]) -> str:
    """Among many subjects, a library stands for all of its own, unless they are `divided`."""
    whole = [name for name in subjects if host.library(name) not in (*divided, name)]
    if len(whole) <= _MAX_NAMED:
        return host.named(subjects)
    libraries = (host.library(name).removesuffix(" (reference)") for name in whole)
    tested = f"the tested ciphers of {listed(libraries, _MAX_LIBRARIES)}"
    rest = host.named(name for name in subjects if name not in whole)
    return f"{rest}, and {tested}" if rest else tested
