"""What `aeslab compare` flags in pairs of real runs: unchanged, and with a slowdown planted.

A plant is written into the second run's stored repeats, so the noise beneath it is the machine's.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aeslab_report import load
from aeslab_report.compare import compare

GATE_PERCENT = 5
SUBJECTS = ("aes-256-cbc@table", "aes-256-cbc@auto")
SETTINGS = ("sizes=[64, 1024, 16384]", "scaling=false", "time_limit_seconds=6", "width_percent=0.1")

# From each repeat's count of samples: the factor on its median sample, and on their total.
Factors = tuple[ArrayLike, ArrayLike]
Plant = Callable[[NDArray[np.int64], np.random.Generator], Factors]


def steady(samples: NDArray[np.int64], _: np.random.Generator) -> Factors:
    return 1.1, 1.1


def in_samples(samples: NDArray[np.int64], generator: np.random.Generator) -> Factors:
    share = generator.binomial(samples, 1 / 3) / samples
    return 1.0 + (share > 0.5), 1 + share


def in_repeats(samples: NDArray[np.int64], generator: np.random.Generator) -> Factors:
    factors = 1.0 + (generator.random(len(samples)) < 1 / 3)
    return factors, factors


PLANTS: dict[str, Plant] = {
    "a steady 10%": steady,
    "2× in a third of the samples": in_samples,
    "2× in a third of the repeats": in_repeats,
}


def real_run(folder: Path) -> Path:
    command = [sys.executable, "-m", "aeslab", "run", "--only", "speed", "--out", str(folder)]
    command += [f"--subject={subject}" for subject in SUBJECTS]
    command += [f"--set=speed.{setting}" for setting in SETTINGS]
    subprocess.run([*command, "--resume"], check=True, capture_output=True)
    return folder


def is_caught(before: Path, after: Path, subject: str, plant: Plant) -> bool:
    earlier, later = load(before), load(after)
    repeats = later.observations("speed_repeats")
    own = repeats["subject"] == subject
    generator = np.random.default_rng(later.hosts[repeats["host"][0]].run.manifest.seed)
    median, total = plant(repeats.loc[own, "samples"].to_numpy(), generator)
    for column, factors in (("seconds", median), ("cycles", median), ("total_seconds", total)):
        repeats[column] = repeats[column].astype(float)
        repeats.loc[own, column] *= np.asarray(factors)
    return any(
        each.key.subject == subject for each in compare(earlier, later).worse_than(GATE_PERCENT)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=10)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the runs, or reuse them")
    arguments = parser.parse_args()
    pairs, flagged, caught = arguments.pairs, 0, Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        for pair in range(pairs):
            before, after = (real_run(folder / f"{pair}{side}") for side in "ab")
            earlier = load(before)
            flagged += bool(compare(earlier, load(after)).flagged)
            for subject in earlier["speed"]["subject"].unique():
                for name, plant in PLANTS.items():
                    caught[subject, name] += is_caught(before, after, subject, plant)
    lines = [("anything is flagged, unchanged", flagged, "at most 1 in 10", 10 * flagged <= pairs)]
    for (subject, name), count in caught.items():
        target = "" if subject == SUBJECTS[0] and PLANTS[name] is steady else "at least 9 in 10"
        lines.append((f"{subject} fails for {name}", count, target, 10 * count >= 9 * pairs))
    title = f"Pairs in which, with --fail-over {GATE_PERCENT},"
    print(f"{title:<62}{'Count':<10}{'Target':<18}Result")
    for text, count, target, met in lines:
        result = ("met" if met else "missed") if target else ""
        print(f"{text:<62}{f'{count} of {pairs}':<10}{target:<18}{result}".rstrip())


if __name__ == "__main__":
    main()
