"""`aeslab compare`."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from aeslab.cli.options import number_between, say
from aeslab.errors import ExitStatus, InputError, naming_memory

if TYPE_CHECKING:
    from aeslab_report.compare import Comparison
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
        help="exit 1 if a cost rose beyond noise by more than this, or a verdict got worse",
    )
    parser.add_argument(
        "--strict", action="store_true", help="with --fail-over, exit 3 if it cannot judge all"
    )
    parser.add_argument("--format", choices=("table", "markdown", "json", "csv"), default="table")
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

    limit = arguments.fail_over
    if arguments.strict and limit is None:
        raise InputError("--strict needs --fail-over, which says how large a rise must show")
    drift = DRIFT_PERCENT if arguments.drift is None else arguments.drift
    with naming_memory(f"reading {arguments.before} and {arguments.after}"):
        comparison = compare(load(arguments.before), load(arguments.after), arguments.metric, drift)
    regressions = [] if limit is None else list(_regressions(comparison, limit))
    # A gate must not pass on verdicts alone while it leaves out every cost.
    is_enough = comparison.verdicts and (limit is None or not comparison.has_costs)
    if not (comparison.changes or regressions or is_enough):
        nothing = "the runs share no timing or measured energy to compare."
        raise InputError(" ".join([nothing, *comparison.notes]))
    doubts = [] if limit is None else comparison.doubts(limit)
    if arguments.format == "json":
        gate = {"fail_over_percent": limit, "regressions": regressions, "doubts": doubts}
        result = {"summary": comparison.summary(), **gate, "notes": comparison.notes}
        print(json.dumps(result | {"rows": comparison.rows()}, indent=2))
    else:
        _print(comparison, arguments.format, arguments.all)
    for note in (*comparison.notes, *doubts):
        say(f"note: {note}")
    for line in regressions:
        say(f"aeslab: {line}")
    if regressions:
        return ExitStatus.FAILED
    return ExitStatus.INCONCLUSIVE if arguments.strict and doubts else ExitStatus.DONE


def _regressions(comparison: "Comparison", limit: float) -> Iterator[str]:
    from aeslab_report.compare.comparison import work_text

    if over := comparison.worse_than(limit):
        worst = max(over, key=lambda change: change.percent.value)
        yield (
            f"{len(over)} of the costs rose by more than {limit:g}%; the most"
            f" is {worst.percent.value:.1f}%, for {comparison.named(worst.key)}"
            f" ({work_text(worst)})"
        )
    if worse := comparison.worse_verdicts:
        first = worse[0]
        yield (
            f"{len(worse)} of the verdicts got worse; for {comparison.named(first)} ({first.test}),"
            f" {first.before} became {first.after}"
        )
    if comparison.lost:
        yield f"AFTER is incomplete, and lacks results for {', '.join(comparison.lost)}"


def _print(comparison: "Comparison", form: str, everything: bool) -> None:
    import pandas as pd

    from aeslab_report.compare.comparison import COLUMNS
    from aeslab_report.render.tables import as_csv, as_markdown

    if form == "csv":
        print(as_csv(pd.DataFrame(comparison.rows(), columns=COLUMNS)), end="")
        return
    tables = [comparison.table(everything)]
    tables += [comparison.verdict_table(everything)] if comparison.verdicts else []
    for number, table in enumerate(tables):
        print("\n" * bool(number), end="")
        if not table.rows:
            print(table.caption)
        elif form == "markdown":
            print(as_markdown(table), end="")
        else:
            _print_table(table)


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
    sys.stdout.flush()  # rich would answer a closed pipe by exiting with 1.
    with console.capture() as captured:
        console.print(grid)
    print(f"{captured.get()}\n{table.caption}")
