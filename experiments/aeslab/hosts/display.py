"""One progress display for all hosts, fed with the plain lines that each of them prints."""

import re
import threading
from collections.abc import Sequence

from aeslab.run.progress import Bars

_PROGRESS_LINE = re.compile(r"\[(\d+)/([1-9]\d*)\] .*; (.*)")


class FleetDisplay(Bars):
    def __init__(self, hosts: Sequence[str]) -> None:
        super().__init__(hosts)
        self._lock = threading.Lock()

    def update(self, host: str, line: str) -> None:
        progress = _PROGRESS_LINE.fullmatch(line)
        with self._lock:
            if progress and self.on_terminal:
                self.move(host, int(progress[1]) / int(progress[2]), progress[3])
            else:
                self.say(f"{host}: {line}")
