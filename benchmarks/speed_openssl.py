"""Our `@openssl` figures against `openssl speed`, typed and read as a person would."""

import argparse
import os
import subprocess
from itertools import product

from aeslab.settings import Profile
from aeslab.subjects import Workload, create_subject
from aeslab.subjects.base import Direction
from aeslab.timing.loops import time_once
from aeslab_report.stats.intervals import geometric_mean_interval

TOLERANCE = 0.10
CIPHER = "aes-256-cbc"
DIRECTIONS: tuple[Direction, ...] = ("encrypt", "decrypt")


def from_program(workload: Workload) -> float:
    """Bytes per second, from the last line of the usual output: `AES-256-CBC  880123.45k`."""
    words = ["openssl", "speed", "-seconds", "1", "-bytes", str(workload.size_bytes)]
    words += ["-decrypt", "-evp", CIPHER] if workload.direction == "decrypt" else ["-evp", CIPHER]
    unmasked = {name: value for name, value in os.environ.items() if not name.endswith("cap")}
    done = subprocess.run(words, env=unmasked, check=True, capture_output=True, text=True)
    return 1000 * float(done.stdout.split()[-1].removesuffix("k"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[16, 1024, 16384])
    arguments = parser.parse_args()
    subject = create_subject(f"{CIPHER}@openssl", Profile())
    workloads = [Workload(size, way) for way, size in product(DIRECTIONS, arguments.sizes)]
    ratios: dict[Workload, list[float]] = {workload: [] for workload in workloads}
    for _, workload in product(range(arguments.rounds), workloads):
        ours = time_once(subject.bench_command(workload), 0.1).rate
        ratios[workload].append(ours / from_program(workload))
    print(f"{subject.name:<24}{'Ours / program (95%)':<24}{'Target':<14}Result")
    for workload, values in ratios.items():
        value, low, high = geometric_mean_interval(values)
        work = f"{workload.direction} {workload.size_bytes} B"
        result = "met" if abs(value - 1) <= TOLERANCE else "missed"
        print(
            f"{work:<24}{f'{value:.2f} ({low:.2f} to {high:.2f})':<24}{'0.90 to 1.10':<14}{result}"
        )


if __name__ == "__main__":
    main()
