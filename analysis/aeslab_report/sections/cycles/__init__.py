"""The experiments of Akdemir et al. 2010 and Drucker et al. 2018."""

from collections.abc import Iterator

from aeslab_report.content import Block, Method
from aeslab_report.dataset import Dataset, where
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.cycles import figures, tables
from aeslab_report.sections.cycles.analysis import analyse
from aeslab_report.sections.printing import emulation_cautions, sharing_cautions, subsection
from aeslab_report.sections.speed import method


def compose(study: Dataset) -> Iterator[Block]:
    table = study["cycles"]
    yield Method(
        f"{method(study, 'cycles')} The bound follows from the measured latency and throughput"
        " of the AES and carry-less multiply instructions, and leaves out all other work. Threads"
        " are pinned by the topology that the host shows; a virtual machine may hide its"
        " hyper-threads."
    )
    yield from emulation_cautions(table)
    yield from sharing_cautions(study, "cycles")
    real = table[table["cycles_per_byte"].notna()]
    modes, cores = where(real, experiment="modes"), where(real, experiment="cores")
    yield from subsection(
        study,
        "Modes and vector widths",
        (figures.modes, modes),
        (tables.modes, modes),
        (tables.instruction_rates, study.rows("cycles_instruction_rates")),
        (tables.instructions, study.rows("cycles_instructions")),
    )
    yield from subsection(study, "Key sizes and cores", (tables.cores, cores))
    yield from subsection(
        study,
        "Short messages, streams, alignment and key schedule",
        (figures.curves, real[real["experiment"].isin(["small", "streams"])]),
        (tables.misalignment, where(real, experiment="misalign")),
        (tables.key_schedule, where(real, experiment="schedule")),
    )


SECTION = Section(
    GAIN,
    "Cycles per byte",
    "cycles",
    analyse,
    compose,
    measures="clock cycles for each mode",
    method="Costs in clock cycles repeat the experiments of Akdemir et al. 2010 and Drucker et"
    " al. 2018.",
)
