"""Runs a piece of aeslab again and again, with Ctrl-C at each place where Python would notice it.

Usage: signal_sweep.py SCENARIO. Prints the number of places; a hang ends it with every stack.
"""

import faulthandler
import itertools
import signal
import sys
import threading
from types import SimpleNamespace

import numpy as np

from aeslab.batteries.nist.sequences import run_batches
from aeslab.lab import Lab
from aeslab.machine.processes import Command, capture
from aeslab.run import runner
from aeslab.run.progress import Display
from aeslab_runs import Task

_HANG_SECONDS = 60


def tasks():
    # Still at work while the main thread starts to wait, as real tasks are.
    runner.run_task = lambda *_: threading.Event().wait(0.003)
    work = [Task("demo", str(number), 1) for number in range(3)]
    lab, display = Lab.__new__(Lab), Display(work, 2)
    return lambda: list(runner.run_on_threads(lab, work, display, 2))


def nist_batches():
    def p_values(_):
        threading.Event().wait(0.003)
        return np.zeros(1)

    tester = SimpleNamespace(
        parameters=SimpleNamespace(bits=8), batch_sequences=1, p_values=p_values
    )
    reader = SimpleNamespace(read_sequence=lambda _: b"x")
    return lambda: list(run_batches(tester, reader, 6, jobs=2))


def child_process():
    return lambda: capture(Command(("true",)), timeout=60)


def interrupt_at(place, work):
    """Whether `work` got that far. Python looks for signals as a call begins or a C call ends."""
    places, sent, swallowed = itertools.count(), [], []

    def count(_frame, event, _argument):
        if event in ("call", "c_return") and next(places) == place:
            sent.append(place)
            signal.raise_signal(signal.SIGINT)

    # A finaliser swallows the interrupt, and `reporting_errors` sends it again.
    sys.unraisablehook = lambda unraisable: swallowed.append(unraisable.exc_type)
    try:
        sys.setprofile(count)
        work()
        sys.setprofile(None)
    except KeyboardInterrupt:
        sys.setprofile(None)
    else:
        assert not sent or KeyboardInterrupt in swallowed, f"Ctrl-C was lost at place {place}"
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        thread.join()
    return bool(sent)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    work = globals()[sys.argv[1]]()
    work()
    for place in itertools.count():
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
        if not interrupt_at(place, work):
            break
    print(place)
