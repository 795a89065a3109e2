"""Does the cipher have a flaw that can be shown directly, with a witness?"""

import textwrap
from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Block, Finding, Method, Status, Table
from aeslab_report.dataset import Dataset, Record, by_host, records, where
from aeslab_report.facts import ROUND_TRIP, Exclusion, Tested
from aeslab_report.grouping import group_pairs
from aeslab_report.names import without_implementation
from aeslab_report.phrasing import counted, listed
from aeslab_report.sections.base import RANDOM, Section
from aeslab_report.sections.printing import host_table, listing_place, on_host
from aeslab_report.sections.structure.analysis import FOUND, NO_EVIDENCE, NOT_APPLICABLE, analyse
from aeslab_report.stats.structure import BIAS_LEVEL
from aeslab_runs.structure import DECRYPTION, Witness

_AS_TESTED = {FOUND: "fail", NO_EVIDENCE: "pass", NOT_APPLICABLE: "not judged"}
_MAX_WITNESSES = 6
_MAX_FLAWS_TOLD = 2
_MAX_ROWS_IN_TEXT = 16


def compose(study: Dataset) -> Iterator[Block]:
    table = study["structure"]
    yield Method(
        "These checks look for flaws directly, under random keys and inputs: an output that is an"
        " affine function of an input, key or IV bits with no effect, keys or plaintexts one or"
        " two bits apart that act alike, a complementation property, a wrong decryption, and an"
        " output bit or byte that is biased over many keys. All but the last are exact relations,"
        " which chance does not give; an ideal cipher shows either bias once in"
        f" {1 / BIAS_LEVEL:,.0f} runs. Bits and bytes count from 0, and bit 0 is the highest of the"
        " first byte. Finding nothing proves no security."
    )
    rows = [
        [row["host"], row["subject"], row["check"], row["verdict"], row["evidence"]]
        for row in records(table)
    ]
    header, is_long = ["Subject", "Check", "Verdict", "Evidence"], len(rows) > _MAX_ROWS_IN_TEXT
    if is_long:
        yield _table_by_subject(study, table)
    yield host_table(
        study, "structure", _summary(table), header, rows, "llll", listing_place(is_long)
    )
    for row in records(where(table, verdict=FOUND))[:_MAX_WITNESSES]:
        yield _witness_table(study, row)


def _table_by_subject(study: Dataset, table: pd.DataFrame) -> Table:
    rows = [
        [
            *map(str, key),
            str((own["verdict"] == NO_EVIDENCE).sum()),
            listed(where(own, verdict=FOUND)["check"], len(own)) or "nothing",
        ]
        for key, own in table.groupby(["host", "subject"], sort=False)
    ]
    header = ["Subject", "Checks with no evidence", "Found"]
    return host_table(study, "structure-subjects", _summary(table), header, rows, "lrl")


def _witness_table(study: Dataset, row: Record) -> Table:
    witness = Witness.from_text(row["witness"])
    if tally := witness.tally:
        cells = [
            ("keys", f"the first {tally.keys:,} key-sized pieces of SHAKE-256 of “{tally.seed}”"),
            ("input", f"{tally.message_bytes} bytes of zeros, and for any IV the bytes 0, 1, 2 …"),
            ("counted", f"byte {tally.position} & {tally.mask:#04x} = {tally.value:#04x}"),
            ("count", f"{tally.count:,}"),
        ]
    else:
        output = "ciphertext" if witness.mask else "decrypted"
        fields = {"key": "key", "iv": "IV", "plaintext": "plaintext", "output": output}
        cells = []
        for field, name in fields.items():
            values = [getattr(call, field) for call in witness.calls]
            is_shared = len(set(values)) == 1 and (field != "output" or len(values) == 1)
            named = [(f"{name} {number}", each) for number, each in enumerate(values, start=1)]
            cells += [(name, values[0])] if is_shared else named
        if witness.mask.strip("f"):
            cells.append(("bits concerned", witness.mask))
        cells = [(name, " ".join(textwrap.wrap(value, 16))) for name, value in cells if value]
        if witness.mask:
            cells.append(("their XOR", "all ones" if witness.xor.strip("0") else "zero"))
    caption = (
        f"A witness for {row['subject']}{on_host(study, row['host'])}: {row['evidence']}."
        " The command “aeslab replay RUN” tries it on the cipher again."
    )
    return Table(f"structure-witness-{row['check']}", caption, ["Part", "Value"], cells, "ll")


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study["structure"]):
        flaws = _flaws(rows)
        rules_out = tuple(
            Exclusion(name, f"has a structural flaw: {evidence}", whole_cipher=True)
            for name, evidence in flaws.items()
        )
        tested = tuple(
            Tested(name, "the structure checks", "fail" if name in flaws else "pass")
            for name in rows["subject"].unique()
        )
        tested += tuple(
            Tested(row["subject"], ROUND_TRIP, _AS_TESTED[row["verdict"]])
            for row in records(where(rows, check=DECRYPTION))
        )
        verdict, sentence = "flaw found" if flaws else "no flaw found", _summary(rows)
        status: Status = "bad" if flaws else "good"
        yield Finding(
            host, "structure", "Structure", status, verdict, sentence, rules_out, tested=tested
        )


def _flaws(rows: pd.DataFrame) -> dict[str, str]:
    """By subject. The first checks explain most, and one flaw often trips the later ones too."""
    found = records(where(rows, verdict=FOUND))
    flaws = {}
    for name, own in group_pairs((row["subject"], row["evidence"]) for row in found).items():
        told, rest = own[:_MAX_FLAWS_TOLD], own[_MAX_FLAWS_TOLD:]
        more = f"; {counted(len(rest), 'other check')} found a flaw too" if rest else ""
        flaws[name] = ", and ".join(told) + more
    return flaws


def _summary(rows: pd.DataFrame) -> str:
    if not (flaws := _flaws(rows)):
        subjects = listed(map(without_implementation, rows["subject"]), limit=3)
        return f"The direct checks found no flaw in {subjects}."
    (name, evidence), *others = flaws.items()
    also = f" Flaws were also found in {listed(each for each, _ in others)}." if others else ""
    return f"In {name}, {evidence}.{also}"


SECTION = Section(
    RANDOM,
    "Structure",
    "structure",
    analyse,
    compose,
    findings,
    measures="structural flaws",
    method="The structure checks look directly for flaws of design, such as key bits that have"
    " no effect or an output that is a linear function of the input.",
)
