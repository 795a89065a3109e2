"""What a battery's command was given, where that was a file or stream and not a cipher."""

from aeslab_report.dataset import Dataset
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
