"""`aeslab report`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from aeslab.errors import ExitStatus

EXAMPLE = "aeslab report my-run --out my-report"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="run folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")


def run(arguments: argparse.Namespace) -> int:
    close_run(arguments.runs, arguments.out)
    return ExitStatus.DONE


def close_run(runs: Sequence[Path], report_folder: Path | None) -> None:
    """Print the short table that ends a run. Given a folder, write the report there too."""
    from aeslab_report import load
    from aeslab_report.build import write_report

    study = load(*runs)
    for finding in study.findings:
        print(f"{finding.host}  {finding.label}  {finding.verdict}  {finding.sentence}")
    if report_folder:
        print(write_report(study, report_folder).absolute())
