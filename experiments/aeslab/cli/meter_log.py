"""`aeslab meter-log`."""

import argparse
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aeslab.cli.options import number_between, say
from aeslab.errors import ExitStatus, InputError, naming_memory
from aeslab.meters.base import Scope
from aeslab.meters.logs import MAX_BYTES, LogOptions, MeterLog, parse_log
from aeslab.meters.logs.attach import Schedule, line_up
from aeslab.meters.logs.numbers import DECIMAL_MARKS
from aeslab.meters.logs.series import MEANINGS
from aeslab.meters.logs.times import as_text
from aeslab.meters.logs.units import Quantity
from aeslab.textfile import open_text
from aeslab_report.phrasing import counted
from aeslab_runs import read_run
from aeslab_runs.meter_log import attachment_file, write_attachment

EXAMPLE = (
    "aeslab meter-log usb-meter.csv\n"
    "aeslab meter-log readings.txt --time t:s --power p:mW\n"
    "aeslab meter-log history.csv --power state:W --device sensor.plug_power\n"
    "aeslab meter-log current-only.csv --voltage 5V\n"
    "aeslab meter-log usb-meter.csv --attach my-run"
)
_DOUBTFUL_CORRELATION = 0.5
_MAX_VOLTS = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the log, or - for stdin")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    reading = parser.add_argument_group("for a log that is ambiguous")
    for quantity in get_args(Quantity):
        reading.add_argument(
            f"--{quantity}",
            metavar="COLUMN[:UNIT]",
            help=f"the {quantity} column, by its name or its number from 1"
            + ("; or a fixed supply, such as 5V" if quantity == "voltage" else ""),
        )
    reading.add_argument(
        "--readings",
        choices=MEANINGS,
        help="; ".join(f"{name}: {meaning}" for name, meaning in MEANINGS.items()),
    )
    reading.add_argument(
        "--device",
        metavar="[COLUMN=]NAME",
        help="whose rows to read, in a log of several devices; or all",
    )
    reading.add_argument(
        "--interval",
        type=number_between(1e-9, 1e6),
        metavar="SECONDS",
        help="the time from row to row, for a log with no times",
    )
    reading.add_argument(
        "--missing",
        action="append",
        metavar="TEXT",
        help="a cell that means no reading, such as -1; may be repeated",
    )
    reading.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark")
    reading.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="for 01/02/26")
    reading.add_argument(
        "--timezone", type=_zone, metavar="ZONE", help="of local times (default: this machine's)"
    )
    reading.add_argument(
        "--max-gap",
        type=number_between(0.001, 1e6),
        metavar="SECONDS",
        help="the longest pause to bridge (default: 3.5 usual steps, and at least 1 s)",
    )
    attaching = parser.add_argument_group("to use the log in a run's report")
    attaching.add_argument("--attach", type=Path, metavar="RUN", help="the run folder")
    attaching.add_argument(
        "--offset",
        type=number_between(-1e10, 1e10),
        metavar="SECONDS",
        help="how far the log's clock is ahead (default: found from the pattern of load)",
    )
    attaching.add_argument(
        "--scope", choices=get_args(Scope), help="what is metered (default: wall)"
    )
    attaching.add_argument("--replace", action="store_true", help="replace the run's earlier log")


def _zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise argparse.ArgumentTypeError(
            f"{text[:40]!r} is not a time zone such as UTC or Europe/Paris"
        ) from None


def run(arguments: argparse.Namespace) -> int:
    for_attaching = arguments.offset is not None or arguments.scope or arguments.replace
    if for_attaching and arguments.attach is None:
        raise InputError("--offset, --scope and --replace need --attach RUN")
    name = "stdin" if arguments.file == "-" else arguments.file
    with naming_memory(f"reading {name}"), open_text(arguments.file, MAX_BYTES) as file:
        log = parse_log(name, file, _options(arguments))
        if arguments.attach is None:
            log.check_whole()
            result = _summary(log)
        else:
            result = _summary(log) | _attach(log, file, arguments)
    for warning in log.warnings:
        say(f"warning: {warning}")
    print(json.dumps(result, indent=2) if arguments.json else _as_text(result, _notes(log)))
    return ExitStatus.DONE


def _options(arguments: argparse.Namespace) -> LogOptions:
    named = {quantity: getattr(arguments, quantity) for quantity in get_args(Quantity)}
    if arguments.interval and arguments.time:
        raise InputError("give either --time or --interval")
    volts = None
    # A whole number alone is a column's.
    if fixed := re.fullmatch(r"(?i)(\d*[.,]\d+|\d+(?= ?m?v)) ?(mv|v|)", arguments.voltage or ""):
        volts = float(fixed[1].replace(",", ".")) / (1000 if fixed[2].lower() == "mv" else 1)
        if not 0 < volts <= _MAX_VOLTS:
            raise InputError(f"a fixed --voltage is above 0 and at most {_MAX_VOLTS:,} V")
        del named["voltage"]
    return LogOptions(
        {quantity: text for quantity, text in named.items() if text is not None},
        DECIMAL_MARKS.get(arguments.decimal),
        arguments.date_order,
        arguments.timezone,
        arguments.max_gap,
        arguments.readings,
        arguments.device,
        arguments.interval,
        volts,
        arguments.missing or (),
    )


def _summary(log: MeterLog) -> dict[str, Any]:
    seconds, joules = float(log.seconds[-1] - log.seconds[0]), float(log.joules[-1])
    is_whole = not (log.gaps or log.resets)
    return {
        "seconds": round(seconds, 6),
        "joules": float(f"{joules:.10g}") if is_whole else None,
        "mean_watts": float(f"{joules / seconds:.10g}") if is_whole else None,
        "rows": log.rows,
        "step_seconds": round(log.step_seconds, 6),
        "clock": log.clock,
        "start": as_text(log.seconds[0], log.clock),
        "end": as_text(log.seconds[-1], log.clock),
        "columns": log.columns,
        "readings": log.readings,
        "checked_against": log.checks,
        "rows_left_out": sum(log.left_out.values()),
        "left_out": log.left_out,
        "warnings": log.warnings,
    }


def _attach(log: MeterLog, file: TextIO, arguments: argparse.Namespace) -> dict[str, Any]:
    folder = arguments.attach
    schedule = Schedule.of(read_run(folder))
    if attachment_file(folder).exists() and not arguments.replace:
        raise InputError(f"{folder} already has a meter log: add --replace to use this one")
    scope = arguments.scope or "wall"
    attachment = line_up(log, schedule, arguments.offset, arguments.timezone, scope)
    doubts = [f"Warning: {each.replace(log.name, attachment.file_name)}" for each in log.warnings]
    file.seek(0)
    write_attachment(folder, replace(attachment, notes=[*_notes(log), *doubts]), file)
    if attachment.correlation < _DOUBTFUL_CORRELATION:
        say("warning: power hardly follows the load at this offset; check the clocks.")
    return {
        "attached_to": str(folder),
        "windows": len(attachment.windows),
        "spoiled_windows": len(schedule.windows) - len(attachment.windows),
        "offset_seconds": attachment.offset_seconds,
        "offset_found": attachment.offset_found,
        "correlation": attachment.correlation,
    }


def _notes(log: MeterLog) -> list[str]:
    checks = f", in agreement with {', '.join(map(repr, log.checks))}" if log.checks else ""
    left_out = (f"Left out {counted(rows, 'row')} {why}" for why, rows in log.left_out.items())
    return [f"Read as {MEANINGS[log.readings]}{checks}", *left_out]


def _as_text(result: dict[str, Any], notes: list[str]) -> str:
    columns = ", ".join(f"{quantity} = {name!r}" for quantity, name in result["columns"].items())
    lines = [f"{result['rows']:,} readings from {result['start']} to {result['end']} ({columns})"]
    lines += notes
    if result["joules"] is not None:
        lines.insert(
            0,
            f"{result['joules']:,.6g} J over {result['seconds']:,.8g} s,"
            f" a mean of {result['mean_watts']:.4g} W",
        )
    if "attached_to" in result:
        how = "found from the pattern of load" if result["offset_found"] else "given"
        lines += [
            f"Clock offset {result['offset_seconds']:+.2f} s, {how};"
            f" correlation of power with load {result['correlation']:.2f}",
            f"Attached to {result['attached_to']}: {result['windows']} windows metered,"
            f" {result['spoiled_windows']} spoiled",
        ]
    return "\n".join(lines)
