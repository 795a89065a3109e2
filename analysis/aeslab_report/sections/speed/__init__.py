"""Speed by size, direction and threads, beside `openssl speed` and across hosts."""

from collections.abc import Iterator

from aeslab_report.content import Block, Method
from aeslab_report.dataset import Dataset
from aeslab_report.phrasing import listed
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.printing import (
    emulation_cautions,
    how_averaged,
    repeat_counts,
    sharing_cautions,
    subsection,
    unlike_call_cautions,
)
from aeslab_report.sections.speed import tables
from aeslab_report.sections.speed.analysis import analyse
from aeslab_report.sections.speed.figures import figures
from aeslab_report.sections.speed.sentences import answer, findings

_CYCLE_SOURCES = {
    "pmu": "the CPU's cycle counter",
    "calibrated": "a clock calibrated around each sample by a chain of dependent instructions",
}


def compose(study: Dataset) -> Iterator[Block]:
    speed = study["speed"]
    yield Method(method(study, "speed"))
    yield from emulation_cautions(speed)
    yield from sharing_cautions(study, "speed")
    yield from unlike_call_cautions(study, speed)
    yield from figures(study)
    yield from tables.headline(study)
    yield from tables.conditions(study)
    yield from subsection(study, "Hosts side by side", (tables.hosts, study.rows("speed_hosts")))
    yield from subsection(study, "More threads", (tables.scaling, study.rows("speed_scaling")))
    printed = study.rows("speed_openssl")
    yield from subsection(study, "The openssl speed program", (tables.program, printed))
    yield from tables.every_size(study)


def method(study: Dataset, suite: str) -> str:
    """For any suite of timed loops."""
    table = study[suite]
    sources = [text for name, text in _CYCLE_SOURCES.items() if name in set(table["cycle_source"])]
    text = (
        "Each repeat is a fresh, pinned, warmed-up process that works on a buffer in memory; the"
        " median of its uninterrupted samples of 1 to 5 ms stands for it. Repeats are"
        f" interleaved in seeded order, {repeat_counts(table)} for each point."
        f" {how_averaged(study, suite)}"
    )
    return f"{text} Core cycles come from {listed(sources)}." if sources else text


SECTION = Section(
    GAIN,
    "Speed by message size",
    "speed",
    analyse,
    compose,
    findings,
    "speed",
    answer=answer,
    measures="speed by message size",
    method="Speed is timed on messages in memory, in short runs that take turns, so that a"
    " disturbance falls on all code alike. To see what the AES instructions buy, the same"
    " library is timed with them and without.",
)
