"""The powerstat program, on a battery as in the paper, or on RAPL by its per-package columns."""

import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aeslab.errors import AeslabError
from aeslab.machine.processes import Command, spawn
from aeslab.machine.sysfs import SYS
from aeslab.meters import battery, rapl
from aeslab.meters.base import Meter, NoSensorError, UnreadableSensorError
from aeslab.meters.recording import Recording, SensorError, Step

# powerstat refuses a short run, so it is asked for a day and stopped when we are done.
_RUN_SECONDS = 86_400
_START_TIMEOUT_SECONDS = 20.0
_MAX_WATTS = 100_000.0
_ROW = re.compile(r"\d\d:\d\d:\d\d\s")


class Columns:
    """Finds power by the heading: root gets more columns, and versions differ in their domains."""

    def __init__(self, heading: str, by_package: bool) -> None:
        names = heading.split()
        self._count = len(names)
        # In RAPL mode, Watts adds the cores to the package that contains them.
        wanted = r"pkg-\d+" if by_package else "Watts"
        self.indexes = sorted({names.index(name) for name in names if re.fullmatch(wanted, name)})

    def watts(self, row: str) -> float:
        cells = row.split()
        if any(cell.endswith("E") for cell in cells):
            raise SensorError("powerstat marked a reading as unreliable")
        try:
            # Counted from the right, since large counts on the left can run together.
            watts = sum(float(cells[index - self._count]) for index in self.indexes)
        except (IndexError, ValueError) as error:
            raise SensorError("powerstat printed an unreadable row") from error
        if not abs(watts) <= _MAX_WATTS:
            raise SensorError("powerstat printed an unreadable row")
        if watts <= 0:
            raise SensorError("powerstat reported no power")
        return watts


class PowerstatRecording(Recording):
    """Each row is the power since the row before it."""

    def __init__(self, by_package: bool) -> None:
        super().__init__()
        self.columns: Columns | None = None
        self._by_package = by_package
        self._last_time = 0.0

    def add_line(self, line: str, now: float) -> None:
        self.raw += f"{line.rstrip()}\n".encode()
        if self.columns is None and line.split()[:1] == ["Time"]:
            self.columns, self._last_time = Columns(line, self._by_package), now
        elif self.columns is not None and _ROW.match(line) and now > self._last_time:
            start, self._last_time = self._last_time, now
            try:
                self.steps.append(Step(start, now, self.columns.watts(line) * (now - start)))
            except SensorError as error:
                self.steps.append(Step(start, now, 0.0, False, str(error)))


@dataclass(frozen=True, kw_only=True)
class PowerstatMeter(Meter):
    program: str

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        by_package = self.scope == "package"
        mode = ("-D",) if by_package else ("-d", "0")
        count = round(_RUN_SECONDS / self.poll_seconds)
        command = Command((self.program, "-n", *mode)).with_arguments(self.poll_seconds, count)
        recording, started = PowerstatRecording(by_package), threading.Event()
        # It buffers its output to a pipe, but writes each row at once to a terminal.
        ours, theirs = os.openpty()
        reader = threading.Thread(target=_follow, args=(ours, recording, started), daemon=True)
        reader.start()
        try:
            with (
                os.fdopen(theirs, "wb", buffering=0) as terminal,
                spawn(command, stdout=terminal, stderr=terminal),
            ):
                terminal.close()
                started.wait(_START_TIMEOUT_SECONDS)
                _check_started(recording)
                yield recording
                _await_last_row(recording, 3 * self.poll_seconds)
        finally:
            reader.join()


def _follow(terminal: int, recording: PowerstatRecording, started: threading.Event) -> None:
    # A terminal whose other end has closed gives an error in place of an end of file.
    with suppress(OSError), os.fdopen(terminal, errors="replace") as lines:
        for line in lines:
            recording.add_line(line, time.monotonic())
            if recording.columns is not None:
                started.set()
    started.set()


def _check_started(recording: PowerstatRecording) -> None:
    if recording.columns is None:
        said = recording.raw.decode().strip().partition("\n")[0] or "nothing"
        raise AeslabError(f"powerstat did not start measuring, and said: {said}")
    if not recording.columns.indexes:
        raise AeslabError("powerstat shows no package column")


def _await_last_row(recording: Recording, timeout: float) -> None:
    now = time.monotonic()
    while time.monotonic() < now + timeout:
        if recording.steps and recording.steps[-1].end >= now:
            return
        time.sleep(0.02)


def find(root: Path) -> Meter:
    """Battery mode, which is the paper's, whenever a battery is discharging."""
    return find_battery(root) if battery.power_source(root) == "battery" else find_rapl(root)


def find_battery(root: Path) -> Meter:
    program, sensor = _program(root), battery.find(root)
    return PowerstatMeter(
        name="powerstat-battery",
        scope="system",
        description=f"powerstat on {sensor.description}",
        update_seconds=sensor.update_seconds,
        window_seconds=sensor.window_seconds,
        poll_seconds=1.0,
        lag_seconds=sensor.lag_seconds / 2,
        simulated=sensor.simulated,
        program=program,
    )


def find_rapl(root: Path) -> Meter:
    program, sensor = _program(root), rapl.find(root)
    meter = PowerstatMeter(
        name="powerstat-rapl",
        scope="package",
        description="powerstat on RAPL, package columns",
        update_seconds=0.5,
        window_seconds=10.0,
        poll_seconds=0.5,
        simulated=sensor.simulated,
        program=program,
    )
    try:
        with meter.recording():
            return meter
    except AeslabError as error:
        remedy = "use --meter rapl, or powerstat 0.03.02 or later"
        raise UnreadableSensorError(str(error).rstrip("."), remedy) from error


def _program(root: Path) -> str:
    if root != SYS:
        raise NoSensorError(f"powerstat reads only /sys, not {root}", "use --meter rapl or battery")
    if (program := shutil.which("powerstat")) is None:
        raise NoSensorError("powerstat is not installed", "sudo apt-get install powerstat")
    return program
