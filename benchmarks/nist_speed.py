"""Times our NIST tests against one plain FFT, and `aeslab nist` as the sequences grow."""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from scipy import fft

from aeslab.batteries.nist import Parameters
from aeslab.batteries.nist.tester import Tester
from aeslab.cli.options import integer_between
from aeslab.sources import good_control
from aeslab_report.phrasing import with_interval
from aeslab_report.stats.intervals import Interval, geometric_mean_interval

ROUND_BITS, PRIME_BITS = 1_000_000, 1_000_003
# Enough that the occasional bin which needs a second look is paid for at its usual rate.
SEQUENCES_PER_SAMPLE = 16
PAPER_SEQUENCES, PAPER_SECONDS = 800, 10


def workloads() -> dict[str, Callable[[], object]]:
    with good_control(1).open("benchmark") as reader:
        sequences = [reader.read(PRIME_BITS // 8 + 1) for _ in range(SEQUENCES_PER_SAMPLE)]
    signs = 2.0 * np.unpackbits(np.frombuffer(sequences[0], np.uint8), count=ROUND_BITS) - 1
    round_tester = Tester(Parameters(bits=ROUND_BITS))
    prime_tester = Tester(Parameters(bits=PRIME_BITS))
    return {
        "scipy.fft.rfft": lambda: [fft.rfft(signs).size for _ in sequences],
        "15 tests": lambda: round_tester.p_values(sequences),
        "15 tests, prime length": lambda: prime_tester.p_values(sequences),
    }


def time_tester(rounds: int) -> None:
    work = workloads()
    seconds: dict[str, list[float]] = {name: [] for name in work}
    for warm_up in work.values():
        warm_up()
    order = random.Random(1)
    for _ in range(rounds):
        for name in order.sample(list(work), len(work)):
            start = time.perf_counter()
            work[name]()
            seconds[name].append((time.perf_counter() - start) / SEQUENCES_PER_SAMPLE)
    for name, values in seconds.items():
        print(f"{name:40}{with_interval(*geometric_mean_interval(1e3 * np.array(values)), ' ms')}")
    plain, usual, prime = map(np.array, seconds.values())
    report_ratio("15 tests / one rfft", geometric_mean_interval(usual / plain), 1)
    report_ratio("prime length / round length", geometric_mean_interval(prime / usual), 10)


def run_command(sequences: int) -> tuple[float, float]:
    """Seconds and peak megabytes of the whole command on two cores."""
    words = ["nist", "--subject=aes-256-cbc", "--seed=1", "--jobs=2", f"--sequences={sequences}"]
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "aeslab", *words], stdout=subprocess.DEVNULL) as c:
        _, status, usage = os.wait4(c.pid, 0)
    if status:
        sys.exit(f"aeslab {' '.join(words)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def time_command(sequences: int) -> None:
    (seconds, memory), (more_seconds, more_memory) = map(run_command, (sequences, 10 * sequences))
    if sequences == PAPER_SEQUENCES:
        report("800 sequences on 2 cores", f"{seconds:.1f} s", "10 s", seconds <= PAPER_SECONDS)
    slower = more_seconds / seconds
    report("ten times the sequences: time", f"{slower:.1f}×", "10×", slower <= 10)
    # The allocator's own scatter is a few per cent.
    both = f"{memory:.0f} MB, then {more_memory:.0f} MB"
    report("ten times the sequences: memory", both, "5% more", more_memory <= 1.05 * memory)


def report_ratio(name: str, ratio: Interval, most: float) -> None:
    report(name, with_interval(*ratio, "×"), f"{most}×", ratio.value <= most)


def report(name: str, result: str, most: str, met: bool) -> None:
    print(f"{name:40}{result:28}at most {most:10}{'met' if met else 'missed'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=integer_between(2, 1000), default=15)
    parser.add_argument("--sequences", type=integer_between(1, 10**5), default=PAPER_SEQUENCES)
    arguments = parser.parse_args()
    # First, since a child's peak memory starts from that of its parent.
    time_command(arguments.sequences)
    time_tester(arguments.rounds)


if __name__ == "__main__":
    main()
