"""Lets tasks on several threads share a source that has only one stream."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from aeslab.errors import AeslabError
from aeslab.machine.processes import check_not_stopping
from aeslab.sources.formats import Reader


class SharedStream:
    """Tasks read one at a time, in the given order, and must be started in that order."""

    def __init__(self, reader: Reader, order: Iterable[str]) -> None:
        self.is_stuck = False
        """A task has found it constant, so that later ones need not read on."""
        self._reader, self._waiting = reader, list(order)
        self._changed = threading.Condition()
        self._error: AeslabError | None = None

    @contextmanager
    def turn(self, task_id: str) -> Iterator[Reader]:
        """After an error the position is unknown, so every later task gets that error too."""
        with self._changed:
            while task_id in self._waiting[1:]:
                check_not_stopping()
                self._changed.wait(0.2)
        try:
            if self._error:
                raise self._error
            yield self._reader
        except AeslabError as error:
            self._error = error
            raise
        finally:
            with self._changed:
                self._waiting = [each for each in self._waiting if each != task_id]
                self._changed.notify_all()
