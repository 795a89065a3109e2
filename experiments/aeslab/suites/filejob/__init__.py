"""PyCryptodome with `use_aesni` on and off, timed around the cipher and around a whole job."""

import functools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated

import msgspec

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.machine import Machine
from aeslab.machine.pipes import SILENCE_LIMIT_SECONDS, Child, started
from aeslab.machine.processes import Command, silence
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab.suites.filejob import script
from aeslab.timing.disturbances import sharing_warnings
from aeslab.timing.rounds import RoundSettings, TimeLimit, interleave
from aeslab.timing.visits import Visit, earlier_bests, visits
from aeslab_runs import Skip, Table

REPEATS = Table(
    "filejob_repeats",
    {
        "subject": str,
        "mode": str,
        "use_aesni": int,
        "region": str,
        "round": int,
        "visit": int,
        "bytes": int,
        "seconds": float,
        "cpu_seconds": float,
    },
)

REGIONS = ("cipher", "file", "json")
_ROUND_BYTES_PER_SECOND = 15e6


class FileJobSettings(RoundSettings, frozen=True, kw_only=True):
    # The job holds about seven copies of the file at once.
    bytes: Annotated[int, msgspec.Meta(ge=1024, le=32_000_000, multiple_of=16)] = 4_000_000
    time_limit_seconds: TimeLimit = 2.5


@dataclass(frozen=True)
class Job:
    mode: str
    use_aesni: bool
    region: str
    threads = 1

    @property
    def subject(self) -> str:
        return f"aes-128-{self.mode}@pycryptodome" + ("" if self.use_aesni else "-table")

    @property
    def group(self) -> tuple[str, str]:
        return self.mode, self.region


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return 1 / self.seconds


def check(lab: Lab, settings: FileJobSettings) -> Readiness:
    if "aesni" not in lab.machine.descriptors.available("hardware"):
        return Readiness(False, "PyCryptodome's use_aesni needs an x86 CPU with AES-NI")
    try:
        with _script(lab.machine) as child:
            version = _answer(child)
    except AeslabError:
        if lab.machine.site:
            remedy = "install it there (Debian: apt install python3-pycryptodome)"
            return Readiness(False, "this host has no python3 with PyCryptodome", remedy)
        remedy = "pip install 'aeslab[pycryptodome]'"
        return Readiness(False, "PyCryptodome, an optional extra, is not installed", remedy)
    return Readiness(True, f"PyCryptodome {version}", tools={"pycryptodome": version})


def plan(planning: Planning[FileJobSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    if planning.lab.profile.subjects_chosen:
        reason = "it times PyCryptodome, and other subjects were chosen"
        yield Skip("filejob", reason, "run it without naming subjects")
        return
    seconds = settings.stopping_rule().expected_seconds(settings.bytes / _ROUND_BYTES_PER_SECOND)
    yield from visits("filejob", "pycryptodome", seconds + 0.5, {})


def run(running: Running[FileJobSettings]) -> None:
    size = running.settings.bytes
    jobs = [Job(*fields) for fields in product(script.VECTORS, (False, True), REGIONS)]
    earlier = earlier_bests(
        running,
        REPEATS,
        lambda row: Job(row["mode"], bool(row["use_aesni"]), row["region"]),
        lambda row: 1 / row["seconds"],
    )
    with _script(running.lab.machine) as child:
        _answer(child)
        measure = functools.partial(_measure, child, size)
        results = interleave(
            running, jobs, measure, running.settings.stopping_rule(), earlier=earlier
        )
    for job, timings in results.items():
        for number, timing in enumerate(timings):
            running.output.add(
                REPEATS,
                subject=job.subject,
                mode=job.mode,
                use_aesni=job.use_aesni,
                region=job.region,
                **Visit.of(running.task).cells(number),
                bytes=size,
                seconds=round(timing.seconds, 9),
                cpu_seconds=round(timing.cpu_seconds, 9),
            )
    everything = [timing for timings in results.values() for timing in timings]
    running.output.warnings += sharing_warnings(
        running, sum(t.cpu_seconds for t in everything), sum(t.seconds for t in everything)
    )


@contextmanager
def _script(machine: Machine) -> Iterator[Child]:
    if (python := machine.python()) is None:
        raise AeslabError("there is no Python")
    command = Command((python, "-B", "-c", Path(script.__file__).read_text()))
    with started(machine.command(command), stdin=subprocess.PIPE) as child:
        yield child


def _answer(child: Child) -> str:
    line = b""
    while not line.endswith(b"\n"):
        if not (part := child.output().read_some(4096, SILENCE_LIMIT_SECONDS)):
            raise AeslabError(child.ending())
        line += part
    return line.decode(errors="replace").strip()


def _measure(child: Child, size: int, job: Job) -> Timing:
    assert child.process.stdin is not None
    request = f"{job.mode} {job.use_aesni:d} {job.region} {size}\n"
    with silence(child.command.site, SILENCE_LIMIT_SECONDS):
        with suppress(BrokenPipeError):  # Reading will say why it died.
            os.write(child.process.stdin.fileno(), request.encode())
        answer = _answer(child)
    try:
        return Timing(*map(float, answer.split()))
    except ValueError:
        raise AeslabError(answer[:200]) from None


SUITE = Suite("filejob", FileJobSettings, check, plan, run)
