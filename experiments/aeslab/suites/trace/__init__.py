"""Single-steps each operation with several secrets, and records where the runs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from functools import partial

from aeslab.lab import Lab
from aeslab.seeds import derive_bytes
from aeslab.subjects import Subject, code_path, custom, why_not
from aeslab.suites.base import PlanItem, Planning, Readiness, Running, Suite
from aeslab.suites.packets.field import tested_for_leaks
from aeslab.suites.trace.inputs import CONTROLS, Inputs, Operation
from aeslab.suites.trace.search import Search
from aeslab.suites.trace.settings import TraceSettings
from aeslab.tracing.instructions import ARCHITECTURES
from aeslab.tracing.tracer import Coverage, Place, tracing
from aeslab_runs import Failure, Skip, Table, Task, TaskOutput

_OPERATION = {"subject": str, "operation": str}
# The counts of instructions are those of one secret, over all of `sizes`.
SEARCHES = Table(
    "trace_searches",
    _OPERATION
    | {"sizes": str, "secrets": int, "screened_secrets": int, "steps": int}
    | {"longest_bytes": int, "refused_keys": int}
    | {"instructions": int, "aes_instructions": int, "repeats": int, "obstacle": str},
)
DIFFERENCES = Table(
    "trace_differences",
    _OPERATION
    | {"kind": str, **{each.name: str for each in fields(Place)}}
    | {"crosses_lines": int, "size_bytes": int},
)

_SECONDS = 2.0
_ALLOW_PTRACE = (
    "allow it: set kernel.yama.ptrace_scope to 0 or 1, let ptrace through the container's seccomp"
    " profile (or add --cap-add SYS_PTRACE), and use neither a debugger nor qemu-user"
)


def check(lab: Lab, settings: TraceSettings) -> Readiness:
    if lab.machine.descriptors.architecture not in ARCHITECTURES:
        return Readiness(False, "instructions are decoded only for x86-64 and 64-bit ARM")
    if not code_path.can_single_step(lab.machine):
        return Readiness(False, "ptrace cannot single-step a child here", _ALLOW_PTRACE)
    return Readiness(True, "ptrace can single-step")


def plan(planning: Planning[TraceSettings]) -> Iterator[PlanItem]:
    settings = planning.settings
    field = tested_for_leaks("trace", planning, settings.ciphers, settings.every_backend)
    for subject in (yield from field):
        if refusal := why_not(subject.record_command, max(settings.sizes)):
            yield Skip("trace", refusal.reason, refusal.remedy, subject.name)
        else:
            yield Task("trace", subject.name, _SECONDS, {"subject": subject.name})


def run(running: Running[TraceSettings]) -> None:
    subject, settings = running.subject(running.task.params["subject"]), running.settings
    sizes = _fitted(subject, settings.sizes)
    longer = [size for size in _fitted(subject, settings.longer_sizes) if size not in sizes]
    operations: list[Operation] = [*CONTROLS, "key-setup", "encrypt"]
    if subject.can_decrypt:
        operations += ("decrypt", "reject") if subject.cipher.tag_bytes else ("decrypt",)
    with tracing(subject, max((*sizes, *longer))) as tracer:
        # Not by the task, so that implementations of a cipher get the same secrets.
        inputs = Inputs(subject, tracer.recorder, partial(_draw, running.lab.seed))
        is_named = running.lab.profile.subjects_chosen or settings.subjects is not None
        thorough = is_named or subject.implementation == custom.IMPLEMENTATION
        cleared = Coverage()
        for done, operation in enumerate(operations):
            check_in = partial(running.progress, done / len(operations))
            # A rejection is traced at a further length only for code that decryption did not clear.
            coverage = cleared if operation == "reject" else Coverage()
            search = Search(operation, tracer, inputs, settings, check_in, thorough, coverage)
            if running.output.failures:
                search.obstacle = "the cipher failed in an earlier operation"
            else:
                search.run(
                    *(([0], []) if operation in (*CONTROLS, "key-setup") else (sizes, longer))
                )
            if search.has_failed:
                cause = f"in {operation} of {subject.name}, {search.obstacle}"
                running.output.failures.append(Failure(cause, subject.name))
            record_search(running.output, subject.name, search)
            cleared = Coverage() if search.sites or search.obstacle else search.coverage


def _draw(seed: int, count: int, *labels: str | int) -> bytes:
    return derive_bytes(seed, count, "trace", *labels)


def _fitted(subject: Subject, sizes: Sequence[int]) -> list[int]:
    return sorted({subject.length_for(size) for size in sizes})


def record_search(output: TaskOutput, subject: str, search: Search) -> None:
    labels = {"subject": subject, "operation": search.operation}
    output.add(
        SEARCHES,
        **labels,
        sizes=" ".join(str(size) for size in sorted(search.traced) if size),
        secrets=len(search.secrets),
        screened_secrets=search.screened,
        steps=search.steps,
        longest_bytes=search.longest_bytes,
        refused_keys=search.inputs.refused_keys,
        instructions=sum(each.instruction_count for each in search.traced.values()),
        aes_instructions=sum(each.aes_count for each in search.traced.values()),
        repeats=search.repeats,
        obstacle=search.obstacle,
    )
    sites = sorted(search.sites.items(), key=lambda item: (item[1].place.object, item[0][::-1]))
    for (kind, _), site in sites:
        crosses_lines = site.crosses_lines if kind == "address" else None
        cells = {"crosses_lines": crosses_lines, "size_bytes": site.size_bytes}
        output.add(DIFFERENCES, **labels, kind=kind, **asdict(site.place), **cells)


SUITE = Suite(
    "trace", TraceSettings, check, plan, run, describes_host=True, aes_beside=("hardware",)
)
