"""What a test was given, where that was not the ciphertext of the repeated sentence."""

from collections.abc import Iterable

from aeslab_report.dataset import Dataset, Record
from aeslab_report.phrasing import listed


def how_read(study: Dataset, suite: str) -> str:
    """Such as "The input a.gz was read as hex, from gzip. "; empty if no run recorded it."""
    tasks = (task for host in study.hosts.values() for task in host.run.manifest.plan[:1])
    readings = [
        f"{task.params.get('subject')} was read as {source['read_as']}"
        for task in tasks
        if task.suite == suite
        and isinstance(source := task.params.get("source_fingerprint"), dict)
        and "read_as" in source
    ]
    return f"The input {listed(readings)}. " if readings else ""


def counter_note(study: Dataset, rows: Iterable[Record]) -> str:
    """Such as " The bare block of toy@custom encrypts a counter instead."."""
    names = listed(
        row["subject"]
        for row in rows
        if study.hosts[row["host"]].subject(row["subject"]).get("input") == "counter"
    )
    why = "since repeated text would repeat its output"
    return f" The bare block of {names} encrypts a counter instead, {why}." if names else ""
