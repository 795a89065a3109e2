"""What the fork server imports and computes once, for every command that the tests run."""

import gc
from importlib import import_module

from aeslab.batteries.nist import Parameters
from aeslab.batteries.nist.spectral import plan_for
from aeslab.cli import COMMANDS
from aeslab.suites import all_suites

for command in COMMANDS:
    import_module(f"aeslab.cli.{command.replace('-', '_')}")
for library in ("aeslab_report.build", "aeslab_report.compare", "scipy.fft", "scipy.stats"):
    import_module(library)
all_suites()
plan_for(Parameters().bits)
# A child that collected these objects would copy every page that holds one.
gc.freeze()
