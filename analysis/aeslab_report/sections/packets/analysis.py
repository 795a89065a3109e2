"""Time and energy for a message, from the repeats and the meter's windows."""

import math

import numpy as np
import pandas as pd

from aeslab_report.dataset import Dataset, Record, by_host, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.dataset.repeats import geometric_means, has_every_visit
from aeslab_report.facts import BULK_BYTES, Job
from aeslab_report.sections.energy.analysis import summaries
from aeslab_report.sections.energy.series import all_series
from aeslab_report.stats.energy import ABOVE_IDLE, UNKNOWN, estimated_joules
from aeslab_report.stats.intervals import interval_of
from aeslab_runs.blocks import block_count

POINT = ["host", "subject", "direction", "size_bytes"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    if (repeats := message_repeats(study)).empty or set(repeats["direction"]) == {"key-setup"}:
        return {}
    blocks = best_of_blocks(repeats)
    table = geometric_means(blocks, POINT, "ns_per_message", "cycles_per_message")
    every = blocks.groupby(POINT, sort=False)[["rounds", "logs"]].sum().reset_index()
    table["repeats"] = every["rounds"]
    table["mean_ns_per_message"] = np.exp(every["logs"] / every["rounds"])
    is_key = table["direction"] == "key-setup"
    keys = table[is_key].rename(columns=lambda name: name.replace("message", "key"))
    parts = [_described(study.hosts[host], rows, study) for host, rows in by_host(table[~is_key])]
    return {
        "packets": pd.concat(parts, ignore_index=True),
        "packets_key_setup": keys.drop(columns=["direction", "size_bytes"]).reset_index(drop=True),
    }


def message_repeats(study: Dataset) -> pd.DataFrame:
    """Every repeat, with its `block`. A subject that lacks a visit has failed, and is left out."""
    repeats = study.observations("packets_repeats").rename(columns={"operation": "direction"})
    if repeats.empty:
        return repeats
    repeats = repeats.reindex(columns=list(dict.fromkeys([*repeats, "visit", "playoff"])))
    messages = repeats["bytes"] / repeats["size_bytes"]
    repeats = repeats.assign(playoff=repeats["playoff"].eq(1))
    rounds = (~repeats["playoff"]).groupby([repeats[key] for key in POINT]).transform("sum")
    dealt = repeats["round"] % rounds.map(block_count)
    repeats = repeats.assign(
        ns_per_message=1e9 * repeats["seconds"] / messages,
        cycles_per_message=(repeats["cycles"].astype(float) / messages).mask(
            study.emulated(repeats)
        ),
        block=repeats["visit"].fillna(dealt).astype(int),
    )
    return repeats[has_every_visit(repeats, POINT)]


def best_of_blocks(repeats: pd.DataFrame) -> pd.DataFrame:
    """A row for each point and block, in order. `rounds` and `logs` sum up the block's rounds.

    Playoffs are left out, since the best of more rounds would be better.
    """
    repeats = where(repeats, playoff=False)
    blocks = repeats.assign(log=np.log(repeats["ns_per_message"])).groupby(
        [*POINT, "block"], sort=False
    )
    best = repeats.loc[blocks["ns_per_message"].idxmin()]
    return best.assign(rounds=blocks.size().to_numpy(), logs=blocks["log"].sum().to_numpy())


def jobs_of(host: Host, subject: str, size: int) -> list[Job]:
    """One size may serve two."""
    if host.mode(subject) == "xts":
        return ["disk"]
    if size != BULK_BYTES:
        return ["packets"]
    return ["bulk", "packets"] if size in host.settings("packets").get("sizes", ()) else ["bulk"]


def _described(host: Host, rows: pd.DataFrame, study: Dataset) -> pd.DataFrame:
    metered = _metered(study, host)
    return pd.DataFrame(
        {
            **row,
            **_energy(row, metered),
            "job": jobs_of(host, row["subject"], row["size_bytes"])[0],
            "cipher": host.cipher(row["subject"]),
            "key_bits": host.key_bits(row["subject"]),
            "library": host.library(row["subject"]),
            "emulated": host.emulated,
        }
        for row in records(rows)
    )


def _metered(study: Dataset, host: Host) -> dict[tuple[object, ...], Record]:
    """By point, from one meter: an attached log if there is one."""
    series = [s for s in all_series(study, "packets_") if s.host is host and s.measured]
    rows = summaries(series[-1]) if series else []
    return {tuple(row[name] for name in POINT): row for row in rows}


def _energy(row: Record, metered: dict[tuple[object, ...], Record]) -> Record:
    """Above idle. Where a meter was used, nothing is estimated beside it."""
    microjoules, source, scope, note = UNKNOWN, "", "", ""
    if not metered:
        microjoules, source = estimated_joules(row["ns_per_message"] / 1000), "estimate"
    elif found := metered.get(tuple(row[name] for name in POINT)):
        doubt = "" if found["verdict"] == ABOVE_IDLE else found["verdict"]
        note = ", ".join(filter(None, (doubt, *found["flags"].split())))
        if not math.isnan(found["net_j_per_gb"]):
            microjoules = interval_of(found, "net_j_per_gb").times(row["size_bytes"] / 1000)
            source, scope = "simulated" if found["simulated"] else "measured", found["scope"]
    return {
        **microjoules.columns("microjoules_per_message"),
        "energy_source": source,
        "energy_scope": scope,
        "energy_note": note,
    }
