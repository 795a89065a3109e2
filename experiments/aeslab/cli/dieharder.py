"""`aeslab dieharder`."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from aeslab.cli.options import add_jobs, add_seed, announce_wait, say
from aeslab.cli.source_options import add_source_options, source_from
from aeslab.dieharder.battery import Battery
from aeslab.dieharder.program import find_dieharder
from aeslab.dieharder.shards import select_shards
from aeslab.errors import ExitStatus, InputError
from aeslab.lab import Lab
from aeslab.planner import Plan, write_up
from aeslab.progress import Display, format_warning
from aeslab.seeds import fresh_seed
from aeslab.settings import Profile
from aeslab.sources import SubjectSource
from aeslab.turns import machine_turn
from aeslab_report import phrasing
from aeslab_report.verdicts.dieharder import controls_fault, judge_by_role
from aeslab_runs import Manifest, RunWriter, Skip, Task, read_manifest
from aeslab_runs.schema import MANIFEST_FILE

EXAMPLE = """\
aeslab dieharder --subject aes-256-cbc --tests all --out battery
aeslab dieharder --subject aes-256-cbc --tests all --out battery --resume
aeslab dieharder capture.bin --tests all
my-generator | aeslab dieharder - --tests cheap,203:5 --json"""

_STATUSES = {"fail": ExitStatus.FAILED, "inconclusive": ExitStatus.INCONCLUSIVE}
_OUTCOME_NOTES = {"constant": "the input is constant", "overran": "it read past its budget"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_source_options(parser)
    parser.add_argument(
        "--tests",
        default="quick",
        metavar="LIST",
        help="all, quick (22 tests; the default), cheap (10), tiny (4), or numbers and names"
        " such as 0,203,200:4,sts_serial",
    )
    add_jobs(parser)
    add_seed(parser)
    parser.add_argument(
        "--out", type=Path, metavar="RUN", help="keep each result in a run folder, as it arrives"
    )
    parser.add_argument("--resume", action="store_true", help="run what is missing in --out")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--no-buffer", action="store_true", help="do not preload the input buffer (slower)"
    )


def run(arguments: argparse.Namespace) -> int:
    earlier = _earlier_manifest(arguments)
    seed = arguments.seed
    if seed is None:
        seed = earlier.seed if earlier else fresh_seed()
    shards, source = select_shards(arguments.tests), source_from(arguments, seed)
    program = find_dieharder(not arguments.no_buffer)
    battery = Battery(program, Lab(Profile("dieharder"), seed), source, shards)
    with RunWriter(arguments.out) if arguments.out else nullcontext() as writer:
        tasks = _open_folder(writer, battery, earlier) if writer else battery.tasks
        for notice in program.warnings:
            say(format_warning(notice))
        _run_tasks(battery, tasks, arguments.jobs, writer)
    result = _describe(battery)
    print(json.dumps(result, indent=2) if arguments.json else "\n".join(_as_lines(result)))
    return _STATUSES.get(result["verdict"], ExitStatus.DONE)


def _earlier_manifest(arguments: argparse.Namespace) -> Manifest | None:
    if arguments.resume and not arguments.out:
        raise InputError("--resume needs --out, the folder of the battery to continue")
    if arguments.resume and (arguments.out / MANIFEST_FILE).exists():
        return read_manifest(arguments.out)
    return None


def _open_folder(writer: RunWriter, battery: Battery, earlier: Manifest | None) -> list[Task]:
    """The tasks that are still to do."""
    lab, source, program = battery.lab, battery.source, battery.program
    if earlier is None:
        if isinstance(source, SubjectSource):
            lab.subject(source.name)
        skips = [
            Skip("dieharder", f"{each['test']} (test {each['shard']}) {each['reason']}")
            for each in _left_out(battery)
        ]
        plan = Plan(battery.tasks, skips, list(program.warnings), {"dieharder": program.version})
        writer.create(write_up(lab, plan, None, _command_to_repeat(lab.seed)))
        return battery.tasks
    agreements = {
        "source or list of tests": _identities(earlier.plan) == _identities(battery.tasks),
        "seed": earlier.seed == lab.seed,
        "version of dieharder": earlier.tools.get("dieharder") == program.version,
    }
    for what, agrees in agreements.items():
        if not agrees:
            raise InputError(f"cannot resume {writer.path}: it began with another {what}")
    writer.claim(["dieharder"])
    return battery.recall(writer)


def _command_to_repeat(seed: int) -> list[str]:
    """As it was typed, with the seed that was drawn and without the folder that it filled."""
    dropped = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    dropped.add_argument("--out")
    dropped.add_argument("--seed")
    dropped.add_argument("--resume", action="store_true")
    words = dropped.parse_known_args(sys.argv[1:])[1]
    return ["aeslab", *words[:1], "--seed", str(seed), *words[1:]]


def _identities(tasks: Sequence[Task]) -> list[tuple[str, dict[str, Any]]]:
    return [(task.id, task.params) for task in tasks]


def _run_tasks(battery: Battery, tasks: list[Task], jobs: int, writer: RunWriter | None) -> None:
    try:
        with machine_turn(exclusive=False, on_wait=announce_wait), Display(tasks, jobs) as display:
            battery.run(tasks, jobs, display, writer)
    except KeyboardInterrupt as interrupt:
        if writer:
            interrupt.add_note("finished shards are kept; repeat the command with --resume")
        raise


def _left_out(battery: Battery) -> list[dict[str, Any]]:
    """The chosen shards that have no result."""
    ran = {row["shard"] for row in battery.rows if row["role"] == "subject"}
    return [
        {
            "shard": shard.key,
            "test": shard.name,
            "needs_bytes": shard.budget_bytes,
            "reason": f"needs {shard.budget_bytes:,} bytes of its own"
            if shard in battery.left_out
            else "the stream was already stuck",
        }
        for shard in battery.shards
        if shard in battery.left_out or (ran and shard.key not in ran)
    ]


def _describe(battery: Battery) -> dict[str, Any]:
    own, good, bad = (
        judge_by_role(battery.rows, role) for role in ("subject", "good-control", "bad-control")
    )
    fault = controls_fault(good, bad)
    reason = fault or "every chosen test is one that Dieharder marks unreliable"
    verdict = "inconclusive" if fault else own.verdict
    return {
        "source": battery.source.name,
        "seed": battery.lab.seed,
        "dieharder": battery.program.version,
        "buffered": battery.program.buffered,
        "verdict": verdict,
        "inconclusive_because": reason if verdict == "inconclusive" else None,
        "counts": own.summary(),
        "controls": {"good": good.verdict, "bad": bad.verdict},
        "rows": [dataclasses.asdict(row) for row in own.rows],
        "not_run": _left_out(battery),
        "all_tests_need_bytes": sum(shard.budget_bytes for shard in battery.shards),
    }


def _as_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"Dieharder {result['dieharder']} on {result['source']}, seed {result['seed']}\n"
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
        yield "\nNot run, since no byte is tested twice:"
        yield from (f"{each['shard']:<7}{each['test']:<21} {each['reason']}" for each in not_run)
        yield f"All the chosen tests together need {result['all_tests_need_bytes']:,} bytes."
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
    yield f"Controls: known-good stream {controls['good']}, ECB of repeated text {controls['bad']}."
    verdict = f"Verdict: {result['verdict']}"
    if result["inconclusive_because"]:
        verdict += f", because {result['inconclusive_because']}"
    elif result["not_run"]:
        verdict += f" ({phrasing.counted(len(result['not_run']), 'shard')} not run)"
    yield verdict
