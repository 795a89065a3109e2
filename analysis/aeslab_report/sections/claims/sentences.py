"""What came of the claims, and where our data explain a published figure. There is no score."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Answer, Finding
from aeslab_report.dataset import Dataset, by_host, records, where
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import joined, listed, roughly, times
from aeslab_report.plain import on_hosts, on_real_hosts
from aeslab_report.sections.claims.counterparts import saving_row
from aeslab_report.sections.claims.evidence import OPENSSL, Evidence, NoResultError
from aeslab_report.sections.claims.headlines import (
    BEST_SPEED_UP,
    DIFFERS,
    JUDGED,
    LOOSE,
    OTHER_HARDWARE,
    REPRODUCED,
    TIGHT,
    UNDECIDED,
    all_claims,
)
from aeslab_report.sections.claims.published import ABDALLAH, PYCRYPTODOME, select
from aeslab_report.sections.printing import interval_text, value_text
from aeslab_report.stats.intervals import interval_of

_SENTENCES = {
    REPRODUCED: "We reproduce the published results on {}.",
    DIFFERS: "Our results differ on {}.",
    UNDECIDED: "Our data are too uncertain to decide on {}.",
    OTHER_HARDWARE: "Our hardware is different, so we can neither confirm nor refute {}.",
}
_RULE = (
    "We compare like with like: where a study timed a library against itself, we time that library."
    " A claim is reproduced if our whole interval lies in the range that we accept, and undecided"
    f" if it crosses a limit. For most claims that range is {LOOSE:.0%} either side of a figure"
    f" that depends on the processor, and {TIGHT:.0%} for one that does not, but a gain must keep"
    " at least half its size. A figure that belongs to one processor is not refuted by another’s."
)
# The published speed-ups on either side of OpenSSL's limit of 512 bytes.
_SHORT, _LONG = 256, 1024
# Calling costs a little for each message, so a small rise is no step.
_LEAST_STEP = 1.3
_MAX_TOPICS = 12


def _verdicts(study: Dataset, rows: pd.DataFrame) -> Iterator[str]:
    """A topic names its hosts where others gave it another verdict."""
    topics = {claim.text: claim.topic for claim in all_claims()}
    judged = [row for row in records(rows) if row["verdict"] in JUDGED]
    judges = group_pairs((topics[row["claim"]], row["host"]) for row in judged)
    for verdict, sentence in _SENTENCES.items():
        own = group_pairs(
            (topics[r["claim"]], r["host"]) for r in judged if r["verdict"] == verdict
        )
        names = [
            topic if {*hosts} == {*judges[topic]} else f"{topic} ({on_hosts(study, hosts).strip()})"
            for topic, hosts in own.items()
        ]
        if names:
            yield sentence.format(listed(names, _MAX_TOPICS))
    if not judged:
        yield "No published claim could be tested."
    elif untested := listed((t for t in topics.values() if t not in judges), _MAX_TOPICS):
        yield f"The study has no like-for-like test of {untested}."


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study["claims"]):
        verdicts = set(rows["verdict"])
        verdict = "none differs" if verdicts & {*JUDGED} else "none judged"
        verdict = "some differ" if DIFFERS in verdicts else verdict
        sentence = joined(_verdicts(study, rows))
        yield Finding(host, "claims", "Published claims", "neutral", verdict, sentence)


def answer(study: Dataset) -> Answer:
    step, conclusion = next(_steps(study), ("", ""))
    explained = [step, joined([next(_energy(study), ""), next(_file_job(study), "")])]
    return Answer(
        [joined(_verdicts(study, study["claims"])), _RULE, *explained], conclusion=conclusion
    )


def _steps(study: Dataset) -> Iterator[tuple[str, str]]:
    """For each x86 host on which OpenSSL's tables are slower below 512 bytes."""
    work = {"baseline": OPENSSL["table"], "direction": "encrypt", "threads": 1}
    headline = next(claim.published for claim in all_claims() if claim.text == BEST_SPEED_UP)
    theirs = select(source=ABDALLAH, table="Table 6", metric="speedup", block_bytes=_LONG)[0].value
    for host, rows in by_host(study.rows("gain", **work)):
        gains = {row["size_bytes"]: interval_of(row, "ratio") for row in records(rows)}
        if study.hosts[host].architecture != "x86" or not {_SHORT, _LONG} <= set(gains):
            continue
        tables = study.rows("speed", host=host, subject=OPENSSL["table"], direction="encrypt")
        short, long = (where(tables, size_bytes=n, threads=1).iloc[0] for n in (_SHORT, _LONG))
        if not long["mb_per_s_low"] > _LEAST_STEP * short["mb_per_s_high"]:
            continue
        where_ = on_real_hosts(study, [host])
        yield (
            f"Our data on OpenSSL can explain the speed-up of {headline:g}× in {ABDALLAH}."
            f" It was measured on messages of {_SHORT} bytes, and below 512 bytes the library’s x86"
            " table code changes to a slower method with a smaller table. We see that step"
            f"{where_}: the tables encrypt {value_text(short, 'mb_per_s')} megabytes a second in"
            f" messages of {_SHORT} bytes, and {value_text(long, 'mb_per_s')} in those of"
            f" {_LONG:,}. So the speed-up falls from {times(gains[_SHORT])} to"
            f" {times(gains[_LONG])}, as theirs falls to {theirs}×. Their figures for that"
            " processor have the same step, which points to slow tables as the peak’s cause.",
            f"The published speed-up of {headline:g} times is a peak on short messages, where"
            f" the lookup tables are slow; our own peak in encryption{where_} is"
            f" {roughly(max(gains.values()))} times.",
        )


def _energy(study: Dataset) -> Iterator[str]:
    for host in study.hosts:
        try:
            row = saving_row(Evidence(study, host))
        except NoResultError:
            continue
        if row["net_saving_percent_low"] > row["watts_saving_percent_high"]:
            yield (
                f"The 90% that {ABDALLAH} report as less power is energy above idle, which falls"
                f" as the work ends sooner. We too save{on_real_hosts(study, [host])} more"
                f" of that, {interval_text(row, 'net_saving_percent', '%')}, than of total power,"
                f" {interval_text(row, 'watts_saving_percent', '%')}."
            )


def _file_job(study: Dataset) -> Iterator[str]:
    for host, rows in by_host(study.rows("filejob_ratio")):
        cipher, job = (records(where(rows, region=region)) for region in ("cipher", "json"))
        if (
            cipher
            and job
            and max(r["ratio_high"] for r in job) < min(r["ratio_low"] for r in cipher)
        ):
            alone, whole = (
                roughly(*(interval_of(r, "ratio") for r in own)) for own in (cipher, job)
            )
            where_ = on_real_hosts(study, [host])
            yield (
                f"The {PYCRYPTODOME} found a speed-up of only 1.3×, which work around the cipher"
                f" can explain: we find {alone}× for the cipher alone{where_},"
                f" and {whole}× once reading, encoding and writing the file are timed too."
            )
