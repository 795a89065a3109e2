"""How much of a timing is owed to a neighbour on the core's other hyper-thread.

Such a neighbour looks just like an intermittent slowdown, but for one thing: it also narrows the
issue width, which the timed loop measures with instructions of its own between samples.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Work that waits on latency is not slowed at all, and work that fills the core more than in step.
_USUAL_SLOPE, _SLOPES_SPREAD, _STEEPEST = 0.6, 0.6, 1.5
# Widths vary by this much, as logarithms, with no change in the neighbour.
_JITTER = 0.07
_WIDEST_QUANTILE = 0.95


class Slope(NamedTuple):
    value: float
    error: float


def narrowing(widths: Sequence[Sequence[float]]) -> list[np.ndarray]:
    """For each run's repeats, the logarithm of how much wider the core is at its best."""
    widest = np.quantile(np.concatenate(widths), _WIDEST_QUANTILE)
    return [np.log(widest / np.minimum(run, widest)) for run in widths]


def slope(logs: Sequence[np.ndarray], narrowings: Sequence[np.ndarray]) -> Slope:
    """Of cost on narrowing. It is fitted within the runs, so a change between them cannot enter.

    Where the width moved within them by little more than its jitter,
    it stays near the usual one, and as uncertain.
    """
    x, y = (np.concatenate([run - run.mean() for run in runs]) for runs in (narrowings, logs))
    fitted = (x @ y) / max(x @ x, 1e-12)
    noise = max(((y - fitted * x) ** 2).sum() / max(1, len(y) - 3), 1e-12)
    precision = (x @ x) / noise + _SLOPES_SPREAD**-2
    value = ((x @ y) / noise + _USUAL_SLOPE * _SLOPES_SPREAD**-2) / precision
    jitter = _JITTER**4 / (_JITTER**4 + float(x.var()) ** 2)
    value += jitter * (_USUAL_SLOPE - value)
    error = math.hypot(precision**-0.5, jitter * _SLOPES_SPREAD)
    return Slope(float(np.clip(value, 0, _STEEPEST)), error)
