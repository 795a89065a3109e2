"""Speeds and their ratios, from the repeats."""

import math

import pandas as pd

from aeslab_report.dataset import Dataset, by_host
from aeslab_report.dataset.repeats import (
    best_of_visits,
    geometric_means,
    log_summary,
    paired_ratios,
    unpaired_ratios,
    with_rates,
)
from aeslab_report.names import cipher_of
from aeslab_report.sections.printing import timed_calls

WORK = ["direction", "size_bytes", "threads"]
POINT = ["host", "subject", *WORK]
RATIO = ["ratio", "ratio_low", "ratio_high"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    tables = {}
    if not (every := loop_repeats(study)).empty:
        repeats = best_of_visits(every, POINT, "mb_per_s")
        tables["speed"] = _speeds(repeats, every)
        tables["speed_ratio"] = _ratios(study, repeats)
        tables["speed_hosts"] = _between_hosts(repeats)
        tables["speed_scaling"] = _scaling(repeats)
    if not (printed := study.observations("speed_program_repeats")).empty:
        printed = _described(study, printed.assign(mb_per_s=printed["bytes_per_cpu_second"] / 1e6))
        printed = best_of_visits(printed, POINT, "mb_per_s")
        keys = [*POINT, "cipher", "role", "emulated"]
        tables["speed_openssl"] = geometric_means(printed, keys, "mb_per_s")
        tables["speed_openssl_ratio"] = _ratios(study, printed)
    return tables


def loop_repeats(study: Dataset) -> pd.DataFrame:
    repeats = study.observations("speed_repeats")
    return repeats if repeats.empty else _described(study, with_rates(study, repeats))


def with_ratios(table: pd.DataFrame, ratios: pd.DataFrame) -> pd.DataFrame:
    """Adds each point's `baseline` and `ratio`, which are null where it has none."""
    if ratios.empty:
        return table.assign(**dict.fromkeys(["baseline", *RATIO], math.nan))
    return table.merge(ratios[[*POINT, "baseline", *RATIO]], on=POINT, how="left")


def _described(study: Dataset, repeats: pd.DataFrame) -> pd.DataFrame:
    pairs = list(zip(repeats["host"], repeats["subject"], strict=True))
    return repeats.assign(
        cipher=[cipher_of(subject) for _, subject in pairs],
        emulated=study.emulated(repeats),
        role=[study.hosts[host].role(subject) for host, subject in pairs],
        timed_call=timed_calls(study, repeats),
    )


def _speeds(repeats: pd.DataFrame, every: pd.DataFrame) -> pd.DataFrame:
    table = geometric_means(repeats, POINT, "mb_per_s", "cycles_per_byte")
    groups = every.groupby(POINT, sort=False)
    labels = groups[["cycle_source", "cipher", "role", "emulated", "timed_call"]].first()
    totals = groups[["total_seconds", "total_cpu_seconds"]].sum()
    return table.join(totals, on=POINT).join(labels, on=POINT)


def _ratios(study: Dataset, repeats: pd.DataFrame) -> pd.DataFrame:
    real = repeats[~repeats["emulated"]]
    pairs = []
    for host, own in by_host(real):
        ciphers = dict(zip(own["subject"], own["cipher"], strict=True))
        pairs += [(host, name, study.hosts[host].baseline(name, ciphers)) for name in ciphers]
    baselines = pd.DataFrame(pairs, columns=["host", "subject", "baseline"]).dropna()
    if baselines.empty:
        return baselines
    keys = ["host", "subject", "baseline", *WORK]
    over = real.merge(baselines, on=["host", "subject"])
    under = real.rename(columns={"subject": "baseline"})
    return paired_ratios(over, under, ["host", "baseline", *WORK], keys, "mb_per_s")


def _scaling(repeats: pd.DataFrame) -> pd.DataFrame:
    real = repeats[~repeats["emulated"]]
    logs = log_summary(real, POINT, "mb_per_s")
    on = ["host", "subject", "direction", "size_bytes"]
    ratios = unpaired_ratios(logs[logs["threads"] > 1], logs[logs["threads"] == 1], on)
    return ratios[[*POINT, *RATIO]]


def _between_hosts(repeats: pd.DataFrame) -> pd.DataFrame:
    """Against the first real host: each host's first subject for a cipher, role and call."""
    real = repeats[~repeats["emulated"]]
    if real["host"].nunique() < 2:
        return pd.DataFrame()
    kind = ["cipher", "role", "timed_call"]
    first = real.groupby(["host", *kind])["subject"].transform("first")
    logs = log_summary(real[real["subject"] == first], [*POINT, *kind], "mb_per_s")
    is_reference = logs["host"] == logs["host"].iloc[0]
    ratios = unpaired_ratios(logs[~is_reference], logs[is_reference], [*kind, *WORK])
    ratios = ratios.rename(columns={"host_under": "baseline_host", "subject_under": "baseline"})
    return ratios[["host", "subject", "baseline_host", "baseline", "role", *WORK, *RATIO]]
