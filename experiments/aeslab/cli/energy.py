"""`aeslab energy`."""

import argparse
import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aeslab.cli.options import integer_between, number_between, say
from aeslab.errors import ExitStatus, InputError
from aeslab.machine import local_machine
from aeslab.machine.locks import machine_lock
from aeslab.machine.pauses import PauseWatch, watching
from aeslab.machine.user_command import UserCommand, prepared
from aeslab.meters import choose_meter, sensor_root
from aeslab.meters.base import Meter
from aeslab.meters.command import MeteredExecution, execute, execute_metered
from aeslab.meters.live import LiveMeter
from aeslab.suites.energy.learning import learned
from aeslab.suites.energy.settings import SHORTEST_SHARE, settling_seconds
from aeslab_report.phrasing import counted, significant, with_interval
from aeslab_report.stats import energy as verdicts
from aeslab_report.stats.intervals import Interval, mean_interval, positive_mean_interval

EXAMPLE = (
    "aeslab energy -- gzip -k -f big.tar\n"
    "aeslab energy --json --bytes 1000000000 -- aestool enc --mode ctr --key-file k --iv IV -i f"
)
_MEASURED_ONLY = ("idle_watts", "active_watts", "gross_joules")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--bytes", type=integer_between(1, 10**18), metavar="N", help="one run's bytes, for J/GB")
    add(
        "--runs",
        type=integer_between(1, 1000),
        default=5,
        metavar="N",
        help="how often to run the command; an interval needs two or more (default: 5)",
    )
    add(
        "--warm-up",
        type=integer_between(0, 1000),
        default=0,
        metavar="N",
        help="runs to make first and discard (default: 0)",
    )
    add(
        "--idle-seconds",
        type=number_between(0.1, 1200),
        metavar="S",
        help="the idle window before and after each run (default: follows from the meter)",
    )
    add(
        "--meter",
        default="auto",
        metavar="METER",
        help="such as rapl, shelly:ADDRESS or exec:COMMAND (default: the best sensor found)",
    )
    add(
        "--sysfs-root", type=Path, metavar="DIR", help="where to look for sensors, in place of /sys"
    )
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...", help="run without a shell")


def run(arguments: argparse.Namespace) -> int:
    words = arguments.command[arguments.command[:1] == ["--"] :]
    if not words:
        raise InputError("no command to measure: aeslab energy -- COMMAND...")
    for word in filter(_is_named_pipe, words):
        say(f"note: {word} is a named pipe, so each run waits until its other end is opened.")
    choice = choose_meter(arguments.meter, sensor_root(arguments.sysfs_root, local_machine()))
    if choice.meter and not choice.meter.is_readable:
        raise InputError(f"--meter {arguments.meter} works with `aeslab run` only")
    if isinstance(choice.meter, LiveMeter):
        choice = replace(choice, meter=learned(choice.meter, local_machine(), say))
    # The input comes first, since its writer may be an aeslab that needs the lock.
    with prepared(words) as command, machine_lock(exclusive=True, say=say), watching() as watch:
        for _ in range(arguments.warm_up):
            command.run()
        if choice.meter is None:
            result = _estimate(command, watch, arguments.runs, choice.why_none)
        else:
            result = _measure(command, watch, arguments.runs, choice.meter, arguments.idle_seconds)
        result["warnings"] += _command_warnings(command)
    result["ended_processes"] = sorted(command.ended)
    result["warnings"] += [f"{each.message} {each.remedy}" for each in watch.notices("the runs")]
    result["warnings"] += map(str, choice.unreadable)
    for kind in ("net", "gross"):
        per_gb = 1e9 / arguments.bytes if arguments.bytes else math.nan
        result[f"{kind}_j_per_gb"] = Interval(*(j * per_gb for j in result[f"{kind}_joules"]))
    for warning in result["warnings"]:
        say(f"warning: {warning}")
    print(json.dumps(_flat(result), indent=2) if arguments.json else _as_text(result))
    conclusive = (verdicts.ABOVE_IDLE, verdicts.NO_INTERVAL, verdicts.ESTIMATE)
    return ExitStatus.DONE if result["verdict"] in conclusive else ExitStatus.INCONCLUSIVE


def _is_named_pipe(word: str) -> bool:
    return os.path.exists(word) and Path(word).is_fifo() and not Path(word).is_symlink()  # noqa: PTH110


def _estimate(command: UserCommand, watch: PauseWatch, runs: int, why: str) -> dict[str, Any]:
    executions = [execution for _ in range(runs) if (execution := execute(command, watch))]
    cpu_seconds = mean_interval([each.cpu_seconds for each in executions]).value
    return {
        "source": "estimate",
        "meter": "none",
        "scope": None,
        "simulated": False,
        "verdict": verdicts.ESTIMATE if executions else verdicts.NOT_MEASURED,
        "runs": len(executions),
        "seconds": mean_interval([each.seconds for each in executions]).value,
        "cpu_seconds": cpu_seconds,
        "net_joules": verdicts.estimated_joules(cpu_seconds or math.nan),
        **dict.fromkeys(_MEASURED_ONLY, verdicts.UNKNOWN),
        "warnings": [f"energy is not measured: {why}"],
    }


def _measure(
    command: UserCommand, watch: PauseWatch, runs: int, meter: Meter, idle: float | None
) -> dict[str, Any]:
    idle = max(idle or SHORTEST_SHARE * meter.window_seconds, 2 * meter.update_seconds)
    metered, settle = [], settling_seconds(meter, idle)
    waiting = f", with {3 * settle:.0f} s for the meter to settle" if meter.response_seconds else ""
    for number in range(1, runs + 1):
        say(f"Run {number} of {runs}, between idle windows of {idle:g} s{waiting}")
        metered.append(execute_metered(command, meter, watch, idle, settle))
    usable = [(each.execution, trial) for each in metered if (trial := _trial(each))]
    net = mean_interval([trial.net_joules for _, trial in usable])
    # The work window may outlast the command, and that much idle is not the command's.
    gross = [trial.net_joules + trial.idle_watts * own.seconds for own, trial in usable]
    watts = [joules / own.seconds for joules, (own, _) in zip(gross, usable, strict=True)]
    return {
        "source": "measured",
        "meter": meter.name,
        "scope": meter.scope,
        "simulated": meter.simulated,
        "verdict": verdicts.judge(net),
        "runs": len(usable),
        "seconds": mean_interval([own.seconds for own, _ in usable]).value,
        "cpu_seconds": mean_interval([own.cpu_seconds for own, _ in usable]).value,
        "net_joules": net,
        "idle_watts": positive_mean_interval([trial.idle_watts for _, trial in usable]),
        "active_watts": positive_mean_interval(watts),
        "gross_joules": positive_mean_interval(gross),
        "warnings": _warnings(meter, metered, [trial for _, trial in usable]),
    }


def _trial(metered: MeteredExecution) -> verdicts.Trial | None:
    before, (work, seconds), after = metered.windows
    idle = [reading.joules / length for reading, length in (before, after) if reading.joules]
    return verdicts.Trial(work.joules, seconds, idle) if work.joules and idle else None


def _warnings(
    meter: Meter, metered: Sequence[MeteredExecution], trials: Sequence[verdicts.Trial]
) -> list[str]:
    readings = [reading for each in metered for reading, _ in each.windows]
    raised = {
        "the sensor is simulated, and describes no hardware": meter.simulated,
        "other programs were busy": any(
            each.foreign_cpus > verdicts.FOREIGN_CPUS_LIMIT for each in metered
        ),
        "idle power drifted": any(trial.idle_drifted for trial in trials),
        "the CPU throttled": any(each.throttled for each in metered),
        "throttling was not checked, since this host gives no sign of it": any(
            each.throttled is None for each in metered
        ),
        "the sensor's value never moved": all(reading.updates == 0 for reading in readings),
        "the command is too brief for this sensor to see well": any(
            each.execution.seconds < 10 * meter.update_seconds for each in metered
        ),
    }
    faults = [f"a window was spoiled because {each.fault}" for each in readings if each.fault]
    return [text for text, is_raised in raised.items() if is_raised] + list(dict.fromkeys(faults))


def _command_warnings(command: UserCommand) -> Iterator[str]:
    if command.ended:
        yield (
            f"ended what outlived the command: {_listed(command.ended)}; to measure its work to"
            " the end, have the command wait for it"
        )
    if command.left_running:
        yield f"not counted, and not ours to end: {_listed(command.left_running)}"
    if command.runs_that_waited:
        waited = counted(command.runs_that_waited, "run")
        yield f"{waited} had to wait for piped input, and so had to be taken again"
    if command.piped and (unread := command.piped.give_back()):
        yield f"the command left {unread:,} bytes of its piped input unread"


def _listed(names: set[str]) -> str:
    return ", ".join(map(repr, sorted(names)))


def _flat(result: dict[str, Any]) -> dict[str, Any]:
    """Intervals become three keys, and what is unknown becomes null."""
    flat: dict[str, Any] = {}
    for name, value in result.items():
        if isinstance(value, Interval):
            flat |= zip((name, f"{name}_low", f"{name}_high"), value, strict=True)
        else:
            flat[name] = value
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in flat.items()}


def _as_text(result: dict[str, Any]) -> str:
    if result["verdict"] == verdicts.NOT_MEASURED:
        return "Not measured: every run was spoiled."
    lines = [
        f"{counted(result['runs'], 'run')} of {significant(result['seconds'])} s,"
        f" each with {significant(result['cpu_seconds'])} s of CPU time"
    ]
    figures = {
        "Above idle": (result["net_joules"], " J"),
        "Gross": (result["gross_joules"], " J"),
        "Above idle, per GB": (result["net_j_per_gb"], " J/GB"),
        "Gross, per GB": (result["gross_j_per_gb"], " J/GB"),
        "Idle power": (result["idle_watts"], " W"),
        "Active power": (result["active_watts"], " W"),
    }
    for label, (figure, unit) in figures.items():
        if math.isnan(figure.value):
            continue
        text = with_interval(figure.value, figure.low, figure.high, unit)
        if result["source"] == "estimate":
            text = f"{significant(figure.low, 2)} to {significant(figure.high, 2)}{unit} (estimate)"
        lines.append(f"{label:20}{text}")
    if result["source"] == "estimate":
        _, low, high = verdicts.WATTS_PER_BUSY_CPU
        lines.append(f"Not measured: this is CPU time at {low:g} to {high:g} W for a busy CPU.")
    else:
        simulated = ", simulated" if result["simulated"] else ""
        lines.append(
            f"Result: {result['verdict']} ({result['meter']}, {result['scope']}{simulated};"
            " 95% intervals over runs)"
        )
    return "\n".join(lines)
