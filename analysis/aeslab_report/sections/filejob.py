"""How much of AES-NI's gain is left once a script's other work is timed with the cipher."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Method
from aeslab_report.dataset import Dataset, where
from aeslab_report.dataset.repeats import best_of_visits, geometric_means, paired_ratios
from aeslab_report.phrasing import byte_size, listed
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.printing import (
    cell,
    emulation_cautions,
    host_table,
    how_averaged,
    ratio_range,
    repeat_counts,
)

REGIONS = {
    "cipher": "the cipher alone",
    "file": "with reading and writing",
    "json": "with base64 and JSON too",
}
_JOB = ["host", "mode", "region"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    repeats = study.observations("filejob_repeats")
    if repeats.empty:
        return {}
    speeds = repeats["bytes"] / repeats["seconds"] / 1e6
    repeats = repeats.assign(mb_per_s=speeds, emulated=study.emulated(repeats))
    keys = ["host", "subject", "mode", "region", "use_aesni", "bytes", "emulated"]
    repeats = best_of_visits(repeats, keys, "mb_per_s")
    on, off = (where(repeats, use_aesni=flag, emulated=False) for flag in (1, 0))
    tables = {"filejob": geometric_means(repeats, keys, "mb_per_s", "seconds")}
    if not on.empty and not off.empty:
        keys = ["host", "subject", "mode", "region", "bytes"]
        tables["filejob_ratio"] = paired_ratios(on, off, _JOB, keys, "mb_per_s")
    return tables


def compose(study: Dataset) -> Iterator[Block]:
    table = study["filejob"]
    ratios = study.rows("filejob_ratio")
    yield Method(
        f"PyCryptodome encrypts a file of {listed(map(byte_size, table['bytes']))} with AES-128,"
        " with use_aesni on and off. The wall clock runs around the call to encrypt; around a job"
        " that also reads the file, pads it (for CBC) and writes the result, through the page"
        " cache; and around one that encodes the result as base64 in JSON. Repeats are interleaved"
        f" in seeded order, {repeat_counts(table)} for each row. {how_averaged(study, 'filejob')}"
    )
    yield from emulation_cautions(table)
    cells = []
    for (host, mode, region), own in table.groupby(_JOB, sort=False):
        speeds = [cell(where(own, use_aesni=flag), "mb_per_s") for flag in (1, 0)]
        ratio = cell(where(ratios, host=host, mode=mode, region=region), "ratio", "×")
        cells.append([str(host), str(mode).upper(), REGIONS[str(region)], *speeds, ratio])
    header = ["Mode", "Timed", "AES-NI on, MB/s", "AES-NI off, MB/s", "Ratio"]
    yield host_table(study, "filejob", _caption(ratios), header, cells, "llrrr")


def _caption(ratios: pd.DataFrame) -> str:
    cipher, job = (where(ratios, region=region) for region in ("cipher", "json"))
    if cipher.empty or job.empty:
        return "PyCryptodome's speed, with 95% intervals. No ratio can be given."
    return (
        f"AES-NI gives {ratio_range(cipher)} the speed around the cipher alone, and"
        f" {ratio_range(job)} around the whole job (95% intervals)."
    )


SECTION = Section(
    GAIN,
    "A file job in PyCryptodome",
    "filejob",
    analyse,
    compose,
    measures="a whole file job in Python",
    method="The file job of the PyCryptodome study 2020 is timed both around the cipher alone"
    " and around all of the script’s work.",
)
