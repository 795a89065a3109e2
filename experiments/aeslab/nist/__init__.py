"""NIST SP 800-22: from bits to p-values. `aeslab_report.verdicts.nist` judges them.

with source.open("label") as reader:
    tallies = tally(p_values(reader, 100, parameters), parameters)
"""

from aeslab.nist.battery import Tallier, p_values, tally
from aeslab.nist.parameters import Parameters
from aeslab_runs.nist import ROWS, TESTS

__all__ = ["ROWS", "TESTS", "Parameters", "Tallier", "p_values", "tally"]
