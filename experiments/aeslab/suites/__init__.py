"""The registry. Each module named here defines SUITE; each battery's defines BATTERY."""

import functools
import pkgutil
from importlib import import_module
from typing import Any

from aeslab import batteries
from aeslab.suites.base import Suite
from aeslab.suites.battery import BatterySuite

BATTERY_MODULES = [
    each.name
    for each in pkgutil.iter_modules(batteries.__path__)
    if each.name not in ("base", "repeats")
]
SUITE_MODULES = (
    "identity",
    "structure",
    "avalanche",
    "distribution",
    *BATTERY_MODULES,
    "margin",
    "trace",
    "leakage",
    "speed",
    "cycles",
    "filejob",
    "packets",
    "energy",
)


@functools.cache
def all_suites() -> dict[str, Suite[Any]]:
    suites = [
        BatterySuite(import_module(f"aeslab.batteries.{name}").BATTERY).suite
        if name in BATTERY_MODULES
        else import_module(f"{__name__}.{name}").SUITE
        for name in SUITE_MODULES
    ]
    return {suite.name: suite for suite in suites}
