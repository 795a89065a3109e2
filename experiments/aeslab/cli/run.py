"""`aeslab run`."""

import argparse
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

from aeslab.cli.options import add_jobs, say, tell_if_nothing_to_resume
from aeslab.cli.profile_options import suites_named_by_options
from aeslab.cli.report import check_can_judge, close_run
from aeslab.cli.request import add_request_options, check_agrees, request_from, request_of
from aeslab.errors import ExitStatus, InputError
from aeslab.hosts.address import parse_address
from aeslab.hosts.fleet import Fleet
from aeslab.machine import local_machine
from aeslab.run.cluster import cluster_pool
from aeslab.run.experiment import Experiment
from aeslab.run.resume import check_begun_by_run
from aeslab_runs import RunWriter, find_runs, read_manifest, read_run
from aeslab_runs.schema import HOSTS_FILE, MANIFEST_FILE

EXAMPLE = """\
aeslab run --profile quick --out my-run
aeslab run --only speed,energy --subject aes-128-gcm@auto --subject chacha20@openssl --report
aeslab run --host ssh://pi --host local --report
aeslab run --profile my-cipher.toml --only trace --strict
aeslab run --out my-run --resume"""

RUNS_FOLDER = Path("reports/runs")


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_options(parser)
    add_jobs(parser)
    parser.set_defaults(jobs=None)  # Each host counts its own CPUs.
    parser.add_argument(
        "--out", type=Path, metavar="RUN", help=f"the run folder (default: new, in {RUNS_FOLDER})"
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="run what is missing or failed in --out, or else in the latest run",
    )
    parser.add_argument(
        "--report", action="store_true", help="then write RUN/report, and print the PDF's path"
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="exit 1 if any finding about a subject is bad, and 3 if one could not be reached",
    )
    elsewhere = parser.add_mutually_exclusive_group()
    elsewhere.add_argument(
        "--host",
        action="append",
        type=parse_address,
        metavar="ssh://NAME|local",
        help="run there, side by side with the other hosts; may be repeated",
    )
    elsewhere.add_argument(
        "--scheduler", metavar="ADDRESS", help="send the tests of ciphertext to Dask"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.resume and arguments.out:
        tell_if_nothing_to_resume(arguments.out)
    return begin_or_resume(arguments)


def begin_or_resume(arguments: argparse.Namespace) -> int:
    folder = arguments.out or (_latest_run() if arguments.resume else _new_folder())
    complete = True
    if arguments.strict:
        check_can_judge()
    with RunWriter(folder) as writer, _telling_how_to_resume(folder):
        if arguments.host or (arguments.resume and (folder / HOSTS_FILE).exists()):
            complete = _run_on_hosts(writer, arguments)
        else:
            _run_here(writer, arguments)
    status = finish(folder, arguments.report, arguments.strict)
    return status if complete else ExitStatus.FAILED


def finish(folder: Path, with_report: bool, strict: bool = False) -> int:
    """Show the results. The last line is the PDF's path, or else the run folder's."""
    runs = [run for run in find_runs(folder) if (run / MANIFEST_FILE).exists()]
    failed = {(run, task.id) for run in runs for task, _ in read_run(run).failures()}
    if failed:
        say(f"{len(failed)} task(s) failed; --resume tries them again.")
    status = ExitStatus.DONE
    if runs:
        status = close_run(runs, folder / "report" if with_report else None, strict)
        if not with_report:
            print(folder)
    return ExitStatus.FAILED if failed else status


def open_experiment(writer: RunWriter, arguments: argparse.Namespace) -> Experiment:
    if arguments.resume and (writer.path / MANIFEST_FILE).exists():
        manifest = read_manifest(writer.path)
        check_begun_by_run(manifest, writer.path)
        check_agrees(request_of(manifest), arguments)
        return Experiment.reopen(writer)
    required = (arguments.subject or (), suites_named_by_options(arguments))
    return Experiment.begin(writer, request_from(arguments), *required)


def _run_here(writer: RunWriter, arguments: argparse.Namespace) -> None:
    cluster = cluster_pool(arguments.scheduler, say) if arguments.scheduler else nullcontext()
    with cluster as pool_for:
        experiment = open_experiment(writer, arguments)
        experiment.announce_gaps(say)
        pool = pool_for(experiment.lab) if pool_for else None
        experiment.run_what_is_left(arguments.jobs or local_machine().usable_cpus(), pool=pool)


def _run_on_hosts(writer: RunWriter, arguments: argparse.Namespace) -> bool:
    if arguments.resume and (writer.path / HOSTS_FILE).exists():
        fleet = Fleet.reopen(writer, arguments.host)
        check_agrees(fleet.order.request, arguments)
    else:
        fleet = Fleet.begin(writer, arguments.host, request_from(arguments))
    return fleet.run(arguments.jobs)


@contextmanager
def _telling_how_to_resume(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        again = shlex.join(["aeslab", "run", "--resume", "--out", str(folder)])
        if (folder / HOSTS_FILE).exists():
            interrupt.add_note(f"the hosts go on, and `{again}` collects their results")
        elif (folder / MANIFEST_FILE).exists():
            interrupt.add_note(f"finished tasks are kept, and `{again}` does the rest")
        raise


def _new_folder() -> Path:
    name = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    folder, count = RUNS_FOLDER / name, 1
    while folder.exists():
        count += 1
        folder = RUNS_FOLDER / f"{name}-{count}"
    return folder


def _latest_run() -> Path:
    files = [file for name in (MANIFEST_FILE, HOSTS_FILE) for file in RUNS_FOLDER.glob(f"*/{name}")]
    if not files:
        raise InputError(f"there is no run in {RUNS_FOLDER} to resume; name one with --out")
    return max(files, key=lambda file: file.stat().st_mtime).parent
