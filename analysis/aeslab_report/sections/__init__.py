"""The registry of sections, in the report's order. Each module named here defines SECTION."""

import importlib

from aeslab_report.sections.base import Section

SECTION_MODULES = (
    "packets",
    "identity",
    "structure",
    "avalanche",
    "distribution",
    "dieharder",
    "nist",
    "margin",
    "trace",
    "leakage",
    "leaks",
    "speed",
    "gain",
    "cycles",
    "filejob",
    "energy",
    "saving",
    "tradeoff",
    "architectures",
    "claims",
)


def all_sections() -> tuple[Section, ...]:
    return tuple(importlib.import_module(f"{__name__}.{name}").SECTION for name in SECTION_MODULES)
