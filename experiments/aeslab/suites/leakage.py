"""Times single calls on a fixed key and text against random ones, with a warm and a cold cache."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from aeslab.errors import AeslabError
from aeslab.lab import Lab
from aeslab.machine.pauses import watching
from aeslab.machine.processes import Command, thread_pool
from aeslab.settings import SubjectNames, SuiteSettings
from aeslab.subjects import Subject, code_path, why_not
from aeslab.subjects.engine import output_of
from aeslab.suites.base import PlanItem, Planning, Running, Suite, always_ready
from aeslab.suites.packets.field import tested_for_leaks
from aeslab_runs import Skip, Table, Task, TaskOutput
from aeslab_runs.futures import in_order

_CASE = {"subject": str, "control": str, "cache": str, "operation": str, "size_bytes": int}
_MEASUREMENT = _CASE | {"trial": int, "inputs": str}
# Of the calls that took no longer than `crop_percent` of both classes together.
MOMENTS = Table(
    "leakage_moments",
    _MEASUREMENT | {"crop_percent": float, "samples": int, "mean_ns": float, "variance_ns2": float},
)
QUANTILES = Table("leakage_quantiles", _MEASUREMENT | {"percent": float, "ns": float})
# `aes_bits` is the width of the widest AES instruction in the timed call, or 0 if it has none.
CODE = Table("leakage_code", {"subject": str, "operation": str, "size_bytes": int, "aes_bits": int})

CROP_PERCENTS = (100, 99.9, 99, 90, 75, 50)
_QUANTILE_PERCENTS = (1, 5, *range(10, 100, 10), 95, 99)
_BATCH_BYTES = 1024  # The probe writes whole batches, then its timer's rate.
_CLASSES = ("fixed", "random")

NO_CONTROL = "none"
# The leak is planted in code that has none of its own, where the host has any. The false alarm is
# sought in the code whose timing varies most.
_CONTROL_SUBJECTS = {"planted-leak": "aes-256-cbc@auto", "both-fixed": "aes-256-cbc@table"}
# In cycles: about what a careless branch costs, and what one cache miss does.
_PLANTED_STEPS = {"warm": 32, "cold": 256}
_SECONDS_PER_SAMPLE = {"warm": 1e-6, "cold": 6e-6}
_START_UP_SECONDS = 0.005
_MAX_CASES = 5

MessageBytes = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class LeakageSettings(SuiteSettings, frozen=True, kw_only=True):
    """`samples` and `seconds` limit one subject with one cache state, over all its trials."""

    samples: Annotated[int, msgspec.Meta(ge=1000, le=30_000_000)] = 600_000
    seconds: Annotated[float, msgspec.Meta(ge=0.01, le=3600)] = 0.6
    trials: Annotated[int, msgspec.Meta(ge=1, le=16)] = 3
    message_bytes: MessageBytes = 16
    long_message_bytes: MessageBytes = 576
    caches: Annotated[
        tuple[Literal["warm", "cold"], ...], msgspec.Meta(min_length=1, max_length=2)
    ] = ("warm", "cold")
    every_backend: bool = True
    ciphers: SubjectNames = ("aes-256-gcm",)


class Case(NamedTuple):
    operation: str
    size_bytes: int


def plan(planning: Planning[LeakageSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    subjects = []
    for subject in (
        yield from tested_for_leaks("leakage", planning, settings.ciphers, settings.every_backend)
    ):
        if refusal := why_not(subject.leakage_command, settings.message_bytes):
            yield Skip("leakage", refusal.reason, refusal.remedy, subject.name)
        else:
            subjects.append(subject)
    for cache in dict.fromkeys(settings.caches):
        names = []
        for subject in subjects:
            if cache == "cold" and (reason := _why_not_cold(subject, planning.lab)):
                yield Skip("leakage", f"not with a cold cache: {reason}", subject=subject.name)
            else:
                names.append(subject.name)
        if not names:
            continue
        seconds = min(settings.seconds, settings.samples * _SECONDS_PER_SAMPLE[cache])
        seconds += _MAX_CASES * settings.trials * _START_UP_SECONDS
        for control, name in _CONTROL_SUBJECTS.items():
            params = {"subject": planning.lab.subject(name).name, "control": control}
            yield Task("leakage", f"{control}/{cache}", seconds, params | {"cache": cache}, True)
        for name in names:
            params = {"subject": name, "control": NO_CONTROL, "cache": cache}
            yield Task("leakage", f"{name}/{cache}", seconds, params, exclusive=True)


def _why_not_cold(subject: Subject, lab: Lab) -> str:
    if lab.machine.descriptors.architecture not in ("x86_64", "aarch64"):
        return "the cache is flushed only on x86-64 and 64-bit ARM"
    return subject.why_no_cold_cache


def cases_of(subject: Subject, settings: LeakageSettings) -> list[Case]:
    """A short message shows a table best, and a long one reaches the wide code."""
    lengths = settings.message_bytes, settings.long_message_bytes
    sizes = sorted(set(map(subject.length_for, lengths)))
    directions = ("encrypt", "decrypt") if subject.can_decrypt else ("encrypt",)
    return [Case("key-setup", 0), *(Case(way, size) for way in directions for size in sizes)]


def run(running: Running[LeakageSettings]) -> None:
    params, settings = running.task.params, running.settings
    subject = running.subject(params["subject"])
    cases = cases_of(subject, settings)
    trials = list(itertools.product(range(settings.trials), cases))
    timeout = settings.seconds + subject.timeout_seconds
    is_aes = subject.cipher.name.startswith("aes-")
    # A pause would use up a trial's time, and a suspend can reset the timer.
    with watching() as watch:
        for done, (trial, case) in enumerate(trials, start=1):
            command = trial_command(subject, settings, params["cache"], params["control"], case)
            command = command.with_arguments("--seed", running.random_bytes(32, trial, *case).hex())
            if trial == 0 and is_aes:
                command = command.with_arguments("--uniform")
            output, _ = watch.take(partial(output_of, command, timeout))
            labels = params | case._asdict() | {"trial": trial}
            record_trial(running.output, labels, *parse_timings(output))
            running.progress(done / len(trials))
    running.output.warnings += watch.notices(running.task.id, spoiled_are="kept as they were")
    if is_aes and params["control"] == NO_CONTROL:
        _record_code(running, subject, cases[1:])


def _record_code(running: Running[LeakageSettings], subject: Subject, cases: list[Case]) -> None:
    """Single-stepping takes longer than the timing did, and nothing is being timed now."""
    with thread_pool(running.lab.machine.usable_cpus()) as pool:
        widths = list(in_order(pool, lambda c: code_path.aes_bits(subject, *c), cases, len(cases)))
    for case, bits in zip(cases, widths, strict=True):
        if bits is not None:
            running.output.add(CODE, subject=subject.name, **case._asdict(), aes_bits=bits)


def trial_command(
    subject: Subject, settings: LeakageSettings, cache: str, control: str, case: Case
) -> Command:
    """One trial, still without its --seed."""
    shares = settings.trials * len(cases_of(subject, settings))
    words: list[object] = ["--operation", case.operation, "--cache", cache]
    words += ["--planted-leak", _PLANTED_STEPS[cache]] if control == "planted-leak" else []
    words += ["--both-fixed"] if control == "both-fixed" else []
    words += ["--samples", -(-settings.samples // shares)]
    words += ["--milliseconds", max(1, round(1000 * settings.seconds / shares))]
    return subject.leakage_command(max(case.size_bytes, 1)).with_arguments(*words)


def parse_timings(output: bytes) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
    """Each call's nanoseconds, and its class as an index."""
    batches, rate_bytes = divmod(len(output), _BATCH_BYTES)
    if not batches or rate_bytes != 8:
        raise AeslabError("the timings are garbled: a plug-in must not print or exit")
    words = np.frombuffer(output[:-8], dtype=np.uint32)
    ticks_per_second = float(np.frombuffer(output[-8:], dtype=np.float64)[0])
    return (words >> 1) * (1e9 / ticks_per_second), (words & 1).astype(np.uint32)


def record_trial(
    output: TaskOutput,
    trial: dict[str, Any],
    nanoseconds: NDArray[np.float64],
    classes: NDArray[np.uint32],
) -> None:
    # The limits come from both classes together, so that cropping favours neither.
    limits = np.percentile(nanoseconds, CROP_PERCENTS, method="higher")
    for index, inputs in enumerate(_CLASSES):
        ordered = np.sort(nanoseconds[classes == index])
        labels = trial | {"inputs": inputs}
        for percent, limit in zip(CROP_PERCENTS, limits, strict=True):
            kept = ordered[: np.searchsorted(ordered, limit, side="right")]
            # Measured from the least, equal times have a variance of exactly zero.
            offsets = kept - ordered[0]
            output.add(
                MOMENTS,
                **labels,
                crop_percent=percent,
                samples=kept.size,
                mean_ns=ordered[0] + offsets.mean() if kept.size else None,
                variance_ns2=offsets.var(ddof=1) if kept.size > 1 else None,
            )
        for percent in _QUANTILE_PERCENTS:
            value = ordered[ordered.size * percent // 100]
            output.add(QUANTILES, **labels, percent=percent, ns=round(value, 1))


SUITE = Suite("leakage", LeakageSettings, always_ready, plan, run, aes_beside=("hardware",))
