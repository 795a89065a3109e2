"""Shields a brief step from the signals that stop us."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def signals_put_off() -> Iterator[None]:
    """A signal that arrives inside the block takes effect after it.

    A mask would not do, as other threads (Typst leaves some behind) would take the signal.
    """
    arrived: list[int] = []
    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in _STOP_SIGNALS:
                    if (handler := signal.getsignal(number)) not in (None, signal.SIG_IGN):
                        restore.callback(signal.signal, number, handler)
                        signal.signal(number, lambda received, _: arrived.append(received))
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])
