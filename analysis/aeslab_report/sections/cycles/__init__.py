"""The experiments of Akdemir et al. 2010 and Drucker et al. 2018."""

from collections.abc import Iterator

from aeslab_report.content import Block, Figure, Finding, Method, Table
from aeslab_report.repeats import emulation_cautions, titled, where
from aeslab_report.sections.base import Section
from aeslab_report.sections.cycles import figures, listings
from aeslab_report.sections.cycles.tables import analyse
from aeslab_report.sections.speed import method
from aeslab_report.study import Study


def compose(study: Study) -> Iterator[Block]:
    table = study["cycles"]
    yield Method(
        f"{method(table)} The bound follows from the measured latency and throughput of the AES"
        " and carry-less multiply instructions, and leaves out all other work. Threads are pinned"
        " by the topology that the host shows; a virtual machine may hide its hyper-threads."
    )
    yield from emulation_cautions(table)
    real = table[table["cycles_per_byte"].notna()]
    by_mode: list[Table | Figure] = [
        *figures.modes(study, real),
        *listings.modes(study, where(real, experiment="modes")),
        *listings.instruction_rates(study),
        *listings.instructions(study),
    ]
    yield from titled("Modes and vector widths", by_mode)
    yield from titled("Key sizes and cores", listings.cores(study, where(real, experiment="cores")))
    details: list[Table | Figure] = [
        *figures.curves(study, real),
        *listings.variations(study, real),
    ]
    yield from titled("Short messages, streams, alignment and key schedule", details)


def findings(study: Study) -> list[Finding]:
    """Page one's speed findings come from the speed section."""
    return []


SECTION = Section("Speed", "Cycles per byte", ("cycles",), "cycles", analyse, compose, findings)
