"""`aeslab dieharder`."""

import argparse
import dataclasses
import json
from collections.abc import Iterator
from typing import Any

from aeslab.batteries.base import SUBJECT, Observed
from aeslab.batteries.dieharder.battery import Dieharder, DieharderSettings, needs
from aeslab.batteries.dieharder.observations import MARKS, ROWS
from aeslab.batteries.dieharder.program import find_dieharder
from aeslab.batteries.dieharder.shards import Shard, select_shards
from aeslab.batteries.dieharder.slices import allot
from aeslab.cli.battery import (
    BatteryCommand,
    add_battery_options,
    before_verdict,
    exit_status,
    pooled_lines,
)
from aeslab.lab.budget import format_duration
from aeslab_report import phrasing
from aeslab_report.stats.dieharder import controls_fault, judge_by_role

EXAMPLE = """\
aeslab dieharder --subject aes-256-cbc --tests all --out battery
aeslab dieharder --subject aes-256-cbc --tests all --out battery --resume
aeslab dieharder --profile my-cipher.toml --subject mine
aeslab dieharder capture.bin --tests all
my-generator | aeslab dieharder - --tests cheap,203:5 --json"""

_OUTCOME_NOTES = {"constant": "the input is constant", "overran": "it read past its budget"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_battery_options(parser)
    parser.add_argument(
        "--tests",
        metavar="LIST",
        help="all, quick (22 tests; the default), cheap (10), tiny (4), or numbers and names"
        " such as 0,203,200:4,sts_serial",
    )
    parser.add_argument(
        "--no-buffer", action="store_true", help="do not preload the input buffer (slower)"
    )


def run(arguments: argparse.Namespace) -> int:
    with before_verdict(arguments):
        command = BatteryCommand(Dieharder, arguments, is_sized=bool(arguments.tests))
        settings = command.settings(
            tests=arguments.tests, buffer=False if arguments.no_buffer else None
        )
        select_shards(settings.tests)  # A mistyped test is named even where dieharder is missing.
        observed = command.run(Dieharder(), settings, arguments.jobs, "shards")
        result = _describe(command, settings, observed)
    print(json.dumps(result, indent=2) if arguments.json else "\n".join(_as_lines(result)))
    return exit_status(result["verdict"])


def _describe(
    command: BatteryCommand, settings: DieharderSettings, observed: Observed
) -> dict[str, Any]:
    rows, marks, roles = observed(ROWS), observed(MARKS), (SUBJECT, *Dieharder.control_roles)
    own, good, bad = (judge_by_role(rows, role, marks) for role in roles)
    fault = controls_fault(good, bad)
    reason = fault or "every chosen test is one that Dieharder marks unreliable"
    verdict = "inconclusive" if fault else own.verdict
    program, shards = find_dieharder(settings.buffer), select_shards(settings.tests)
    ran, too_long = {row.shard for row in own.rows}, allot(shards, command.source.size_bytes)[1]

    def why_not_run(shard: Shard) -> str:
        if command.source.is_seeded and (pace := command.allowance.pace).seconds_per_byte:
            cost = format_duration(pace.seconds(shard.usual_bytes))
            return f"would take about {cost}; name it in --tests to run it"
        return needs(shard) if shard in too_long else "the stream was already stuck"

    return {
        "source": command.source.name,
        "format": command.source.reading.format,
        "read_as": command.source.reading.description,
        "input_doubt": command.source.reading.doubt or None,
        "seed": command.lab.seed,
        "dieharder": program.version,
        "buffered": program.buffered,
        "verdict": verdict,
        "inconclusive_because": reason if verdict == "inconclusive" else None,
        "counts": own.summary(),
        "controls": {"good": good.verdict, "bad": bad.verdict},
        "pooled": [check.record() for check in own.pooled],
        "rows": [dataclasses.asdict(row) for row in own.rows],
        "not_run": [
            {
                "shard": shard.key,
                "test": shard.name,
                "needs_bytes": shard.budget_bytes,
                "reason": why_not_run(shard),
            }
            for shard in shards
            if shard.key not in ran
        ],
        "all_tests_need_bytes": sum(shard.budget_bytes for shard in shards),
    }


def _as_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"Dieharder {result['dieharder']} on {result['source']}, seed {result['seed']}"
    yield f"The input was read as {result['read_as']}.\n"
    layout = "{:<7}{:<21}{:>5}{:>13}  {:<7}{:>13}{:>10}  {}"
    yield layout.format(
        "test", "name", "ntup", "dieharder p", "label", "calibrated p", "retest", "status"
    )
    for row in result["rows"]:
        printed, retest = row["dieharder_p_value"], row["retest_p_value"]
        note = _OUTCOME_NOTES.get(row["outcome"])
        yield layout.format(
            *(row[key] for key in ("shard", "test", "ntuple")),
            f"{printed:.8f}" if printed is not None else "" if note else "nan",
            row["dieharder_label"],
            "" if note else f"{row['p_value']:.3g}",
            "" if retest is None else f"{retest:.3g}",
            row["status"] + (f": {note}" if note else ""),
        )
    if not_run := result["not_run"]:
        yield "\nNot run:"
        yield from (f"{each['shard']:<7}{each['test']:<21} {each['reason']}" for each in not_run)
        needed = result["all_tests_need_bytes"]
        yield f"No byte is tested twice, so all the chosen tests together need {needed:,} bytes."
    yield from _conclusion(result)


def _conclusion(result: dict[str, Any]) -> Iterator[str]:
    counts, controls = result["counts"], result["controls"]
    yield (
        f"\nDieharder's labels: {counts['labelled_passed']} PASSED, {counts['labelled_weak']} WEAK,"
        f" {counts['labelled_failed']} FAILED; chance predicts {counts['expected_weak']:.1f} WEAK."
    )
    yield (
        f"Of {phrasing.counted(counts['deciding_rows'], 'deciding row')}: {counts['failed_rows']}"
        f" failed, {counts['suspect_rows']} suspect, {counts['cleared_rows']} cleared by a retest."
    )
    yield from (f"{line[0].upper()}{line[1:]}." for line in pooled_lines(result["pooled"]))
    yield f"Controls: known-good stream {controls['good']}, ECB of repeated text {controls['bad']}."
    verdict = f"Verdict: {result['verdict']}"
    if result["inconclusive_because"]:
        verdict += f", because {result['inconclusive_because']}"
    elif result["not_run"]:
        verdict += f" ({phrasing.counted(len(result['not_run']), 'shard')} not run)"
    yield verdict
