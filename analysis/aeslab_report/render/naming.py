"""What a report calls each subject."""

import difflib
from collections.abc import Mapping

from aeslab_report.grouping import group_pairs
from aeslab_report.names import implementation_of
from aeslab_report.plain import brand, cipher_title, plain_name
from aeslab_report.render.labels import Labels
from aeslab_report.study import Study


class NamingError(Exception):
    """The message is one line."""


def labels_for(study: Study, names: Mapping[str, str]) -> Labels:
    """A key of `names` is a subject, or @IMPLEMENTATION for all of that one's."""
    hosts = {
        subject: host
        for host in reversed(study.hosts.values())
        for subject in host.run.manifest.subjects
    }
    first = next(iter(study.hosts.values()))
    subjects = [name for name in study.subject_names if "@" in name]
    plain = {name: plain_name(hosts.get(name, first), name) for name in subjects}
    whole = (name for name in subjects if "/" not in name)
    by_implementation = group_pairs((f"@{implementation_of(name)}", name) for name in whole)
    chosen: dict[str, str] = {}
    for key, text in sorted(names.items(), key=lambda item: not item[0].startswith("@")):
        if key not in plain and key not in by_implementation:
            known = [*plain, *by_implementation]
            nearest = difflib.get_close_matches(key, known, n=3) or known[:6]
            hint = f"; did you mean {' or '.join(nearest)}?" if nearest else ""
            raise NamingError(f"these runs have no subject {key[:80]!r}{hint}")
        own = by_implementation.get(key, [key])
        for subject in own:
            is_whole = key == subject or (key == "@custom" and len(own) == 1)
            chosen[subject] = text if is_whole else f"{cipher_title(subject)} in {text}"
            for host in study.hosts.values() if key not in (subject, "@custom") else ():
                chosen |= (
                    dict.fromkeys((host.library(subject), brand(host, subject)), text)
                    if host.subject(subject)
                    else {}
                )
    for subject in subjects:
        whole_cipher, slash, _ = subject.partition("/")
        if slash and whole_cipher in chosen:
            cut = cipher_title(subject).removeprefix(cipher_title(whole_cipher))
            chosen.setdefault(subject, chosen[whole_cipher] + cut)
    for key, text in names.items():
        # A subject may go by its own library's name.
        rivals = (name for name in hosts if implementation_of(name) != implementation_of(key))
        taken = {brand(hosts[name], name) for name in rivals} | {*plain.values()} - {plain.get(key)}
        if text in taken - chosen.keys() or [*names.values()].count(text) > 1:
            raise NamingError(f"two subjects would be called {text!r}")
    return Labels(study.hosts, chosen, plain)
