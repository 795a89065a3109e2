"""`aeslab compare`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from aeslab.cli.options import number_between, say
from aeslab.errors import ExitStatus, InputError, naming_memory

if TYPE_CHECKING:
    from aeslab_report.content import Table

EXAMPLE = (
    "aeslab compare before after\naeslab compare before after --fail-over 10 --format markdown"
)
MAX_PERCENT = 10_000


def percent(text: str) -> float:
    return number_between(0, MAX_PERCENT, "percentage")(text.removesuffix("%"))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="BEFORE", help="a run folder")
    parser.add_argument("after", type=Path, metavar="AFTER", help="a run folder")
    parser.add_argument(
        "--fail-over",
        type=percent,
        metavar="PERCENT",
        help="exit 1 if a cost rose beyond noise, and by more than this",
    )
    parser.add_argument("--format", choices=("table", "markdown"), default="table")
    parser.add_argument("--all", action="store_true", help="also list what is within noise")
    parser.add_argument(
        "--metric",
        choices=("cycles", "time"),
        help="how to compare speed (default: cycles, where both runs count them on the same CPU)",
    )
    parser.add_argument(
        "--drift",
        type=percent,
        metavar="PERCENT",
        help="the least standard deviation between unchanged runs to allow for (default: 1.2)",
    )


def run(arguments: argparse.Namespace) -> int:
    from aeslab_report import load
    from aeslab_report.compare import compare
    from aeslab_report.compare.changes import DRIFT_PERCENT
    from aeslab_report.render.tables import as_markdown

    drift = DRIFT_PERCENT if arguments.drift is None else arguments.drift
    with naming_memory(f"reading {arguments.before} and {arguments.after}"):
        comparison = compare(load(arguments.before), load(arguments.after), arguments.metric, drift)
    if not comparison.changes:
        raise InputError(
            " ".join(
                [
                    "the runs share no timing or measured energy to compare, packets aside.",
                    *comparison.notes,
                ]
            )
        )
    table = comparison.table(arguments.all)
    if not table.rows:
        print(table.caption)
    elif arguments.format == "markdown":
        print(as_markdown(table), end="")
    else:
        _print_table(table)
    for note in comparison.notes:
        say(f"note: {note}")
    if arguments.fail_over is not None and (over := comparison.worse_than(arguments.fail_over)):
        worst = max(over, key=lambda change: change.percent.value)
        say(
            f"aeslab: {len(over)} of the costs rose by more than {arguments.fail_over:g}%; the most"
            f" is {worst.percent.value:.1f}%, for {worst.key.subject} ({worst.key.work})"
        )
        return ExitStatus.FAILED
    if arguments.fail_over is not None and comparison.lost:
        say(f"aeslab: AFTER is incomplete, and lacks results for {', '.join(comparison.lost)}")
        return ExitStatus.FAILED
    return ExitStatus.DONE


def _print_table(table: "Table") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, side in zip(table.header, table.align, strict=True):
        grid.add_column(name, justify="right" if side == "r" else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    # In a log, a row stays on one line.
    console = Console(width=None if Console().is_terminal else 1000)
    with console.capture() as captured:  # rich would answer a closed pipe by exiting with 1.
        console.print(grid)
    print(f"{captured.get()}\n{table.caption}")
