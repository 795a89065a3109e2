"""The energy tables. A round gives each load one trial, and intervals are taken over rounds."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from aeslab_report.intervals import Interval, mean_interval
from aeslab_report.sections.energy.series import FLAG_NAMES, LOAD, Series, all_series, trials_of
from aeslab_report.study import Host, Study
from aeslab_report.verdicts.energy import (
    ESTIMATE,
    UNKNOWN,
    estimated_joules,
    judge,
    saving_percent,
)

_MEASURED = ["idle_watts", "active_watts", "dram_watts", "net_j_per_gb", "gross_j_per_gb"]
_JOULES_PER_WATT_HOUR = 3600


def analyse(study: Study) -> dict[str, pd.DataFrame]:
    summaries: list[dict[str, Any]] = []
    savings: list[dict[str, Any]] = []
    all_trials = []
    for series in all_series(study):
        trials = trials_of(series)
        if trials.empty:
            continue
        trials = trials.reindex(columns=list(dict.fromkeys([*trials.columns, *_MEASURED])))
        by_load = _by_load(series.host, trials)
        summaries += [_summary(series, load, rows) for load, rows in by_load.items()]
        savings += _savings(series, by_load)
        if series.measured:
            trials.insert(0, "host", series.host.name)
            all_trials.append(trials.assign(**series.labels()))
    return {
        "energy": pd.DataFrame(summaries),
        "energy_saving": pd.DataFrame(savings),
        "energy_trials": pd.concat(all_trials, ignore_index=True) if all_trials else pd.DataFrame(),
    }


def _by_load(host: Host, trials: pd.DataFrame) -> dict[tuple[Any, ...], pd.DataFrame]:
    """In the plan's order, which the shuffling has hidden."""
    groups: dict[Any, pd.DataFrame] = dict(list(trials.groupby(LOAD, sort=False)))
    tasks = [task for task in host.run.manifest.plan if task.suite == "energy"]
    planned = [tuple(load) for task in tasks[:1] for load in task.params.get("loads", [])]
    return {load: groups[load] for load in [*planned, *groups] if load in groups}


def _summary(series: Series, load: tuple[Any, ...], trials: pd.DataFrame) -> dict[str, Any]:
    usable = trials.dropna(subset="net_j_per_gb")
    # Speed and energy come from the same windows, so that the columns agree with each other.
    timed = usable if len(usable) else trials
    cpu_seconds = mean_interval(timed["cpu_seconds_per_gb"])
    gross = mean_interval(usable["gross_j_per_gb"])
    if series.measured:
        net = mean_interval(usable["net_j_per_gb"])
    else:
        net = estimated_joules(cpu_seconds.value)
    return {
        "host": series.host.name,
        **dict(zip(LOAD, load, strict=True)),
        **series.labels(),
        "rounds": len(usable if series.measured else trials),
        **_columns("cpu_seconds_per_gb", cpu_seconds),
        **_columns("idle_watts", mean_interval(usable["idle_watts"])),
        **_columns("active_watts", mean_interval(usable["active_watts"])),
        "dram_watts": usable["dram_watts"].mean(),
        **_columns("mb_per_s", mean_interval(timed["mb_per_s"])),
        **_columns("net_j_per_gb", net),
        **_columns("gross_j_per_gb", gross),
        **_columns("gb_per_wh", _per_watt_hour(gross)),
        "verdict": judge(net) if series.measured else ESTIMATE,
        "flags": _flags(series, trials),
    }


def _flags(series: Series, trials: pd.DataFrame) -> str:
    raised = " ".join(trials["flags"]).split() if series.measured else []
    return " ".join(flag for flag in FLAG_NAMES if flag in raised)


def _per_watt_hour(gross: Interval) -> Interval:
    """From gross energy, since a battery pays for idle too."""
    value = _JOULES_PER_WATT_HOUR / gross.value
    if not gross.low > 0:
        return UNKNOWN._replace(value=value)
    return Interval(value, _JOULES_PER_WATT_HOUR / gross.high, _JOULES_PER_WATT_HOUR / gross.low)


def _savings(
    series: Series, by_load: dict[tuple[Any, ...], pd.DataFrame]
) -> Iterator[dict[str, Any]]:
    subjects = list(dict.fromkeys(load[0] for load in by_load))
    energy = "net_j_per_gb" if series.measured else "cpu_seconds_per_gb"
    for load, trials in by_load.items():
        baseline = baseline_of(series.host, load[0], subjects)
        if (baseline, *load[1:]) not in by_load:
            continue
        baseline_trials = by_load[baseline, *load[1:]]
        pairs = trials.merge(baseline_trials, on="round", suffixes=("", "_baseline"))
        yield {
            "host": series.host.name,
            "subject": load[0],
            "baseline": baseline,
            **dict(zip(LOAD[1:], load[1:], strict=True)),
            **series.labels(),
            **_columns("net_saving_percent", _saving(pairs, energy)),
            **_columns("gross_saving_percent", _saving(pairs, "gross_j_per_gb")),
            **_columns("watts_saving_percent", _saving(pairs, "active_watts")),
            "flags": _flags(series, pd.concat([trials, baseline_trials])),
        }


def _saving(pairs: pd.DataFrame, column: str) -> Interval:
    both = pairs[[column, f"{column}_baseline"]].to_numpy(dtype=float)
    complete = both[~pd.isna(both).any(axis=1)]
    return saving_percent(complete[:, 0], complete[:, 1])


def baseline_of(host: Host, subject: str, subjects: list[str]) -> str | None:
    """The table path of the same cipher or, for a cipher without one, the run's first."""
    tables = [name for name in subjects if host.subject(name).get("role") == "table"]
    cipher = host.subject(subject).get("cipher")
    same = [name for name in tables if host.subject(name).get("cipher") == cipher]
    baseline = next(iter(same or tables), None)
    return None if baseline == subject else baseline


def _columns(name: str, interval: Interval) -> dict[str, float]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def interval_of(row: "pd.Series[Any]", name: str) -> Interval:
    return Interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
