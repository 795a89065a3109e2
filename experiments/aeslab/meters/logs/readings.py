"""Decides what a log's readings stand for, by their shape and by any columns that say the same."""

import functools
import re
import shlex

import numpy as np

from aeslab.errors import InputError
from aeslab.meters.logs.columns import Way
from aeslab.meters.logs.numbers import Floats
from aeslab.meters.logs.options import LogOptions
from aeslab.meters.logs.series import MEANINGS, Readings, integrate
from aeslab.meters.logs.table import Table

_TOLERANCE = 0.05
# A long log's shape is judged by its start, which saves memory.
_JUDGED = slice(100_000)


def choose_readings(
    name: str, table: Table, ways: list[Way], options: LogOptions
) -> tuple[Readings, list[str], list[str]]:
    """Also the columns that agree, and a warning for any that do not, if the user chose."""

    @functools.cache
    def joules(way: int, readings: Readings) -> tuple[float, float]:
        """The total, and how far off it may be: a counter is up to one tick behind."""
        is_energy = "energy" in ways[way]
        series = integrate(table.seconds, table.values[way], is_energy, readings, np.inf)
        if series is None or (total := float(series.joules[-1])) <= 0:
            return 0.0, 0.0
        gains = np.diff(series.joules[_JUDGED])
        tick = gains.min(where=gains > 0, initial=total) if is_energy else 0
        return total, _TOLERANCE * len(ways[way]) ** 2 * total + tick

    is_energy = "energy" in ways[0]
    if options.readings == ("sampled" if is_energy else "total"):
        raise InputError(f"--readings {options.readings} does not fit {_as_options(ways[0])}")
    kinds, checks, warnings = _plausible(table, ways[0]), list[str](), list[str]()
    if kinds == ["total"] and options.readings in ("interval-start", "interval-end"):
        warnings.append(f"{_as_options(ways[0])} climbs as a running total does; see --readings")
    kinds = [options.readings] if options.readings else kinds
    for way in range(1, len(ways)):
        usual: list[Readings] = ["total", "interval-end"] if "energy" in ways[way] else ["sampled"]
        if not (others := [joules(way, each) for each in usual])[0][0]:
            continue
        tried: list[Readings] = (
            [*kinds, "interval-end"] if is_energy and not options.readings else kinds
        )
        own = {each: joules(0, each) for each in tried}
        agreed = [k for k, (a, da) in own.items() if any(abs(a - b) <= da + db for b, db in others)]
        problem = (
            f"{name} gives {own[kinds[0]][0]:,.4g} J by {_as_options(ways[0])},"
            f" but {others[0][0]:,.4g} J by {_as_options(ways[way])}"
        )
        ratio = own[kinds[0]][0] / others[0][0]
        if agreed:
            kinds, checks = agreed[:1], [*checks, *(column.name for column in ways[way].values())]
        elif options.columns.keys() - {"time"} or (len(ways[way]) > 1 and 0.01 < ratio < 100):
            # Volts and amps may be another rail's, unless they are a wrong unit apart.
            warnings.append(problem)
        else:
            raise InputError(f"{problem}: check the units, and choose one")
    totals = {each: joules(0, each)[0] for each in kinds} if kinds[1:] else {}
    if totals and max(totals.values()) > (1 + _TOLERANCE) * min(totals.values()):
        meanings = (f"--readings {k} for {MEANINGS[k]} ({j:,.6g} J)" for k, j in totals.items())
        raise InputError(f"{name} can be read in several ways: add {', or '.join(meanings)}")
    return kinds[0], checks, warnings


def _plausible(table: Table, way: Way) -> list[Readings]:
    if energy := way.get("energy"):
        known: Floats = (values := table.values[0][_JUDGED])[~np.isnan(values)]
        rises, falls = (np.diff(known) > 0).sum(), (np.diff(known) < 0).sum()
        # Energy for each row wanders, or stands on a few levels.
        fewest = 0 if re.search("(?i)cumul|counter", energy.name) else min(5, known.size / 2)
        is_total = max(rises, falls) >= max(5 * min(rises, falls), fewest) or not known.any()
        return ["total"] if is_total else ["total", "interval-end", "interval-start"]
    steps = np.diff(np.unique(table.seconds[_JUDGED]))
    is_regular = steps.size < 3 or np.mean(abs(steps / np.median(steps) - 1) > 0.3) < 0.25
    return ["sampled"] if is_regular else ["sampled", "held"]


def _as_options(way: Way) -> str:
    return " ".join(f"--{quantity} {shlex.quote(column.name)}" for quantity, column in way.items())
