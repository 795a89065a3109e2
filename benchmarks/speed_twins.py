"""Whether intervals hold: one library under two names, whose true ratio is always 1.

The twin is a link with a path of another length, which would bias a timing whose heap did not move.
A copy of the file is timed too. It lies in other physical memory, which no repeat can vary.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from aeslab_report import load
from aeslab_report.dataset import where
from aeslab_report.dataset.repeats import best_of_visits, paired_ratios
from aeslab_report.sections.packets.analysis import best_of_blocks, message_repeats
from aeslab_report.sections.speed.analysis import POINT, loop_repeats
from aeslab_report.study import Study

CIPHER = "aes-256-gcm"
ORIGINAL = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH") / "libcrypto.so.3"
WORK = ["direction", "size_bytes"]
SETTINGS = (
    "speed.sizes=[64, 1024, 16384]",
    "speed.scaling=false",
    "speed.time_limit_seconds=6",
    "packets.time_limit_seconds=4",
    "speed.program_paths=[]",
)
FIGURES = {"speed": "mb_per_s", "packets": "ns_per_message"}


def real_run(folder: Path, files: dict[str, Path]) -> Study:
    command = [sys.executable, "-m", "aeslab", "run", "--only=speed,packets", f"--out={folder}"]
    for name, file in files.items():
        command += [f"--library={name}={file}", f"--subject={CIPHER}@{name}"]
    command += [f"--set={setting}" for setting in SETTINGS]
    subprocess.run(command, check=True, capture_output=True)
    return load(folder)


def ratios(study: Study) -> Iterator[pd.DataFrame]:
    """Paired by visit, as the report's are."""
    blocks = {
        "speed": best_of_visits(loop_repeats(study), POINT, "mb_per_s"),
        "packets": best_of_blocks(message_repeats(study)).assign(round=lambda rows: rows["block"]),
    }
    for suite, rows in blocks.items():
        for name in ("twin", "copy"):
            over, under = (where(rows, subject=f"{CIPHER}@{each}") for each in (name, "original"))
            table = paired_ratios(over, under, WORK, WORK, FIGURES[suite])
            yield table.assign(suite=suite, name=name)


def overlaps(first: Study, second: Study, suite: str) -> list[bool]:
    both = first[suite].merge(second[suite], on=["subject", *WORK])
    low, high = (both.filter(like=f"{FIGURES[suite]}_{end}") for end in ("low", "high"))
    return list(low.max(axis=1) <= high.min(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    count = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        files = {
            "original": ORIGINAL,
            "twin": Path(name) / "twin.so",
            "copy": Path(name) / "copy.so",
        }
        files["twin"].symlink_to(ORIGINAL)
        shutil.copy(ORIGINAL, files["copy"])
        studies = [real_run(Path(name) / str(number), files) for number in range(count)]
        points = pd.concat(table for study in studies for table in ratios(study))
    print(f"{'Against':<9}{'Suite':<9}{'Points':<8}{'Hold 1':<8}{'Median ±':<10}Target 90%")
    for (other, suite), own in points.groupby(["name", "suite"], sort=False):
        held = ((own["ratio_low"] <= 1) & (own["ratio_high"] >= 1)).mean()
        width = (own["ratio_high"] / own["ratio"] - 1).median()
        outcome = "" if other == "copy" else "met" if held >= 0.9 else "missed"
        print(f"{other:<9}{suite:<9}{len(own):<8}{held:<8.1%}{width:<10.1%}{outcome}".rstrip())
    for kind in FIGURES:
        again = np.mean([each for pair in pairwise(studies) for each in overlaps(*pair, kind)])
        print(f"In {kind}, {again:.1%} of a run's intervals overlap those of the next.")


if __name__ == "__main__":
    main()
