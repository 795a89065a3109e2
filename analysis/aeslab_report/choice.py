"""Which implementation to use on each host."""

from aeslab_report.content import Finding
from aeslab_report.study import Study


def choices(study: Study) -> list[Finding]:
    return []
