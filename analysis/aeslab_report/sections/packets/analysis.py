"""Time and energy for a message, from the repeats and the meter's windows."""

import math
import re

import pandas as pd

from aeslab_report.dataset import Dataset, Record, by_host, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.dataset.repeats import geometric_means
from aeslab_report.facts import BULK_BYTES, Job
from aeslab_report.names import implementation_of
from aeslab_report.sections.energy.analysis import summaries
from aeslab_report.sections.energy.series import all_series
from aeslab_report.stats.energy import ABOVE_IDLE, UNKNOWN, estimated_joules
from aeslab_report.stats.intervals import interval_of

POINT = ["host", "subject", "direction", "size_bytes"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    repeats = study.observations("packets_repeats")
    if repeats.empty:
        return {}
    keys = where(repeats, operation="key-setup")
    keys = keys.assign(ns_per_key=1e9 * keys["seconds"] / keys["bytes"])
    table = geometric_means(message_repeats(study), POINT, "ns_per_message", "cycles_per_message")
    parts = [_described(study.hosts[host], rows, study) for host, rows in by_host(table)]
    return {
        "packets": pd.concat(parts, ignore_index=True),
        "packets_key_setup": geometric_means(keys, ["host", "subject"], "ns_per_key"),
    }


def message_repeats(study: Dataset) -> pd.DataFrame:
    repeats = study.observations("packets_repeats").rename(columns={"operation": "direction"})
    repeats = repeats[repeats["direction"] != "key-setup"]
    repeats = repeats.sort_values("direction", ascending=False, kind="stable")
    messages = repeats["bytes"] / repeats["size_bytes"]
    cycles = (repeats["cycles"].astype(float) / messages).mask(study.emulated(repeats))
    return repeats.assign(
        ns_per_message=1e9 * repeats["seconds"] / messages, cycles_per_message=cycles
    )


def jobs_of(host: Host, subject: str, size: int) -> list[Job]:
    """One size may serve two."""
    if host.mode(subject) == "xts":
        return ["disk"]
    if size != BULK_BYTES:
        return ["packets"]
    return ["bulk", "packets"] if size in host.settings("packets").get("sizes", ()) else ["bulk"]


def library_of(host: Host, subject: str) -> str:
    """Its name for a reader, such as "Nettle 3.8"."""
    implementation = implementation_of(subject)
    if host.is_ours(subject):
        return f"aeslab {implementation} (reference)"
    if not (version := host.subject(subject).get("version")):
        return subject
    name = re.sub(r" \d+ \w{3} \d{4}$", "", str(version))
    is_plain = re.sub(r"\W", "", name.lower()).startswith(re.sub(r"\W", "", implementation))
    is_added = implementation in host.run.manifest.profile.get("libraries", {})
    return name if is_plain and not is_added else f"{name} ({implementation})"


def _described(host: Host, rows: pd.DataFrame, study: Dataset) -> pd.DataFrame:
    metered = _metered(study, host)
    return pd.DataFrame(
        {
            **row,
            **_energy(row, metered),
            "job": jobs_of(host, row["subject"], row["size_bytes"])[0],
            "cipher": host.cipher(row["subject"]),
            "key_bits": host.key_bits(row["subject"]),
            "library": library_of(host, row["subject"]),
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
