"""Tables of the trace and the timing test, with outcomes that a test chooses."""

import numpy as np

from aeslab.suites.leakage import MOMENTS, record_trial
from aeslab.suites.trace import DIFFERENCES, SEARCHES
from aeslab_runs import TaskOutput

FAST, SLOW = "aes-256-gcm@nettle", "aes-256-gcm@openssl"
TIMED = ("key-setup", "encrypt", "decrypt")


def trace_tables(outcomes, function="lookup"):
    """`outcomes` has, for each subject, `leak` or an obstacle by operation."""
    searches, sites = [], []
    for subject, own in outcomes.items():
        own = {"planted-branch": "leak", "planted-lookup": "leak"} | own
        for operation in ("planted-branch", "planted-lookup", *TIMED, "reject"):
            labels, outcome = {"subject": subject, "operation": operation}, own.get(operation, "")
            cells = {"sizes": "31", "obstacle": outcome.removeprefix("leak"), "secrets": 4}
            cells["refused_keys"] = 0
            searches.append(dict.fromkeys(SEARCHES.columns, 1) | labels | cells)
            if outcome == "leak":
                kind = "branch" if operation == "planted-branch" else "address"
                site = {"kind": kind, "function": function, "crosses_lines": 1, "size_bytes": 31}
                sites.append(dict.fromkeys(DIFFERENCES.columns, "x") | labels | site)
    return [(SEARCHES, searches), (DIFFERENCES, sites)]


def timing_tables(t_of, noise=0):
    """`t_of` has about the |t| of each of FAST's operations, and `noise` that of the control."""
    generator, output = np.random.default_rng(2), TaskOutput()
    classes = np.arange(20_000, dtype=np.uint32) % 2
    times = np.repeat(generator.normal(100, 1, 10_000), 2)
    for operation in TIMED:
        scores = {(FAST, "none"): t_of.get(operation, 0), (SLOW, "none"): 0}
        scores |= {("c", "planted-leak"): 99, ("c", "both-fixed"): noise}
        for (subject, control), t in scores.items():
            labels = {"subject": subject, "control": control, "cache": "cold", "trial": 0}
            labels |= {"operation": operation, "size_bytes": 16}
            record_trial(output, labels, times + t / 70 * classes, classes)
    return [
        (
            MOMENTS,
            [dict(zip(MOMENTS.columns, row, strict=True)) for row in output.rows[MOMENTS.name]],
        )
    ]
