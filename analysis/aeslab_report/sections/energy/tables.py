"""The energy section's printed tables. Measurements and estimates never share one."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.dataset import Dataset, Row, records
from aeslab_report.phrasing import significant
from aeslab_report.sections.energy import sentences
from aeslab_report.sections.energy.sentences import WORKLOAD, basis, workload_name
from aeslab_report.sections.printing import (
    interval_text,
    listing_place,
    marking_calls,
    value_text,
)
from aeslab_report.stats.energy import ABOVE_IDLE, NO_INTERVAL, NOT_MEASURED

_BASIS = ["meter", "scope", "simulated", "emulated"]
_MAX_ESTIMATES = 12


def _measured(row: Row) -> dict[str, str]:
    net = interval_text(row, "net_j_per_gb")
    if row["verdict"] not in (ABOVE_IDLE, NO_INTERVAL):
        net = NOT_MEASURED if row["verdict"] == NOT_MEASURED else f"{net}: {row['verdict']}"
    return {
        "Idle, W": value_text(row, "idle_watts"),
        "Active, W": value_text(row, "active_watts"),
        "MB/s": value_text(row, "mb_per_s"),
        "J/GB above idle": net,
        "Gross J/GB": value_text(row, "gross_j_per_gb"),
        "GB/Wh": value_text(row, "gb_per_wh"),
    }


def _estimated(row: Row) -> dict[str, str]:
    return {
        "MB/s": value_text(row, "mb_per_s"),
        "CPU s/GB": interval_text(row, "cpu_seconds_per_gb"),
        "Estimated J/GB": significant(row["net_j_per_gb"], 2),
        "Estimated range": sentences.estimated_range(row),
    }


def _savings(row: Row) -> dict[str, str]:
    titles = {"net": "Energy above idle", "gross": "Gross energy", "watts": "Total watts"}
    if row["source"] == "estimate":
        return {"Estimated saving above idle, %": sentences.estimated_saving(row)}
    return {f"{titles[kind]}, %": interval_text(row, f"{kind}_saving_percent") for kind in titles}


def tables(study: Dataset, source: str) -> Iterator[Table]:
    rows = study.rows("energy", source=source)
    if rows.empty:
        return
    title, describe = "Estimated energy above idle", _estimated
    if source == "measured":
        title, describe = "Measured power and energy, with 95% intervals", _measured
    marked = marking_calls(study, rows)
    cells = pd.DataFrame(map(describe, records(marked)))
    if rows["dram_watts"].notna().any():
        cells["DRAM, W"] = list(map(significant, marked["dram_watts"]))
    yield _table(f"energy-{source}", title, sentences.headline(study, rows), marked, cells)
    savings = study.rows("energy_saving", source=source, emulated=False)
    if savings.empty:
        return
    saving, finding = sentences.saving_of(study, sentences.headline_row(study, rows)), ""
    if saving is not None and not saving["emulated"]:
        finding = sentences.host_prefix(rows) + sentences.saving_sentence(saving)
    cells, against = pd.DataFrame(map(_savings, records(savings))), savings.iloc[0]["baseline"]
    if savings["baseline"].nunique() > 1:
        against = "the table path"
        cells.insert(0, "Against", list(savings["baseline"]))
    bounds = "with 95% intervals" if source == "measured" else "as a range"
    title = f"Saving against {against}, {bounds}; a negative one is a cost"
    yield _table(f"energy-saving-{source}", title, finding, savings, cells)


def _table(key: str, title: str, finding: str, rows: pd.DataFrame, cells: pd.DataFrame) -> Table:
    """What all rows have in common goes into the caption, and the rest before their `cells`."""
    labels = {"Host": list(rows["host"])} if rows["host"].nunique() > 1 else {}
    labels["Subject"] = list(rows["subject"])
    common = []
    for name, describe, keys in (("Work", workload_name, WORKLOAD), ("Basis", basis, _BASIS)):
        if len(rows[keys].drop_duplicates()) > 1:
            labels[name] = list(map(describe, records(rows)))
        else:
            common.append(describe(rows.iloc[0]))
    note = f" ({'; '.join(common)})" if common else ""
    caption, align = f"{title}{note}. {finding}".strip(), "l" * len(labels) + "r" * cells.shape[1]
    body = pd.DataFrame(labels).join(cells).to_numpy().tolist()
    # The figure shows what a long list of estimates would repeat.
    is_repeated = len(body) > _MAX_ESTIMATES and set(rows["source"]) == {"estimate"}
    header = [*labels, *cells.columns]
    return Table(key, caption, header, body, align, place=listing_place(is_repeated))
