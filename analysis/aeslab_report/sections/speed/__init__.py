"""Speed by size, direction and threads, beside `openssl speed` and across hosts."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from aeslab_report.content import Block, Heading, Method
from aeslab_report.phrasing import listed
from aeslab_report.repeats import emulation_cautions
from aeslab_report.sections.base import Section
from aeslab_report.sections.speed import listings
from aeslab_report.sections.speed.figures import figures
from aeslab_report.sections.speed.summary import findings
from aeslab_report.sections.speed.tables import analyse
from aeslab_report.study import Study

MOST_ROWS_IN_TEXT = 24
_CYCLE_SOURCES = {
    "pmu": "the CPU's cycle counter",
    "calibrated": "a clock calibrated around each sample by a chain of dependent instructions",
}


def compose(study: Study) -> Iterator[Block]:
    speed = study["speed"]
    yield Method(method(speed))
    yield from emulation_cautions(speed)
    yield from figures(study)
    for title, tables in (
        ("", listings.headline(study)),
        ("Hosts side by side", listings.between_hosts(study)),
        ("More threads", listings.scaling(study)),
        ("The openssl speed program", listings.program(study)),
        ("", listings.conditions(study)),
        ("", listings.every_size(study)),
    ):
        placed = [
            replace(table, appendix=table.appendix or len(table.rows) > MOST_ROWS_IN_TEXT)
            for table in tables
        ]
        if title and not all(table.appendix for table in placed):
            yield Heading(title)
        yield from placed


def method(table: pd.DataFrame) -> str:
    """For any table of timed loops."""
    counts = " to ".join(map(str, sorted({table["repeats"].min(), table["repeats"].max()})))
    sources = [text for name, text in _CYCLE_SOURCES.items() if name in set(table["cycle_source"])]
    return (
        "Each repeat is a fresh, pinned, warmed-up process that works on a buffer in memory; the"
        " median of its uninterrupted samples of 1 to 5 ms stands for it. Repeats are interleaved in"
        f" seeded order, {counts} for each point. A figure is their geometric mean, with a 95%"
        " Student interval; a ratio of two subjects is taken within each round."
    ) + f" Core cycles come from {listed(sources)}." * bool(sources)


SECTION = Section("Speed", "Speed by message size", ("speed",), "speed", analyse, compose, findings)
