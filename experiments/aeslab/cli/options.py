"""Options and argument types that several commands share."""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from aeslab.machine import local_machine
from aeslab.seeds import MAX_SEED
from aeslab_runs.schema import holds_run

N = TypeVar("N", int, float)

MAX_JOBS = 1024
MAX_LINE_LENGTH = 200


def say(line: str) -> None:
    """Messages go to stderr; stdout is for results."""
    print(line, file=sys.stderr, flush=True)


def tell_if_nothing_to_resume(folder: Path) -> None:
    if not holds_run(folder):
        say(f"There is nothing to resume in {folder}, so a new run begins there.")


def integer_between(low: int, high: int) -> Callable[[str], int]:
    return _between(int, low, high, f"a whole number from {low:,} to {high:,}")


def number_between(low: float, high: float, noun: str = "number") -> Callable[[str], float]:
    return _between(float, low, high, f"a {noun} from {low:,g} to {high:,g}")


def _between(kind: type[N], low: N, high: N, wanted: str) -> Callable[[str], N]:
    def parse(text: str) -> N:
        with suppress(ValueError):
            if low <= (value := kind(text)) <= high:
                return value
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not {wanted}")

    return parse


def printable_line(noun: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not text.strip() or len(text) > MAX_LINE_LENGTH or not text.isprintable():
            raise argparse.ArgumentTypeError(
                f"a {noun} is 1 to {MAX_LINE_LENGTH} printable characters on one line"
            )
        return text

    return parse


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=integer_between(1, MAX_JOBS),
        default=local_machine().usable_cpus(),
        metavar="N",
        help="how many CPUs to use at once (default: all that are allowed)",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=integer_between(0, MAX_SEED),
        metavar="N",
        help="reproduces every result that is not a timing (default: a fresh one, which is shown)",
    )
