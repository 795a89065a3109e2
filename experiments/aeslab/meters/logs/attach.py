"""Lines a log up with a run's windows, by a given clock offset or by the pattern of load."""

import math
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Self

import numpy as np

from aeslab.errors import InputError
from aeslab.meters.logs import MeterLog
from aeslab.meters.logs.numbers import Floats
from aeslab.meters.logs.series import Span
from aeslab.meters.logs.times import DAY_SECONDS
from aeslab_runs import Run
from aeslab_runs.meter_log import Attachment, LoggedWindow

_FINEST_GRID_SECONDS = 0.02
_MAX_GRID_POINTS = 1_000_000
_MAX_TRACE_POINTS = 20_000
_MIN_CORRELATION = 0.5
_RIVAL_SHARE = 0.97
_MIN_TICKS_IN_A_WINDOW = 10


@dataclass(frozen=True)
class Schedule:
    """When a run held each load and metered it, in Unix seconds. Rows are (start, end)."""

    phases: Floats
    windows: Floats
    threads: Floats

    @classmethod
    def of(cls, run: Run) -> Self:
        names = ("packets_energy_windows", "energy_windows")
        if not (tables := [table for name in names if (table := run.read_table(name))]):
            raise InputError(
                f"{run.path} has no energy windows: make the run with --meter external"
            )

        def column(name: str) -> Floats:
            return np.concatenate([np.array(table[name], dtype=float) for table in tables])

        def spans(start: str, length: str) -> Floats:
            return np.column_stack([column(start), column(start) + column(length)])

        return cls(
            spans("phase_start_unix_seconds", "phase_seconds"),
            spans("start_unix_seconds", "seconds"),
            np.nan_to_num(column("threads")),
        )


def line_up(
    log: MeterLog, schedule: Schedule, offset: float | None, zone: tzinfo | None, scope: str
) -> Attachment:
    """`offset` is how far the log's clock is ahead of the host's; None means find it."""
    shortest = float(np.diff(schedule.windows).min())
    if log.step_seconds > shortest:
        raise InputError(
            f"{log.name} has a reading every {log.step_seconds:g} s, and the run has windows of"
            f" {shortest:.2g} s: run again with a longer energy.window_seconds"
        )
    _check_resolution(log, shortest)
    nominal = _nominal_shift(log, float(schedule.phases.min()), zone)
    shift = _find_shift(log, schedule) if offset is None else nominal + offset
    windows = schedule.windows + shift
    _check_covered(log, windows, shift - nominal)
    joules = np.diff(log.joules_until(windows)).ravel()
    usable = joules > 0
    for start, end in log.resets:
        usable &= (windows[:, 1] <= start) | (windows[:, 0] >= end)
    first = max(schedule.phases.min() + shift, log.seconds[0])
    last = min(schedule.phases.max() + shift, log.seconds[-1])
    count = min(_MAX_TRACE_POINTS, math.ceil((last - first) / max(0.1, log.step_seconds / 2)))
    edges = np.linspace(first, last, count + 1)
    return Attachment(
        file_name=Path(log.name).name,
        scope=scope,
        step_seconds=log.step_seconds,
        offset_seconds=round(shift - nominal, 3),
        offset_found=offset is None,
        correlation=_correlation(joules / np.diff(windows).ravel(), schedule.threads > 0),
        windows=[
            LoggedWindow(float(start), float(own))
            for start, own in zip(schedule.windows[usable, 0], joules[usable], strict=True)
        ],
        trace_unix_seconds=((edges[:-1] + edges[1:]) / 2 - shift).round(2).tolist(),
        trace_watts=(np.diff(log.joules_until(edges)) / np.diff(edges)).round(4).tolist(),
    )


def _check_resolution(log: MeterLog, window_seconds: float) -> None:
    """A counter that often stands still, or is logged when it moves, shows the size of its tick."""
    gained = np.diff(log.joules)
    if "energy" not in log.columns or (log.readings != "held" and np.mean(gained == 0) < 0.1):
        return
    tick = float(gained[gained > 0].min())
    needed = _MIN_TICKS_IN_A_WINDOW * tick * float(np.ptp(log.seconds)) / log.joules[-1]
    if needed > window_seconds:
        raise InputError(
            f"{log.name} counts energy in steps of {tick:.3g} J, too coarse for windows of"
            f" {window_seconds:.3g} s: log power, or run again with energy.window_seconds of"
            f" {math.ceil(needed)} or more"
        )


def _nominal_shift(log: MeterLog, run_start: float, zone: tzinfo | None) -> float:
    """What turns the host's time into the log's if the offset is zero."""
    if log.clock == "absolute":
        return 0.0
    if log.clock == "elapsed":
        return -run_start
    ahead = datetime.fromtimestamp(run_start, zone).astimezone(zone).utcoffset()
    shift = ahead.total_seconds() if ahead else 0.0
    middle = float(log.seconds[0] + log.seconds[-1]) / 2
    return shift + DAY_SECONDS * round((middle - run_start - shift) / DAY_SECONDS)


def _find_shift(log: MeterLog, schedule: Schedule) -> float:
    """The shift at which the loads explain most of the log's power, over the most time."""
    from scipy.signal import correlate

    origin, length = float(schedule.phases.min()), float(np.ptp(schedule.phases))
    grid = max(_FINEST_GRID_SECONDS, (length + float(np.ptp(log.seconds))) / _MAX_GRID_POINTS)
    edges = np.arange(log.seconds[0], log.seconds[-1] + grid, grid)
    power = np.diff(log.joules_until(edges)) / grid
    logged = np.ones(power.size)
    for start, end in log.gaps:
        logged[np.searchsorted(edges, start) : np.searchsorted(edges, end)] = 0
    power = (power - power.mean()) * logged
    held, load = np.zeros((2, math.ceil(length / grid) + 1))
    places = ((schedule.phases - origin) / grid).round().astype(int)
    for (first, last), threads in zip(places, schedule.threads, strict=True):
        # Power grows with the threads, though less than in proportion.
        held[first:last], load[first:last] = 1, math.sqrt(threads)

    def sums(of_log: np.ndarray, of_run: np.ndarray) -> Floats:
        return np.asarray(correlate(of_log, of_run, method="fft"))

    count = np.maximum(sums(logged, held), 1)
    power_sum, load_sum = sums(power, held), sums(logged, load)
    covariance = sums(power, load) - power_sum * load_sum / count
    power_spread = sums(power**2, held) - power_sum**2 / count
    load_spread = sums(logged, load**2) - load_sum**2 / count
    varied = (load_spread > 0.5) & (power_spread > 1e-9 * (1 + power @ power))
    match = np.where(varied, covariance / np.sqrt(np.abs(power_spread * load_spread) + 1e-300), 0)
    score = np.maximum(match, 0) ** 2 * count
    best = int(score.argmax())
    apart = abs(np.arange(score.size) - best) * grid > np.diff(schedule.phases).min()
    if match[best] < _MIN_CORRELATION:
        raise InputError(
            f"the run's pattern of load is not to be seen in {log.name}: check that the log covers"
            " the run, or give the clock offset with --offset SECONDS"
        )
    if score[apart].max(initial=0) > _RIVAL_SHARE * score[best]:
        raise InputError(
            f"the run's pattern of load fits {log.name} at more than one time:"
            " give the clock offset with --offset SECONDS"
        )
    return float(log.seconds[0]) + (best - held.size + 1) * grid - origin


def _check_covered(log: MeterLog, windows: Floats, offset: float) -> None:
    missing: list[Span] = []
    spoiled = np.zeros(len(windows), dtype=bool)
    for start, end in [(-math.inf, log.seconds[0]), *log.gaps, (log.seconds[-1], math.inf)]:
        touched = (windows[:, 0] < end) & (windows[:, 1] > start)
        if touched.any():
            spoiled |= touched
            missing.append((max(start, windows[touched].min()), min(end, windows[touched].max())))
    if missing:
        raise InputError(
            f"{log.name} does not cover {spoiled.sum()} of the run's {len(windows)} windows at an"
            f" --offset of {offset:z.2f} s: no readings from {log.describe(missing)}"
        )


def _correlation(watts: Floats, busy: np.ndarray) -> float:
    if np.ptp(watts) < 1e-9 * watts.max() or busy.all() or not busy.any() or not watts.any():
        return 0.0
    return round(float(np.corrcoef(watts, busy)[0, 1]), 3)
