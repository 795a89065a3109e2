"""Every library on the same three jobs, and what to ship."""

from collections.abc import Iterator

from aeslab_report.content import Block, Caution, Method
from aeslab_report.dataset import Dataset
from aeslab_report.phrasing import listed
from aeslab_report.sections.base import SHIP, Section
from aeslab_report.sections.packets import tables
from aeslab_report.sections.packets.analysis import analyse
from aeslab_report.sections.packets.figures import figures, lead_figure
from aeslab_report.sections.packets.sentences import answer, findings
from aeslab_report.sections.printing import (
    emulation_cautions,
    how_averaged,
    repeat_counts,
    sharing_cautions,
)
from aeslab_report.stats.energy import WATTS_PER_BUSY_CPU

_IN_BLOCKS = (
    "The rounds are dealt into five or more blocks, and a block's best stands for it, since other"
    " programs only ever add time. A time is the geometric mean of the blocks, with a 95% Student"
    " interval, and a ratio is taken within each block."
)


def compose(study: Dataset) -> Iterator[Block]:
    table = study["packets"]
    yield Method(
        "The key is set once. A packet, or 16 KiB of bulk data, then has a new nonce, 13 bytes of"
        " associated data and a tag; a disk sector is 4 KiB of XTS. Each subject first matched"
        " published vectors and a second implementation, where its cipher is standard, and rejected"
        " forgeries. Subjects take turns in seeded order, each in a fresh, pinned process, for"
        f" {repeat_counts(table)} rounds. {how_averaged(study, 'packets', _IN_BLOCKS)}"
        + _playoffs(study)
    )
    yield from emulation_cautions(table)
    yield from sharing_cautions(study, "packets")
    yield from _cautions(study)
    yield from tables.advice(study)
    yield from figures(study)
    yield from tables.libraries(study)
    yield from tables.energy(study)
    yield from tables.estimates(study)
    yield from tables.costs(study)


def _playoffs(study: Dataset) -> str:
    repeats = study.observations("packets_repeats")
    if "playoff" not in repeats or not repeats["playoff"].eq(1).any():
        return ""
    return " Subjects too close to rank took further rounds, which count in their ratios alone."


def _cautions(study: Dataset) -> Iterator[Caution]:
    hosts = [study.hosts[name] for name in study["packets"]["host"].unique()]
    if inside := listed(host.name for host in hosts if host.run.manifest.host.get("image")):
        yield Caution(
            f"On {inside}, these are the libraries of aeslab's container image. To time the"
            " machine's own, run with RUNTIME=native."
        )
    if len(estimated := study.rows("packets", energy_source="estimate")):
        _, low, high = WATTS_PER_BUSY_CPU
        yield Caution(
            f"Energy for a message was not measured on {listed(estimated['host'])}. It is"
            f" estimated as the time multiplied by {low:g} to {high:g} W, which ranks nothing anew."
        )
    if len(simulated := study.rows("packets", energy_source="simulated")):
        yield Caution(f"The sensor on {listed(simulated['host'])} is simulated.")


SECTION = Section(
    SHIP,
    "Libraries on packets, bulk data and disks",
    "packets",
    analyse,
    compose,
    findings,
    lead_figure=lead_figure,
    answer=answer,
    measures="the libraries’ speed",
    method="Every library does the same three jobs with a key that is already set: it encrypts"
    " and decrypts network packets, 16 KiB pieces of bulk data, and 4 KiB disk sectors."
    " Packets and bulk data need a cipher that also detects forgery, such as AES in the"
    " mode GCM (NIST SP 800-38D) or ChaCha20-Poly1305 (RFC 8439). Disks use the mode XTS"
    " (NIST SP 800-38E). A standard cipher must first match published test vectors.",
)
