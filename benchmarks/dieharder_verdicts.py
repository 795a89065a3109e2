"""Counts the Dieharder verdict's false alarms on AES-CTR, and checks that it fails bad sources.

It also pools each row's first-level p-values over the runs, to show how far they are from uniform
beside the allowance that the verdict makes. Nothing here is a timing.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import special

from aeslab.batteries.dieharder import BATTERY
from aeslab.batteries.dieharder.observations import MARKS, ROWS
from aeslab.cli.options import add_jobs, integer_between
from aeslab.lab import Lab
from aeslab.machine.processes import Command
from aeslab.run.battery import run_battery
from aeslab.settings import Profile
from aeslab.sources import CommandSource, Source, SubjectSource
from aeslab_report.stats import dieharder as verdicts

MAX_FALSE_FAILS = 1 / 100

_ZEROS = Command(("cat", "/dev/zero"))
_STUCK_BIT_PROGRAM = """
import sys, numpy
generator = numpy.random.default_rng(1)
while True:
    sys.stdout.buffer.write(generator.integers(0, 2**32, 1 << 16, dtype="uint32") | 1 << 13)
"""


def observe(source: Source, tests: str, jobs: int) -> list[Sequence[verdicts.Observation]]:
    """The source's rows and marks."""
    settings = BATTERY.settings(tests=tests, control_tests="sts_monobit")
    observed = run_battery(BATTERY, settings, source, Lab(Profile(), 0), jobs, quiet=True)
    return [[row for row in observed(each) if row["role"] == "subject"] for each in (ROWS, MARKS)]


def false_alarms(runs: int, tests: str, jobs: int) -> None:
    subject = Lab(Profile(), 0).verified_subject("aes-256-ctr")
    outcomes: Counter[str] = Counter()
    weak, expected_weak, retested = 0, 0.0, 0
    pooled: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
    for seed in range(runs):
        rows, marks = observe(SubjectSource(subject, "zeros", seed), tests, jobs)
        verdict = verdicts.judge(rows, marks)
        outcomes[verdict.verdict] += 1
        weak += verdict.labelled("WEAK")
        expected_weak += verdict.expected_weak
        retested += sum(row.retest_p_value is not None for row in verdict.rows)
        for row in (row for row in rows if row["attempt"] == 1):
            pooled[row["test"], row["shard"], row["row"]].extend(verdicts.first_level(row))
        print(f"seed {seed}: {verdict.verdict}", file=sys.stderr)
    print(f"\n{'row':32}{'values':>8}{'gap':>8}{'chance':>8}{'allowance':>11}")
    for (test, shard, index), values in sorted(pooled.items()):
        gap = verdicts.uniformity_gap(np.array(values))
        chance = special.smirnovi(len(values), 0.005)
        name, allowed = f"{test} {shard}/{index}", verdicts.allowance(test)
        print(f"{name:32}{len(values):8}{gap:8.3f}{chance:8.3f}{allowed:11.3f}")
    print("(chance: the gap that uniform values exceed once in 100)\n")
    print(f"{runs} runs of `{tests}` on AES-256-CTR: {dict(outcomes)}")
    print(f"{weak} WEAK labels, where chance predicts {expected_weak:.1f}; {retested} retests")
    met = outcomes["fail"] <= max(1, runs * MAX_FALSE_FAILS)
    print(f"false fails: {outcomes['fail']}; target at most 1 in 100: {'met' if met else 'missed'}")


def power(tests: str, jobs: int) -> None:
    lab = Lab(Profile(), 0)
    sources = {
        "ECB of repeated text": SubjectSource(lab.subject("aes-256-ecb"), "text", 1),
        "all zeros": CommandSource("zeros", _ZEROS),
        "one stuck bit in each word": CommandSource(
            "stuck bit", Command((sys.executable, "-c", _STUCK_BIT_PROGRAM))
        ),
        "3-round AES on a counter": SubjectSource(
            lab.subject("aes-256-ecb/rounds=3"), "counter", 1
        ),
    }
    print(f"\n{'source':30}{'verdict':9}{'failed rows':13}target: fail")
    for name, source in sources.items():
        verdict = verdicts.judge(*observe(source, tests, jobs))
        failed = f"{verdict.count('fail')} of {len(verdict.rows)}"
        met = verdict.verdict == "fail"
        print(f"{name:30}{verdict.verdict:9}{failed:13}{'met' if met else 'missed'}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=integer_between(0, 100_000), default=100)
    parser.add_argument("--tests", default="cheap")
    parser.add_argument("--no-power", action="store_true", help="leave out the bad sources")
    add_jobs(parser)
    arguments = parser.parse_args()
    if arguments.runs:
        false_alarms(arguments.runs, arguments.tests, arguments.jobs)
    if not arguments.no_power:
        power(arguments.tests, arguments.jobs)


if __name__ == "__main__":
    main()
