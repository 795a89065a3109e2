"""Every table that a suite may write, so that a reader can tell an absent one from a typo."""

_METERED = ("cpu_times", "setup", "trace", "windows")
_TIMED = ("conditions", "repeats")
_BY_SUITE = {
    "avalanche": ("counts", "flips"),
    "cycles": ("bounds", "counts", "rates", *_TIMED),
    "dieharder": ("marks", "rows"),
    "distribution": ("bands", "picture", "points", "spectrum", "sums"),
    "energy": _METERED,
    "filejob": _TIMED,
    "identity": ("counterparts", "hashes"),
    "leakage": ("code", "moments", "quantiles"),
    "margin": ("avalanche", "diagonals", "dieharder", "nist"),
    "nist": ("details", "marks", "samples", "tallies", "totals", "unjudged_tallies"),
    "packets": (*_TIMED, *(f"energy_{name}" for name in _METERED)),
    "speed": ("program_repeats", *_TIMED),
    "structure": ("relations", "tallies"),
    "trace": ("differences", "searches"),
}
RAW_TABLES = frozenset(f"{suite}_{name}" for suite, own in _BY_SUITE.items() for name in own)
