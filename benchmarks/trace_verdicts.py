"""How long the trace takes, how often it raises a false alarm, and whether load changes it."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.table import Table

import aeslab_report
from aeslab.machine import local_machine
from aeslab.machine.processes import Command, spawn
from aeslab_report.study import Study

ROOT = Path(__file__).parents[1]
GCM_SECONDS, ALL_SECONDS = 30, 120
_HARMLESS = ("ALLOCATES", "PUBLIC_BRANCHES")
_GCM = ('--set=trace.ciphers=["aes-256-gcm"]', "--set=trace.every_backend=false")


def trace(seed: int, *options: str, profile: str = "libraries") -> tuple[Study, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "aeslab", "run", "--only=trace", f"--profile={profile}"]
        start = time.monotonic()
        command += [f"--seed={seed}", f"--out={folder}", *options]
        subprocess.run(command, check=True, capture_output=True)
        return aeslab_report.load(folder), time.monotonic() - start


def harmless_profile(folder: Path) -> Path:
    """Our hardware back ends, OpenSSL, libsodium, and plug-ins that tempt a false alarm."""
    implementations = (*local_machine().descriptors.available("hardware"), "openssl", "libsodium")
    names = [*(f"aes-256-gcm@{each}" for each in implementations), *map(str.lower, _HARMLESS)]
    text = f"subjects = {names}\n"
    for plant in _HARMLESS:
        flags = ["-O2", "-shared", "-fPIC", f"-I{ROOT}/experiments/native/include"]
        source, library = ROOT / "tests/support/planted.c", folder / f"{plant}.so"
        subprocess.run(["cc", *flags, f"-DPLANT={plant}", source, "-o", library], check=True)
        text += f"[ciphers.{plant.lower()}]\nlibrary = '{library.name}'\nmode = 'stream'\n"
        text += "key_bytes = 16\niv_bytes = 12\ntag_bytes = 16\n"
    (folder / "harmless.toml").write_text(text)
    return folder / "harmless.toml"


@contextmanager
def busy_cpus() -> Iterator[None]:
    with ExitStack() as loads:
        for _ in range(2 * local_machine().usable_cpus()):
            loads.enter_context(spawn(Command((sys.executable, "-c", "while True: pass"))))
        yield


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    quiet, gcm_seconds = trace(1, *_GCM)
    everything, all_seconds = trace(1)
    with busy_cpus():
        loaded, _ = trace(1, *_GCM)
    is_same = all(quiet.rows(name).equals(loaded.rows(name)) for name in ("trace", "trace_sites"))
    with tempfile.TemporaryDirectory() as folder:
        profile = str(harmless_profile(Path(folder)))
        rows = pd.concat(trace(seed, profile=profile)[0]["trace"] for seed in range(runs))
    alarms = int((rows["verdict"] != "no-evidence").sum())

    def timed(study: Study, seconds: float, target: int) -> tuple[str, str, bool]:
        result = f"{study['trace']['subject'].nunique()} subjects in {seconds:.0f} s"
        return result, f"{target} s", seconds <= target

    sites = f"{'the same' if is_same else 'not the same'} {len(quiet.rows('trace_sites')):,} sites"
    results = {
        "AES-256-GCM": timed(quiet, gcm_seconds, GCM_SECONDS),
        "Every cipher": timed(everything, all_seconds, ALL_SECONDS),
        "With every CPU busy": (sites, "the same", is_same),
        f"Harmless code, {runs} seeds": (
            f"{alarms} alarms in {len(rows)} verdicts",
            "0",
            not alarms,
        ),
    }
    table = Table("Trace", "Result", "Target", "")
    for name, (result, target, is_met) in results.items():
        table.add_row(name, result, target, "met" if is_met else "missed")
    Console(width=110).print(table)
    return 0 if all(is_met for *_, is_met in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
