"""Each target gives any bytes to one reader, which must refuse them or return something sound."""

import bz2
import gzip
import json
import lzma
import math
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np

from aeslab.batteries.dieharder.output import parse_rows, without_first_level
from aeslab.batteries.nist.assess import read_results
from aeslab.batteries.nist.parameters import Parameters
from aeslab.errors import AeslabError
from aeslab.meters.logs import MAX_BYTES, LogOptions, parse_log
from aeslab.meters.powerstat import PowerstatRecording
from aeslab.run.profile import (
    BUILT_IN,
    load_profile,
    parse_assignment,
    profile_from_json,
    profile_to_json,
)
from aeslab.suites.speed.program import parse_rate
from aeslab.textfile import read_text
from aeslab_report.render.theme import StyleError, parse_style
from aeslab_runs import RunFolderError, read_run
from aeslab_runs.nist import TESTS
from support import ROOT, STORED_RUN
from support.bits import npy, reader_of, zipped


@dataclass(frozen=True)
class Target:
    read: Callable[[bytes], None]
    seeds: tuple[bytes, ...]

    def try_on(self, data):
        with suppress(AeslabError, RunFolderError):
            self.read(data)


TARGETS = {}


def target(*seeds):
    """Every seed is valid input."""

    def register(read):
        encoded = (seed if isinstance(seed, bytes) else seed.encode() for seed in seeds)
        TARGETS[read.__name__] = Target(read, tuple(encoded))
        return read

    return register


@contextmanager
def folder_with(files):
    with tempfile.TemporaryDirectory() as name:
        for path, data in files.items():
            (Path(name) / path).parent.mkdir(parents=True, exist_ok=True)
            (Path(name) / path).write_bytes(data)
        yield Path(name)


@target(*(file.read_bytes()[:1500] for file in sorted(ROOT.glob("tests/dieharder/*/*.stdout"))))
def dieharder(data):
    text = data.decode(errors="replace")
    rows = parse_rows(text)
    for row in rows:
        assert all(0 <= p <= 1 or math.isnan(p) for p in (row.p_value, *row.first_level))
    assert len(parse_rows(without_first_level(text))) <= len(rows)


@target(*(bytes([index]) + b"0.500000\n" * n for index, n in enumerate(TESTS.values())))
def assess(data):
    files = {f"{test}/results.txt": b"0.25\n" * count for test, count in TESTS.items()}
    files["freq.txt"] = b"BITSREAD = 1000000"
    files[list(files)[data[0] % len(files) if data else 0]] = data[1:]
    with folder_with(files) as folder:
        values = read_results(folder, Parameters(), 1)
    assert np.all(np.isnan(values) | (values >= 0) & (values <= 1))


@target(
    "  Time  User Watts pkg-0 core pkg-1\n10:00:00 1.0 20.5 7.25 5 8.25\n10:00:01 1 9 3 2 4\n",
    "  Time  User Watts\n10:00:00 1.0 5.19\n10:00:01 1.0 5.19E\n",
)
def powerstat(data):
    for by_package in (True, False):
        recording = PowerstatRecording(by_package)
        for now, line in enumerate(data.decode(errors="replace").splitlines()):
            recording.add_line(line, now)
        assert all(step.fault or 0 < step.joules < math.inf for step in recording.steps)


@target("+H:16:1024\n+F:25:AES-256-CBC:1000.50:2000.25\n\0+DT:AES-256-CBC:1:1024\n+R:9:AES:1.0\n")
def openssl(data):
    stdout, _, stderr = data.decode(errors="replace").partition("\0")
    assert 0 < parse_rate(stdout, stderr, 1024) < math.inf


@target(
    "time_s,power_w\n0,5.1\n1,5.2\n2,7.3\n",
    "Bench 2\r\n\r\nZeit;U [V];I [mA]\r\n23:59:59;5,1;410,5\r\n00:00:00;5,1;620\r\n",
    "Time\tEnergy (mWh)\n2026-03-14T09:00:00+01:00\t1\n2026-03-14T09:00:01+01:00\t3\n",
    'Date,Time,"Power (W)"\n14/03/2026,09:00:00 AM,"1,005.5"\n14/03/2026,09:00:01 AM,999.5\n',
    "timestamp,watts\n1773478800.5,4\n1773478801.5,6\n".encode("utf-16"),
)
def meter_log(data):
    with folder_with({"log": data}) as folder:
        log = parse_log("log", read_text(folder / "log", MAX_BYTES), LogOptions())
    assert np.all(np.diff(log.seconds) > 0)
    assert np.all(np.isfinite(log.joules))
    log.describe([(log.seconds[0], log.seconds[-1])])
    log.check_whole()


@target(
    *(file.read_bytes() for file in sorted(BUILT_IN.glob("*.toml"))),
    (ROOT / "examples/speck/profile.toml").read_bytes(),
    'extends = "smoke"\nseed = 7\nopenssl = "~/bin/openssl"\n[nist.parameters]\nbits = 1000\n',
)
def profile(data):
    with folder_with({"mine.toml": data}) as folder:
        check_survives_storing(load_profile(str(folder / "mine.toml")))


@target("nist.sequences=200", "speed.sizes=[16, 64]", "energy.meter=rapl", "nist.assess=./sts")
def setting(data):
    check_survives_storing(load_profile("smoke", parse_assignment(data.decode(errors="replace"))))


def check_survives_storing(loaded):
    stored = json.loads(json.dumps(profile_to_json(loaded)))
    assert profile_from_json(stored) == loaded


@target(
    *("0110 1001\r\n" * 4, "00ff10a7\n" * 4, "0110".encode("utf-16"), bytes(range(128, 256))),
    *(",x\n0,255\n1,7 # note\n2,0\n3,90\n", "x = [0x1f, 0xa0]", "1.0e+00\n0.0e+00\n" * 8),
    "type: d\ncount: 2\nnumbit: 32\n" + "4000000000\n7\n" * 4,
    *(gzip.compress(b"0110" * 9, mtime=0), lzma.compress(b"0f" * 9), bz2.compress(bytes(99))),
    zipped({zipfile.ZipInfo("a"): npy(np.eye(4, dtype=">i2"))}),
    npy(np.eye(4, order="F")),
)
def bit_file(data):
    whole = reader_of(data).read(1 << 12)
    reader = reader_of(data, most=7)
    assert b"".join(reader.read(4) for _ in range(1 << 10)) == whole
    assert reader_of(data, format="binary").read(len(data)) == data


@target(
    'font.size: 9 # points\naxes.prop_cycle: cycler(color=["k", "#123456"])\nlines.marker: "x"\n'
)
def style_file(data):
    with suppress(StyleError), parse_style(data.decode(errors="replace")).applied():
        assert not matplotlib.rcParams["text.usetex"]


def _one_task():
    manifest = json.loads((STORED_RUN / "manifest.json").read_text())
    manifest |= {"plan": manifest["plan"][:1], "profile": {"name": "smoke"}, "build": {}}
    run = read_run(STORED_RUN)
    files = sorted(run.task_folder(run.manifest.plan[0]).glob("*.*"))
    task = {file.relative_to(STORED_RUN): file.read_bytes() for file in files}
    return {Path("manifest.json"): json.dumps(manifest).encode(), **task}


_RUN_FILES = _one_task()


@target(b"\0".join(_RUN_FILES.values()))
def run_folder(data):
    with folder_with(dict(zip(_RUN_FILES, data.split(b"\0"), strict=False))) as folder:
        run = read_run(folder)
        run.check_tables()
        assert set(run.records) <= {task.id for task in run.manifest.plan}
