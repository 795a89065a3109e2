"""Time, memory and size of a report for one host and for twelve, and whether it is reproducible.

Usage: report_speed.py [RUN]. The default is the example run, or else a fresh smoke run.
The time for one host is also compared with the first release's, on that release's example run.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

AESLAB = (sys.executable, "-m", "aeslab")
ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "reports" / "example"
RELEASE = "175a032"
_PAIRS = 5
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    pdf: bytes


def clone(run: Path, folder: Path, count: int) -> list[Path]:
    copies = [folder / f"host-{number}" for number in range(1, count + 1)]
    for copy in copies:
        shutil.copytree(run, copy, ignore=shutil.ignore_patterns("report", ".work"))
        manifest = json.loads((copy / "manifest.json").read_bytes())
        (copy / "manifest.json").write_text(json.dumps({**manifest, "label": copy.name}))
    return copies


def tree_megabytes(process: int) -> float:
    """Proportional set size, so that pages which workers share are counted once."""
    folder = Path(f"/proc/{process}")
    try:
        lines = (folder / "smaps_rollup").read_text().splitlines()
        children = (folder / "task" / str(process) / "children").read_text().split()
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    return own + sum(tree_megabytes(int(child)) for child in children)


def measure(runs: list[Path], out: Path, **environment: str) -> Cost:
    command = [*AESLAB, "report", *map(str, runs), "--out", str(out)]
    start, peak = time.monotonic(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment) as job:
        while job.poll() is None:
            peak = max(peak, tree_megabytes(job.pid))
            time.sleep(_POLL_SECONDS)
    if job.returncode:
        sys.exit(f"aeslab report exited with status {job.returncode}")
    return Cost(time.monotonic() - start, peak, (out / "report.pdf").read_bytes())


def share_of_release(folder: Path) -> float:
    """The median of interleaved pairs, after one pair that fills the caches."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "seaborn==0.13.2"]
    subprocess.run([*install, "--target", folder / "analysis"], check=True)
    released = {"PYTHONPATH": f"{folder}/experiments:{folder}/analysis"}

    def seconds(environment: dict[str, str]) -> float:
        command = [*AESLAB, "report", f"{folder}/reports/example/run", f"--out={folder}/out"]
        shutil.rmtree(folder / "out", ignore_errors=True)
        start = time.monotonic()
        subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
        return time.monotonic() - start

    return statistics.median([seconds({}) / seconds(released) for _ in range(1 + _PAIRS)][1:])


def default_run(folder: Path) -> Path:
    if (EXAMPLE / "run").is_dir():
        return EXAMPLE / "run"
    command = [*AESLAB, "run", "--profile", "smoke", "--out", str(folder / "smoke")]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "smoke"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = arguments.run or default_run(folder)
        profile = json.loads((run / "manifest.json").read_bytes())["profile"]["name"]
        runs = clone(run, folder / "runs", 12)
        one = measure(runs[:1], folder / "one")
        moved = clone(run, folder / "moved", 1)
        again = measure(moved, folder / "again", TZ="Asia/Tokyo", LC_ALL="C")
        twelve = measure(runs, folder / "twelve")
        share = share_of_release(folder / "release")
    print(f"Report of a {profile} run")
    for title, value, limit, unit in (
        ("1 host, time", max(one.seconds, again.seconds), 15, "s"),
        (f"  of {RELEASE}'s", 100 * share, 50, "%"),
        ("1 host, PDF", len(one.pdf) / 1e6, 3, "MB"),
        ("12 hosts, time", twelve.seconds, 60, "s"),
        ("12 hosts, memory", twelve.megabytes, 1000, "MB"),
        ("12 hosts, PDF", len(twelve.pdf) / 1e6, 3, "MB"),
    ):
        outcome = "met" if value < limit else "missed"
        print(f"{title:18}{value:8.2f} {unit:3} under {limit:4} {unit:3} {outcome}")
    print(f"{'Same PDF when moved':47}{'met' if one.pdf == again.pdf else 'missed'}")


if __name__ == "__main__":
    main()
