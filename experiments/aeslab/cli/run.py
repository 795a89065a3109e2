"""`aeslab run`."""

import argparse
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

from aeslab.cli.options import add_jobs, say, tell_if_nothing_to_resume
from aeslab.cli.profile_options import profile_from, suites_named_by_options
from aeslab.cli.report import check_can_judge, close_run
from aeslab.cli.request import add_request_options, check_agrees, request_from, request_of
from aeslab.errors import ExitStatus, InputError
from aeslab.hosts.address import LOCAL, parse_address
from aeslab.hosts.fleet import Fleet
from aeslab.hosts.meters import meters_of
from aeslab.machine import local_machine
from aeslab.machine.kinds import ALL
from aeslab.run.cluster import cluster_pool
from aeslab.run.experiment import Experiment, Setting
from aeslab.run.resume import check_begun_by_run
from aeslab.settings import Profile
from aeslab_runs import RunWriter, find_runs, read_manifest, read_run
from aeslab_runs.schema import HOSTS_FILE, MANIFEST_FILE, holds_run

EXAMPLE = """\
aeslab run --profile quick --out my-run
aeslab run --only speed,energy --subject aes-128-gcm@auto --subject chacha20@openssl --report
aeslab run --host local --host ssh://pi --meter pi=shelly:192.168.1.50 --report
aeslab run --profile my-cipher.toml --only trace --strict
aeslab run --out my-run --resume"""

RUNS_FOLDER = Path("reports/runs")


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_options(parser)
    add_jobs(parser)
    parser.set_defaults(jobs=None)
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
        if arguments.resume and (folder / HOSTS_FILE).exists():
            fleet = Fleet.reopen(writer, arguments.host)
            complete = fleet.run(check_agrees(fleet.order.request, arguments), arguments.jobs, say)
        elif not arguments.host and arguments.resume and (folder / MANIFEST_FILE).exists():
            _run_here(writer, arguments)
        elif (profile := profile_from(arguments)).cores == ALL or arguments.host:
            if arguments.scheduler:
                raise InputError(f"--scheduler cannot be used with --cores {ALL}")
            hosts = arguments.host or [parse_address(LOCAL)]
            fleet = Fleet.begin(writer, hosts, request_from(profile, arguments), profile)
            complete = fleet.run(profile, arguments.jobs, say)
        else:
            _run_here(writer, arguments, profile)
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
    if runs and status == ExitStatus.DONE and not any(read_manifest(run).plan for run in runs):
        raise InputError("nothing that was asked for could run")
    return ExitStatus.FAILED if failed else status


def open_experiment(
    writer: RunWriter, arguments: argparse.Namespace, profile: Profile | None = None
) -> Experiment:
    """`profile` is given if it has been read already, since it may come from a pipe."""
    if arguments.resume and (writer.path / MANIFEST_FILE).exists():
        manifest = read_manifest(writer.path)
        check_begun_by_run(manifest, writer.path)
        return Experiment.reopen(writer, _setting(check_agrees(request_of(manifest), arguments)))
    profile = profile or profile_from(arguments)
    required = (arguments.subject or (), suites_named_by_options(arguments))
    return Experiment.begin(writer, request_from(profile, arguments), *required, _setting(profile))


def _setting(profile: Profile) -> Setting:
    (meter,) = meters_of([parse_address(LOCAL)], profile).values()
    return Setting(meter=meter, say=say)


def _run_here(
    writer: RunWriter, arguments: argparse.Namespace, profile: Profile | None = None
) -> None:
    cluster = cluster_pool(arguments.scheduler, say) if arguments.scheduler else nullcontext()
    with cluster as pool_for:
        experiment = open_experiment(writer, arguments, profile)
        experiment.announce_gaps(say)
        pool = pool_for(experiment.lab) if pool_for else None
        experiment.run_what_is_left(arguments.jobs or local_machine().usable_cpus(), pool=pool)


@contextmanager
def _telling_how_to_resume(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        again = shlex.join(["aeslab", "run", "--resume", "--out", str(folder)])
        if holds_run(folder):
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
