"""What a container runs: `python -m aeslab.cli.service SUITE|report|campaign|all`.

Every service reads the same request from its environment. The first one writes the manifest and
plan, and each takes its own suite's tasks from that.
"""

import argparse
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from aeslab import cli
from aeslab.errors import ExitStatus, InputError
from aeslab.machine.sysfs import HOST_SYS, hold_open

REPORTS = Path("/reports")
ASSESS = Path("/assess")
SCHEDULER = "tcp://scheduler:8786"


def serve(service: str) -> int:
    _open_sensors_and_drop_root()
    # Imported only now, so that as little as possible runs as root.
    from aeslab.cli import run
    from aeslab.cli.options import say
    from aeslab.machine import local_machine
    from aeslab.run.progress import expected_seconds, format_duration
    from aeslab_runs import RunWriter
    from aeslab_runs.schema import MANIFEST_FILE

    arguments = _run_arguments(service)
    if service in ("all", "campaign"):
        return run.begin_or_resume(arguments)
    with RunWriter(arguments.out) as writer:
        is_first = not (arguments.out / MANIFEST_FILE).exists()
        experiment = run.open_experiment(writer, arguments)
        jobs = arguments.jobs or local_machine().usable_cpus()
        if is_first:
            experiment.announce_gaps(say)
            duration = format_duration(expected_seconds(experiment.manifest.plan, jobs))
            say(f"All services together are expected to take about {duration}.")
        if service != "report":
            experiment.run_what_is_left(jobs, suites=[service])
            # A failed task is on record for the report. Failing here would stop the other services.
            return ExitStatus.DONE
        experiment.run_what_is_left(jobs, retry_failed=False)
    return run.finish(arguments.out, with_report=True, strict=arguments.strict)


def _run_arguments(service: str) -> argparse.Namespace:
    from aeslab.cli import run

    words = ["--resume", "--report", f"--out={REPORTS / os.environ['AESLAB_RUN']}"]
    words.append(f"--profile={os.environ['AESLAB_PROFILE']}")
    if label := os.environ.get("AESLAB_LABEL"):
        words.append(f"--label={label}")
    if (ASSESS / "assess").exists():
        words.append(f"--assess={ASSESS}")
    if service == "campaign":
        words.append(f"--scheduler={SCHEDULER}")
    try:
        words += shlex.split(os.environ.get("AESLAB_OPTIONS", ""))
    except ValueError as error:
        raise InputError(f"AESLAB_OPTIONS: {error}") from error
    parser = cli.Parser(prog="aeslab run")
    run.configure(parser)
    return parser.parse_args(words)


def _open_sensors_and_drop_root() -> None:
    # Named level by level: each zone links back to its parent, which a search would follow.
    counters = [
        counter
        for zones in ("intel-rapl*/intel-rapl*", "intel-rapl*/intel-rapl*/intel-rapl*")
        for counter in HOST_SYS.glob(f"devices/virtual/powercap/{zones}/energy_uj")
    ]
    if os.getuid() != 0:
        return
    for counter in counters:
        with suppress(OSError):  # The meter explains a counter that it cannot read.
            hold_open(counter)
    owner = REPORTS.stat()
    user, _, group = (os.environ.get("AESLAB_USER") or f"{owner.st_uid}:{owner.st_gid}").partition(
        ":"
    )
    os.setgid(int(group or user))
    os.setgroups([])
    os.setuid(int(user))


if __name__ == "__main__":
    sys.exit(cli.reporting_errors(lambda: serve(sys.argv[1])))
