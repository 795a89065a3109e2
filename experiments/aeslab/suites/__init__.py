"""The registry of suites. Each module named here defines SUITE."""

import functools
import importlib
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
    modules = [importlib.import_module(f"{__name__}.{name}") for name in SUITE_MODULES]
    return {module.SUITE.name: module.SUITE for module in modules}
