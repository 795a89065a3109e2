"""Gathers what each meter of each host observed, and pairs its work with the idle around it."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from aeslab_report.dataset import Dataset, Record, Row, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.dataset.throttling import throttling_states
from aeslab_report.stats.energy import FOREIGN_CPUS_LIMIT, Trial, exceeds_drift
from aeslab_runs.meter_log import Attachment, read_attachment
from aeslab_runs.throttling import THROTTLED

LOAD = ["subject", "direction", "size_bytes", "threads"]
FLAG_NAMES = {
    "foreign-load": "other programs were busy",
    "idle-drift": "idle power drifted",
    "throttling": "the CPU throttled",
    "power-source": "the power source changed",
    "never-moved": "the sensor's value never moved",
    "slow-sensor": "the sensor updated too seldom for the settling time",
    "averaging": "the battery's reading was still catching up with the load",
    "spoiled": "a window was spoiled",
}


@dataclass(frozen=True)
class Series:
    """One meter's view of one host. For an estimate, `description` says why it is one."""

    host: Host
    meter: str
    scope: str
    description: str
    windows: pd.DataFrame
    trace: pd.DataFrame
    simulated: bool = False
    seen_update_seconds: float = math.nan
    attachment: Attachment | None = None

    @property
    def measured(self) -> bool:
        return self.meter != "none"

    @functools.cached_property
    def is_averaging(self) -> bool:
        """Some batteries report a mean over minutes, which still moves late in a window."""
        if self.scope != "system" or self.trace.empty:
            return False
        times, watts = (self.trace[name].astype(float) for name in ("unix_seconds", "watts"))
        is_work = self.windows["subject"] != ""
        climbs = []
        for window in records(self.windows[is_work]):
            share = (times - window["start_unix_seconds"]) / window["seconds"]
            early, late = (watts[share.between(start, start + 0.5)].mean() for start in (0, 0.5))
            climbs.append(late - early)
        power = self.windows["joules"] / self.windows["seconds"]
        idle = power[~is_work].mean()
        return exceeds_drift(abs(pd.Series(climbs).median()), power[is_work].mean() - idle, idle)

    def labels(self) -> Record:
        return {
            "source": "measured" if self.measured else "estimate",
            "meter": self.meter,
            "scope": self.scope,
            "emulated": self.host.emulated,
            "simulated": self.simulated,
        }


def all_series(study: Dataset, prefix: str = "") -> list[Series]:
    """`prefix` names the tables of another suite that meters its work."""
    return [series for host in study.hosts.values() for series in _series_of(study, host, prefix)]


def _series_of(study: Dataset, host: Host, prefix: str) -> Iterator[Series]:
    names = [f"{prefix}energy_{part}" for part in ("setup", "cpu_times", "windows", "trace")]
    setup, times, windows, trace = (where(study.observations(n), host=host.name) for n in names)
    if setup.empty:
        return
    first, nothing = setup.iloc[0], pd.DataFrame()
    if len(times):
        yield Series(host, "none", "", first["description"], times, nothing)
    if windows.empty:
        return
    texts = ("host", "subject", "direction", "fault", "power_source", "throttling")
    windows = windows.astype({name: float for name in windows.columns if name not in texts})
    windows["throttling"] = throttling_states(windows, windows["throttle_events"])
    attachment = read_attachment(host.run)
    if first["meter"] != "external":
        meter = first["meter"], _scope(first), first["description"]
        simulated = bool(setup["simulated"].any())
        update_seconds = setup["seen_update_seconds"].astype(float).max()
        yield Series(host, *meter, windows, trace, simulated, update_seconds)
    elif attachment is None:
        why = "the external meter's log has not been attached (aeslab meter-log FILE --attach RUN)"
        yield Series(host, "none", "", why, windows[windows["subject"] != ""], nothing)
    if attachment is not None:
        yield _logged_series(host, windows, attachment)


def _scope(setup: Row) -> str:
    """Early runs gave these two meters the scopes of others, which cover something else."""
    if setup["meter"] == "pmic":
        return "pmic-rails"
    return "package+dram" if "hwmon power_meter" in setup["description"] else str(setup["scope"])


def _logged_series(host: Host, windows: pd.DataFrame, log: Attachment) -> Series:
    logged = {window.start_unix_seconds: window.joules for window in log.windows}
    joules = windows["start_unix_seconds"].map(logged).astype(float)
    faults = joules.isna().map({True: "the attached log has no reading for it", False: ""})
    windows = windows.assign(joules=joules, fault=faults, dram_joules=math.nan, updates=math.nan)
    trace = pd.DataFrame({"unix_seconds": log.trace_unix_seconds, "watts": log.trace_watts})
    series = Series(host, "external", log.scope, f"the log {log.file_name}", windows, trace)
    return replace(series, seen_update_seconds=log.step_seconds, attachment=log)


def trials_of(series: Series) -> pd.DataFrame:
    """A row for each window of work. Its energy figures are NaN if it could not be metered."""
    windows = records(series.windows)
    if not series.measured:
        return pd.DataFrame([_work(window) for window in windows])
    placed = {(window["round"], window["position"]): window for window in windows}
    trials = []
    for (number, position), window in placed.items():
        if window["subject"]:
            beside = (placed.get((number, position + step)) for step in (-1, 1))
            trials.append(_work(window) | _energy(series, window, list(filter(None, beside))))
    return pd.DataFrame(trials)


def _work(window: Record) -> Record:
    return {
        "subject": window["subject"],
        "direction": window["direction"],
        **{name: int(window[name]) for name in ("size_bytes", "threads", "round")},
        "mb_per_s": window["bytes"] / 1e6 / window["seconds"],
        "cpu_seconds_per_gb": window["cpu_seconds"] / (window["bytes"] / 1e9),
    }


def _energy(series: Series, window: Record, neighbours: list[Record]) -> Record:
    flags = _flags(series, window, neighbours)
    idle = [each["joules"] / each["seconds"] for each in neighbours if each["joules"] > 0]
    if not (idle and window["joules"] > 0):
        return {"net_j_per_gb": math.nan, "flags": " ".join(flags)}
    trial, gigabytes = Trial(window["joules"], window["seconds"], idle), window["bytes"] / 1e9
    if trial.idle_drifted:
        flags.append("idle-drift")
    return {
        "idle_watts": trial.idle_watts,
        "active_watts": trial.joules / trial.seconds,
        "dram_watts": window["dram_joules"] / trial.seconds,
        "net_j_per_gb": trial.net_joules / gigabytes,
        "gross_j_per_gb": trial.joules / gigabytes,
        "flags": " ".join(flags),
    }


def _flags(series: Series, window: Record, neighbours: list[Record]) -> list[str]:
    windows = [window, *neighbours]
    sources = {each["power_source"] for each in windows}
    unchanged = [each for each in windows if each["updates"] == 0]
    left_battery = series.meter == "battery" and "mains" in sources
    settling = window["start_unix_seconds"] - window["phase_start_unix_seconds"]
    raised = {
        "foreign-load": any(
            each["foreign_cpu_seconds"] > FOREIGN_CPUS_LIMIT * each["phase_seconds"]
            for each in windows
        ),
        "throttling": any(each["throttling"] == THROTTLED for each in windows),
        "power-source": len(sources) > 1 or "changed" in sources or left_battery,
        "never-moved": len(unchanged) == len(windows) or any(each["fault"] for each in unchanged),
        # A fast counter is seen to change only as often as it is polled.
        "slow-sensor": series.seen_update_seconds > max(settling, 0.5),
        "averaging": series.is_averaging,
        "spoiled": any(each["fault"] for each in windows),
    }
    return [flag for flag, is_raised in raised.items() if is_raised]
