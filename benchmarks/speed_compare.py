"""How often `aeslab compare --fail-over 10` fails on real runs that differ in nothing."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from aeslab_report import load
from aeslab_report.compare import compare
from aeslab_report.compare.changes import find_changes
from aeslab_report.compare.costs import HostCosts
from aeslab_report.study import Study

GATE_PERCENT = 10
SLOWDOWN = 1.10
SUBJECTS = ("aes-256-cbc@table", "aes-256-cbc@auto")
SETTINGS = ("sizes=[64, 1024, 16384]", "scaling=false", "time_limit_seconds=3")


def real_run(folder: Path) -> Study:
    command = [sys.executable, "-m", "aeslab", "run", "--only", "speed", "--out", str(folder)]
    command += [f"--subject={subject}" for subject in SUBJECTS]
    command += [f"--set=speed.{setting}" for setting in SETTINGS]
    subprocess.run(command, check=True, capture_output=True)
    return load(folder)


def is_plant_flagged(before: Study, after: Study, subject: str) -> bool:
    """With every repeat of one subject in the second run made 10% dearer."""
    old, new = (
        HostCosts(run, next(iter(run.hosts))).costs("", "cycles") for run in (before, after)
    )
    for key in (key for key in new if key.subject == subject):
        new[key] = [SLOWDOWN * cost for cost in new[key]]
    return any(
        change.is_flagged and change.key.subject == subject and change.percent.value > 0
        for change in find_changes(old, new)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=10)
    pairs = parser.parse_args().pairs
    failed = flagged = 0
    caught: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as folder:
        for pair in range(pairs):
            before, after = (real_run(Path(folder) / f"{pair}{side}") for side in "ab")
            comparison = compare(before, after)
            failed += bool(comparison.worse_than(GATE_PERCENT))
            flagged += bool(comparison.flagged)
            for subject in before["speed"]["subject"].unique():
                caught[subject] = caught.get(subject, 0) + is_plant_flagged(before, after, subject)
    lines = [
        (f"fail --fail-over {GATE_PERCENT}", failed, "at most 1 in 10", 10 * failed <= pairs),
        ("have anything flagged", flagged, "", None),
        *(
            (f"flag {subject} made 10% slower", count, "at least 9 in 10", 10 * count >= 9 * pairs)
            for subject, count in caught.items()
        ),
    ]
    print(f"{'Real pairs of unchanged runs that':<48}{'Count':<10}{'Target':<18}Result")
    for text, count, target, met in lines:
        result = "" if met is None else "met" if met else "missed"
        print(f"{text:<48}{f'{count} of {pairs}':<10}{target:<18}{result}".rstrip())


if __name__ == "__main__":
    main()
