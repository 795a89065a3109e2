"""What others have found with fewer rounds, beside the reach of these tests."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aeslab_report.content import Block, Table
from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.names import cipher_of
from aeslab_report.phrasing import p_value
from aeslab_report.sections.margin.sweep import Sweep
from aeslab_report.sections.printing import host_table


class Published(NamedTuple):
    cipher: str
    full_rounds: int
    reach: str


# Klinec et al., SECRYPT 2022, from the authors' table of results (ftable-block.txt in their
# repository SecurityMarginsPaper): the last round rejected for any input, at 10 MB to 1 GB.
KLINEC = {
    "aes": Published("AES", 10, "3"),
    "speck": Published("Speck", 32, "9 (plaintext varied) to 10 (key varied)"),
}


def published_for(sweep: Sweep) -> Published | None:
    """AES's rounds are alike for every key size. Speck goes by its name and its rounds."""
    if not sweep.is_own:
        return KLINEC["aes"]
    speck = KLINEC["speck"]
    is_speck = (
        cipher_of(sweep.cipher).startswith("speck") and sweep.full_rounds == speck.full_rounds
    )
    return speck if is_speck else None


def compose(study: Dataset, sweeps: Sequence[Sweep]) -> Iterator[Block]:
    rows = [
        [
            s.host,
            s.name,
            s.reach_of("Dieharder", "NIST"),
            s.reach_of("Avalanche"),
            f"{p.cipher} with {p.full_rounds} rounds: {p.reach}",
        ]
        for s in sweeps
        if (p := published_for(s))
    ]
    if rows:
        caption = (
            "The last round told from random, here and by Klinec et al. 2022. They ran"
            " NIST, Dieharder, TestU01 and BoolTest on up to 1 GB for each input: far more data."
        )
        header = ["Cipher", "Both batteries", "Avalanche", "Klinec et al."]
        yield host_table(study, "margin-published", caption, header, rows, "lrrl")
    if diagonals := records(study.rows("margin_reference")):
        yield _diagonal_table(study, diagonals)


def _diagonal_table(study: Dataset, diagonals: list[Record]) -> Table:
    rows = [
        [
            *(row["host"], row["subject"].upper(), str(row["rounds"])),
            *(f"{row['agreeing_pairs']:,}", f"{row['expected_pairs']:.0f}"),
            *(p_value(row["p_value"]), "yes" if row["detected"] else "no"),
        ]
        for row in diagonals
    ]
    caption = (
        f"A property that is known from cryptanalysis. Among {diagonals[0]['blocks']:,} blocks that"
        " vary one diagonal, four rounds of AES give no two ciphertexts that agree on an"
        " anti-diagonal. Five rounds are the control."
    )
    header = ["Cipher", "Rounds", "Pairs that agree", "By chance", "p", "Told from random"]
    return host_table(study, "margin-reference", caption, header, rows, "lrrrrl")
