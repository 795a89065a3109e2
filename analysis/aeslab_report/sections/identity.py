"""Do all implementations of a cipher, on all hosts, give the same ciphertext?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aeslab_report.content import Block, Finding, Method, Table
from aeslab_report.dataset import Dataset, Record, by_host, records, where
from aeslab_report.facts import Exclusion
from aeslab_report.names import cipher_of, implementation_of, without_implementation
from aeslab_report.phrasing import byte_size, listed
from aeslab_report.sections.base import RANDOM, Section


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    hashes = study.observations("identity_hashes")
    if hashes.empty:
        return {}
    everywhere = pd.concat([hashes, study.observations("identity_counterparts")], ignore_index=True)
    digests = everywhere.groupby(["cipher", "bytes"])["sha256"]
    verdict = np.select(
        [digests.transform("nunique") > 1, digests.transform("size") > 1],
        ["differs", "identical"],
        "nothing to compare",
    )
    return {"identity": hashes.assign(verdict=verdict[: len(hashes)])}


def compose(study: Dataset) -> Iterator[Block]:
    table = study["identity"]
    yield Method(
        "Each subject passes its self-test and then encrypts the same input under the same"
        " key and IV. Equal SHA-256 digests show that the subjects compute one function, so a"
        " test of the ciphertext is run once for each cipher and holds for all of them."
        + _where_statistics_ran(study)
    )
    rows = []
    for _, same in table.groupby(["cipher", "bytes", "sha256"], sort=False):
        first = same.iloc[0]
        names = listed(map(_implementation, same["subject"]), limit=8)
        hosts = [listed(same["host"], limit=3)] if len(study.hosts) > 1 else []
        size = byte_size(first["bytes"])
        rows.append([first["cipher"], names, *hosts, size, first["sha256"][:16], first["verdict"]])
    hosts = ["Hosts"] if len(study.hosts) > 1 else []
    header = ["Cipher", "Implementations", *hosts, "Length", "SHA-256 begins", "Result"]
    yield Table("identity", _summary(table), header, rows, "l" * (2 + len(hosts)) + "rll")


def _implementation(subject: str) -> str:
    """All of a user's are `custom`, so those go by their own names."""
    return cipher_of(subject) if "@custom" in subject else implementation_of(subject)


def _where_statistics_ran(study: Dataset) -> str:
    if (counterparts := study.observations("identity_counterparts")).empty:
        return ""
    return (
        " Those tests ran on the computer that drove the hosts, whose own digests, from"
        f" {listed(counterparts['subject'], limit=4)}, are compared too. A cipher that it lacks,"
        " or computes otherwise, was streamed from the host."
    )


def findings(study: Dataset) -> Iterator[Finding]:
    """The other sections assume agreement, so it is reported only for a user's port and model."""
    for host, rows in by_host(study["identity"]):
        own = rows[[study.hosts[host].is_own_cipher(name) for name in rows["subject"]]]
        twins = own[own["cipher"].duplicated(keep=False)]
        if set(twins["verdict"]) == {"identical"}:
            names, size = listed(map(cipher_of, twins["subject"])), byte_size(twins["bytes"].min())
            sentence = f"{names} give the same ciphertext, over {size} or more."
            yield Finding(host, "randomness", "Same ciphertext", "good", "identical", sentence)
    for host, rows in by_host(study.rows("identity", verdict="differs")):
        wrong = tuple(Exclusion(row["subject"], _reason(rows, row)) for row in records(rows))
        sentence = _summary(rows)
        yield Finding(host, "randomness", "Same ciphertext", "bad", "differs", sentence, wrong)


def _reason(rows: pd.DataFrame, row: Record) -> str:
    """Which of a user's implementations is the wrong one cannot be told."""
    twins = listed(map(without_implementation, where(rows, cipher=row["cipher"])["subject"]))
    is_own = "@custom" in row["cipher"] and " and " in twins
    return f"has implementations that disagree: {twins}" if is_own else "gives different ciphertext"


def _summary(table: pd.DataFrame) -> str:
    if differing := listed(table.loc[table["verdict"] == "differs", "cipher"]):
        return (
            f"Implementations of {differing} give different ciphertext, so at least one is wrong"
            " and a test of one says nothing about the others."
        )
    if agreeing := listed(table.loc[table["verdict"] == "identical", "cipher"]):
        return f"All implementations of {agreeing} give the same ciphertext."
    return "Each cipher has one implementation here, so there is nothing to compare."


SECTION = Section(
    RANDOM,
    "Same ciphertext",
    "identity",
    analyse,
    compose,
    findings,
    measures="the agreement of implementations",
    method="Implementations of one cipher must give the same ciphertext, so that a test of one"
    " holds for all.",
)
