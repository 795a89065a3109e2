"""From what each check saw to a verdict, and its evidence in words."""

import math
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from aeslab_report.dataset import Dataset, Record, records
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import counted, listed
from aeslab_report.stats.structure import bias_chance, expected_share, is_biased, visible_share
from aeslab_runs import structure
from aeslab_runs.structure import Tally, Witness

FOUND, NO_EVIDENCE, NOT_APPLICABLE = "found", "no-evidence", "not-applicable"
_BITS_NAMED = 9


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    relations = records(study.observations("structure_relations"))
    tallies = records(study.observations("structure_tallies"))
    rows = []
    for (host, subject), own in group_pairs(
        ((r["host"], r["subject"]), r) for r in relations
    ).items():
        counts = [each for each in tallies if (each["host"], each["subject"]) == (host, subject)]
        checks = [
            *map(_relation, group_pairs((r["check"], r) for r in own).values()),
            *_biases(counts),
        ]
        rows += [{"host": host, "subject": subject} | each for each in checks]
    return {"structure": pd.DataFrame(rows)}


def _row(check: str, verdict: str, evidence: str, trials: int, witness: str = "") -> Record:
    cells = {"check": check, "verdict": verdict, "evidence": evidence}
    return cells | {"trials": trials, "witness": witness}


def _relation(parts: Sequence[Record]) -> Record:
    """Only `affine` has several parts."""
    first = parts[0]
    check, trials = first["check"], first["trials"]
    if first["obstacle"]:
        return _row(check, NOT_APPLICABLE, first["obstacle"], 0)
    if found := [each for each in parts if each["hits"]]:
        return _row(check, FOUND, _flaw(found), trials, found[0]["witness"])
    tried = counted(trials, "trial")
    nothing = {
        structure.AFFINE: f"no output bit is affine in the {_either(p['part'] for p in parts)}",
        structure.UNUSED_KEY_BITS: f"each of the {first['of']} key bits changes the output",
        structure.UNUSED_IV_BITS: f"each of {first['of']} IV bits changes the output",
        structure.EQUIVALENT_KEYS: "no two keys that differ in one or two effective bits act alike",
        structure.COLLISION: "plaintexts that differ in one or two bits give different output",
        structure.COMPLEMENTATION: "complementing the key neither keeps nor complements the output",
        structure.DECRYPTION: "every plaintext came back",
    }
    return _row(check, NO_EVIDENCE, f"{nothing.get(check, 'nothing was seen')}, in {tried}", trials)


def _either(names: Iterable[str]) -> str:
    return listed(names).replace(" and ", " or ")


def _flaw(found: Sequence[Record]) -> str:
    """A clause that follows "it" or stands alone."""
    first = found[0]
    places, part = (first["places"] or "").split(), first["part"]
    match first["check"]:
        case structure.AFFINE:
            wholly = [each["part"] for each in found if len(each["places"].split()) == each["of"]]
            if wholly:
                return f"its output is an affine function of the {listed(wholly)}"
            bits = f"{len(places)} of its first {first['of']} output bits"
            return f"{bits} {'is' if len(places) == 1 else 'are'} affine in the {part}"
        case structure.UNUSED_KEY_BITS | structure.UNUSED_IV_BITS:
            verb = "has" if len(places) == 1 else "have"
            bits = f"{len(places)} of its {first['of']} {part} bits"
            return f"{bits} {verb} no effect ({listed(places, _BITS_NAMED)})"
        case structure.EQUIVALENT_KEYS | structure.COLLISION:
            flips = "; ".join(each.replace("+", " and ") for each in places[:3])
            more = f"; {len(places) - 3} more" if len(places) > 3 else ""
            twin = (
                "have an equivalent key" if part == "key" else "share their ciphertext with another"
            )
            share = f"{first['hits']} of {first['trials']} {part}s"
            return f"{share} {twin} one or two bits away (bits {flips}{more})"
        case structure.COMPLEMENTATION:
            effect = "complements" if places == ["complemented"] else "does not change"
            witness = Witness.from_text(first["witness"])
            kept = bytes.fromhex(witness.mask).count(0xFF)
            what = "the" if 2 * kept == len(witness.mask) else f"the first {kept} bytes of the"
            return f"complementing the {listed(part.split())} {effect} {what} ciphertext"
        case _:
            share = f"{first['hits']:,} of {first['trials']:,} messages"
            return f"its decryption does not give the plaintext back in {share}"


def _biases(rows: Sequence[Record]) -> Iterator[Record]:
    tallies = [tally for row in rows if (tally := Witness.from_text(row["witness"]).tally)]
    for check in (structure.BIASED_BIT, structure.BIASED_BYTE) if tallies else ():
        keys = rows[0]["keys"]
        own = [each for each in tallies if (each.mask == 0xFF) == (check == structure.BIASED_BYTE)]
        worst = min(own, key=lambda each: (bias_chance(each, keys), -each.count))
        if is_biased(worst, keys):
            yield _row(check, FOUND, _bias(worst, keys), keys, Witness(tally=worst).as_text())
            continue
        where = f"none in the first {worst.message_bytes} bytes under {keys:,} keys"
        visible, expected = visible_share(worst, keys), expected_share(worst)
        limit = f"; a share of {visible:.2%} in place of {expected:.2%} would show"
        yield _row(check, NO_EVIDENCE, where + ("" if math.isnan(visible) else limit), keys)


def _bias(tally: Tally, keys: int) -> str:
    """Bits and bytes count from 0, as everywhere in this suite."""
    place = f"output byte {tally.position} is {tally.value:#04x}"
    if tally.mask != 0xFF:
        bit = 8 * tally.position + 8 - tally.mask.bit_length()
        place = f"output bit {bit} is {int(tally.value > 0)}"
    chance = f"where chance gives {keys * expected_share(tally):,.0f}"
    return f"on a plaintext of zeros, {place} under {tally.count:,} of {keys:,} keys, {chance}"
