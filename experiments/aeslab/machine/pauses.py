"""Notices pauses, so that none ends up in a measurement or is taken for a hang.

Each kind leaves its own trace:

    suspend, as when a lid closes       CLOCK_BOOTTIME gains on CLOCK_MONOTONIC
    SIGSTOP or Ctrl-Z of aeslab         SIGCONT arrives
    SIGSTOP of a child alone            waitid reports it
    a frozen container or guest         time passes in which we neither run nor wait for a CPU
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple, TypeVar

from aeslab.errors import AeslabError
from aeslab.machine.process_tree import descendants, is_stopped
from aeslab.machine.sysfs import PROC, read_value
from aeslab_runs import Notice

T = TypeVar("T")

MAX_ATTEMPTS = 3
PAUSED = f"each of {MAX_ATTEMPTS} attempts was paused"

_HEARTBEAT_SECONDS = 0.1
# Well above the 0.1 s for which a container's CPU limit holds a process back.
_SHORTEST_FREEZE_SECONDS = 0.3
_SHORTEST_SUSPEND_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 0.2
# Looking for a stopped child takes CPU time, so it is left until a timeout is this near.
_LAST_SECONDS = 10.0
_LONGEST_STOP_SECONDS = 3600.0
# The terminal stops a whole group that tries to prompt. Nobody will continue it, so that is a hang.
_TERMINAL_STOPS = [each for each in signal.Signals if each.name in ("SIGTTIN", "SIGTTOU")]

_pauses_seen = 0
_stop_signals: dict[int, int] = {}


def note_pause(*_: object) -> None:
    global _pauses_seen
    _pauses_seen += 1


def waits(timeout: float) -> Iterator[float]:
    """Cuts a timeout into short waits, and ends when it has run out. A pause does not use it up.

    No wait counts for more than its length, and a stopped child gets the whole time again.
    """
    each = min(_LONGEST_WAIT_SECONDS, timeout / 10)
    left, excused = timeout, 0.0
    while left > 0:
        start = time.monotonic()
        yield each
        left -= min(each, time.monotonic() - start)
        if left < _LAST_SECONDS and (stopped := look_for_stop(os.getpid())):
            left, excused = timeout, excused + timeout - left
            if excused > _LONGEST_STOP_SECONDS:
                raise AeslabError(f"process {stopped} was stopped, and not continued in an hour")


def look_for_stop(root: int) -> int | None:
    """A stopped process below `root`, which is noted as a pause. Only its parent is told."""
    _collect_stops()
    known = _stop_signals if root == os.getpid() else ()
    for process in filter(is_stopped, {*known, *descendants(root)}):
        with suppress(ProcessLookupError):
            if _stop_signals.get(os.getpgid(process)) not in _TERMINAL_STOPS:
                note_pause()
                return process
    return None


def _collect_stops() -> None:
    """Without WEXITED this reaps nothing, so it takes no status from a Popen."""
    with suppress(ChildProcessError):
        while event := os.waitid(os.P_ALL, 0, os.WSTOPPED | os.WCONTINUED | os.WNOHANG):
            if event.si_status not in _TERMINAL_STOPS:
                note_pause()
            if event.si_code == os.CLD_STOPPED:
                _stop_signals[event.si_pid] = event.si_status
            else:
                _stop_signals.pop(event.si_pid, None)


class Clocks(NamedTuple):
    """`runnable` is the time that our threads have spent on a CPU or in the queue for one."""

    monotonic: float
    suspended: float
    runnable: float

    def paused_since(self, earlier: "Clocks") -> bool:
        asleep = self.monotonic - earlier.monotonic - max(0, self.runnable - earlier.runnable)
        return (
            self.suspended - earlier.suspended > _SHORTEST_SUSPEND_SECONDS
            or asleep > _HEARTBEAT_SECONDS + _SHORTEST_FREEZE_SECONDS
        )


def read_clocks(threads: list[int]) -> Clocks:
    now = time.monotonic()
    rows = [read_value(PROC / f"self/task/{thread}/schedstat") or "" for thread in threads]
    nanoseconds = sum(int(cell) for row in rows for cell in row.split()[:2])
    # Losing the CPU between reading two clocks only adds to their difference.
    suspended = min(-time.monotonic() + time.clock_gettime(time.CLOCK_BOOTTIME) for _ in range(3))
    return Clocks(now, suspended, nanoseconds / 1e9)


class PauseWatch:
    """Takes measurements again until no pause falls in one. It comes from `watching`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads = [threading.get_native_id()]
        self._clocks = read_clocks(self._threads)
        _collect_stops()
        self._seen, self._asked_at = _pauses_seen, self._clocks.monotonic
        self._was_paused, self._lost_seconds = False, 0.0
        self._retaken = self._spoiled = 0

    def take(self, measure: Callable[[], T]) -> tuple[T, bool]:
        """The last attempt, and whether it too was paused."""
        self._paused()
        for attempt in range(MAX_ATTEMPTS):
            self._retaken += attempt == 1
            result = measure()
            if not self._paused():
                return result, False
        self._spoiled += 1
        return result, True

    def clock(self) -> float:
        """For time budgets: it leaves out pauses, and the attempts that they spoiled."""
        self._paused()
        return self._asked_at - self._lost_seconds

    def notices(self, task: str, spoiled_are: str = "left out") -> list[Notice]:
        if not self._was_paused:
            return []
        message = (
            f"During {task}, the work was paused (suspended, stopped or frozen)."
            f" Measurements taken again: {self._retaken}."
        )
        if self._spoiled:
            message += (
                f" Paused in all {MAX_ATTEMPTS} attempts, and {spoiled_are}: {self._spoiled}."
            )
        remedy = "Keep the machine awake while it measures, as `systemd-inhibit aeslab ...` does."
        return [Notice("paused", message, remedy)]

    def beat_until(self, stop: threading.Event) -> None:
        self._threads.append(threading.get_native_id())
        while not stop.wait(_HEARTBEAT_SECONDS):
            self._beat()

    def _beat(self) -> float:
        with self._lock:
            earlier, self._clocks = self._clocks, read_clocks(self._threads)
            if self._clocks.paused_since(earlier):
                note_pause()
            _collect_stops()
            return self._clocks.monotonic

    def _paused(self) -> bool:
        """Since this was last asked."""
        then, self._asked_at = self._asked_at, self._beat()
        seen, self._seen = self._seen, _pauses_seen
        if paused := seen != self._seen:
            self._was_paused = True
            self._lost_seconds += self._asked_at - then
        return paused


@contextmanager
def watching() -> Iterator[PauseWatch]:
    watch, stop = PauseWatch(), threading.Event()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGCONT, signal.signal(signal.SIGCONT, note_pause))
        stack.callback(stop.set)
        threading.Thread(target=watch.beat_until, args=[stop], name="pauses", daemon=True).start()
        yield watch
