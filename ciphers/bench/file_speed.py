"""`aestool enc` beside `openssl enc` on a large file under TMPDIR: time and peak memory."""

import filecmp
import os
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from shutil import which
from statistics import median
from tempfile import TemporaryDirectory

KEY, IV = bytes(range(32)).hex(), bytes(range(240, 256)).hex()
REPEATS, MEGABYTE, MEMORY_TARGET_MB = 5, 10**6, 16


def run(command: list[str]) -> tuple[float, float]:
    """Seconds and peak MB. GNU time measures memory, as a child's peak starts at its parent's."""
    start = time.monotonic()
    if subprocess.call(["time", "-f", "%M", "-o", "peak", *command]) != 0:
        sys.exit(f"{command[0]} failed")
    return time.monotonic() - start, int(Path("peak").read_text()) * 1024 / MEGABYTE


def compare(aestool: str, megabytes: int) -> None:
    with Path("plain").open("wb") as plain:
        plain.writelines([os.urandom(MEGABYTE)] * megabytes)
        os.fsync(plain)  # or its write-back would run beside the first program
    commands = {
        "aestool": [aestool, *f"enc --mode cbc --key {KEY} --iv {IV} -i plain -o out".split()],
        "openssl": f"openssl enc -aes-256-cbc -K {KEY} -iv {IV} -in plain -out out".split(),
    }
    for name, command in commands.items():
        run(command)
        Path("out").rename(name)
    if not filecmp.cmp("aestool", "openssl", shallow=False):
        sys.exit("aestool and openssl wrote different files")
    for name in commands:
        Path(name).unlink()
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    peak = dict.fromkeys(commands, 0.0)
    for repeat in range(REPEATS):
        for name in sorted(commands, reverse=repeat % 2 == 1):
            elapsed, memory = run(commands[name])
            Path("out").unlink()
            seconds[name].append(elapsed)
            peak[name] = max(peak[name], memory)
    ratios = [b / a for a, b in zip(seconds["aestool"], seconds["openssl"], strict=True)]
    print(
        f"\nAES-256-CBC, {megabytes} MB from file to file, median of {REPEATS} interleaved runs;"
        " outputs equal."
    )
    for name in commands:
        print(f"  {name} enc  {median(seconds[name]):.2f} s, peak memory {peak[name]:.1f} MB")
    print(
        f"  speed ratio {median(ratios):.2f} (range {min(ratios):.2f}-{max(ratios):.2f}),",
        f"target 1.00: {'met' if median(ratios) >= 1 else 'missed'}; memory under",
        f"{MEMORY_TARGET_MB} MB: {'met' if peak['aestool'] < MEMORY_TARGET_MB else 'missed'}",
    )


if len(sys.argv) != 3 or not sys.argv[2].isdecimal() or not 1 <= int(sys.argv[2]) <= 100000:
    sys.exit("usage: file_speed.py AESTOOL MEGABYTES (1 to 100000)")
if which("openssl") and which("time"):
    tool = Path(sys.argv[1]).resolve()
    with TemporaryDirectory(prefix="aeslab-") as folder, chdir(folder):
        compare(str(tool), int(sys.argv[2]))
else:
    print("\nThe file benchmark is left out: install openssl and GNU time.")
