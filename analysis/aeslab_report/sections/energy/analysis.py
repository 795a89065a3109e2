"""The energy tables. A round gives each load one trial, and intervals are taken over rounds."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aeslab_report.dataset import Dataset
from aeslab_report.dataset.hosts import Host
from aeslab_report.sections.energy.series import FLAG_NAMES, LOAD, Series, all_series, trials_of
from aeslab_report.stats.energy import (
    ESTIMATE,
    UNKNOWN,
    estimated_joules,
    estimated_saving_percent,
    judge,
    saving_percent,
)
from aeslab_report.stats.intervals import (
    Interval,
    geometric_mean_interval,
    mean_interval,
    positive_mean_interval,
)

_MEASURED = ["idle_watts", "active_watts", "dram_watts", "net_j_per_gb", "gross_j_per_gb"]
_JOULES_PER_WATT_HOUR = 3600


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    loads: list[dict[str, Any]] = []
    savings: list[dict[str, Any]] = []
    all_trials = []
    for series in all_series(study):
        if (trials := _trials(series)).empty:
            continue
        by_load = _by_load(series.host, trials)
        ciphers = {name: series.host.subject(name).get("cipher") for name, *_ in by_load}
        loads += [_summary(series, load, rows) for load, rows in by_load.items()]
        savings += _savings(series, by_load, partial(series.host.baseline, ciphers=ciphers))
        if series.measured:
            trials.insert(0, "host", series.host.name)
            all_trials.append(trials.assign(**series.labels()))
    return {
        "energy": pd.DataFrame(loads),
        "energy_saving": pd.DataFrame(savings),
        "energy_trials": pd.concat(all_trials, ignore_index=True) if all_trials else pd.DataFrame(),
    }


def summaries(series: Series) -> list[dict[str, Any]]:
    """A row for each load, as in the table `energy`."""
    trials = _trials(series)
    by_load = {} if trials.empty else _by_load(series.host, trials)
    return [_summary(series, load, rows) for load, rows in by_load.items()]


def savings_against(series: Series, baselines: Mapping[str, str]) -> list[dict[str, Any]]:
    """Rows as in the table `energy_saving`, for these subjects and their baselines."""
    trials = _trials(series)
    return [] if trials.empty else [*_savings(series, _by_load(series.host, trials), baselines.get)]


def _trials(series: Series) -> pd.DataFrame:
    trials = trials_of(series)
    return trials.reindex(columns=list(dict.fromkeys([*trials.columns, *_MEASURED])))


def _by_load(host: Host, trials: pd.DataFrame) -> dict[tuple[Any, ...], pd.DataFrame]:
    """In the plan's order, not the shuffled order of the trials."""
    groups: dict[Any, pd.DataFrame] = dict(list(trials.groupby(LOAD, sort=False)))
    tasks = [task for task in host.run.manifest.plan if task.suite == "energy"]
    planned = [tuple(load) for task in tasks[:1] for load in task.params.get("loads", [])]
    return {load: groups[load] for load in [*planned, *groups] if load in groups}


def _summary(series: Series, load: tuple[Any, ...], trials: pd.DataFrame) -> dict[str, Any]:
    usable = trials.dropna(subset="net_j_per_gb")
    # Speed and energy come from the same windows, so that the columns agree with each other.
    timed = usable if len(usable) else trials
    # An estimate may share the speed suite's repeats, and so averages as that does.
    average = positive_mean_interval if series.measured else geometric_mean_interval
    cpu_seconds = average(timed["cpu_seconds_per_gb"])
    gross = positive_mean_interval(usable["gross_j_per_gb"])
    net = mean_interval(usable["net_j_per_gb"])
    if not series.measured:
        net = estimated_joules(cpu_seconds.value)
    return {
        "host": series.host.name,
        **dict(zip(LOAD, load, strict=True)),
        **series.labels(),
        "rounds": len(usable if series.measured else trials),
        **cpu_seconds.columns("cpu_seconds_per_gb"),
        **positive_mean_interval(usable["idle_watts"]).columns("idle_watts"),
        **positive_mean_interval(usable["active_watts"]).columns("active_watts"),
        "dram_watts": usable["dram_watts"].mean(),
        **average(timed["mb_per_s"]).columns("mb_per_s"),
        **net.columns("net_j_per_gb"),
        **gross.columns("gross_j_per_gb"),
        **_per_watt_hour(gross).columns("gb_per_wh"),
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
    series: Series,
    by_load: dict[tuple[Any, ...], pd.DataFrame],
    baseline_of: Callable[[str], str | None],
) -> Iterator[dict[str, Any]]:
    for load, trials in by_load.items():
        baseline = baseline_of(load[0])
        if (baseline, *load[1:]) not in by_load:
            continue
        baseline_trials = by_load[baseline, *load[1:]]
        pairs = trials.merge(baseline_trials, on="round", suffixes=("", "_baseline"))
        net = _saving(pairs, "net_j_per_gb")
        if not series.measured:
            ratios = pairs["cpu_seconds_per_gb"] / pairs["cpu_seconds_per_gb_baseline"]
            net = estimated_saving_percent(geometric_mean_interval(ratios))
        yield {
            "host": series.host.name,
            "subject": load[0],
            "baseline": baseline,
            **dict(zip(LOAD[1:], load[1:], strict=True)),
            **series.labels(),
            **net.columns("net_saving_percent"),
            **_saving(pairs, "gross_j_per_gb").columns("gross_saving_percent"),
            **_saving(pairs, "active_watts").columns("watts_saving_percent"),
            "flags": _flags(series, pd.concat([trials, baseline_trials])),
        }


def _saving(pairs: pd.DataFrame, column: str) -> Interval:
    both = np.array([pairs[column], pairs[f"{column}_baseline"]], dtype=float)
    return saving_percent(*both[:, ~np.isnan(both).any(axis=0)])
