"""Times the way from a Python function to the PDF, and finds the tests' reach on Speck and AES."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from aeslab_report import load
from aeslab_report.sections.margin.references import published_for
from aeslab_report.sections.margin.sweep import sweeps_of

EXAMPLE = Path(__file__).parents[1] / "examples/speck"
MAX_SECONDS = 180


def run(folder: Path, profile: Path, *options: str) -> float:
    words = ["run", "--seed=1", f"--profile={profile}", f"--out={folder}", *options]
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "aeslab", *words], check=True, capture_output=True)
    return time.monotonic() - start


def show_reach(folder: Path, how: str) -> None:
    for sweep in sweeps_of(load(folder)):
        own = (sweep.reach_of(battery) for battery in ("Dieharder", "NIST", "Avalanche"))
        published = published_for(sweep)
        cells = "".join(f"{cell:>11}" for cell in own)
        print(f"{sweep.name:14}{how:16}{cells}  {published.reach if published else ''}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paper", action="store_true", help="also sweep as the paper profile does")
    profiles = ["quick", "paper"] if parser.parse_args().paper else ["quick"]
    subprocess.run(["make", "-sC", EXAMPLE], check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds = run(folder / "python", EXAMPLE / "model.toml", "--report")
        met = "met" if seconds <= MAX_SECONDS else "missed"
        print(f"From speck.py to the PDF: {seconds:.0f} s; target {MAX_SECONDS} s: {met}\n")
        print(f"{'last round told from random':30}  Dieharder       NIST  Avalanche  Klinec et al.")
        show_reach(folder / "python", "Python, quick")
        (folder / "libspeck.so").symlink_to(EXAMPLE / "libspeck.so")
        for profile in profiles:
            text = f'extends = "{profile}"\n{(EXAMPLE / "profile.toml").read_text()}'
            (folder / "mine.toml").write_text(text)
            run(folder / profile, folder / "mine.toml", "--subject=speck", "--only=margin")
            show_reach(folder / profile, f"C, {profile}")


if __name__ == "__main__":
    main()
