"""A signal ends the command wherever it falls."""

import signal
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["tasks", "nist_batches", "child_process"])
def test_ctrl_c_at_any_point_hangs_nothing(scenario):
    sweep = [sys.executable, ROOT / "tests/support/signal_sweep.py", scenario]
    done = subprocess.run(sweep, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_falls_in_a_finaliser_is_not_lost(stop):
    program = f"""
import signal, sys, time
from aeslab.cli import reporting_errors

class Doomed:
    def __del__(self):
        signal.raise_signal({int(stop)})

def command():
    Doomed()
    time.sleep(60)
    return 0

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(reporting_errors(command))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + stop, "aeslab: interrupted\n")


def test_a_signal_with_no_handler_waits_for_the_shielded_step():
    program = """
import signal
from aeslab_runs.signals import signals_deferred

with signals_deferred():
    signal.raise_signal(signal.SIGTERM)
    print("finished", flush=True)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "finished\n")
