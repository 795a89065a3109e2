"""PyCryptodome with `use_aesni` on and off, timed around the cipher and around a whole job."""

import base64
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab.timing.disturbances import sharing_warnings
from aeslab.timing.rounds import RoundSettings, TimeLimit, interleave
from aeslab_runs import Skip, Table, Task

REPEATS = Table(
    "filejob_repeats",
    {
        "subject": str,
        "mode": str,
        "use_aesni": int,
        "region": str,
        "round": int,
        "bytes": int,
        "seconds": float,
        "cpu_seconds": float,
    },
)

REGIONS = ("cipher", "file", "json")
_BLOCK_BYTES = 16
_ROUND_BYTES_PER_SECOND = 15e6

# NIST SP 800-38A, F.2.1 and F.5.1: the key, a plaintext block, and each mode's IV and ciphertext.
_KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
_PLAINTEXT = bytes.fromhex("6bc1bee22e409f96e93d7e117393172a")
_VECTORS = {
    "cbc": ("000102030405060708090a0b0c0d0e0f", "7649abac8119b246cee98e9b12e9197d"),
    "ctr": ("f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff", "874d6191b620e3261bef6864990db6ce"),
}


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

    def encryptor(self) -> Callable[[bytes], bytes]:
        from Crypto.Cipher import AES

        iv = bytes.fromhex(_VECTORS[self.mode][0])
        chaining: dict[str, Any] = {"mode": AES.MODE_CBC, "iv": iv}
        counting: dict[str, Any] = {"mode": AES.MODE_CTR, "nonce": b"", "initial_value": iv}
        options = chaining if self.mode == "cbc" else counting
        encrypt: Callable[[bytes], bytes] = AES.new(
            _KEY, use_aesni=self.use_aesni, **options
        ).encrypt
        return encrypt

    def process(self, source: Path, target: Path) -> None:
        """As a script would: the whole file at once."""
        from Crypto.Util.Padding import pad

        data = source.read_bytes()
        data = self.encryptor()(pad(data, _BLOCK_BYTES) if self.mode == "cbc" else data)
        if self.region == "json":
            fields = {"iv": _VECTORS[self.mode][0], "ciphertext": base64.b64encode(data).decode()}
            data = json.dumps(fields).encode()
        target.write_bytes(data)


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
        version = metadata.version("pycryptodome")
    except metadata.PackageNotFoundError:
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
    yield Task("filejob", "pycryptodome", round(seconds + 0.2, 1), exclusive=True)


def run(running: Running[FileJobSettings]) -> None:
    size = running.settings.bytes
    jobs = [Job(*fields) for fields in product(_VECTORS, (False, True), REGIONS)]
    with tempfile.TemporaryDirectory(prefix="aeslab-") as folder:
        source = Path(folder) / "plaintext"
        source.write_bytes(running.random_bytes(size))
        rule = running.settings.stopping_rule()
        results = interleave(running, jobs, lambda job: _measure(job, source), rule)
    for job, timings in results.items():
        for number, timing in enumerate(timings):
            running.output.add(
                REPEATS,
                subject=job.subject,
                mode=job.mode,
                use_aesni=job.use_aesni,
                region=job.region,
                round=number,
                bytes=size,
                seconds=round(timing.seconds, 9),
                cpu_seconds=round(timing.cpu_seconds, 9),
            )
    everything = [timing for timings in results.values() for timing in timings]
    running.output.warnings += sharing_warnings(
        running, sum(t.cpu_seconds for t in everything), sum(t.seconds for t in everything)
    )


def _measure(job: Job, source: Path) -> Timing:
    if job.encryptor()(_PLAINTEXT).hex() != _VECTORS[job.mode][1]:
        raise AeslabError("failed its self-test: wrong ciphertext for the SP 800-38A vector")
    if job.region == "cipher":
        encrypt, data = job.encryptor(), source.read_bytes()
        return _timed(lambda: encrypt(data))
    target = source.with_name("ciphertext")
    # Overwriting makes some file systems flush, which would time the disk.
    target.unlink(missing_ok=True)
    return _timed(lambda: job.process(source, target))


def _timed(work: Callable[[], object]) -> Timing:
    start, cpu_start = time.perf_counter(), time.thread_time()
    work()
    return Timing(time.perf_counter() - start, time.thread_time() - cpu_start)


SUITE = Suite("filejob", FileJobSettings, check, plan, run)
