"""Subjects and hosts in words that need no manual."""

import re
from collections.abc import Iterable
from functools import partial

from aeslab_report.dataset import Dataset
from aeslab_report.dataset.hosts import Host
from aeslab_report.names import cipher_of, implementation_of
from aeslab_report.phrasing import capitalised, counted, listed
from aeslab_report.stats.intervals import Interval

_BACK_ENDS = {
    "table": "lookup tables",
    "aesni": "x86 AES instructions",
    "vaes256": "256-bit AES instructions",
    "vaes512": "512-bit AES instructions",
    "armv8": "ARM AES instructions",
}
_MASKED = {"table": "lookup tables", "simd": "vector code"}
_TABLES_OF_SUBJECTS = ("packets", "speed", "energy", "leaks", "identity", "avalanche", "structure")
_VERSION = re.compile(r" v?\d[^\s)]*")


def cipher_title(subject: str) -> str:
    """Such as "AES-256-GCM". A user's cipher keeps its name."""
    cipher = cipher_of(subject)
    if "@custom" not in subject:
        cipher = cipher.upper().replace("CHACHA", "ChaCha").replace("POLY1305", "Poly1305")
    rounds = subject.partition("/rounds=")[2]
    return f"{cipher} cut to {counted(int(rounds), 'round')}" if rounds.isdecimal() else cipher


def brand(host: Host, subject: str) -> str:
    """Whose code it is, without a version: "Nettle", or "OpenSSL (lookup tables)"."""
    subject = subject.partition("/")[0]
    implementation, described = implementation_of(subject), host.subject(subject)
    if implementation == "custom":
        return subject
    if host.is_ours(subject):
        return f"aeslab ({_BACK_ENDS.get(implementation, implementation)})"
    if host.driver(subject):
        return "the Linux kernel"
    if not described.get("version"):
        return implementation
    if described.get("mask"):
        return f"OpenSSL ({_MASKED.get(host.role(subject), implementation)})"
    return _VERSION.sub("", host.library(subject), count=1)


def is_shipped(host: Host, subject: str) -> bool:
    """As opposed to code that is there only to compare: ours, or a library under a mask."""
    return not host.is_ours(subject) and not host.subject(subject.partition("/")[0]).get("mask")


def plain_name(host: Host, subject: str) -> str:
    """Such as "AES-256-GCM in Nettle"."""
    if "@custom" in subject:
        return cipher_title(subject)
    return f"{cipher_title(subject)} in {brand(host, subject)}"


def tested(study: Dataset) -> list[tuple[Host, str]]:
    """The implementations that have results, with their hosts."""
    pairs = dict.fromkeys(
        pair
        for table in map(study.rows, _TABLES_OF_SUBJECTS)
        for pair in zip(table.get("host", ()), table.get("subject", ()), strict=True)
    )
    return [(study.hosts[host], subject) for host, subject in pairs]


def if_unclear(ratios: Iterable[Interval]) -> str:
    """A clause for ratios that are quoted without their intervals."""
    is_clear = all(each.low > 1 or each.high < 1 for each in ratios)
    return "" if is_clear else ", though the timings are too uncertain to show a difference"


def on_hosts(study: Dataset, names: Iterable[str], timed: bool = False) -> str:
    """Such as " on a and b"; nothing where there is no choice of host.

    What is `timed` can only be about the real hosts.
    """
    hosts = set(names) - {""}
    among = [name for name, host in study.hosts.items() if not (timed and host.emulated)]
    if len(among) < 2 or not hosts:
        return ""
    every = " on every host" if len(among) == len(study.hosts) else " on every real host"
    if hosts == set(among):
        return every
    if len(hosts) > 3 and len(others := [name for name in among if name not in hosts]) < 3:
        return f"{every} but {listed(others)}"
    return f" on {listed((name for name in study.hosts if name in hosts), limit=3)}"


def with_hosts(study: Dataset, sentence: str, names: Iterable[str], among: set[str]) -> str:
    """Ends a sentence with its hosts, unless it holds for all that it could."""
    hosts = set(names)
    where = on_hosts(study, hosts) if hosts < among else ""
    return f"{sentence.rstrip('.')}{f' ({where.strip()})' if where else ''}."


def placed(study: Dataset, names: Iterable[str], clause: str, timed: bool = False) -> str:
    """A sentence that starts with its hosts. `clause` must start with a word of ours."""
    where = on_hosts(study, names, timed)
    return capitalised(f"{where.strip()}, {clause}." if where else f"{clause}.")


def placed_on_real(study: Dataset, names: Iterable[str], clause: str) -> str:
    """For speed or energy. What holds for all real hosts names none."""
    hosts = set(names)
    is_general = hosts >= {name for name, host in study.hosts.items() if not host.emulated}
    return placed(study, () if is_general else hosts, clause, timed=True)


on_real_hosts = partial(on_hosts, timed=True)
