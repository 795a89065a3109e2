"""How reliably the leakage suite tells lookup tables from AES instructions, with a cold cache."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.table import Table

import aeslab_report
from aeslab.machine import local_machine
from aeslab_report.stats.leakage import LEAK_LIMIT, QUIET_LIMIT

TARGET_SHARE = 19 / 20
TARGET_SECONDS = 10.0


def measure(folder: Path, profile: str, seed: int) -> tuple[pd.DataFrame, float]:
    """The cold rows of one run, and how long the whole command took, warm rows included."""
    command = [sys.executable, "-m", "aeslab", "run", "--only", "leakage", "--profile", profile]
    command += ["--seed", str(seed), "--out", str(folder)]
    backends = ("table", *local_machine().descriptors.available("hardware"))
    command += [f"--subject=aes-256-cbc@{backend}" for backend in backends]
    start = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.monotonic() - start
    rows = aeslab_report.load(folder)["leakage"]
    return rows[rows["cache"] == "cold"].assign(seed=seed), seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--profile", default="quick")
    arguments = parser.parse_args()
    runs = arguments.runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(Path(folder, str(n)), arguments.profile, n) for n in range(runs)]
    rows = pd.concat(each for each, _ in results)
    durations = pd.Series([seconds for _, seconds in results])
    rows["leaky"] = rows["subject"].str.endswith("@table")
    rows["right"] = rows["verdict"] == rows["leaky"].map({True: "leak", False: "no-evidence"})

    lines = []
    for subject, own in rows.groupby("subject", sort=False):
        target = f"|t| > {LEAK_LIMIT:g}" if own["leaky"].all() else f"|t| < {QUIET_LIMIT:g}"
        lines.append((str(subject), target, _spread(own["max_t"]), own["right"].sum()))
    together = rows.groupby("seed")["right"].all().sum()
    lines.append(("all in one run", "every verdict right", "", together))
    in_time = (durations <= TARGET_SECONDS).sum()
    lines.append(("seconds for a run", f"at most {TARGET_SECONDS:g}", _spread(durations), in_time))

    needed = math.ceil(TARGET_SHARE * runs)
    table = Table("Cold cache", "Target", "Least, median, most", f"Runs ({needed} needed)", "")
    for *cells, count in lines:
        table.add_row(*cells, f"{count} of {runs}", "met" if count >= needed else "missed")
    Console(width=110).print(table)
    return 0 if all(count >= needed for *_, count in lines) else 1


def _spread(values: "pd.Series[float]") -> str:
    return f"{values.min():.1f}, {values.median():.1f}, {values.max():.1f}"


if __name__ == "__main__":
    sys.exit(main())
