"""The order of a run: each timing suite's visits lie apart, with all other tasks between them."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby

from aeslab.machine import Machine
from aeslab.machine.processes import check_not_stopping
from aeslab.timing.visits import Visit
from aeslab_runs import Task

# A task that has every CPU heats the machine, which would slow the visit after it.
_TOLERATED_RISE_CELSIUS = 5
_LONGEST_REST_SECONDS = 60


def in_stages(tasks: Sequence[Task], jobs: int) -> list[list[Task]]:
    """Each stage is either exclusive tasks, to run in order, or tasks to run side by side.

    Other exclusive tasks come early, while the machine is cool; then the rest, longest first.
    """
    stops: dict[float, list[Task]] = {}
    for task in (task for task in tasks if "visit" in task.params):
        visit = Visit.of(task)
        stops.setdefault(visit.number / max(1, visit.count - 1), []).append(task)
    singles = sorted(
        (task for task in tasks if "visit" not in task.params),
        key=lambda task: (0, 0) if task.exclusive else (1, -task.expected_seconds),
    )

    def seconds(task: Task) -> float:
        return task.expected_seconds / (1 if task.exclusive else jobs)

    order, done, total = list[Task](), 0.0, sum(map(seconds, singles))
    for task in singles:
        for due in sorted(place for place in stops if place < 1 and place * total <= done):
            order += stops.pop(due)
        order.append(task)
        done += seconds(task)
    order += [task for place in sorted(stops) for task in stops[place]]
    return [list(stage) for _, stage in groupby(order, lambda task: task.exclusive)]


def cool_down(machine: Machine, celsius: float, say: Callable[[str], None]) -> None:
    """Rests until the CPU is about as cool as it was."""
    for second in range(_LONGEST_REST_SECONDS):
        now = machine.conditions().temperature_celsius
        if now is None or now <= celsius + _TOLERATED_RISE_CELSIUS:
            return
        if second == 0:
            say(f"Waiting up to a minute for the CPU to cool from {now:.0f} to {celsius:.0f} °C.")
        check_not_stopping()
        time.sleep(1)
