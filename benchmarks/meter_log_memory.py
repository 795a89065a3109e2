"""Peak memory and time of `aeslab meter-log` on logs of the largest size that it takes."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from aeslab.meters.logs import MAX_BYTES

TARGET_RATIO = 3
START = 1_773_478_800
WATTS = 5


def iso(row: int) -> str:
    return datetime.fromtimestamp(START + row / 100, UTC).isoformat("T", "milliseconds")


# Short rows are the worst case, since memory goes by the row.
SHAPES: dict[str, tuple[str, Callable[[int], str]]] = {
    "shortest rows": ("t_ms,p_w", lambda row: f"{row},5"),
    "clock times": ("Time,W", lambda row: f"{iso(row)[11:23]},5"),
    "volts, amps, watts": ("t_s,V,A,W", lambda row: f"{START + row / 100:.2f},5.000,1.000,5.000"),
    "ISO times": ("time,power_mw", lambda row: f"{iso(row)},5000"),
    "JSON lines": ("", lambda row: f'{{"t_ms":{row},"power_w":5.0,"temperature":41.5}}'),
    "450 columns": ("t_s,p_w" + ",fan" * 448, lambda row: f"{row},5.000" + ",41.5" * 448),
}


def write_log(file: Path, header: str, row: Callable[[int], str]) -> None:
    with file.open("wb") as log:
        log.write(f"{header}\n".encode())
        for first in itertools.count(step=100):
            lines = "".join(f"{row(each)}\n" for each in range(first, first + 100)).encode()
            if log.tell() + len(lines) > MAX_BYTES:
                return
            log.write(lines)


def measure(file: Path) -> tuple[float, int]:
    """Seconds, and the peak resident bytes."""
    start = time.monotonic()
    command = [sys.executable, "-m", "aeslab", "meter-log", "--json", str(file)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        output = job.stdout.read() if job.stdout else b""
        _, status, usage = os.wait4(job.pid, 0)
    if status or abs(json.loads(output)["mean_watts"] - WATTS) > 1e-6:
        sys.exit(f"aeslab meter-log did not find {WATTS} W")
    return time.monotonic() - start, usage.ru_maxrss * 1024


def main() -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "log")
        for name, (header, row) in SHAPES.items():
            write_log(file, header, row)
            seconds, peak = measure(file)
            worst = max(worst, ratio := peak / file.stat().st_size)
            print(f"{name:20} {seconds:5.1f} s {peak / 1e6:5.0f} MB, {ratio:.2f} times the log")
    print(f"target: at most {TARGET_RATIO} times: {'met' if worst <= TARGET_RATIO else 'MISSED'}")
    return int(worst > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
