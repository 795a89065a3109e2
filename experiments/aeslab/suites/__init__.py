"""The registry of suites. Each module named here defines SUITE."""

import functools
import importlib
import importlib.util
from typing import Any

from aeslab.suites.base import Suite

SUITE_MODULES = (
    "identity",
    "avalanche",
    "distribution",
    "dieharder",
    "nist",
    "margin",
    "leakage",
    "speed",
    "cycles",
    "filejob",
    "energy",
)


@functools.cache
def all_suites() -> dict[str, Suite[Any]]:
    names = [n for n in SUITE_MODULES if importlib.util.find_spec(f"{__name__}.{n}")]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {module.SUITE.name: module.SUITE for module in modules}
