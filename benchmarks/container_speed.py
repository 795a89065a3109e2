"""Throughput in the image against this machine's own build, interleaved on one CPU."""

import os
import random
import statistics
import subprocess
import sys
from contextlib import ExitStack

from aeslab.machine.processes import Command
from aeslab.settings import Profile
from aeslab.subjects import Workload, create_subject
from aeslab.timing.timed_loop import TimedLoop, timed_loop
from aeslab_report.stats.intervals import geometric_mean_interval

IMAGE = os.environ.get("AESLAB_IMAGE", "aeslab")
CONFINED = ("--rm", "--interactive", "--network=none", "--read-only", "--cap-drop=ALL")
SUBJECTS = ("aes-256-cbc@table", "aes-256-cbc@auto", "aes-256-gcm@auto")
ROUNDS = 30
WINDOW_SECONDS = 0.05
TOLERANCE = 0.03


def rate(loop: TimedLoop) -> float:
    return statistics.median(sample.bytes / sample.seconds for sample in loop.run(WINDOW_SECONDS))


def ratios(native: Command) -> list[float]:
    contained = Command(("docker", "run", *CONFINED, IMAGE, "aestool", *native.argv[1:]))
    order = random.Random(1)
    with ExitStack() as stack:
        inside, outside = (stack.enter_context(timed_loop(each)) for each in (contained, native))
        rounds = [
            {loop: rate(loop) for loop in order.sample([inside, outside], 2)} for _ in range(ROUNDS)
        ]
    return [rates[inside] / rates[outside] for rates in rounds]


def has_image() -> bool:
    try:
        command = ["docker", "image", "inspect", IMAGE]
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def main() -> None:
    if not has_image():
        print(f"Skipped: there is no image {IMAGE}; `make image` builds it.", file=sys.stderr)
        return
    workload = Workload(16384, cpus=(min(os.sched_getaffinity(0)),))
    print(f"Container over native at 16 KiB, with its 95% interval; target within {TOLERANCE:.0%}")
    for name in SUBJECTS:
        subject = create_subject(name, Profile())
        ratio, low, high = geometric_mean_interval(ratios(subject.bench_command(workload)))
        outcome = "met" if abs(ratio - 1) <= TOLERANCE else "missed"
        print(f"{subject.name:24} {ratio:.3f} ({low:.3f} to {high:.3f})  {outcome}")


if __name__ == "__main__":
    main()
