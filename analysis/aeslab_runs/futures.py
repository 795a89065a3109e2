"""Hands work to an executor and waits for it, safely against Ctrl-C.

A signal's exception can fall inside `submit`, `as_completed` or `Future.result` while they hold a
lock. The lock then stays held, and the workers hang. So signals are put off while work is handed
over, and all waiting is on a SimpleQueue, which takes no lock in Python.
"""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def as_finished(
    executor: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[tuple[_Item, Future[_Result]]]:
    """Starts on every item at once; yields each with its future, as soon as that is done."""
    finished: SimpleQueue[Future[_Result]] = SimpleQueue()
    item_of = {_submit(executor, work, item, finished): item for item in items}

    def wait() -> Iterator[tuple[_Item, Future[_Result]]]:
        while item_of:
            future = finished.get()
            yield item_of.pop(future), future

    return wait()


def in_order(
    executor: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int
) -> Iterator[_Result]:
    """Each item's result. At most `ahead` more items are taken while one is awaited."""
    pending: deque[SimpleQueue[Future[_Result]]] = deque()
    for item in items:
        pending.append(SimpleQueue())
        _submit(executor, work, item, pending[-1])
        if len(pending) > ahead:
            yield pending.popleft().get().result()
    while pending:
        yield pending.popleft().get().result()


@contextmanager
def signals_put_off() -> Iterator[None]:
    """A signal that would raise inside the block does so after it. The block must be brief."""
    arrived: list[int] = []
    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in _STOP_SIGNALS:
                    if callable(handler := signal.getsignal(number)):
                        restore.callback(signal.signal, number, handler)
                        signal.signal(number, lambda received, _: arrived.append(received))
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])


def _submit(
    executor: Executor,
    work: Callable[[_Item], _Result],
    item: _Item,
    finished: SimpleQueue[Future[_Result]],
) -> Future[_Result]:
    with signals_put_off():
        future = executor.submit(work, item)
        future.add_done_callback(finished.put)
    return future
