"""Speed by size, direction and threads, beside `openssl speed` and across hosts."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Method
from aeslab_report.phrasing import listed
from aeslab_report.repeats import emulation_cautions, repeat_counts, titled
from aeslab_report.sections.base import Section
from aeslab_report.sections.speed import listings
from aeslab_report.sections.speed.figures import figures
from aeslab_report.sections.speed.summary import findings
from aeslab_report.sections.speed.tables import analyse
from aeslab_report.study import Study

_CYCLE_SOURCES = {
    "pmu": "the CPU's cycle counter",
    "calibrated": "a clock calibrated around each sample by a chain of dependent instructions",
}


def compose(study: Study) -> Iterator[Block]:
    speed = study["speed"]
    yield Method(method(speed))
    yield from emulation_cautions(speed)
    yield from figures(study)
    yield from listings.headline(study)
    yield from titled("Hosts side by side", listings.between_hosts(study))
    yield from titled("More threads", listings.scaling(study))
    yield from titled("The openssl speed program", listings.program(study))
    yield from listings.conditions(study)
    yield from listings.every_size(study)


def method(table: pd.DataFrame) -> str:
    """For any table of timed loops."""
    sources = [text for name, text in _CYCLE_SOURCES.items() if name in set(table["cycle_source"])]
    return (
        "Each repeat is a fresh, pinned, warmed-up process that works on a buffer in memory; the"
        " median of its uninterrupted samples of 1 to 5 ms stands for it. Repeats are"
        f" interleaved in seeded order, {repeat_counts(table)} for each point. A figure is their"
        " geometric mean, with a 95% Student interval; a ratio is taken within each round."
    ) + f" Core cycles come from {listed(sources)}." * bool(sources)


SECTION = Section("Speed", "Speed by message size", ("speed",), "speed", analyse, compose, findings)
