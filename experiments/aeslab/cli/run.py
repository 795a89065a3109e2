"""`aeslab run`."""

import argparse
import shlex
from datetime import datetime
from pathlib import Path

from aeslab.cli.options import add_jobs, add_seed, say
from aeslab.cli.profile_options import (
    add_profile_options,
    override_words,
    overrides_from,
    profile_from,
)
from aeslab.errors import ExitStatus, InputError, unknown_name
from aeslab.lab import Lab
from aeslab.planner import NOT_SELECTED, plan_run, write_up
from aeslab.profile import apply_overrides, profile_from_json
from aeslab.progress import Display, expected_seconds, format_duration, format_warning
from aeslab.resume import check_same, check_same_host_and_build, check_same_profile
from aeslab.runner import run_tasks
from aeslab.seeds import fresh_seed
from aeslab.suites import all_suites
from aeslab_runs import Manifest, RunWriter, read_manifest, read_run
from aeslab_runs.schema import MANIFEST_FILE

EXAMPLE = """\
aeslab run --profile quick --out my-run
aeslab run --only speed,energy --subject aes-128-gcm@auto --subject chacha20@openssl --report
aeslab run --out my-run --resume"""

RUNS_FOLDER = Path("reports/runs")
MAX_LABEL_LENGTH = 200


def configure(parser: argparse.ArgumentParser) -> None:
    add_profile_options(parser)
    parser.add_argument("--only", type=_suite_names, metavar="SUITE,...", help="run these suites")
    add_seed(parser)
    add_jobs(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="RUN",
        help=f"the run folder (default: a new one in {RUNS_FOLDER})",
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="run what is missing or failed in --out, or else in the latest run",
    )
    parser.add_argument("--label", type=_label, metavar="TEXT", help="replaces the host's name")
    parser.add_argument(
        "--report", action="store_true", help="then write RUN/report, and print the PDF's path"
    )


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.out or (_latest_run() if arguments.resume else _new_folder())
    with RunWriter(folder) as writer:
        if arguments.resume and (folder / MANIFEST_FILE).exists():
            lab, manifest = _reopen(folder, arguments)
        else:
            writer.check_unused()
            lab, manifest = _plan(arguments)
            writer.create(manifest)
        writer.claim(dict.fromkeys(task.suite for task in manifest.plan))
        try:
            _run_what_is_left(lab, writer, arguments.jobs)
        except KeyboardInterrupt as interrupt:
            again = shlex.join(["aeslab", "run", "--resume", "--out", str(folder)])
            interrupt.add_note(f"finished tasks are kept, and `{again}` does the rest")
            raise
    return _close(folder, arguments.report)


def _plan(arguments: argparse.Namespace) -> tuple[Lab, Manifest]:
    profile = profile_from(arguments)
    seed = next(s for s in (arguments.seed, profile.seed, fresh_seed()) if s is not None)
    lab = Lab(profile, seed)
    for name in arguments.subject or ():
        lab.subject(name)  # One that was asked for by name is an error if absent, not a skip.
    plan = plan_run(lab, arguments.only)
    return lab, write_up(lab, plan, arguments.label, _repeat_command(arguments, seed))


def _reopen(folder: Path, arguments: argparse.Namespace) -> tuple[Lab, Manifest]:
    """Options that are left out are taken from the run; those that are given must agree with it."""
    manifest = read_manifest(folder)
    if arguments.profile:
        check_same_profile(manifest, profile_from(arguments))
    else:
        check_same_profile(manifest, apply_overrides(manifest.profile, overrides_from(arguments)))
    check_same("seed", manifest.seed, arguments.seed)
    check_same("label", manifest.label, arguments.label)
    left_out = {skip.suite for skip in manifest.skipped if skip.reason == NOT_SELECTED}
    check_same("list of suites", [n for n in all_suites() if n not in left_out], arguments.only)
    lab = Lab(profile_from_json(manifest.profile), manifest.seed)
    check_same_host_and_build(manifest, lab)
    return lab, manifest


def _run_what_is_left(lab: Lab, writer: RunWriter, jobs: int) -> None:
    stored = read_run(writer.path)
    manifest = stored.manifest
    tasks = [task for task in manifest.plan if not stored.is_intact(task)]
    for skip in manifest.skipped:
        if skip.reason != NOT_SELECTED:
            what = " of ".join(filter(None, (skip.suite, skip.subject)))
            say(f"skipped {what}: " + "; ".join(filter(None, (skip.reason, skip.remedy))))
    for notice in manifest.warnings:
        say(format_warning(notice))
    if not tasks:
        say(f"Nothing is left to run in {writer.path}.")
        return
    duration = format_duration(expected_seconds(tasks, jobs))
    say(
        f"Profile {lab.profile.name}, seed {lab.seed}: {len(tasks)} of {len(manifest.plan)} tasks"
        f" to run, expected to take about {duration}."
    )
    with Display(tasks, jobs) as display:
        run_tasks(lab, tasks, writer, display, jobs)


def _close(folder: Path, with_report: bool) -> int:
    from aeslab.cli.report import close_run

    failed = {task.id for task, _ in read_run(folder).failures()}
    if failed:
        say(f"{len(failed)} task(s) failed; --resume tries them again.")
    close_run([folder], folder / "report" if with_report else None)
    if not with_report:
        print(folder)
    return ExitStatus.FAILED if failed else ExitStatus.DONE


def _repeat_command(arguments: argparse.Namespace, seed: int) -> list[str]:
    words = ["aeslab", "run", "--profile", arguments.profile or "quick", "--seed", str(seed)]
    if arguments.only:
        words += ["--only", ",".join(arguments.only)]
    return words + override_words(arguments)


def _new_folder() -> Path:
    name = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    folder, count = RUNS_FOLDER / name, 1
    while folder.exists():
        count += 1
        folder = RUNS_FOLDER / f"{name}-{count}"
    return folder


def _latest_run() -> Path:
    runs = sorted(file.parent for file in RUNS_FOLDER.glob(f"*/{MANIFEST_FILE}"))
    if not runs:
        raise InputError(f"there is no run in {RUNS_FOLDER} to resume; name one with --out")
    return runs[-1]


def _suite_names(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in all_suites():
            raise unknown_name("suite", name, all_suites())
    return [name for name in all_suites() if name in names]


def _label(text: str) -> str:
    if not text.strip() or len(text) > MAX_LABEL_LENGTH or not text.isprintable():
        raise argparse.ArgumentTypeError(
            f"a label is 1 to {MAX_LABEL_LENGTH} printable characters on one line"
        )
    return text
