"""A whole battery on any source, with its controls, as `aeslab dieharder` runs it."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from aeslab.dieharder.observations import ROWS, Recorder, Role, looks_odd, observe_seeded
from aeslab.dieharder.program import Program
from aeslab.dieharder.running import PIECE_BYTES, Progress, no_progress, run_on_bytes
from aeslab.dieharder.shards import Shard, all_shards, select_shards
from aeslab.dieharder.slices import Slice, SlicedSource, StreamEndedError, allot
from aeslab.errors import InputError
from aeslab.lab import Lab
from aeslab.processes import thread_pool
from aeslab.progress import Display
from aeslab.sources import Source, SubjectSource, bad_control, good_control
from aeslab_runs import RunWriter, Task, TaskOutput, read_run
from aeslab_runs.futures import as_finished

CONTROL_TESTS = "tiny"
_RETESTS = Task("dieharder", "retests", 0.1, {"role": "subject"})


def control_sources(lab: Lab) -> dict[Role, Source]:
    return {"good-control": good_control(lab.seed), "bad-control": bad_control(lab, lab.seed)}


def shard_task(name: str, role: Role, shard: Shard, **params: Any) -> Task:
    params = {**params, "role": role, "shard": shard.key}
    return Task("dieharder", f"{name}/{shard.name}-{shard.key}", shard.expected_seconds, params)


@dataclass
class Battery:
    """`rows` gathers the observations. `left_out` are the shards that a file is too short for."""

    program: Program
    lab: Lab
    source: Source
    shards: Sequence[Shard]
    tasks: list[Task] = field(init=False)
    left_out: list[Shard] = field(init=False, default_factory=list)
    rows: list[dict[str, Any]] = field(init=False, default_factory=list)
    _slices: dict[str, Slice] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self._sources = {"subject": self.source, **control_sources(self.lab)}
        if self.source.is_seeded:
            order = sorted(self.shards, key=lambda shard: -shard.expected_seconds)
        else:
            order = self._allot()
        identity = {"subject": self.source.name, "data": _fingerprint(self.source)}
        self.tasks = [shard_task("source", "subject", shard, **identity) for shard in order]
        for role in control_sources(self.lab):
            self.tasks += [shard_task(role, role, shard) for shard in select_shards(CONTROL_TESTS)]
        if not self.source.is_seeded:
            self.tasks.append(_RETESTS)

    def _allot(self) -> list[Shard]:
        size = self.source.size_bytes
        slices, self.left_out = allot(self.shards, size)
        deciding = [shard for shard in self.shards if shard.is_reliable] or self.shards
        if all(shard in self.left_out for shard in deciding):
            smallest = min(deciding, key=lambda shard: shard.budget_bytes)
            raise InputError(
                f"{self.source.name} holds {size:,} bytes of data; the smallest of these tests"
                f" ({smallest.name}) needs {smallest.budget_bytes:,}, and all of them need"
                f" {sum(shard.budget_bytes for shard in self.shards):,}"
            )
        self._slices = {each.shard.key: each for each in slices}
        return [each.shard for each in slices]

    def recall(self, writer: RunWriter) -> list[Task]:
        """Takes up the rows of finished tasks from the folder, and returns the other tasks."""
        run = read_run(writer.path)
        finished = [task for task in self.tasks if run.is_intact(task)]
        if len(finished) < len(self.tasks):
            # Which shards need a retest depends on all the others.
            finished = [task for task in finished if task != _RETESTS]
        run.records = {task.id: run.records[task.id] for task in finished}
        columns = run.read_table(ROWS.name)
        self.rows += _as_rows(list(columns), zip(*columns.values(), strict=True))
        return [task for task in self.tasks if task not in finished]

    def run(
        self,
        tasks: Sequence[Task],
        jobs: int,
        display: Display | None = None,
        writer: RunWriter | None = None,
    ) -> None:
        """Stops at the first error; whatever has finished by then is stored."""
        with ExitStack() as stack:
            if any(self._is_sliced(task) for task in tasks):
                needed = sum(each.shard.budget_bytes for each in self._slices.values())
                reader = stack.enter_context(self.source.open())
                self._stream = SlicedSource(self.source, reader, needed)
            shard_tasks = [task for task in tasks if task != _RETESTS]
            if sliced := [task for task in shard_tasks if self._is_sliced(task)]:
                self._stream.expect(self._slices[task.params["shard"]] for task in sliced)
            for stage in (shard_tasks, [task for task in tasks if task == _RETESTS]):
                self._run_stage(stage, jobs, display, writer)

    def _run_stage(
        self, tasks: Sequence[Task], jobs: int, display: Display | None, writer: RunWriter | None
    ) -> None:
        def timed(task: Task) -> tuple[TaskOutput, str, float]:
            started, start = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
            output = self._observe(task, _progress_of(task, display))
            return output, started, round(time.monotonic() - start, 3)

        with thread_pool(jobs) as pool:
            for task, future in as_finished(pool, timed, tasks):
                output, started, seconds = future.result()
                self.rows += _as_rows(list(ROWS.columns), iter(output.rows.get(ROWS.name, [])))
                if writer:
                    writer.store(task, output, started, seconds)
                if display:
                    display.finished(task, output, seconds)

    def _is_sliced(self, task: Task) -> bool:
        return task.params["role"] == "subject" and not self.source.is_seeded

    def _observe(self, task: Task, progress: Progress) -> TaskOutput:
        source = self._sources[task.params["role"]]
        recorder = Recorder(TaskOutput(), source.name, task.params["role"])
        if task == _RETESTS:
            self._retest(recorder)
        elif self._is_sliced(task):
            self._observe_slice(self._slices[task.params["shard"]], 1, recorder, progress)
        else:
            shard = all_shards()[task.params["shard"]]
            observe_seeded(self.program, shard, source, recorder, progress)
        return recorder.output

    def _observe_slice(
        self, wanted: Slice, attempt: int, recorder: Recorder, progress: Progress
    ) -> None:
        with self._stream.open(wanted) as read:
            if read is not None:
                result = run_on_bytes(self.program, wanted.shard, read, progress)
                recorder.add(wanted.shard, attempt, result)

    def _retest(self, recorder: Recorder) -> None:
        """Runs the odd shards again on what follows the last slice, as far as that lasts."""
        keys = {
            row["shard"]
            for row in self.rows
            if row["role"] == "subject" and looks_odd([*map(float, row["first_level"].split())])
        }
        odd = [shard for shard in self.shards if shard.key in keys and shard.is_reliable]
        used = max(each.end for each in self._slices.values())
        slices, _ = allot(odd, self.source.size_bytes, used)
        self._stream.expect(slices)
        try:
            for each in slices:
                self._observe_slice(each, 2, recorder, no_progress)
        except StreamEndedError:
            return  # The tests themselves are complete; their suspect rows stay suspect.


def _progress_of(task: Task, display: Display | None) -> Callable[[float], None]:
    shown = -1.0

    def progress(fraction: float) -> None:
        nonlocal shown
        no_progress(fraction)
        if display and fraction >= shown + 0.05:
            shown = fraction
            display.advanced(task, fraction)

    return progress


def _as_rows(columns: list[str], cells: Iterator[tuple[Any, ...]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in cells]


def _fingerprint(source: Source) -> str:
    """Enough to notice that a resumed battery has been given other data."""
    if isinstance(source, SubjectSource):
        return source.pattern
    if source.size_bytes is None:
        return ""
    with source.open() as reader:
        return f"{source.size_bytes} bytes, {hashlib.sha256(reader.read(PIECE_BYTES)).hexdigest()}"
