"""NIST SP 800-22: from bits to p-values. `aeslab_report.stats.nist` judges them.

with source.open("label") as reader:
    tallies = tally(p_values(reader, 100, parameters), parameters)
"""

from aeslab.batteries.nist.battery import Nist
from aeslab.batteries.nist.parameters import Parameters
from aeslab.batteries.nist.sequences import Tallier, p_values, tally
from aeslab_runs.nist import ROWS, TESTS

BATTERY = Nist()

__all__ = ["BATTERY", "ROWS", "TESTS", "Parameters", "Tallier", "p_values", "tally"]
