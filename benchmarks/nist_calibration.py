"""Counts the NIST verdict's false alarms on AES-CTR, and checks that it fails bad sources.

It also pools the p-values of all runs, to show how far each test is from uniform beside the
allowance that the verdict makes for it. Nothing here is a timing.
"""

import argparse
import math
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aeslab.batteries.nist import Parameters, Tallier
from aeslab.batteries.nist.battery import FIRST
from aeslab.batteries.nist.parameters import MAX_BITS
from aeslab.batteries.nist.sequences import Census, run_batches
from aeslab.batteries.nist.tester import Tester
from aeslab.cli.options import add_jobs, integer_between
from aeslab.lab import Lab
from aeslab.settings import Profile
from aeslab.sources import Reader, Source, SubjectSource, bad_control
from aeslab_report.stats import nist_stars as stars
from aeslab_report.stats.nist import Judgement, Verdict, allowance, judge
from aeslab_runs.marks import Marks
from aeslab_runs.nist import ROWS, RowTally, Totals, extremes_by_test

MAX_FALSE_FAILS = 0.002
SLIGHT_BIAS, BIASED_RUNS = 0.5004, 20


class Sample(NamedTuple):
    tallies: list[RowTally]
    totals: Totals
    marks: Marks


class Study:
    def __init__(self, sequences: int, bits: int, jobs: int) -> None:
        self.sequences, self.bits, self.jobs = sequences, bits, jobs
        self.tester = Tester(Parameters(bits=bits))
        self.lab = Lab(Profile(), 0)

    def count(self, reader: Reader, name: str = FIRST) -> Sample:
        tallier, census = Tallier(), Census(self.bits)
        for values in run_batches(self.tester, reader, self.sequences, self.jobs, census):
            tallier.add(values)
        tallies = tallier.tallies(without=self.tester.parameters.not_applicable())
        return Sample(tallies, census.totals, census.repeats.marks(name, 1024))

    def sample(self, source: Source, name: str = FIRST) -> Sample:
        with source.open("nist", name) as reader:
            return self.count(reader, name)

    def judge(self, *samples: Sample) -> Judgement:
        (first, *second), totals, marks = zip(*samples, strict=True)
        return judge(first, self.bits, second[0] if second else None, totals, marks)

    def false_alarms(self, runs: int) -> None:
        subject = self.lab.verified_subject("aes-256-ctr")
        first_looks: Counter[Verdict] = Counter()
        verdicts: Counter[Verdict] = Counter()
        pooled = [RowTally.empty(row) for row in ROWS]
        starred, predicted = [], []
        # As in a run, both samples always count. Each also serves as the next run's first.
        second = self.sample(SubjectSource(subject, "zeros", runs))
        for seed in range(runs):
            first, second = second, self.sample(SubjectSource(subject, "zeros", seed))
            tallies = first.tallies
            first_looks[self.judge(first).verdict] += 1
            verdicts[self.judge(first, second).verdict] += 1
            starred.append(sum(map(stars.is_starred, tallies)))
            predicted.append(stars.expected_stars(tallies))
            pooled = list(map(RowTally.joined, pooled, tallies))
        allowances_hold = self.show_allowances(pooled)
        print(f"\n{runs} runs of {self.sequences} sequences of {self.bits:,} bits, on AES-256-CTR")
        print(f"one sample: {dict(first_looks)}; both: {dict(verdicts)}")
        print(
            f"runs with a star: {np.count_nonzero(starred)}; mean starred rows"
            f" {statistics.mean(starred):.2f}, predicted {statistics.mean(predicted):.2f}\n"
        )
        few = verdicts["fail"] <= MAX_FALSE_FAILS * runs
        report(f"false fails: {verdicts['fail']} of {runs}", "at most 0.2%", few)
        report("pooled p-values", "within the allowances", allowances_hold)

    def show_allowances(self, pooled: list[RowTally]) -> bool:
        """Whether no test's worst row exceeds its allowance by more than sampling explains."""
        print(f"{'worst row of':25}{'values':>8}{'gap':>8}{'allowed':>9}{'fails':>8}{'allowed':>9}")
        hold = True
        for worst in extremes_by_test(pooled):
            allowed = allowance(worst.test, self.bits)
            rate = worst.most_failures / worst.sequences
            noise = 1 / math.sqrt(worst.sequences)
            hold &= worst.largest_gap < allowed.gap + 2 * noise
            hold &= rate < allowed.failure_rate + 0.4 * noise
            print(
                f"{worst.test:25}{worst.sequences:8}{worst.largest_gap:8.4f}{allowed.gap:9.4f}"
                f"{rate:8.4f}{allowed.failure_rate:9.4f}"
            )
        return hold

    def bad_sources(self) -> Iterator[tuple[str, Sample]]:
        generator = np.random.default_rng(1)

        def stuck_bit(count: int) -> bytes:
            return (generator.integers(0, 2**32, count // 4, dtype=np.uint32) | 1 << 13).tobytes()

        three_rounds = self.lab.verified_subject("aes-256-ctr@auto/rounds=3")
        yield "ECB of repeated text", self.sample(bad_control(self.lab, 1))
        yield "all zeros", self.count(Reader("zeros", bytes))
        yield "one stuck bit in each 32", self.count(Reader("stuck", stuck_bit))
        yield "3-round AES on a counter", self.sample(SubjectSource(three_rounds, "zeros", 1))

    def power(self) -> None:
        generator = np.random.default_rng(2)

        def biased(count: int) -> bytes:
            return np.packbits(generator.random(8 * count) < SLIGHT_BIAS).tobytes()

        samples = (self.count(Reader("biased", biased)) for _ in range(BIASED_RUNS))
        fails = sum(self.judge(sample).verdict == "fail" for sample in samples)
        report(f"P(1) = {SLIGHT_BIAS}: {fails} of {BIASED_RUNS} fail", "at least 19", fails >= 19)
        for name, sample in self.bad_sources():
            judgement = self.judge(sample)
            result = f"{name}: {judgement.verdict} ({len(judgement.rows_with('fail'))} rows)"
            report(result, "fail", judgement.verdict == "fail")


def report(result: str, target: str, met: bool) -> None:
    print(f"{result:48}{target:24}{'met' if met else 'missed'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=integer_between(1, 10**6), default=1000)
    parser.add_argument("--sequences", type=integer_between(1, 10**6), default=100)
    parser.add_argument("--bits", type=integer_between(100, MAX_BITS), default=10**6)
    add_jobs(parser)
    arguments = parser.parse_args()
    study = Study(arguments.sequences, arguments.bits, arguments.jobs)
    study.false_alarms(arguments.runs)
    study.power()


if __name__ == "__main__":
    main()
