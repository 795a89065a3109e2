"""All 114 rows, sharded on two cores, against `aestool stream | dieharder -a -g 200`.

By default both sides run a few percent of every shard, on the same bytes, and the times are scaled
up. That is an estimate, and a cautious one, since it scales up the cost of starting processes too.
`--whole plain` (half an hour) and `--whole sharded` time the real thing, for one `--mode`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from aeslab.batteries.dieharder.output import parse_rows
from aeslab.batteries.dieharder.program import find_dieharder
from aeslab.batteries.dieharder.running import run_seeded
from aeslab.batteries.dieharder.shards import Shard, select_shards
from aeslab.cli.options import integer_between
from aeslab.lab import Lab
from aeslab.machine.processes import Command, capture, spawn
from aeslab.settings import Profile
from aeslab.sources import Source, SubjectSource

JOBS = 2
TARGETS = {"cbc": 3.0, "ctr": 4.0}


def plain_pipe(producer: Command, dieharder: Command) -> str:
    with (
        spawn(producer, stdout=subprocess.PIPE) as stream,
        spawn(dieharder, stdin=stream.stdout, stdout=subprocess.PIPE) as battery,
    ):
        return battery.communicate()[0].decode()


def run_plain(source: Source, shards: Sequence[Shard]) -> list[str]:
    stock = find_dieharder(with_buffer=False)
    return [plain_pipe(source.command(shard.key), stock.command(shard)) for shard in shards]


def run_sharded(source: Source, shards: Sequence[Shard]) -> list[str]:
    def run(shard: Shard) -> str:
        return run_seeded(find_dieharder(), shard, source, (shard.key,)).stdout

    with ThreadPoolExecutor(JOBS) as executor:
        return list(executor.map(run, shards))


def estimate(mode: str, tests: str, percent: int, repeats: int) -> None:
    shards = sorted(select_shards(tests), key=lambda shard: -shard.expected_seconds)
    # A shard with a single p-value cannot be shortened, so it counts once.
    groups = [
        (100 / percent, [s.shortened(percent / 100) for s in shards if s.psamples > 1]),
        (1.0, [s for s in shards if s.psamples == 1]),
    ]
    plain, sharded, differing = [0.0] * repeats, [0.0] * repeats, set()
    for repeat in range(repeats):
        source = _source(mode, seed=repeat)
        sides = [(run_plain, plain), (run_sharded, sharded)]
        for scale, group in groups:
            outputs = []
            for run, seconds in reversed(sides) if repeat % 2 else sides:
                start = time.perf_counter()
                outputs.append(run(source, group))
                seconds[repeat] += scale * (time.perf_counter() - start)
            for shard, one, other in zip(group, *outputs, strict=True):
                if one != other or len(parse_rows(one)) != shard.rows:
                    differing.add(shard.key)
    ratios = [slow / fast for slow, fast in zip(plain, sharded, strict=True)]
    ratio = statistics.geometric_mean(ratios)
    print(
        f"{mode}: ESTIMATE from {percent}% of the samples: plain {statistics.mean(plain):.0f} s,"
        f" sharded {statistics.mean(sharded):.0f} s\n"
        f"  speed-up {ratio:.2f}x (repeats: {min(ratios):.2f} to {max(ratios):.2f});"
        f" target {TARGETS[mode]:g}x: {'met' if ratio >= TARGETS[mode] else 'missed'}\n"
        f"  p-values identical to the stock program's in {len(shards) - len(differing)} of"
        f" {len(shards)} shards: {f'missed {sorted(differing)}' if differing else 'met'}",
        flush=True,
    )


def time_whole(mode: str, side: str) -> None:
    start = time.perf_counter()
    if side == "plain":
        stock = Command((find_dieharder(with_buffer=False).path, "-a", "-g", "200"))
        outcome = f"{len(parse_rows(plain_pipe(_source(mode, seed=1).command(), stock)))} rows"
    else:
        command = Command((sys.executable, "-m", "aeslab", "dieharder", "--json")).with_arguments(
            "--subject", f"aes-256-{mode}", "--tests", "all", "--jobs", JOBS, "--seed", 1
        )
        result = json.loads(capture(command, timeout=86_400, check=False).stdout)
        outcome = f"{len(result['rows'])} rows, controls and retests; verdict {result['verdict']}"
    print(f"{mode}, {side}, whole: {time.perf_counter() - start:.0f} s ({outcome})")


def _source(mode: str, seed: int) -> Source:
    return SubjectSource(Lab(Profile(), seed).subject(f"aes-256-{mode}"), "text", seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=TARGETS, help="default: both")
    parser.add_argument("--whole", choices=("plain", "sharded"))
    parser.add_argument("--tests", default="all", help="for the estimate")
    parser.add_argument("--percent", type=integer_between(1, 100), default=3)
    parser.add_argument("--repeats", type=integer_between(1, 100), default=2)
    arguments = parser.parse_args()
    if not find_dieharder().buffered:
        print("The input buffer failed its start-up check, and is not in use.")
    for mode in [arguments.mode] if arguments.mode else TARGETS:
        if arguments.whole:
            time_whole(mode, arguments.whole)
        else:
            estimate(mode, arguments.tests, arguments.percent, arguments.repeats)


if __name__ == "__main__":
    main()
