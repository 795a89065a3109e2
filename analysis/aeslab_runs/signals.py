"""Defers the signals that stop aeslab until a short critical step is over."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# By name, since not every system has SIGHUP.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def signals_deferred() -> Iterator[None]:
    """A signal that arrives inside the block takes effect after it.

    A mask would not do, as other threads (Typst leaves some behind) would take the signal.
    """
    arrived: list[int] = []
    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in STOP_SIGNALS:
                    if (handler := signal.getsignal(number)) not in (None, signal.SIG_IGN):
                        restore.callback(signal.signal, number, handler)
                        signal.signal(number, lambda received, _: arrived.append(received))
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])
