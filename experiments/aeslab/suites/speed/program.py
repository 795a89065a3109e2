"""Runs the real `openssl speed`, and checks that a capability mask had an effect."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aeslab.errors import AeslabError
from aeslab.machine.processes import capture
from aeslab.subjects import Subject
from aeslab.suites.speed.points import SpeedPoint
from aeslab.timing.rounds import Observation
from aeslab_runs import Notice

SECONDS_PER_POINT = 1
AS_FAST_SHARE = 0.85
# Below this, the cost of a call can hide the cipher.
_MIN_COMPARED_BYTES = 256


@dataclass(frozen=True)
class ProgramResult:
    """`rate` is in bytes per second of user CPU time, the program's default."""

    rate: float
    transcript: str


def run_program(subject: Subject, point: SpeedPoint) -> ProgramResult:
    command = subject.openssl_speed_command(point.group, SECONDS_PER_POINT)
    done = capture(command, timeout=120)
    stdout, stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    transcript = f"# {point.subject}: openssl {' '.join(command.argv[1:])}\n{stderr}{stdout}"
    return ProgramResult(parse_rate(stdout, stderr, point.size_bytes), transcript)


def parse_rate(stdout: str, stderr: str, size_bytes: int) -> float:
    """The program prints a speed and exits 0 even where the cipher failed, so stderr counts."""
    for line in stderr.splitlines():
        if "error" in line.lower() or "failed" in line.lower():
            raise AeslabError(f"openssl speed reported an error: {line.strip()[:200]}")
    lines = {line[:3]: line.split(":") for line in stdout.splitlines()}
    try:
        rates = dict(zip(map(int, lines["+H:"][1:]), map(float, lines["+F:"][3:]), strict=True))
        rate = rates[size_bytes]
    except (KeyError, ValueError):
        rate = math.nan
    if not 0 < rate < math.inf:
        raise AeslabError(f"openssl speed printed no speed for {size_bytes} bytes")
    return rate


def mask_warnings(results: Mapping[SpeedPoint, Sequence[Observation]]) -> Iterator[Notice]:
    """Judged at the largest size, on one thread. Only AES has instructions to mask."""
    rates = {point: statistics.median(o.rate for o in seen) for point, seen in results.items()}
    largest = max((point.size_bytes for point in rates), default=0)
    if largest < _MIN_COMPARED_BYTES:
        return
    as_fast: dict[str, str] = {}
    for point, rate in rates.items():
        cipher, _, path = point.subject.partition("@")
        unmasked = SpeedPoint(f"{cipher}@openssl", point.direction, largest)
        is_masked = cipher.startswith("aes-") and path in ("openssl-simd", "openssl-table")
        is_comparable = point.group == unmasked.group and unmasked in rates
        if is_masked and is_comparable and rate >= AS_FAST_SHARE * rates[unmasked]:
            as_fast[point.subject] = unmasked.subject
    for masked, plain in as_fast.items():
        yield Notice(
            "openssl-mask-no-effect",
            f"{masked} is about as fast as {plain}, so the two may be running the same code.",
            "That is expected on a CPU without AES instructions. Otherwise this OpenSSL ignores"
            " its capability mask or has no assembly: name another with --openssl.",
        )
