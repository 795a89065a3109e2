"""How much energy AES instructions save one library, against its own lookup tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from aeslab_report.content import Answer, Block
from aeslab_report.dataset import Dataset, Record, by_host, matching, records
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import byte_size, counted, joined, listed, roughly
from aeslab_report.plain import placed_on_real
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.energy.analysis import savings_against
from aeslab_report.sections.energy.sentences import estimated_range, estimated_saving
from aeslab_report.sections.energy.series import LOAD, all_series
from aeslab_report.sections.gain import OPENSSL, pairs_of
from aeslab_report.sections.printing import MAX_HOSTS_IN_FULL, interval_text, paper_table
from aeslab_report.stats.energy import POWER_FACTOR
from aeslab_report.stats.intervals import Interval, interval_of

# The best evidence first.
_BASES = MEASURED, ESTIMATE, SIMULATED, UNCLEAR = "measured", "estimate", "simulated", "unclear"


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    rows = []
    for series in all_series(study) if "energy" in study else ():
        loads = study.rows("energy", host=series.host.name, emulated=False)
        pairs = [
            p for p in pairs_of(series.host, loads["subject"]) if p["baseline_role"] == "table"
        ]
        baselines = {pair["subject"]: pair["baseline"] for pair in pairs}
        rows += [row | {"code": pairs[0]["code"]} for row in savings_against(series, baselines)]
    return {"gain_energy": pd.DataFrame(rows)}


def _basis(row: Record) -> str:
    if not math.isfinite(row["net_saving_percent"]):
        return UNCLEAR
    return SIMULATED if row["simulated"] else row["source"]


def _headlines(study: Dataset) -> list[Record]:
    """Each host's first work, under its best meter."""
    hosts = (records(rows) for _, rows in by_host(study["gain_energy"]))
    return [min(own, key=lambda row: _BASES.index(_basis(row))) for own in hosts]


def compose(study: Dataset) -> Iterator[Block]:
    rows = _headlines(study)
    if len(rows) <= MAX_HOSTS_IN_FULL:
        same = ("host", "meter", "subject", "threads")
        rows = [
            each for row in rows for each in records(matching(study["gain_energy"], row, *same))
        ]
    caption = (
        f"Energy above idle for a gigabyte in {listed(row['code'] for row in rows)}, with AES"
        " instructions and with lookup tables."
    )
    if any(row["source"] == "measured" for row in rows):
        caption += " Brackets give 95% confidence intervals."
    if any(row["source"] == "estimate" for row in rows):
        caption += (
            " An estimate is a range, which follows from processor time alone. Its saving assumes"
            f" that the two kinds of code differ in power by a factor of {POWER_FACTOR:g} at most."
        )
    header = ["Work", "Joules with instructions", "Joules with tables", "Saved, %", "Basis"]
    cells = [_cells(study, row) for row in rows]
    table = paper_table(study, "gain-energy", caption, header, cells, "lrrrl")
    yield replace(table, place="appendix") if all(row["simulated"] for row in rows) else table


def _cells(study: Dataset, row: Record) -> list[str]:
    costs = [
        matching(study["energy"], row | {"subject": name}, "host", "meter", *LOAD).iloc[0]
        for name in (row["subject"], row["baseline"])
    ]
    work = f"{row['direction']} {byte_size(row['size_bytes'])}"
    work += f" on {counted(row['threads'], 'thread')}" if row["threads"] > 1 else ""
    if row["source"] == "estimate":
        return [row["host"], work, *map(estimated_range, costs), estimated_saving(row), "estimate"]
    basis = f"{'simulated' if row['simulated'] else 'measured'}, {row['scope']}"
    basis += ", disturbed" if row["flags"] else ""
    joules = [interval_text(cost, "net_j_per_gb") for cost in costs]
    return [row["host"], work, *joules, interval_text(row, "net_saving_percent"), basis]


def answer(study: Dataset) -> Answer:
    keyed = (((_BASES.index(_basis(r)), r["code"] != OPENSSL), r) for r in _headlines(study))
    groups = [alike for _, alike in sorted(group_pairs(keyed).items(), key=lambda group: group[0])]
    sentences = [
        placed_on_real(study, (r["host"] for r in alike), _clause(alike)) for alike in groups
    ]
    basis = _basis(groups[0][0])
    if basis == MEASURED and all(row["net_saving_percent"] > 0 for row in groups[0]):
        watts = roughly(*(interval_of(row, "watts_saving_percent") for row in groups[0]))
        above = "That is the energy above idle, which falls when the work ends sooner"
        sentences.insert(1, f"{above}; the saving in total power while it runs is {watts}%.")
    is_known = basis in (MEASURED, ESTIMATE)
    return Answer([joined(sentences)], sentences[0] * is_known, sentences[0] * (basis == MEASURED))


def _clause(alike: Sequence[Record]) -> str:
    savings = [interval_of(row, "net_saving_percent") for row in alike]
    basis, energy = (
        _basis(alike[0]),
        f"the energy that {alike[0]['code']} needs to {alike[0]['direction']} with lookup tables",
    )
    if basis == MEASURED and all(each.high < 0 for each in savings):
        rise = roughly(*(Interval(-each.value, -each.high, -each.low) for each in savings))
        return f"a meter shows that AES instructions add {rise}% to {energy}"
    if basis == MEASURED:
        is_clear = all(each.low > 0 for each in savings)
        doubt = "" if is_clear else ", though the readings do not rule out no saving"
        doubt += ", in readings that were disturbed" if any(r["flags"] for r in alike) else ""
        return f"a meter shows that AES instructions save {roughly(*savings)}% of {energy}{doubt}"
    if basis == ESTIMATE:
        widest = alike[0] | {
            "net_saving_percent_low": min(each.low for each in savings),
            "net_saving_percent_high": max(each.high for each in savings),
        }
        return f"we estimate that AES instructions save {estimated_saving(widest)}% of {energy}"
    if basis == SIMULATED:
        return "the energy sensor was simulated, so its figures describe no hardware"
    return "the meter could not tell the work from idle, so no saving is known"


SECTION = Section(GAIN, "The saving in energy", "gain_energy", analyse, compose, answer=answer)
