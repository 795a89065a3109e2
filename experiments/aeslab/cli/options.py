"""Options and argument types that several commands share."""

import argparse
import sys
from collections.abc import Callable

from aeslab.cpus import usable_cpus
from aeslab.seeds import MAX_SEED

MAX_JOBS = 1024
MAX_LINE_LENGTH = 200


def say(line: str) -> None:
    """Messages go to stderr; stdout is for results."""
    print(line, file=sys.stderr, flush=True)


def integer_between(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            if low <= (value := int(text)) <= high:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(
            f"{text[:40]!r} is not a whole number from {low:,} to {high:,}"
        )

    return parse


def printable_line(noun: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not text.strip() or len(text) > MAX_LINE_LENGTH or not text.isprintable():
            raise argparse.ArgumentTypeError(
                f"a {noun} is 1 to {MAX_LINE_LENGTH} printable characters on one line"
            )
        return text

    return parse


def number_between(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= (value := float(text)) <= high:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a number from {low:g} to {high:g}")

    return parse


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=integer_between(1, MAX_JOBS),
        default=usable_cpus(),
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


def announce_wait() -> None:
    say("Waiting for another aeslab on this machine, so that no timing is disturbed.")
