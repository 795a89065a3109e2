"""Decides what a log's readings stand for, by their shape and by any columns that say the same."""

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
    kinds = [options.readings] if options.readings else _plausible(table, is_energy)
    checks, warnings = list[str](), list[str]()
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
        if agreed:
            kinds, checks = agreed[:1], [*checks, *(column.name for column in ways[way].values())]
        elif options.columns.keys() - {"time"}:
            warnings.append(problem)
        else:
            raise InputError(f"{problem}: check the units, and choose one")
    totals = {each: joules(0, each)[0] for each in kinds} if kinds[1:] else {}
    if totals and max(totals.values()) > (1 + _TOLERANCE) * min(totals.values()):
        meanings = (f"--readings {k} for {MEANINGS[k]} ({j:,.6g} J)" for k, j in totals.items())
        raise InputError(f"{name} can be read in several ways: add {', or '.join(meanings)}")
    return kinds[0], checks, warnings


def _plausible(table: Table, is_energy: bool) -> list[Readings]:
    if is_energy:
        known: Floats = (values := table.values[0][_JUDGED])[~np.isnan(values)]
        rises, falls = (np.diff(known) > 0).sum(), (np.diff(known) < 0).sum()
        # Energy for each row wanders, or stands on a few levels above zero.
        is_total = rises >= 5 * falls and (rises >= min(5, known.size / 2) or not known[:1].any())
        return ["total"] if is_total else ["total", "interval-end", "interval-start"]
    steps = np.diff(np.unique(table.seconds[_JUDGED]))
    is_regular = steps.size < 3 or np.mean(abs(steps / np.median(steps) - 1) > 0.3) < 0.25
    return ["sampled"] if is_regular else ["sampled", "held"]


def _as_options(way: Way) -> str:
    return " ".join(f"--{quantity} {shlex.quote(column.name)}" for quantity, column in way.items())
