"""Hands work to an executor and waits for it, safely against Ctrl-C.

A signal's exception can fall inside `submit`, `as_completed` or `Future.result` while they hold a
lock. The lock then stays held, and the workers hang. So signals are deferred while work is handed
over, and all waiting is on a SimpleQueue, which takes no lock in Python.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import TypeVar

from aeslab_runs.signals import signals_deferred

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def as_finished(
    executor: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[tuple[_Item, Future[_Result]]]:
    """Starts on every item at once; yields each with its future, as soon as that is done."""
    finished: SimpleQueue[Future[_Result]] = SimpleQueue()
    item_of = {_submit(executor, work, item, finished): item for item in items}
    while item_of:
        future = finished.get()
        yield item_of.pop(future), future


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


def _submit(
    executor: Executor,
    work: Callable[[_Item], _Result],
    item: _Item,
    finished: SimpleQueue[Future[_Result]],
) -> Future[_Result]:
    with signals_deferred():
        future = executor.submit(work, item)
        future.add_done_callback(finished.put)
    return future
